"""YOLO's text, one file an image, as Ultralytics, Darknet and the labelling tools lay it out."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

import yaml

from phier.core.errors import DatasetError
from phier.core.observation import OVERHANG
from phier.core.yaml_text import load_yaml
from phier.data.importers.labels.export import Export, files_in, read_lines, split_of_folders
from phier.data.importers.labels.sheet import Labelled, Mark, Sheet, around

_NAMES = re.compile(r".*\.(ya?ml|names|labels)|_?(classes|labels)\.txt", re.IGNORECASE)
_STARTS_AS_LABELS = re.compile(rb"(\xef\xbb\xbf)?\s*[\d.]+([ \t]+[-+\d.e]+){4}")


class _Classes(NamedTuple):
    file: Path
    names: dict[str, str]  # by number
    has_keypoints: bool = False


def read_yolo(export: Export) -> Labelled | None:
    """The user may name the labels' folder, or the file of the classes."""
    texts = files_in(export.root) if _NAMES.fullmatch(export.source.name) else export.files(".txt")
    files = [
        file
        for file in texts
        if file.suffix.lower() == ".txt" and (export.pictures(file.stem) or _STARTS_AS_LABELS.match(file.read_bytes()))
    ]
    if not files:
        return None
    classes = {folder: _classes(export, folder) for folder in dict.fromkeys(file.parent for file in files)}
    sheets = [_sheet(export, file, classes[file.parent]) for file in files]
    return Labelled([name for one in classes.values() for name in one.names.values()], sheets)


def _classes(export: Export, folder: Path) -> _Classes:
    """Those that the user named, or else the nearest in the export, of which the user may have named one split."""
    if export.source.is_file() and (named := _read_classes(export.source)):
        return named
    top = export.root.parent if split_of_folders(export.root.name) else export.root
    for above in (one for one in (folder, *folder.parents) if one.is_relative_to(top)):
        if found := [read for file in sorted(above.glob("*")) if (read := _read_classes(file))]:
            if other := next((one for one in found if one.names != found[0].names), None):
                raise DatasetError(f"{found[0].file} and {other.file} name different classes. Give the one to use")
            return max(found, key=lambda one: one.has_keypoints)
    raise DatasetError(
        f"{folder} has YOLO labels, and nothing names their classes. Add classes.txt, with a name a line"
    )


def _read_classes(file: Path) -> _Classes | None:
    if not _NAMES.fullmatch(file.name) or file.name.startswith(".") or not file.is_file():
        return None
    if file.suffix.lower() not in (".yaml", ".yml"):
        return _Classes(file, {str(number): name for number, name in enumerate(filter(None, read_lines(file)))})
    try:
        content = load_yaml(file, yaml.BaseLoader)  # so that a class named `on` or `no` stays text
    except yaml.YAMLError as error:
        raise DatasetError(f"{file} is not YAML ({' '.join(str(error).split())}). Mend it") from error
    if not isinstance(content, dict) or not isinstance(names := content.get("names"), list | dict):
        return None
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    return _Classes(file, {str(number): str(name) for number, name in numbered}, "kpt_shape" in content)


def _sheet(export: Export, file: Path, classes: _Classes) -> Sheet:
    image = export.image_of(file)
    marks = [_mark(line, classes, f"{file}, line {at}") for at, line in enumerate(read_lines(file), 1) if line]
    return Sheet(file, image, marks, export.split_of(file, image), in_shares=True)


def _mark(line: str, classes: _Classes, where: str) -> Mark:
    """After the class comes a box's middle and size, or an outline's points. A confidence or keypoints may follow."""
    form = "Write the class's number, and the box's middle and size as shares of the image: 0 0.5 0.5 0.2 0.1"
    try:
        number, x, y, width, height, *more = map(float, line.split())
    except ValueError as error:
        raise DatasetError(f"{where}: {line!r:.60} is no YOLO label. {form}") from error
    if (name := classes.names.get(f"{number:g}")) is None:
        raise DatasetError(
            f"{where}: {classes.file} names no class {number:g}. The first is 0; add those that it lacks"
        )
    is_box = len(more) < 2 or classes.has_keypoints
    values = [x, y, width, height, *([] if is_box else more)]
    if not all(-OVERHANG <= value <= 1 + OVERHANG for value in values):
        raise DatasetError(f"{where}: {line!r:.60} has numbers that are not from 0 to 1. {form}")
    corners = [(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)]
    return Mark(name, around(corners if is_box else zip(values[::2], values[1::2], strict=False)))
