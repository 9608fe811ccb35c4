"""Folders of pictures, whose pictures are listed in a dataset and stay where they are."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from phier.core.images import PICTURES
from phier.data.dataset import read_dataset
from phier.data.label_csv import LABELS
from phier.labelling.label_files import JsonlFile
from phier.labelling.store import LOCK_FILE, MODELS
from phier.storage.dataset_folder import CSV_FILE, INFO_FILE, JSONL_FILE

logger = logging.getLogger(__name__)

NAMED = 5  # of the files that are left out


def is_picture(path: Path) -> bool:
    """A GIF is one among other pictures. Given by itself, it is a video."""
    return path.suffix.lower() in (*PICTURES, ".gif")


def files_in(folder: Path) -> list[Path]:
    """At any depth, but for hidden ones."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts))


def pictures_in(folder: Path) -> list[Path]:
    return [*filter(is_picture, files_in(folder))]


def is_label(path: Path) -> bool:
    return path.is_dir() and path.name.isalpha() and path.name.lower() in LABELS


def is_sorted(folder: Path) -> bool:
    """Into true and false folders. One folder named `no` beside other pictures may mean anything."""
    labels = [*filter(is_label, folder.iterdir())]
    return (
        any(map(is_label, folder.glob("*(*)/*/")))
        or len({LABELS[path.name.lower()] for path in labels}) == 2
        or (bool(labels) and all(any(map(path.is_relative_to, labels)) for path in pictures_in(folder)))
    )


def list_folder(dataset: Path, folder: Path) -> None:
    files = files_in(folder)
    list_pictures(dataset, [*filter(is_picture, files)])
    ours = [dataset / name for name in (JSONL_FILE, CSV_FILE, INFO_FILE, MODELS)]
    if others := [path for path in files if not is_picture(path) and not any(map(path.is_relative_to, ours))]:
        names = ", ".join(str(path.relative_to(folder)) for path in others[:NAMED])
        more = f" and {len(others) - NAMED} more" if len(others) > NAMED else ""
        logger.warning("warning: left out %s%s. If any is a picture, save it as PNG or JPEG", names, more)


def list_pictures(dataset: Path, pictures: Sequence[Path]) -> None:
    """Each gets a row without labels, unless it has a row."""
    if (dataset / JSONL_FILE).exists():
        read_dataset(dataset, missing_ok=True)  # which names any damage
    with FileLock(dataset / LOCK_FILE):
        file = JsonlFile(dataset / JSONL_FILE)
        if new := [path for path in pictures if file.name(path.resolve()) is None]:
            for path in new:
                file.add_image(path.resolve(), os.path.relpath(path, dataset))
            file.save()
            logger.info("listed %d pictures without labels in %s", len(new), file.path)
