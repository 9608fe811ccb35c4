"""The files of a dataset folder, and its format version."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from phier.core.errors import DatasetError, OutputExistsError
from phier.core.files import PARTIAL, check_version, write_json

FORMAT_VERSION = 1
JSONL_FILE = "labels.jsonl"
CSV_FILE = "labels.csv"
INFO_FILE = "dataset.json"  # optional; without it, or without a version in it, a folder has format version 1
SPLITS = ("train", "val", "test")


def read_info(folder: Path, parse_float: Callable[[str], object] = float) -> dict[str, Any]:
    path = folder / INFO_FILE
    if not path.is_file():
        return {}
    try:
        info = dict(json.loads(path.read_bytes(), parse_float=parse_float))
    except (ValueError, TypeError) as error:
        raise DatasetError(f"{path} is not a JSON object ({error}). Mend it or remove it") from error
    check_version(info.get("format_version", 1), FORMAT_VERSION, path, DatasetError)
    return info


def read_source(folder: Path) -> dict[str, Any]:
    """The settings of the renderer or importer that made the dataset, if one did."""
    return source if isinstance(source := read_info(folder).get("source"), dict) else {}


def claim_folder(out: Path, source: dict[str, object]) -> None:
    """Take an empty folder, or one that was begun with the same settings. Several processes may do so at once."""
    if out.is_file() or any(not path.name.startswith(PARTIAL) for path in out.glob("*")):
        found = read_info(out).get("source")
        if found != source:
            raise OutputExistsError(out, f"data made with other settings ({found})" if found else "other files")
    else:
        write_json(out / INFO_FILE, {"format_version": FORMAT_VERSION, "source": source})
