"""LabelMe's JSON, one file an image."""

from __future__ import annotations

import base64
import math
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from tempfile import mkdtemp
from typing import Any

from phier.core.errors import DatasetError
from phier.core.settings import validate
from phier.data.importers.labels.export import Export, Match
from phier.data.importers.labels.sheet import Entry, Labelled, Mark, Sheet, around, read_json

_NO_AREA = ("point", "points", "line", "linestrip")


class _Shape(Entry):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: str | None = None
    flags: dict[str, Any] | None = None

    def corners(self) -> list[tuple[float, float]]:
        if self.shape_type != "circle" or len(self.points) != 2:
            return self.points
        (x, y), radius = self.points[0], math.dist(*self.points)
        return [(x - radius, y - radius), (x + radius, y + radius)]


class _LabelMe(Entry):
    shapes: list[_Shape]
    flags: dict[str, bool] | None = None
    imagePath: str
    imageData: str | None = None
    imageWidth: int | None = None
    imageHeight: int | None = None


def read_labelme(export: Export) -> Labelled | None:
    sheets = [
        _sheet(export, file, validate(_LabelMe, content, file, DatasetError))
        for file in export.files(".json")
        if isinstance(content := read_json(file), dict) and "shapes" in content
    ]
    return Labelled([mark.category for sheet in sheets for mark in sheet.marks], sheets) if sheets else None


def _sheet(export: Export, file: Path, content: _LabelMe) -> Sheet:
    image = export.image_of(file, content.imagePath)
    if not (image.file and image.file.parent == file.parent) and content.imageData:  # surer than one found by its name
        image = Match(image.name, _unpack(content, file, Path(mkdtemp(dir=export.scratch))))
    flags = (Mark(name, holds=ticked) for name, ticked in (content.flags or {}).items() if not name.startswith("__"))
    marks = [*_marks(content.shapes), *flags]
    return Sheet(file, image, marks, export.split_of(file, image), (content.imageWidth, content.imageHeight))


def _marks(shapes: list[_Shape]) -> Iterator[Mark]:
    """Shapes of one label and group are the parts of one object."""
    objects: dict[tuple[str, int | str], list[_Shape]] = {}
    for index, shape in enumerate(shapes):
        if shape.label.startswith("__") or shape.label == "_background_":
            yield Mark(shape.label, left_out=f"shapes that are labelled {shape.label}")
        elif shape.shape_type in _NO_AREA:
            yield Mark(shape.label, left_out="points and lines")
        else:
            objects.setdefault((shape.label, shape.group_id or index), []).append(shape)
    for (label, _), parts in objects.items():
        flags = {name: ticked for part in parts for name, ticked in (part.flags or {}).items()}
        yield Mark(label, around(point for part in parts for point in part.corners()), flags)


def _unpack(content: _LabelMe, file: Path, folder: Path) -> Path:
    image = folder / f"{file.stem}{PureWindowsPath(content.imagePath).suffix}"
    try:
        image.write_bytes(base64.b64decode(content.imageData or ""))
    except ValueError as error:
        raise DatasetError(f"{file}: imageData is damaged. Put {content.imagePath} beside it") from error
    return image
