"""Edit labels.jsonl and labels.csv in place. Only the row that changes is written anew; every other byte stays."""

from __future__ import annotations

import codecs
import csv
import io
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from typing import Any

import simplejson

from phier.core.files import replacing
from phier.core.instance import Box
from phier.core.query import Fact, name_key, parse_query
from phier.data.dataset import Split, image_path
from phier.data.label_csv import COLUMNS, MODEL_LABELLED, find_header, read_rows, rejoin_query
from phier.storage.dataset_folder import FORMAT_VERSION, INFO_FILE, read_info

SKIPPED = "skipped"  # a row's key: the facts that someone chose not to label


def _spell(content: object, indent: int | None = None) -> str:
    """Numbers are read as decimals, and so keep all their digits here. A float drops the nanoseconds of a stamp."""
    text: str = simplejson.dumps(content, ensure_ascii=False, allow_nan=True, indent=indent)
    return text.encode("utf-8", "backslashreplace").decode()  # a file's name may not be UTF-8


def update_info(folder: Path, changes: Mapping[str, object]) -> None:
    """The other keys of dataset.json stay."""
    info = {"format_version": FORMAT_VERSION, **read_info(folder, Decimal), **changes}
    with replacing(folder / INFO_FILE) as scratch:
        scratch.write_text(_spell(info, indent=2) + "\n", encoding="utf-8")


@dataclass
class Row:
    line: int  # the index of its text
    content: Any  # a JSON object, or a list of cells


class LabelFile:
    """A file that `read_dataset` accepts, or one that does not exist yet."""

    def __init__(self, path: Path) -> None:
        content = path.read_bytes() if path.exists() else b""
        self.path, self._encoding = path, "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
        self._lines = io.StringIO(content.decode(self._encoding), newline="").readlines()
        self._newline = next((end for line in self._lines[:1] if (end := _ending(line))), "\n")
        self._rows: dict[Path, list[Row]] = {}
        self._changed = False
        self._locate = cache(partial(image_path, path.parent))

    def listed(self, image: Path) -> Iterator[Fact]:
        """The facts that the image's rows name, with a label or without."""
        raise NotImplementedError

    def set_label(self, image: Path, name: str, fact: Fact, label: bool | None) -> None:
        """`name` is the image as the files spell it."""
        raise NotImplementedError

    def remove(self, image: Path, fact: Fact) -> None:
        """So that the image's rows no longer name it."""
        raise NotImplementedError

    def name(self, image: Path) -> str | None:
        raise NotImplementedError

    def save(self) -> None:
        if not self._changed:
            return
        target = self.path.resolve()  # so that a link stays one
        with replacing(target) as scratch:
            scratch.write_bytes("".join(self._lines).encode(self._encoding))
            if target.exists():
                shutil.copymode(target, scratch)
        self._changed = False

    def _append(self, image: Path, content: object) -> Row:
        if self._lines and not _ending(self._lines[-1]) and self._lines[-1]:
            self._lines[-1] += self._newline
        self._lines.append(self._newline)
        self._rows.setdefault(image, []).append(row := Row(len(self._lines) - 1, content))
        return row

    def _replace(self, row: Row, text: str) -> None:
        self._lines[row.line] = text + _ending(self._lines[row.line])
        self._changed = True


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


