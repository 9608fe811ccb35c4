"""The objects that the user's own detector found, paired by stamp with the frames that it found them in."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from phier.core.errors import RequestError
from phier.core.observation import Observation
from phier_ros.common.errors import BrokenFrameError
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.detector_messages import DETECTOR_TYPES, Given
from phier_ros.inputs.frames import SECOND, Frame, read_stamp

DISCOVERY_PERIOD = 0.25  # seconds between looks for the detector, whose publisher tells the type of the topic
KEPT_BYTES = 400_000_000  # of frames that wait for their objects: two seconds of 1080p at 30 Hz
EARLY_MESSAGES = 8  # kept in case they overtook their frames
QOS = QoSProfile(depth=EARLY_MESSAGES, reliability=ReliabilityPolicy.BEST_EFFORT)


class GivenObjects:
    """A frame is passed on only together with its objects, so a late detector means older frames, not wrong boxes."""

    def __init__(
        self, node: Node, topic: str, settings: Callable[[], NodeSettings], on_pair: Callable[[Frame], None]
    ) -> None:
        self._node, self.topic, self._settings, self._on_pair = node, topic, settings, on_pair
        self._frames: deque[Frame] = deque()
        self._early: deque[tuple[int, bytes]] = deque(maxlen=EARLY_MESSAGES)
        self._last: tuple[int, int] | None = None  # the last message's stamp, and its arrival on the monotonic clock
        self._type, self._subscription = "", None
        self._timer = node.create_timer(DISCOVERY_PERIOD, self._discover, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        if self._subscription:
            self._node.destroy_subscription(self._subscription)

    def add(self, frame: Frame) -> None:
        self._frames.append(frame)
        oldest = frame.arrival.steady - self._settings().max_frame_age * SECOND
        most = max(KEPT_BYTES // max(len(frame.serialised), 100_000), 1)
        while self._frames[0].arrival.steady < oldest or len(self._frames) > most:
            self._frames.popleft()
        for early in [early for early in self._early if early[0] == frame.stamp][-1:]:
            self._early.remove(early)
            self._pair(frame, early[1])

    def fault(self, frame: Frame) -> str:
        """Why there is no fresh pair, although the camera's newest `frame` is fresh."""
        if self._last is None:
            types = self._types()
            if types and not self._subscription:
                return (
                    f"{self.topic} carries {', '.join(types)}. Send phier_ros/msg/Objects, or "
                    "vision_msgs/msg/Detection2DArray with vision_msgs installed beside the node"
                )
            return f"none have arrived on {self.topic} ({len(types)} publishers). Start the detector"
        (stamp, arrival), limit = self._last, self._settings().max_frame_age
        if (silence := (time.monotonic_ns() - arrival) / SECOND) > limit:
            return f"the last on {self.topic} arrived {silence:.1f} s ago. Check that the detector is still running"
        if not (stamp and frame.stamp):
            return f"{self.topic} or the camera has zero stamps. Stamp the images, and copy their headers"
        if (lag := (frame.stamp - stamp) / SECOND) > limit / 2:
            return (
                f"those on {self.topic} are {lag:.1f} s behind the camera, and max_frame_age is {limit:g} s. "
                "Speed the detector up, or raise max_frame_age"
            )
        return f"the stamps on {self.topic} match no fresh frame. Copy the image's header into the detector's message"

    def _types(self) -> list[str]:
        return [publisher.topic_type for publisher in self._node.get_publishers_info_by_topic(self.topic)]

    def _discover(self) -> None:
        if found := next((name for name in self._types() if name in DETECTOR_TYPES), None):
            self._timer.cancel()
            self._type, kind = found, DETECTOR_TYPES[found][0]
            self._subscription = self._node.create_subscription(kind, self.topic, self._store, QOS, raw=True)

    def _store(self, serialised: bytes) -> None:
        stamp = read_stamp(serialised)
        self._last = stamp, time.monotonic_ns()
        if stamp and (frame := next((one for one in reversed(self._frames) if one.stamp == stamp), None)):
            self._pair(frame, serialised)
        elif stamp:
            self._early.append((stamp, serialised))

    def _pair(self, frame: Frame, serialised: bytes) -> None:
        self._on_pair(replace(frame, read_objects=partial(self._read, serialised)))

    def _read(self, serialised: bytes, picture: Any) -> Given:
        (kind, read), (height, width, _) = DETECTOR_TYPES[self._type], picture.shape
        try:
            given = read(deserialize_message(serialised, kind), width, height, self._settings())
            Observation.of(picture, given)
        except (RequestError, RuntimeError, ValueError) as error:
            raise BrokenFrameError(f"broken objects on {self.topic}: {error}") from error
        return given
