"""Turn the name of a pretrained model into a local folder, using the network only if that folder is not there yet."""

from __future__ import annotations

import io
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from tqdm.auto import tqdm

from phier.core.errors import ModelError
from phier.pretrained.download import digest_of, fetch_weights

logger = logging.getLogger(__name__)

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]  # configuration and tokenizer
BUNDLE = "pretrained"  # in an exported model: a folder for each pretrained model, named by its revision

_bundle = ContextVar[Path | None]("bundle", default=None)


@contextmanager
def bundled_with(model: Path) -> Iterator[None]:
    """Within this, pretrained models are first looked for in the folder `model`."""
    token = _bundle.set(model / BUNDLE)
    try:
        yield
    finally:
        _bundle.reset(token)


def locate(name: str, revision: str | None, weights: list[str]) -> tuple[str, Path, str]:
    """Return the name to store, the folder, and its revision. `weights` are file patterns, best first."""
    if (bundle := _bundle.get()) and revision and revision.isalnum() and (bundle / revision).is_dir():
        return name, (bundle / revision).resolve(), revision
    folder = Path(name).expanduser()
    if folder.is_dir():
        digest = _digest(folder, weights)
        if revision not in (None, digest):
            raise ModelError(f"the weights in {folder} are not those that the model was trained on. Restore them")
        return str(folder.resolve()), folder, digest
    folder = _cached(name, revision, weights) or _download(name, revision, weights)
    return name, folder, folder.name


def model_family(folder: Path) -> str:
    """What transformers calls its model type, such as "owlvit"."""
    try:
        return str(json.loads((folder / "config.json").read_bytes()).get("model_type"))
    except (OSError, ValueError) as error:
        raise ModelError(f"{folder} is no model of transformers ({error}). Give the folder of a saved model") from error


def _snapshot(name: str, revision: str | None, weights: str, offline: bool) -> Path | None:
    wanted: dict[str, Any] = {"revision": revision, "ignore_patterns": ["*/*"], "tqdm_class": _Silent}
    for file in () if offline else snapshot_download(name, allow_patterns=[weights], dry_run=True, **wanted):
        fetch_weights(name, file.commit_hash, file.filename)
    folder = Path(snapshot_download(name, allow_patterns=[*_SMALL_FILES, weights], local_files_only=offline, **wanted))
    return folder if any(folder.glob(weights)) and any(folder.glob("*config.json")) else None


class _Silent(tqdm):  # type: ignore[type-arg]
    def __init__(self, *arguments: Any, name: object = None, **options: Any) -> None:
        options["file"] = io.StringIO()
        super().__init__(*arguments, **options)


def _cached(name: str, revision: str | None, weights: list[str]) -> Path | None:
    for pattern in weights:
        try:
            if folder := _snapshot(name, revision, pattern, offline=True):
                return folder
        except (OSError, ValueError):  # not in the cache, or only in part
            continue
    return None


def _download(name: str, revision: str | None, weights: list[str]) -> Path:
    logger.info("downloading %s from Hugging Face; this happens once", name)
    try:
        for pattern in weights:
            if folder := _snapshot(name, revision, pattern, offline=False):
                return folder
    except Exception as error:  # the hub's HTTP client has error types of its own
        raise ModelError(
            f"{name} is not a folder or in the Hugging Face cache, and downloading it failed ({error}). Try again, "
            "which goes on from where it stopped. For a robot with no network, run `phier export --out DIR` "
            "elsewhere, copy DIR across, and use it as the model"
        ) from error
    raise ModelError(f"{name} has no weights named {' or '.join(weights)}. Choose another model")


def _digest(folder: Path, weights: list[str]) -> str:
    files = sorted({file for pattern in weights for file in folder.glob(pattern)})
    if not files:
        raise ModelError(f"{folder} has no weights named {' or '.join(weights)}. Give the folder of a saved model")
    return digest_of(files)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Loading one tower of a two-tower checkpoint would list each unused weight; missing ones are checked instead."""
    from transformers.utils import logging as library

    verbosity, bars = library.get_verbosity(), library.is_progress_bar_enabled()
    library.set_verbosity_error()
    library.disable_progress_bar()
    try:
        yield
    finally:
        library.set_verbosity(verbosity)
        if bars:
            library.enable_progress_bar()
