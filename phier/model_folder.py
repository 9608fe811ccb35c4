"""A model on disk: a JSON file beside weights.safetensors. Nothing in it is executable."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import Field
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from phier.backbones.base import Preprocessing
from phier.calibration import Calibration
from phier.errors import ModelError, OutputExistsError
from phier.files import PARTIAL, check_version, replacing, write_json
from phier.hierarchy import Hierarchy
from phier.nn.network import Architecture, Pretrained
from phier.readout.rules import ReadoutInfo
from phier.settings import S, Settings, validate
from phier.shipped_files import ATTRIBUTES_FILE, MODEL_FILE
from phier.vocabulary import Vocabulary

FORMAT_VERSION = 1
WEIGHTS_FILE = "weights.safetensors"


class ModelInfo(Settings):
    backbone: Pretrained
    predicate_encoder: Pretrained
    preprocessing: Preprocessing
    architecture: Architecture
    vocabulary: Vocabulary
    hierarchy: Hierarchy
    calibration: Calibration = Calibration()
    readouts: tuple[ReadoutInfo, ...] = ()  # what `adapt` added
    training: dict[str, Any] = Field(default_factory=dict)  # how the model was made; for people to read

    @property
    def is_open(self) -> bool:
        """Whether it takes any object's name, in any frame."""
        return self.architecture.detector is not None


def check_free(folder: Path, own_names: Collection[str] = ()) -> None:
    """Refuse a folder that holds anything but what an interrupted run of the same command left."""
    if (folder / MODEL_FILE).exists() or (folder / ATTRIBUTES_FILE).exists():
        raise OutputExistsError(folder, "a model")
    if folder.exists() and not folder.is_dir():
        raise OutputExistsError(folder, "a file")
    if any(path.name not in own_names and not path.name.startswith(PARTIAL) for path in folder.glob("*")):
        raise OutputExistsError(folder, "other files")


def write_model(folder: Path, info: Settings, tensors: dict[str, Tensor], file: str = MODEL_FILE) -> None:
    """The JSON file goes last, so a folder that has it is whole."""
    weights = save(tensors)
    with replacing(folder / WEIGHTS_FILE) as scratch:
        scratch.write_bytes(weights)
    header = {"format_version": FORMAT_VERSION, "weights_sha256": hashlib.sha256(weights).hexdigest()}
    write_json(folder / file, header | info.model_dump(mode="json"))


def read_model(folder: Path, kind: type[S], file: str = MODEL_FILE) -> tuple[S, dict[str, Tensor], str]:
    """Return the description, the tensors and their checksum."""
    with refusing_damage(folder):
        content = dict(json.loads((folder / file).read_bytes()))
        check_version(content.pop("format_version", None), FORMAT_VERSION, folder / file, ModelError)
        weights = (folder / WEIGHTS_FILE).read_bytes()
        checksum = hashlib.sha256(weights).hexdigest()
        if content.pop("weights_sha256", None) != checksum:
            raise ValueError(f"{WEIGHTS_FILE} does not match its checksum")
        return validate(kind, content, folder / file, ModelError), load(weights), checksum


@contextmanager
def refusing_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, KeyError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"the model in {folder} is damaged ({error}). Copy or train it again") from error
