"""What the reader of any format gives: a sheet of marks for each image."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from phier.core.errors import DatasetError
from phier.core.instance import Box
from phier.data.importers.labels.export import Match


class Entry(BaseModel):
    """Of a tool's file. Tools add keys of their own, and write ids as numbers or as text."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Mark:
    category: str
    box: Box | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    holds: bool = True  # False for a checkbox of the whole image that is not ticked
    left_out: str = ""  # what it is, in the plural, if it is of no use


@dataclass(frozen=True)
class Sheet:
    file: Path  # that has the marks
    image: Match
    marks: Sequence[Mark]
    split: str | None
    size: tuple[int | None, int | None] = (None, None)  # the image's width and height, as the file has them
    in_shares: bool = False  # whether the boxes are shares of the image, and not pixels
    drawn_upright: bool = False  # whether the tool is known to turn a photograph by its EXIF tag, and not its size


class Labelled(NamedTuple):
    categories: list[str]  # also those that no mark has
    sheets: list[Sheet]


def read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise DatasetError(f"{file} is not JSON ({error}). Export it again") from error


def around(points: Iterable[Sequence[float]]) -> Box | None:
    listed = list(points)
    xs, ys = [point[0] for point in listed], [point[1] for point in listed]
    return (min(xs), min(ys), max(xs), max(ys)) if listed else None


def turned(box: Box | None, attributes: Mapping[str, Any]) -> Box | None:
    """Around a box that CVAT turned about its middle."""
    try:
        turn = math.radians(float(attributes.get("rotation", 0)))
    except (TypeError, ValueError):
        return box
    if box is None or not turn or not math.isfinite(turn):
        return box
    x0, y0, x1, y1 = box
    cos, sin = abs(math.cos(turn)), abs(math.sin(turn))
    across, down = ((x1 - x0) * cos + (y1 - y0) * sin) / 2, ((x1 - x0) * sin + (y1 - y0) * cos) / 2
    return (x0 + x1) / 2 - across, (y0 + y1) / 2 - down, (x0 + x1) / 2 + across, (y0 + y1) / 2 + down
