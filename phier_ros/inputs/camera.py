"""The subscriptions to one camera. Their callbacks only store the newest frame."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from phier.data.ros_images import decode_compressed
from phier_ros.common.errors import BrokenFrameError, NoFrameError, StaleFrameError
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.decoding import Decoder
from phier_ros.inputs.depth import Depths
from phier_ros.inputs.frames import SECOND, Frame, Moment
from phier_ros.inputs.given_objects import GivenObjects
from phier_ros.inputs.gravity import Gravity
from phier_ros.inputs.topics import described, resolved

COMPRESSED = "/compressed"
PAIRING_DEPTH = 5  # frames; any frame may be the one that a detector took


class Camera:
    def __init__(
        self,
        node: Node,
        index: int,
        settings: Callable[[], NodeSettings],
        decoder: Decoder,
        on_frame: Callable[[], None],
        gravity: Gravity,
    ) -> None:
        """`index` is its place in the parameter `cameras`."""
        self._node, self._settings, self._on_frame, start = node, settings, on_frame, settings()
        self.newest: Frame | None = None  # with its depth, and its objects if they are given
        self._newest_image: Frame | None = None  # only if objects are
        self.frames_received = 0
        self._resumed = self._readable = 0  # the arrivals of the first frame after a gap, and of a late readable one
        self._reliability = ReliabilityPolicy[start.image_reliability.upper()]
        topic, self._up = resolved(node, "cameras", start.cameras[index]), partial(gravity.up, index)
        objects = start.topic_for(index, "given_objects")
        objects_topic = objects and resolved(node, "given_objects", objects)
        self.depths = Depths(node, index, topic, settings, self._accept) if start.topic_for(index, "depths") else None
        self._add_depth, self._given = self.depths.add if self.depths else self._accept, None
        if objects_topic:
            self._given = GivenObjects(node, objects_topic, settings, self._add_depth)
        transport = "compressed" if topic.endswith(COMPRESSED) else start.image_transport
        self.topics: dict[str, type] = {}
        if transport != "compressed":
            self.topics[topic] = Image
        if transport != "raw":
            self.topics[topic.removesuffix(COMPRESSED) + COMPRESSED] = CompressedImage
        self._subscriptions = [
            node.create_subscription(
                kind,
                name,
                partial(self._store, kind, decoder if kind is Image else decode_compressed),
                QoSProfile(depth=PAIRING_DEPTH if self._given else 1, reliability=self._reliability),
                raw=True,
            )
            for name, kind in self.topics.items()
        ]

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        if self._given:
            self._given.close()
        if self.depths:
            self.depths.close()

    def now(self) -> Moment:
        return Moment(self._node.get_clock().now().nanoseconds, time.monotonic_ns())

    def fresh_frame(self, not_before: int, settings: NodeSettings) -> Frame:
        """The newest frame, or a FrameError that says why it will not do."""
        frame = self.newest
        image, now = self._newest_image or frame, self.now()
        if image is None:
            raise NoFrameError(
                f"no frame: no image has arrived on {' or '.join(map(self._describe, self.topics))}. "
                "Start the camera, or set image_topic:= to its topic"
            )
        if self._given and not (frame and frame.is_fresh(now, settings)):
            image.check_fresh(now, 0, settings)
            kind, words = (StaleFrameError, "stale objects") if frame else (NoFrameError, "no objects")
            raise kind(f"{words}: {self._given.fault(image)}")
        (frame := frame or image).check_fresh(now, not_before, settings)
        return frame

    def check_unbroken_since(self, arrival: Moment, settings: NodeSettings) -> None:
        """Raise a FrameError unless usable frames have kept coming since the one that arrived then."""
        frame, now, longest = self.fresh_frame(0, settings), self.now(), settings.max_frame_age * SECOND
        now.check_no_jump_since(arrival)
        if arrival.steady < self._resumed:
            raise StaleFrameError("stale frame: the camera stopped for a while after it. Wait for the next frames")
        if frame.arrival.steady - (readable := max(self._readable, arrival.steady)) > longest / 4:
            try:
                frame.check_readable()
                self._readable = frame.arrival.steady
            except BrokenFrameError:
                if now.steady - readable > longest:
                    raise

    def _store(self, kind: type, decoder: Decoder, serialised: bytes) -> None:
        frame = Frame(serialised, kind, decoder, self.now(), read_up=self._up)
        self.frames_received += 1
        if self._given:
            self._newest_image = frame
            self._given.add(frame)
        else:
            self._add_depth(frame)

    def _accept(self, frame: Frame) -> None:
        old, settings = self.newest, self._settings()
        if old and not frame.supersedes(old, self.now(), settings):
            return
        if old and frame.arrival.steady - old.arrival.steady > settings.max_frame_age * SECOND:
            self._resumed = frame.arrival.steady
        self.newest = frame
        self._on_frame()

    def _describe(self, topic: str) -> str:
        return described(self._node, topic, self.topics[topic], self._reliability)
