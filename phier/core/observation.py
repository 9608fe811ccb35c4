"""What comes in for one frame: the picture, its depth, and the objects that the caller has already found in it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from phier.core.depth import DepthLike, Intrinsics, Numbers, Vector, read_depth, read_intrinsics, read_up
from phier.core.depth_checks import check_geometry
from phier.core.errors import DepthError, RegionError, RequestError
from phier.core.images import read_image
from phier.core.instance import MAX_INSTANCES, Box, Instance
from phier.core.query import MAX_NAMES, MAX_QUERY_LENGTH, Term, is_name, name_words
from phier.core.turning import Turn

OVERHANG = 0.1  # of the picture's size: how far a box may reach past an edge, as detectors' boxes do

Outline = Sequence[float] | np.ndarray | Instance  # a box, a boolean mask, or an instance of another view
Outlines = Mapping[str, Outline | Sequence[Outline]]


@dataclass(frozen=True, eq=False)
class Region:
    """Where the caller says that an object is."""

    box: Box
    mask: np.ndarray | None = None  # (H, W) bool

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and self.box == other.box and np.array_equal(self.mask, other.mask)  # type: ignore[arg-type]

    def turned(self, turn: Turn) -> Region:
        return Region(turn.box(self.box), None if self.mask is None else turn.image(self.mask))


@dataclass(frozen=True, eq=False)
class Observation:
    """All of it is upright: `turn` has been applied to what was given, and its `back` takes results there."""

    source: np.ndarray | Path  # a dataset's picture stays in its file until its pixels are needed again
    turn: Turn
    objects: Mapping[str, tuple[Region, ...]]  # by name, in plain words
    depth_source: np.ndarray | Path | None = None
    intrinsics: Intrinsics | None = None
    up: Vector | None = None  # of length 1; None if it was not given
    depth_scale: float | None = None  # of `depth_source`, while that is a file
    expects_depth: bool = False  # the camera has depth, or had it; so a frame without has lost it

    @staticmethod
    def of(
        picture: np.ndarray,
        objects: Outlines | None = None,
        file: Path | None = None,
        *,
        depth: DepthLike | None = None,
        intrinsics: Numbers | None = None,
        up: Numbers | None = None,
        depth_scale: float | None = None,
    ) -> Observation:
        """`picture` is (H, W, 3) uint8 RGB. A name with an empty list is known to be absent."""
        height, width, _ = picture.shape
        metres = None if depth is None else read_depth(depth, width, height, depth_scale)
        lens = None if intrinsics is None else read_intrinsics(intrinsics, width, height)
        direction = None if up is None else read_up(up)
        if metres is None or np.isnan(metres).all():
            kept = None
        elif lens is None:
            raise DepthError("depth is given without intrinsics. Give the camera's [fx, fy, cx, cy] too")
        else:
            check_geometry(picture, metres, lens, direction)
            kept = depth if file and isinstance(depth, Path) else metres
        turn = Turn.upright(direction, width, height)
        regions = {} if objects is None else _read(objects, width, height)
        return Observation(
            file or turn.image(picture),
            turn,
            {name: tuple(one.turned(turn) for one in some) for name, some in regions.items()},
            turn.image(kept) if isinstance(kept, np.ndarray) else kept,
            lens and turn.intrinsics(lens),
            direction and turn.vector(direction),
            depth_scale,
            depth is not None,
        )

    @property
    def width(self) -> int:
        return self.turn.size[0]

    @property
    def height(self) -> int:
        return self.turn.size[1]

    @property
    def pixels(self) -> np.ndarray:
        return self.turn.image(read_image(self.source)) if isinstance(self.source, Path) else self.source

    @property
    def depth(self) -> np.ndarray | None:
        """(H, W) float32 in metres, with NaN in holes."""
        if isinstance(self.depth_source, Path):
            return self.turn.image(read_depth(self.depth_source, self.turn.width, self.turn.height, self.depth_scale))
        return self.depth_source

    def is_given_as(self, other: Observation) -> bool:
        """Whether the two came with the same objects and geometry."""
        return self.objects == other.objects and self.has_geometry_of(other)

    def has_geometry_of(self, other: Observation) -> bool:
        """Whether the two have the same depth, camera and up."""
        if (self.turn, self.intrinsics, self.up) != (other.turn, other.intrinsics, other.up):
            return False
        if self.expects_depth != other.expects_depth:
            return False
        if self.depth_source is other.depth_source and self.depth_scale == other.depth_scale:
            return True
        mine, theirs = self.depth, other.depth
        return mine is not None and theirs is not None and np.array_equal(mine, theirs, equal_nan=True)


def _read(objects: Outlines, width: int, height: int) -> dict[str, tuple[Region, ...]]:
    if not isinstance(objects, Mapping):
        raise RequestError(f'objects is a {type(objects).__name__}. Give a dict such as {{"cup": [x0, y0, x1, y1]}}')
    if len(objects) > MAX_NAMES:
        raise RequestError(f"{len(objects)} names of objects are given, and the limit is {MAX_NAMES}. Give fewer")
    read: dict[str, tuple[Region, ...]] = {}
    for name, given in objects.items():
        if (
            not isinstance(name, str)
            or len(name) > MAX_QUERY_LENGTH
            or not is_name(name)
            or Term.of(name_words(name)).quantifier
        ):
            raise RequestError(f"{name!r:.40} is not an object's name. Use plain words; several of a name go in a list")
        outlines = _listed(given)
        if len(outlines) + len(earlier := read.get(name_words(name), ())) > MAX_INSTANCES:
            raise RequestError(f"more than {MAX_INSTANCES} objects are given as {name}, which is the limit. Give fewer")
        read[name_words(name)] = (*earlier, *(_region(name, one, width, height) for one in outlines))
    return read


def _listed(given: Any) -> list[Any]:
    """One outline, or a list or an array of several."""
    if hasattr(given, "shape"):
        array = np.asarray(given)
        several = array.ndim == 3 or not array.size or (array.shape[1:] == (4,) and array.dtype != bool)
        return list(array) if several else [array]
    several = isinstance(given, list | tuple) and not any(np.isscalar(one) for one in given[:1])
    return list(given) if several else [given]


def _region(name: str, outline: Any, width: int, height: int) -> Region:
    if isinstance(outline, Instance):
        outline = outline.mask
    if getattr(outline, "ndim", 0) >= 2:
        mask = np.array(outline)
        if mask.dtype != bool or mask.shape != (height, width):
            raise RequestError(f"the mask of {name} is {mask.dtype} {mask.shape}. Give bool {(height, width)}")
        if not mask.any():
            raise RequestError(f"the mask of {name} is empty. For an object that is absent, give an empty list")
        return Region(box_around(mask), mask)
    try:
        x0, y0, x1, y1 = corners = np.array(outline, float).reshape(4).tolist()
    except (TypeError, ValueError) as error:
        raise RegionError(f"the box of {name}, {outline!r:.60}, is not four numbers", width, height) from error
    box = max(x0, 0.0), max(y0, 0.0), min(x1, float(width)), min(y1, float(height))
    overhang = max(-x0 / width, -y0 / height, x1 / width - 1, y1 / height - 1)
    faults = {
        "is not four numbers": not np.isfinite(corners).all(),
        "is reversed": x1 < x0 or y1 < y0,
        "is empty, or thinner than a pixel": min(x1 - x0, y1 - y0) < 1 or 0 <= min(corners) <= max(corners) <= 1,
        "lies outside the image": overhang > OVERHANG or box[2] <= box[0] or box[3] <= box[1],
    }
    if fault := next((fault for fault, holds in faults.items() if holds), None):
        raise RegionError(f"the box of {name}, {x0:g}, {y0:g}, {x1:g}, {y1:g}, {fault}", width, height)
    return Region(box)


def box_around(mask: np.ndarray) -> Box:
    """In the mask's own cells. It must not be empty."""
    columns, rows = np.flatnonzero(mask.any(0)), np.flatnonzero(mask.any(1))
    return float(columns[0]), float(rows[0]), float(columns[-1] + 1), float(rows[-1] + 1)
