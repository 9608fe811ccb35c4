"""Which way was up for a camera, by a bag's /tf and /tf_static. Times are in nanoseconds."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from phier.core.depth import Vector, read_up
from phier.data.recordings.message import stamp_of
from phier.data.ros_axes import FrameAxes, to_optical
from phier.data.ros_depth import LEVEL_FRAMES, TF_LAG

STEP = 20_000_000  # between the transforms of a moving frame that are kept


class _Link(NamedTuple):
    stamp: int | None  # None if it is static
    parent: str
    rotation: tuple[float, float, float, float]  # from the child's axes to the parent's


class Transforms:
    def __init__(self) -> None:
        self._links: dict[str, list[_Link]] = {}  # by child
        self._axes = FrameAxes()

    def add(self, message: Any, static: bool) -> None:
        for one in message.transforms:
            links, turn = self._links.setdefault(one.child_frame_id.lstrip("/"), []), one.transform.rotation
            stamp, rotation = stamp_of(one.header), (turn.x, turn.y, turn.z, turn.w)
            if not abs(np.linalg.norm(rotation) - 1) < 0.1:  # which tf2 ignores too
                continue
            if static:
                links[:] = [_Link(None, one.header.frame_id.lstrip("/"), rotation)]
            elif not links or abs(stamp - (links[-1].stamp or 0)) >= STEP:
                links.append(_Link(stamp, one.header.frame_id.lstrip("/"), rotation))

    def up(self, frame_id: str, stamp: int) -> Vector | None:
        root, camera = self._from_root(frame_id.lstrip("/"), stamp)
        for other_root, level in (self._from_root(name, stamp) for name in LEVEL_FRAMES):
            if other_root == root:
                up = read_up((camera.inv() * level).apply([0, 0, 1]))
                return to_optical(up) if self._axes.is_body(frame_id, up) else up
        return None

    def _from_root(self, frame_id: str, stamp: int) -> tuple[str, Rotation]:
        """The last of its ancestors that it was linked to then, and the rotation from its axes to that one's."""

        def miss(link: _Link) -> float:
            return 0 if link.stamp is None else abs(link.stamp - stamp) / 1e9

        rotation = Rotation.identity()
        for _ in self._links:  # no chain is longer, unless it is a circle
            link = min(self._links.get(frame_id, ()), key=miss, default=None)
            if link is None or miss(link) > TF_LAG:
                break
            frame_id, rotation = link.parent, Rotation.from_quat(link.rotation) * rotation
        return frame_id, rotation
