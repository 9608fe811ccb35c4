"""A model on disk: a JSON file beside weights.safetensors. Nothing in it is executable."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from phier.core.errors import ModelError, OutputExistsError
from phier.core.files import PARTIAL, check_version, replacing, write_json
from phier.core.settings import S, Settings, validate
from phier.pretrained.hub import BUNDLE
from phier.storage.migrations import model_from_format_1, model_from_format_2
from phier.storage.shipped import ATTRIBUTES_FILE, MODEL_FILE, read_description

# By file: the steps from format 1 to each later one.
MIGRATIONS = {MODEL_FILE: [model_from_format_1, model_from_format_2], ATTRIBUTES_FILE: []}
WEIGHTS_FILE = "weights.safetensors"
UNFINISHED = f"{PARTIAL}model"  # marks the weights beside it as ours to replace


def check_free(folder: Path, own_names: Collection[str] = ()) -> None:
    """Refuse a folder that holds anything but `own_names`, and what an interrupted `write_model` left."""
    if (folder / MODEL_FILE).exists() or (folder / ATTRIBUTES_FILE).exists():
        raise OutputExistsError(folder, "a model")
    if folder.exists() and not folder.is_dir():
        raise OutputExistsError(folder, "a file")
    allowed = {*own_names, *((WEIGHTS_FILE, BUNDLE) if (folder / UNFINISHED).exists() else ())}
    if any(path.name not in allowed and not path.name.startswith(PARTIAL) for path in folder.glob("*")):
        raise OutputExistsError(folder, "other files")


def write_model(
    folder: Path, info: Settings, tensors: dict[str, Tensor], file: str = MODEL_FILE, pretrained: Path | None = None
) -> None:
    """The JSON file goes last, so a folder that has it is whole. `pretrained` is the backbone's folder."""
    weights = save(tensors)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / UNFINISHED).touch()
    if pretrained and pretrained.parent.name == BUNDLE:  # what is adapted from an export must load offline too
        with replacing(folder / BUNDLE) as link:
            link.symlink_to(pretrained.parent)
    with replacing(folder / WEIGHTS_FILE) as scratch:
        scratch.write_bytes(weights)
    header = {"format_version": len(MIGRATIONS[file]) + 1, "weights_sha256": hashlib.sha256(weights).hexdigest()}
    write_json(folder / file, header | info.model_dump(mode="json"))
    for leftover in folder.glob(f"{PARTIAL}*"):
        leftover.unlink()


def read_model(folder: Path, kind: type[S], file: str = MODEL_FILE) -> tuple[S, dict[str, Tensor], str]:
    """Return the description, the tensors and their checksum."""
    with refusing_damage(folder):
        content, weights_folder = read_description(folder, file)
        version = content.pop("format_version", None)
        check_version(version, len(MIGRATIONS[file]) + 1, folder / file, ModelError)
        for migrate in MIGRATIONS[file][version - 1 :]:
            content = migrate(content)
        weights = (weights_folder / WEIGHTS_FILE).read_bytes()
        checksum = hashlib.sha256(weights).hexdigest()
        if content.pop("weights_sha256", None) != checksum:
            raise ValueError(f"{WEIGHTS_FILE} does not match its checksum")
        return validate(kind, content, folder / file, ModelError), load(weights), checksum


@contextmanager
def refusing_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, LookupError, AttributeError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"the model in {folder} is damaged ({error}). Copy or train it again") from error
