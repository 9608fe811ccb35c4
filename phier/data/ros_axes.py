"""The axes of a picture's frame_id. REP 103 wants optical ones, but Gazebo's cameras often have the body's."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace

from phier.core.depth import Vector
from phier.core.instance import Extent, Instance

ROLL = math.sin(math.radians(30))  # of a camera that passes for upright
PITCHES = math.radians(-45), math.radians(110)  # downwards, of such a camera


class FrameAxes:
    """A frame has a body's axes if its camera has mostly been upright by those, and is not named optical."""

    def __init__(self) -> None:
        self._votes = Counter[str]()

    def is_body(self, frame_id: str, up: Vector | None = None) -> bool:
        """`up` is in the frame's own axes, and counts towards this answer and later ones."""
        if up:
            self._votes[frame_id] += _is_upright(to_optical(up)) - _is_upright(up)
        return "optical" not in frame_id and self._votes[frame_id] > 0


def to_optical(vector: Vector) -> Vector:
    """From x forward, y left and z up."""
    x, y, z = vector
    return -y, -z, x


def to_body(vector: Vector) -> Vector:
    x, y, z = vector
    return z, -x, -y


def in_body_axes(instance: Instance) -> Instance:
    if not (instance.position and instance.extent):
        return instance
    along, across, up = map(to_body, instance.extent.axes)
    extent = Extent(to_body(instance.extent.centre), instance.extent.size, (along, across, up))
    return replace(instance, position=to_body(instance.position), extent=extent)


def _is_upright(up: Vector) -> bool:
    x, y, z = up
    return abs(x) < ROLL and PITCHES[0] < math.atan2(-z, -y) < PITCHES[1]
