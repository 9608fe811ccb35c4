"""Depth, intrinsics and the direction of up as users bring them, checked and put in one form."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from phier.core.errors import DepthError
from phier.core.images import check_size, naming_faults

DepthLike = str | PathLike[str] | Image.Image | np.ndarray
Numbers = Sequence[float] | Sequence[Sequence[float]] | np.ndarray
Vector = tuple[float, float, float]

MILLIMETRES = 1000  # in a metre
SATURATED = 65535  # what some cameras send for "too far"
LARGEST_UNIT = 0.1  # m: a larger `depth_scale` is units a metre, as Open3D and TUM give it
FARTHEST = 25.0  # m: floats that nearly all lie past this are in another unit
TOUCHING = 0.015  # m: no lens shows a scene that is typically nearer
CLOSE, NEAREST = 0.1, 0.07  # m: a scene that is typically this close, and in part nearer than depth cameras measure
LEAST_FOCAL_LENGTH = 0.05  # of the picture's longer side: a view of 169 degrees
_FORMS = "Give floats in metres, uint16 in millimetres or in units of depth_scale, or the path of such a 16-bit PNG"


class Intrinsics(NamedTuple):
    """Of a pinhole camera, in pixels. The middle of the first pixel is (0, 0)."""

    fx: float
    fy: float
    cx: float
    cy: float

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:g}" for name, value in self._asdict().items())


def read_depth(depth: DepthLike, width: int, height: int, scale: float | None = None) -> np.ndarray:
    """A new (H, W) float32 array in metres, with NaN where there is none. The sizes are the image's.

    `scale` is the metres in a unit of integer depth, and is a millimetre if it is not given.
    """
    if isinstance(depth, str | PathLike):
        name = f"the depth {depth}"
        with naming_faults(name), Image.open(depth) as opened:
            check_size(*opened.size, name)
            values = np.asarray(opened)
    elif isinstance(depth, Image.Image | np.ndarray):
        name, values = "the depth", np.ma.filled(depth, 0) if np.ma.isMaskedArray(depth) else np.asarray(depth)
    else:
        raise DepthError(f"the depth is a {type(depth).__name__}. {_FORMS}")
    if values.shape not in ((height, width), (height, width, 1)):
        remedy = "Give depth that is registered (aligned) to the image, with one number for each of its pixels"
        raise DepthError(f"{name} has the shape {values.shape}, and the image {(height, width)}. {remedy}")
    metres = _in_metres(values.reshape(height, width), read_depth_scale(scale), name)
    _check_unit(metres, name, is_float=values.dtype.kind == "f", is_assumed=scale is None)
    return metres


def read_depth_scale(scale: object) -> float:
    if scale is None:
        return 1 / MILLIMETRES
    if not isinstance(scale, Real) or not 0 < float(scale) <= LARGEST_UNIT:
        remedy = "Give the metres in one unit: 0.001 for millimetres, or 0.0002 for 5000 units a metre"
        raise DepthError(f"depth_scale, {scale!r:.40}, is not a number above 0 and up to {LARGEST_UNIT:g}. {remedy}")
    return float(scale)


def _in_metres(values: np.ndarray, scale: float, name: str) -> np.ndarray:
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            metres: np.ndarray = values.astype(np.float32)
        metres[~((metres > 0) & (metres < np.inf))] = np.nan
        return metres
    if values.dtype.name not in ("uint16", "int32"):  # Pillow before 10.3 reads a 16-bit PNG as int32
        raise DepthError(f"{name} is {values.dtype}. {_FORMS}")
    metres = values.astype(np.float32) / (1 / scale)  # so that 1000 mm is exactly 1
    metres[(values <= 0) | (values >= SATURATED)] = np.nan
    return metres


def _check_unit(metres: np.ndarray, name: str, is_float: bool, is_assumed: bool) -> None:
    """A scene looks the same at any scale, so only a distance at which no camera works tells a wrong unit."""
    some = metres[::4, ::4]
    if not (some := some[np.isfinite(some)]).size:
        return
    near, typical = np.percentile(some, [5, 50])
    if is_float and near > FARTHEST:
        unit = "millimetres" if typical > 10 * FARTHEST else "centimetres or millimetres"
        raise DepthError(f"{name} is floats past {FARTHEST:g}, which seem to be {unit}. {_FORMS}")
    if not is_float and (typical < TOUCHING or (is_assumed and near < NEAREST and typical < CLOSE)):
        unit = "whole metres" if typical < TOUCHING else "centimetres"
        remedy = _FORMS if typical < TOUCHING else "Give depth_scale: 0.01 if so, or 0.001 if the camera is that near"
        where = f"it puts the scene {typical * MILLIMETRES:.0f} mm from the lens"
        raise DepthError(f"{name} is in a wrong unit, and seems to be {unit}: {where}. {remedy}")


def in_millimetres(metres: np.ndarray) -> np.ndarray:
    """uint16, as datasets store it. Holes, and what is too far to fit, become 0."""
    return np.where(metres < SATURATED / MILLIMETRES, np.rint(metres * MILLIMETRES), 0).clip(0).astype(np.uint16)


def read_intrinsics(intrinsics: Numbers, width: int, height: int) -> Intrinsics:
    """From fx, fy, cx, cy, or the 3x3 matrix, which may be flat as in CameraInfo."""
    values = _finite(intrinsics)
    if values.shape in ((3, 3), (9,)) and not values.ravel()[[3, 6, 7]].any():
        values = values.ravel()[[0, 4, 2, 5]]
    if values.shape != (4,):
        forms = "Give [fx, fy, cx, cy], or the matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]"
        raise DepthError(f"{intrinsics!r:.80} are not intrinsics. {forms}")
    read = Intrinsics(*values.tolist())
    if min(read.fx, read.fy) < LEAST_FOCAL_LENGTH * max(width, height):
        raise DepthError(f"the intrinsics ({read}) have no usable focal length. Calibrate the camera, and give pixels")
    return read


def read_up(up: Numbers) -> Vector:
    """Of length 1."""
    values = _finite(up)
    if values.shape != (3,) or not values.any():
        remedy = "Give x, y, z in the optical frame, away from gravity: (0, -1, 0) for an upright, level camera"
        raise DepthError(f"up, {up!r:.60}, is not a direction. {remedy}")
    values /= np.abs(values).max()
    x, y, z = (values / np.linalg.norm(values)).tolist()
    return x, y, z


def _finite(numbers: Any) -> np.ndarray:
    """Empty unless all are finite numbers."""
    try:
        values = np.array(numbers, float)
    except (TypeError, ValueError, OverflowError):
        return np.empty(0)
    return values if np.isfinite(values).all() else np.empty(0)
