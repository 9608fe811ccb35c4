"""What the camera and the model are doing, on /diagnostics."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from phier_ros.common.errors import FrameError
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.camera import Camera
from phier_ros.inputs.frames import COLOUR_ALONE
from phier_ros.outputs.periodic import Periodic

PERIOD = 1.0  # seconds


@dataclass(frozen=True)
class Status:
    level: bytes
    message: str
    values: dict[str, object] = field(default_factory=dict)


class CameraMonitor:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._counted = time.monotonic(), camera.frames_received

    def status(self, settings: NodeSettings) -> Status:
        (then, before), self._counted = self._counted, (time.monotonic(), self._camera.frames_received)
        values: dict[str, object] = {
            "topics": ", ".join(self._camera.topics),
            "frames_received": self._counted[1],
            "rate_hz": f"{(self._counted[1] - before) / max(self._counted[0] - then, 1e-3):.1f}",
        }
        try:
            frame = self._camera.fresh_frame(0, settings)
            frame.check_readable()
            height, width, _ = frame.picture.shape
        except FrameError as error:
            return Status(DiagnosticStatus.ERROR, str(error), values)
        values |= {"size": f"{width}x{height}", "encoding": frame.encoding}
        depth, fault = frame.range.depth, frame.range.fault
        values["depth"] = fault or "none" if depth is None else f"{np.isfinite(depth).mean():.0%} of the pixels"
        values["up"] = frame.up.source or (
            "the picture" if depth is None else "the floor or table, or else the picture"
        )
        if fault:
            return Status(DiagnosticStatus.WARN, f"{COLOUR_ALONE}: {fault}", values)
        if not (frame.stamp or settings.use_arrival_time):
            return Status(DiagnosticStatus.WARN, "frames have zero stamps, so not_before cannot be met", values)
        return Status(DiagnosticStatus.OK, "receiving frames", values)


class Diagnostics(Periodic):
    """Publishes from a thread of its own, so it goes on while the model loads or simulated time stands still."""

    def __init__(self, node: Node, statuses: Callable[[], dict[str, Status]]) -> None:
        self._node, self._statuses = node, statuses
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        super().__init__("phier-diagnostics", PERIOD, self._publish)

    def _publish(self) -> None:
        array = DiagnosticArray()
        array.header.stamp = self._node.get_clock().now().to_msg()
        array.status = [
            DiagnosticStatus(
                name=f"{self._node.get_name()}: {component}",
                hardware_id=self._node.get_fully_qualified_name(),
                level=status.level,
                message=status.message,
                values=[KeyValue(key=key, value=str(value)) for key, value in status.values.items()],
            )
            for component, status in self._statuses().items()
        ]
        self._publisher.publish(array)