class JsonlFile(LabelFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        for index, line in enumerate(self._lines):
            if line.strip():
                content = json.loads(line, parse_float=Decimal)
                self._rows.setdefault(self._locate(str(content["image"])), []).append(Row(index, content))

    def name(self, image: Path) -> str | None:
        return next((str(row.content["image"]) for row in self._rows.get(image, ())), None)

    def listed(self, image: Path) -> Iterator[Fact]:
        return (parse_query(text).fact for row in self._rows.get(image, ()) for text in row.content["facts"])

    def skipped(self, image: Path) -> set[str]:
        """By `name_key`."""
        return {name_key(str(text)) for row in self._rows.get(image, ()) for text in _skipped(row)}

    def add_image(self, image: Path, name: str) -> Row:
        self._write(row := self._append(image, {"image": name, "facts": {}}))
        return row

    def add_model_labels(self, image: Path, name: str, labels: Mapping[Fact, bool], model: str) -> None:
        facts = {str(fact): label for fact, label in labels.items()}
        self._write(self._append(image, {"image": name, "facts": facts, MODEL_LABELLED: model}))

    def set_label(self, image: Path, name: str, fact: Fact, label: bool | None) -> None:
        self._unlist((row for row in self._rows.get(image, ()) if row.content.get(MODEL_LABELLED)), fact)
        places = [
            (row, text)
            for row in self._rows.get(image, ())
            for text in row.content["facts"]
            if parse_query(text).fact == fact
        ]
        for row, text in places or [(self._last_row(image, name), str(fact))]:
            row.content["facts"][text] = None if label is None else label != parse_query(text).negated
            self._write(row)

    def remove(self, image: Path, fact: Fact) -> None:
        self._unlist(self._rows.get(image, ()), fact)
        self.set_skipped(image, "", fact, False)

    def _unlist(self, rows: Iterable[Row], fact: Fact) -> None:
        for row in rows:
            others = {text: one for text, one in row.content["facts"].items() if parse_query(text).fact != fact}
            if len(others) < len(row.content["facts"]):
                row.content["facts"] = others
                self._write(row)

    def set_skipped(self, image: Path, name: str, fact: Fact, skipped: bool) -> None:
        for row in self._rows.get(image, ()):
            others = [text for text in _skipped(row) if name_key(str(text)) != name_key(str(fact))]
            if others != _skipped(row):
                self._set(row, SKIPPED, others)
        if skipped:
            row = self._last_row(image, name)
            if isinstance(row.content.get(SKIPPED, []), list):
                self._set(row, SKIPPED, [*_skipped(row), str(fact)])
            else:  # the key is the user's own there
                self._set(self.add_image(image, name), SKIPPED, [str(fact)])

    def set_split(self, image: Path, name: str, split: Split) -> None:
        self._set(self._last_row(image, name), "split", split)

    def set_boxes(self, image: Path, name: str, thing: str, boxes: Sequence[Box] | None) -> None:
        """One list takes the place of all that was written of the thing, as `cup#1` too. None leaves nothing."""
        place = None
        for row in self._rows.get(image, ()):
            old = row.content.get("boxes", {})
            if keys := [key for key in old if name_key(key.partition("#")[0]) == name_key(thing)]:
                self._set(row, "boxes", {key: one for key, one in old.items() if key not in keys})
                place, thing = row, keys[0].partition("#")[0].strip()
        if boxes is not None:
            row = place if place and not place.content.get(MODEL_LABELLED) else self._last_row(image, name)
            self._set(row, "boxes", {**row.content.get("boxes", {}), thing: boxes})

    def _last_row(self, image: Path, name: str) -> Row:
        """Of those that hold a person's labels."""
        rows = [row for row in self._rows.get(image, ()) if not row.content.get(MODEL_LABELLED)]
        return rows[-1] if rows else self.add_image(image, name)

    def _set(self, row: Row, key: str, value: object) -> None:
        row.content[key] = value
        if not value:
            del row.content[key]
        self._write(row)

    def _write(self, row: Row) -> None:
        self._replace(row, _spell(row.content))


def _skipped(row: Row) -> list[object]:
    return texts if isinstance(texts := row.content.get(SKIPPED), list) else []


class CsvFile(LabelFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        _, self._delimiter, self._header = find_header(self._lines, COLUMNS, path)
        self._image, self._query, self._label = map(self._header.index, COLUMNS)
        for line, _ in read_rows(path, COLUMNS):
            rest = (self._lines[index] for index in range(line - 1, len(self._lines)))
            reader = csv.reader(rest, delimiter=self._delimiter, skipinitialspace=True)
            cells = rejoin_query(next(reader), self._query)
            cells += [""] * (len(self._header) - len(cells))
            span = slice(line - 1, line - 1 + reader.line_num)  # a cell may hold line breaks
            self._lines[span] = ["".join(self._lines[span]), *[""] * (reader.line_num - 1)]
            self._rows.setdefault(self._locate(cells[self._image].strip()), []).append(Row(line - 1, cells))
        while not self._lines[-1]:
            self._lines.pop()

    def name(self, image: Path) -> str | None:
        return next((row.content[self._image].strip() for row in self._rows.get(image, ())), None)

    def listed(self, image: Path) -> Iterator[Fact]:
        return (parse_query(text).fact for row in self._rows.get(image, ()) if (text := self._text(row)))

    def set_label(self, image: Path, name: str, fact: Fact, label: bool | None) -> None:
        own, rows = self._rows.get(image, []), self._naming(image, fact)
        if not rows:
            rows = [row for row in own if not self._text(row)][:1] or [self._append(image, [""] * len(self._header))]
            # A leading hyphen means nothing to us, and a formula to a spreadsheet.
            rows[0].content[self._image], rows[0].content[self._query] = name, str(fact).lstrip("-_ ")
        for row in rows:
            if MODEL_LABELLED in self._header:
                row.content[self._header.index(MODEL_LABELLED)] = ""
            row.content[self._label] = (
                "" if label is None else str(label != parse_query(self._text(row)).negated).lower()
            )
            self._write(row)

    def remove(self, image: Path, fact: Fact) -> None:
        """The row stays, with its other cells."""
        for row in self._naming(image, fact):
            row.content[self._query] = row.content[self._label] = ""
            self._write(row)

    def _naming(self, image: Path, fact: Fact) -> list[Row]:
        return [
            row for row in self._rows.get(image, ()) if (text := self._text(row)) and parse_query(text).fact == fact
        ]

    def _write(self, row: Row) -> None:
        csv.writer(text := io.StringIO(), delimiter=self._delimiter).writerow(row.content)
        self._replace(row, text.getvalue().removesuffix("\r\n"))

    def _text(self, row: Row) -> str:
        return str(row.content[self._query]).strip()
