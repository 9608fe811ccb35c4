"""The folder that an import writes. Its labels come last, so a folder without them is an import to run again."""

from __future__ import annotations

import csv
import json
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from phier.core.errors import OutputExistsError
from phier.core.files import replacing
from phier.core.query import parse_query
from phier.storage.dataset_folder import CSV_FILE, JSONL_FILE, claim_folder, read_source


@dataclass(frozen=True)
class Imported:
    labels: str  # the file written
    images: int
    facts: int  # that have a label
    warnings: tuple[str, ...] = ()


def plain(text: str) -> str:
    """As part of a file name on any system."""
    return re.sub(r"[^\w-]+", "_", text).strip("_-")[-60:]


def spelt(queries: Sequence[str]) -> list[str]:
    """As calls, which is how labels are written. A malformed one is an error."""
    return [f"{'not ' * query.negated}{query.fact}" for query in map(parse_query, queries)]


def blank_rows(images: Iterable[str], queries: Sequence[str]) -> list[tuple[str, str, str]]:
    """Rows of labels.csv for someone to fill in."""
    return [(image, query, "") for image in images for query in queries or [""]]


class Output:
    def __init__(self, folder: Path, source: dict[str, object], adding: bool = False) -> None:
        """Labels that exist are never replaced: someone may have filled them in. `adding` puts rows after them."""
        has_labels = (folder / CSV_FILE).exists() or (folder / JSONL_FILE).exists()
        if has_labels and not (adding and read_source(folder) == source):
            raise OutputExistsError(folder, "a dataset")
        self.earlier_rows = (folder / JSONL_FILE).read_bytes() if (folder / JSONL_FILE).exists() else b""
        self.folder, self._source, self._claimed = folder, source, False

    def _path(self, name: str) -> Path:
        """The folder is made only when there is something to put in it."""
        if not self._claimed:
            claim_folder(self.folder, self._source)
            self._claimed = True
        return self.folder / name

    def save_image(self, name: str, picture: np.ndarray, folder: str = "images") -> str:
        with replacing(self._path(f"{folder}/{name}.png")) as scratch:
            Image.fromarray(picture).save(scratch, "PNG")
        return f"{folder}/{name}.png"

    def copy_image(self, file: Path, digest: str) -> str:
        name = f"images/{plain(file.stem)}-{digest[:10]}.{plain(file.suffix.lower()) or 'img'}"
        with replacing(self._path(name)) as scratch:
            shutil.copyfile(file, scratch)
        return name

    def write_jsonl(self, rows: Iterable[object], name: str = JSONL_FILE) -> str:
        with replacing(self._path(name)) as scratch:
            lines = (*self.earlier_rows.splitlines(), *(json.dumps(row).encode() for row in rows))
            scratch.write_bytes(b"".join(line + b"\n" for line in lines))
        return str(self.folder / name)

    def write_csv(self, rows: Iterable[Sequence[str]]) -> str:
        """Rows of image, query and label. A leading hyphen means nothing to us, and a formula to a spreadsheet."""
        with replacing(self._path(CSV_FILE)) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(("image", "query", "label", "split"))
            writer.writerows((image, query.lstrip("-_ "), label, "") for image, query, label in rows)
        return str(self.folder / CSV_FILE)
