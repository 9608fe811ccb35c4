"""Which way is up for a camera: by tf2 where that is installed, or else by the parameter `up`."""

from __future__ import annotations

from contextlib import suppress
from importlib import import_module
from typing import Any

from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from scipy.spatial.transform import Rotation

from phier.core.depth import Vector, read_up
from phier.data.ros_axes import FrameAxes, to_optical
from phier.data.ros_depth import TF_LAG
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.frames import SECOND, Frame, Up, nanoseconds

try:
    tf2: Any = import_module("tf2_ros")
except ImportError:
    tf2 = None


class Gravity:
    def __init__(self, node: Node, settings: NodeSettings) -> None:
        self._settings, self._listener, self._axes = settings, None, FrameAxes()
        if tf2 and settings.level_frames:
            self._buffer = tf2.Buffer()
            self._listener = tf2.TransformListener(self._buffer, node)
            back = JumpThreshold(min_forward=None, min_backward=Duration(seconds=-1), on_clock_change=True)
            self._jump = node.get_clock().create_jump_callback(back, post_callback=lambda _: self._buffer.clear())

    def close(self) -> None:
        if self._listener:
            self._listener.unregister()
            self._jump.unregister()

    def up(self, camera: int, frame: Frame) -> Up:
        """`camera` is its place in the parameters."""
        frame_id = frame.message.header.frame_id.lstrip("/")
        for level in self._settings.level_frames if self._listener and frame_id else ():
            if up := self._by_tf(frame_id, level, frame.stamp):
                is_body = self._is_body(frame_id, up)
                return Up(to_optical(up) if is_body else up, f"tf2, from {level}", is_body)
        given, is_body = self._settings.up[3 * camera : 3 * camera + 3], self._is_body(frame_id)
        return Up(read_up(given), "the parameter", is_body) if any(given) else Up(is_body=is_body)

    def _is_body(self, frame_id: str, up: Vector | None = None) -> bool:
        axes = self._settings.frame_axes
        return self._axes.is_body(frame_id, up) if axes == "auto" else axes == "body"

    def _by_tf(self, frame_id: str, level: str, stamp: int) -> Vector | None:
        """At the stamp, or else by the newest transform, which is static if its own stamp is zero."""
        for moment in (max(stamp, 0), 0):
            with suppress(tf2.TransformException):
                found = self._buffer.lookup_transform(frame_id, level, Time(nanoseconds=moment))
                taken, turn = nanoseconds(found.header.stamp), found.transform.rotation
                if not (taken and stamp) or abs(stamp - taken) <= TF_LAG * SECOND:
                    return read_up(Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply([0, 0, 1]))
        return None
