"""From what the user names to the dataset that is labelled, by importing it the first time."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from phier.core.errors import DatasetError, OutputExistsError
from phier.core.files import write_json
from phier.core.images import PICTURES
from phier.data.dataset import read_dataset
from phier.data.importers.folders import import_folders
from phier.data.importers.output import Imported
from phier.data.importers.recording import import_bag, import_video
from phier.data.label_csv import LABELS
from phier.labelling.label_files import JsonlFile
from phier.labelling.store import LOCK_FILE
from phier.storage.dataset_folder import CSV_FILE, FORMAT_VERSION, INFO_FILE, JSONL_FILE, claim_folder, read_info

logger = logging.getLogger(__name__)

BAGS = (".mcap", ".db3", ".bag", ".zstd", ".active")


def dataset_of(source: Path, out: Path | None, count: int, topics: Sequence[str], queries: Sequence[str]) -> Path:
    """The same arguments lead to the same dataset, with the labels that it has got since."""
    if not source.exists():
        raise DatasetError(f"there is no {source}. Give a dataset, a folder of pictures, a video or a bag")
    source = source.parent if source.name in (JSONL_FILE, CSV_FILE, "metadata.yaml") else source
    source = source.resolve()
    if dataset := _existing(source):
        if out and out.resolve() != dataset:
            raise DatasetError(f"{dataset} is a dataset already, and is labelled where it is. Leave --out out")
        _add_new_pictures(dataset)
        return dataset
    if source.suffix.lower() in PICTURES and source.is_file():
        raise DatasetError(f"{source} is one picture. Give the folder that holds your pictures")
    is_bag = any(path.suffix.lower() in BAGS for path in (source.iterdir() if source.is_dir() else [source]))
    is_plain = source.is_dir() and not is_bag and not _is_sorted(source)
    beside = source.with_name(f"{source.name if source.is_dir() else source.stem}-labels")
    out = out.resolve() if out else source if is_plain else beside
    if _is_dataset(out):
        if _origin(out).get("name") != source.name:
            raise OutputExistsError(out, f"a dataset that was not made from {source.name}")
        logger.info("going on with %s, which was imported before", out)
    elif not os.access(next(path for path in (out, *out.parents) if path.exists()), os.W_OK):
        raise DatasetError(f"cannot write to {out}. Name another folder for the labels with --out")
    elif is_plain:
        _claim_for_pictures(source, out)
    elif is_bag:
        _tell(import_bag(source, out, count, None, topics, ()))
    elif source.is_file():
        _tell(import_video(source, out, count, None, ()))
    else:
        one_state = any(_is_label(path) for path in source.iterdir()) and len(queries) == 1
        _tell(import_folders(source, out, queries[0] if one_state else None))
    _add_new_pictures(out)
    return out


def _existing(source: Path) -> Path | None:
    if source.is_file():
        return source if source.suffix.lower() in (".jsonl", ".csv") else None
    return next((folder for folder in (source, source / "examples") if _is_dataset(folder)), None)


def _is_dataset(folder: Path) -> bool:
    return (folder / JSONL_FILE).is_file() or (folder / CSV_FILE).is_file()


def _is_label(path: Path) -> bool:
    return path.is_dir() and path.name.isalpha() and path.name.lower() in LABELS


def _is_sorted(folder: Path) -> bool:
    """Into true and false folders."""
    return any(_is_label(path) for pattern in ("*/", "*(*)/*/") for path in folder.glob(pattern))


def _origin(dataset: Path) -> dict[str, object]:
    return origin if isinstance(origin := read_info(dataset).get("source"), dict) else {}


def _pictures_in(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.suffix.lower() in PICTURES and path.is_file())
    return sorted(path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts))


def _claim_for_pictures(source: Path, out: Path) -> None:
    """The pictures stay where they are."""
    if not _pictures_in(source):
        raise DatasetError(
            f"{source} holds no picture, dataset or bag. If it is a node's teaching folder, call save_example first"
        )
    origin: dict[str, object] = {"importer": "pictures", "name": source.name, "folder": os.path.relpath(source, out)}
    if out == source:
        write_json(out / INFO_FILE, {"format_version": FORMAT_VERSION} | read_info(out) | {"source": origin})
    else:
        claim_folder(out, origin)


def _add_new_pictures(dataset: Path) -> None:
    """A dataset that was made of a folder of pictures takes in those that have come since."""
    if dataset.is_file() or (origin := _origin(dataset)).get("importer") != "pictures":
        return
    if (dataset / JSONL_FILE).exists():
        read_dataset(dataset, missing_ok=True)  # which names any damage
    with FileLock(dataset / LOCK_FILE):
        file, pictures = JsonlFile(dataset / JSONL_FILE), _pictures_in((dataset / str(origin["folder"])).resolve())
        if new := [path for path in pictures if file.name(path.resolve()) is None]:
            for path in new:
                file.add_image(path.resolve(), os.path.relpath(path, dataset))
            file.save()
            logger.info("listed %d pictures in %s", len(new), file.path)


def _tell(result: Imported) -> None:
    for warning in result.warnings:
        logger.warning("warning: %s", warning)
    logger.info("imported %d pictures into %s", result.images, Path(result.labels).parent)
