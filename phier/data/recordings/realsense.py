"""Recordings of the RealSense Viewer and SDK. Their depth is never aligned, and they hold what it takes to align it."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from phier.core.depth import Intrinsics, read_intrinsics
from phier.core.errors import DepthError

# As in /device_0/sensor_1/Color_0/image/data.
IMAGE = re.compile(r"(?P<stream>(?P<sensor>(?P<device>/device_\d+)/sensor_\d+)/[^/]+)/image/data(/\w+)?")
CALIBRATION = re.compile(
    r"(?P<sensor>/device_\d+/sensor_\d+)/option/Depth[ _]Units/value"
    r"|(?P<stream>/device_\d+/sensor_\d+/[^/]+)/((info/|image/)?camera_info|tf/(?P<group>\w+))"
)
ENCODINGS = {"8UC1": "mono8", "Y8": "mono8", "Z16": "16UC1"}  # the SDK's names for infrared and depth, and ours
_REMEDY = "Record it again with the Viewer, or with the ROS driver and align_depth.enable:=true"


def part_of(topic: str, part: str) -> str | None:
    """The `device`, `sensor` or `stream` of an image topic. None if the Viewer did not name it."""
    return found[part] if (found := IMAGE.fullmatch(topic)) else None


class Calibration:
    """A .bag has it in typed messages, and a .db3 in text such as "width=640;height=480"."""

    def __init__(self) -> None:
        self._units: dict[str | None, list[tuple[int, float]]] = {}  # by sensor: since when, and metres
        self._lenses: dict[tuple[str | None, int, int], list[float]] = {}  # by stream, width and height
        self._poses: dict[
            str | None, tuple[str, np.ndarray]
        ] = {}  # by stream: its group, and 4x4 from the group's axes

    def add(self, topic: str, time: int, message: Any) -> None:
        if not (found := CALIBRATION.fullmatch(topic)):
            return
        with suppress(ValueError, KeyError, AttributeError):  # what is then missing is named when it is needed
            if found["sensor"]:
                self._units.setdefault(found["sensor"], []).append((time, float(message.data)))
            elif found["group"]:
                self._poses[found["stream"]] = found["group"], _pose(message)
            else:
                width, height, *lens = _lens(message)
                self._lenses[found["stream"], int(width), int(height)] = lens

    def unit(self, topic: str, time: int) -> float | None:
        """The metres in a unit of this depth, as they were last set."""
        return max((one for one in self._units.get(part_of(topic, "sensor"), ()) if one[0] <= time), default=(0, None))[
            1
        ]

    def intrinsics(self, topic: str, width: int, height: int) -> Intrinsics:
        if (lens := self._lenses.get((part_of(topic, "stream"), width, height))) is None:
            raise DepthError(f"the recording has no intrinsics of {topic} at {width}x{height}. {_REMEDY}")
        return read_intrinsics(lens, width, height)

    def aligned(self, metres: np.ndarray, topic: str, picture: str, size: tuple[int, int]) -> np.ndarray:
        """The depth of `topic`, as the camera of the topic `picture` would have measured it."""
        own, other = (self._poses.get(part_of(one, "stream")) for one in (topic, picture))
        if not own or not other or own[0] != other[0]:
            raise DepthError(f"the recording does not say where {topic} is beside this camera. {_REMEDY}")
        lenses = self.intrinsics(topic, metres.shape[1], metres.shape[0]), self.intrinsics(picture, *size)
        return _reproject(metres, other[1] @ np.linalg.inv(own[1]), *lenses, size)


def _keys(text: str) -> dict[str, str]:
    return dict(pair.partition("=")[::2] for pair in text.split(";"))


def _lens(message: Any) -> list[float]:
    """Width, height, fx, fy, cx and cy."""
    if hasattr(message, "data"):
        return [float(_keys(message.data)[key]) for key in ("width", "height", "fx", "fy", "ppx", "ppy")]
    return [message.width, message.height, *(message.k if hasattr(message, "k") else message.K)[[0, 4, 2, 5]]]


def _pose(message: Any) -> np.ndarray:
    pose = np.eye(4)
    if hasattr(message, "data"):
        turn, shift = (np.array(_keys(message.data)[key].split(","), float) for key in ("rotation", "translation"))
        pose[:3, :3], pose[:3, 3] = turn.reshape(3, 3).T, shift  # the SDK lists columns
    else:
        turn, shift = message.rotation, message.translation
        pose[:3, :3] = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
        pose[:3, 3] = shift.x, shift.y, shift.z
    if not np.isfinite(pose).all() or abs(np.linalg.det(pose) - 1) > 0.1:
        raise ValueError("not a rigid motion")
    return pose


def _reproject(
    metres: np.ndarray, motion: np.ndarray, source: Intrinsics, target: Intrinsics, size: tuple[int, int]
) -> np.ndarray:
    """Each reading covers the pixels that it is as wide as, and the nearest hides the others."""
    rows, columns = np.nonzero(np.isfinite(metres))
    rays = np.stack([(columns - source.cx) / source.fx, (rows - source.cy) / source.fy, np.ones(len(rows))])
    points = motion[:3, :3] @ (rays * metres[rows, columns]) + motion[:3, 3:]
    x, y, z = points[:, points[2] > 0]
    reach = math.ceil((max(target.fx / source.fx, target.fy / source.fy) - 1) / 2)
    across, down = np.rint([x / z * target.fx + target.cx, y / z * target.fy + target.cy]) + reach
    far = np.finfo(np.float32).max
    nearest = np.full((size[1] + 2 * reach, size[0] + 2 * reach), far, np.float32)
    seen = (across >= 0) & (across < nearest.shape[1]) & (down >= 0) & (down < nearest.shape[0])
    np.minimum.at(nearest, (down[seen].astype(int), across[seen].astype(int)), z[seen].astype(np.float32))
    covered = cv2.erode(nearest, np.ones((2 * reach + 1,) * 2, np.uint8))[reach:, reach:][: size[1], : size[0]]
    return np.where(covered < far, covered, np.float32(np.nan))
