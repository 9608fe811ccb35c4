"""A camera's CameraInfo, which may come with each frame, or once, or be latched."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo

from phier.core.depth import Intrinsics
from phier.core.errors import DepthError
from phier.data.ros_depth import intrinsics_of, is_rectified, is_same_frame
from phier_ros.inputs.frames import Frame, read_stamp
from phier_ros.inputs.topics import LATCHED, described

KEPT = 64  # messages: two seconds at 30 Hz
STREAMED = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)


class CameraInfos:
    def __init__(self, node: Node, topics: Sequence[str], image_topic: str, on_first: Callable[[], None]) -> None:
        self._node, self._topics, self._rectified, self._on_first = node, topics, is_rectified(image_topic), on_first
        self._messages: deque[bytes] = deque(maxlen=KEPT)
        self._subscriptions: dict[tuple[str, bool], Any] = {}
        for topic in topics:
            self._subscribe(topic, latched=False)

    def close(self) -> None:
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    @property
    def has_any(self) -> bool:
        return bool(self._messages)

    def fetch_latched(self) -> None:
        """Only from a publisher that latches, since any other would log a mismatch of QoS."""
        for topic in (topic for topic in self._topics if (topic, True) not in self._subscriptions):
            offers = (one.qos_profile for one in self._node.get_publishers_info_by_topic(topic))
            if any((one.durability, one.reliability) == (LATCHED.durability, LATCHED.reliability) for one in offers):
                self._subscribe(topic, latched=True)

    def intrinsics(self, frame: Frame) -> Intrinsics:
        """By the message of the frame's camera whose stamp is nearest to the frame's. Raises a DepthError."""
        if not (messages := list(self._messages)[::-1]):
            topics = " or ".join(described(self._node, one, CameraInfo, STREAMED.reliability) for one in self._topics)
            raise DepthError(f"no CameraInfo has arrived on {topics}. Set camera_info_topic:= to the camera's")
        messages.sort(key=lambda one: abs(read_stamp(one) - frame.stamp))
        frame_id, (height, width, _) = frame.message.header.frame_id, frame.picture.shape
        own = (info for info in map(_read, messages) if is_same_frame(info.header.frame_id, frame_id))
        return intrinsics_of(next(own, None) or _read(messages[0]), frame_id, width, height, self._rectified)

    def _subscribe(self, topic: str, latched: bool) -> None:
        qos = LATCHED if latched else STREAMED
        self._subscriptions[topic, latched] = self._node.create_subscription(
            CameraInfo, topic, self._store, qos, raw=True
        )

    def _store(self, serialised: bytes) -> None:
        self._messages.append(serialised)
        if len(self._messages) == 1:
            self._on_first()


def _read(serialised: bytes) -> Any:
    try:
        return deserialize_message(serialised, CameraInfo)
    except (RuntimeError, ValueError) as error:
        raise DepthError(f"the CameraInfo is not a valid message ({error}). Check the driver") from error
