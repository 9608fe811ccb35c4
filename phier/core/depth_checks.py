"""Depth, intrinsics and up, checked against what the frame shows. A frame that shows nothing either way passes."""

from __future__ import annotations

import math

import numpy as np

from phier.core.depth import Intrinsics, Vector
from phier.core.errors import DepthError, UpError
from phier.core.registration import find_shift
from phier.core.surfaces import Surfaces

OFF_CENTRE = 0.08  # of the picture's size: more than any lens is, so the picture was cropped or is another
OUTSIDE = 0.49  # likewise: at its edge or past it, which few crops are
SQUARER = 0.1  # by this share of the surfaces, one lens fits better than another
WIDE = math.radians(90)  # a view that is too wide to be a crop
UPRIGHT, CEILING = -math.sin(math.radians(15)), 1.0  # the y of up for an upright camera; m to a ceiling, at least


def check_geometry(picture: np.ndarray, depth: np.ndarray, lens: Intrinsics, up: Vector | None = None) -> None:
    """Raise a DepthError, which is an UpError if only `up` is at fault. `depth` is in metres, with NaN in holes."""
    if shift := find_shift(picture, depth):
        ways = (shift.right, "right", "left"), (shift.down, "down", "up")
        moves = " and ".join(f"{abs(by)} pixels {on if by > 0 else back}" for by, on, back in ways if by)
        raise DepthError(
            f"the depth is not registered to the picture: its outlines are shifted by about {moves}. Give depth that "
            "is aligned to colour and taken at the same moment, such as a RealSense's aligned_depth_to_color"
        )
    _check_lens(depth, lens)
    if up is not None:
        _check_up(depth, lens, up)


def _check_lens(depth: np.ndarray, lens: Intrinsics) -> None:
    """A crop's centre is off the middle too, but only another picture's intrinsics bend the right angles."""
    height, width = depth.shape
    middle = (width - 1) / 2, (height - 1) / 2
    off = max(abs(lens.cx - middle[0]) / width, abs(lens.cy - middle[1]) / height)
    if off < OFF_CENTRE:
        return
    scale = height / (2 * lens.cy + 1) if lens.cy > 0 else 1.0
    own, other = Surfaces.of(depth).squareness([lens, Intrinsics(lens.fx * scale, lens.fy * scale, *middle)])
    view = math.atan(lens.cx / lens.fx) + math.atan((width - lens.cx) / lens.fx)
    needed = -SQUARER / 2 if off > OUTSIDE or view > WIDE else SQUARER + min(own, 2 * SQUARER)
    if other - own > needed:
        raise DepthError(
            f"the intrinsics ({lens}) do not fit this frame: their centre is "
            f"{'outside' if off > OUTSIDE else 'off the middle of'} {width}x{height}, and they seem to be for another "
            "resolution. Scale all four numbers with the picture, and move the centre with a crop"
        )


def _check_up(depth: np.ndarray, lens: Intrinsics, up: Vector) -> None:
    """Lamps do hang from ceilings, so an upright camera may see that from afar."""
    if (base := Surfaces.of(depth).misplaced_base(lens, up)) and (up[1] > UPRIGHT or base.distance < CEILING):
        given, seen = (", ".join(f"{one + 0:.2f}" for one in np.round(vector, 2)) for vector in (up, base.normal))
        raise UpError(
            f"up ({given}) cannot be so: the things in view would hang under the surface that they stand on, which "
            f"faces ({seen}). Give the direction away from gravity, and not that of gravity, with x right, y down "
            "and z forward"
        )
