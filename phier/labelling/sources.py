"""From what the user names to the dataset that is labelled, by importing it the first time."""

from __future__ import annotations

import hashlib
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

from phier.core.errors import DatasetError, OutputExistsError
from phier.core.images import PICTURES
from phier.data.importers.folders import import_folders
from phier.data.importers.recording import import_bag, import_video
from phier.labelling.label_files import update_info
from phier.labelling.picture_folders import (
    files_in,
    is_label,
    is_sorted,
    list_folder,
    list_pictures,
    pictures_in,
)
from phier.labelling.store import is_nodes_examples
from phier.storage.dataset_folder import CSV_FILE, JSONL_FILE, claim_folder, read_info, read_source

logger = logging.getLogger(__name__)

BAGS = (".mcap", ".db3", ".bag", ".zstd", ".active")
COUNT = 100  # frames from each camera
SAMPLED_BYTES = 1 << 18  # of each end of a file. A whole bag would take minutes to read at each start.


def dataset_of(
    source: Path, out: Path | None, count: int | None, topics: Sequence[str], queries: Sequence[str]
) -> Path:
    """The same source leads to the same dataset, with the labels that it has got since."""
    if not source.exists():
        raise DatasetError(f"there is no {source}. Give a dataset, a folder of pictures, a video or a bag")
    source = source.parent if source.name in (JSONL_FILE, CSV_FILE, "metadata.yaml") else source
    source, out = source.resolve(), out and out.resolve()
    if dataset := _existing(source):
        if out and out != dataset:
            raise DatasetError(f"{dataset} is a dataset already, and is labelled where it is. Leave --out out")
    elif source.is_file() and source.suffix.lower() in PICTURES:
        raise DatasetError(f"{source} is one picture. Give the folder that holds your pictures")
    elif source.is_file() or _is_bag(source) or is_sorted(source):
        return _imported(source, out, count, topics, queries)
    else:
        _claim_for_pictures(source, dataset := out or source)
    if folder := _picture_folder(dataset):  # which may have got more since the last start
        list_folder(dataset, folder)
    return dataset


def _existing(source: Path) -> Path | None:
    if source.is_file():
        return source if source.suffix.lower() in (".jsonl", ".csv") else None
    if _is_dataset(source):
        return source
    if _is_dataset(examples := source / "examples") and (
        is_nodes_examples(examples) or pictures_in(source) == pictures_in(examples)
    ):
        return examples
    return None


def _is_dataset(folder: Path) -> bool:
    return (folder / JSONL_FILE).is_file() or (folder / CSV_FILE).is_file()


def _is_bag(source: Path) -> bool:
    return any(path.suffix.lower() in BAGS for path in (source.iterdir() if source.is_dir() else [source]))


def _check_writable(out: Path) -> None:
    if not os.access(next(path for path in (out, *out.parents) if path.exists()), os.W_OK):
        raise DatasetError(f"cannot write to {out}. Name another folder for the labels with --out")


def _picture_folder(dataset: Path) -> Path | None:
    """The one that the dataset lists, if it was made so."""
    if read_info(dataset).get("lists_own_pictures"):
        return dataset
    origin = read_source(dataset)
    return (dataset / str(origin["folder"])).resolve() if origin.get("importer") == "pictures" else None


def _claim_for_pictures(source: Path, out: Path) -> None:
    if _is_dataset(out):
        if _picture_folder(out) != source:
            raise OutputExistsError(out, f"a dataset that was not made from {source}")
        return
    if not pictures_in(source):
        raise DatasetError(
            f"{source} holds no picture, dataset or bag. If it is a node's teaching folder, call save_example first"
        )
    _check_writable(out)
    if out == source:  # where `source` may be a key of the user's own
        update_info(out, {"lists_own_pictures": True})
    else:
        claim_folder(out, {"importer": "pictures", "name": source.name, "folder": os.path.relpath(source, out)})


def _imported(source: Path, out: Path | None, count: int | None, topics: Sequence[str], queries: Sequence[str]) -> Path:
    """An earlier import if it is of the same content and settings, and else a new one."""
    stem = f"{source.name if source.is_dir() else source.stem}-labels"
    pattern = re.compile(rf"{re.escape(stem)}(-\d+)?")
    beside = (path for path in source.parent.glob("*-labels*") if pattern.fullmatch(path.name))
    earlier = [*filter(_is_dataset, [out] if out else sorted(beside, key=_number))]
    target = out or source.with_name(f"{stem}-{_number(earlier[-1]) + 1}" if earlier else stem)
    files = [path for path in _parts(source) if not path.is_relative_to(target)]
    fingerprint = _fingerprint(source, files)
    differences = {folder: _difference(folder, source, files, fingerprint, count, topics) for folder in earlier}
    if same := [folder for folder in earlier if not differences[folder]]:
        logger.info("going on with %s, which was imported before", target := same[-1])
    else:
        for folder, holds in differences.items():
            if out:
                raise OutputExistsError(out, holds)
            logger.warning("warning: %s holds %s. It stays as it is, and phier label opens it by name", folder, holds)
        _import(source, target, count or COUNT, topics, queries)
    if "fingerprint" not in read_info(target):
        update_info(target, {"fingerprint": fingerprint})
    return target


def _number(folder: Path) -> int:
    return int(last) if (last := folder.name.rpartition("-")[2]).isdecimal() else 1


def _parts(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    return [path for path in files_in(source) if path.suffix.lower() in BAGS] or pictures_in(source)


def _fingerprint(source: Path, files: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        digest.update(os.fsencode(f"{path.relative_to(source)} {(size := path.stat().st_size)}"))
        with path.open("rb") as stream:
            for start in (0, max(size - SAMPLED_BYTES, 0)):
                stream.seek(start)
                digest.update(stream.read(SAMPLED_BYTES))
    return digest.hexdigest()


def _difference(
    dataset: Path, source: Path, files: Sequence[Path], fingerprint: str, count: int | None, topics: Sequence[str]
) -> str:
    """What the dataset holds, if that is not what is asked for."""
    origin, recorded = read_source(dataset), read_info(dataset).get("fingerprint")
    if origin.get("name") != source.name:
        return f"a dataset that was not made from {source.name}"
    # `phier import` records no fingerprint, and there the files' times must tell.
    if recorded != fingerprint if recorded else _newest(files) > _newest(pictures_in(dataset)):
        return f"the pictures of another {source.name}, or of this one before it was changed"
    if count and origin.get("count", count) != count:
        return f"frames that were imported with --count {origin['count']}"
    if topics and {*origin.get("topics", topics)} != {*topics}:
        return "the frames of other topics"
    return ""


def _newest(files: Sequence[Path]) -> float:
    return max((path.stat().st_mtime for path in files), default=0)


def _import(source: Path, out: Path, count: int, topics: Sequence[str], queries: Sequence[str]) -> None:
    _check_writable(out)
    others = []
    if _is_bag(source):
        result = import_bag(source, out, count, None, topics, ())
    elif source.is_file():
        result = import_video(source, out, count, None, ())
    else:
        one_state = any(map(is_label, source.iterdir())) and len(queries) == 1
        result = import_folders(source, out, queries[0] if one_state else None)
        taken = {*map(_digest, pictures_in(out))}
        others = [path for path in pictures_in(source) if _digest(path) not in taken]
    for warning in result.warnings:
        logger.warning("warning: %s", warning)
    logger.info("imported %d pictures into %s", result.images, out)
    list_pictures(out, others)


def _digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()
