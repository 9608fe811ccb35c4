"""Depth as points in metres, with the direction of up."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phier.core.depth import Intrinsics, Vector
from phier.core.surfaces import SLOPE, Surfaces
from phier.perception.planes import REACH, STEEP, Plane, faces_up, ground_among, large_planes

PICTURE_UP = (0.0, -1.0, 0.0)
LEVEL = math.cos(math.radians(15))  # between up and the normal of a plane that things can stand on


@dataclass(frozen=True, eq=False)
class Cloud:
    """In the optical frame of the upright picture: x right, y down, z forward."""

    points: np.ndarray  # (h, w, 3) float32 in metres, one for each pixel; NaN in holes
    up: np.ndarray  # (3,) float32 of length 1, away from gravity
    up_is_known: bool = True  # False if it is only the top of the picture, so that the camera's tilt is unknown
    seems_turned: bool = False  # up was not given, and things stand on what faces sideways or down in the picture

    @staticmethod
    def of(depth: np.ndarray, intrinsics: Intrinsics, up: Vector | None = None) -> Cloud | None:
        """None if the depth is all holes. With no `up`, that is the normal of the floor or table, if one is seen.

        An `up` that is exactly the top of the picture may only say how the camera is turned, and not that it is level.
        So if no plane is level by it, and the largest can be a floor or a table, that one gives the tilt.
        """
        if np.isnan(depth).all():
            return None
        points = points_of(depth, intrinsics)
        if up == PICTURE_UP and (planes := large_planes(points)):
            tilted = faces_up(planes[0]) and not any(plane.normal @ np.array(up) > LEVEL for plane in planes)
            return Cloud(points, np.array(planes[0].normal if tilted else up, np.float32))
        if up is not None:
            return Cloud(points, np.array(up, np.float32))
        surfaces = Surfaces.of(depth)
        ground = ground_among([one for one in large_planes(points) if surfaces.faces(intrinsics, one.normal)], points)
        base = surfaces.misplaced_base(intrinsics, PICTURE_UP, SLOPE)
        turned = bool(base and base.distance < REACH and -base.normal[2] < math.cos(STEEP))
        known = ground is not None and not turned
        return Cloud(points, np.array(ground.normal if ground and known else PICTURE_UP, np.float32), known, turned)

    @cached_property
    def level_planes(self) -> list[Plane]:
        """The large surfaces that things can stand on, the largest first."""
        return [plane for plane in large_planes(self.points) if plane.normal @ self.up > LEVEL]


def points_of(depth: np.ndarray, intrinsics: Intrinsics) -> np.ndarray:
    """(h, w, 3) float32 from (h, w) metres along the optical axis: x = (u - cx) z / fx, y = (v - cy) z / fy."""
    fx, fy, cx, cy = intrinsics
    height, width = depth.shape
    points = np.empty((height, width, 3), np.float32)
    np.multiply(depth, ((np.arange(width) - cx) / fx).astype(np.float32), out=points[..., 0])
    np.multiply(depth, ((np.arange(height) - cy) / fy).astype(np.float32)[:, None], out=points[..., 1])
    points[..., 2] = depth
    return points
