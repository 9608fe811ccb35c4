"""A camera's depth, paired by stamp with its frames. Times are in nanoseconds."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image

from phier.core.depth_checks import check_geometry
from phier.core.errors import DepthError, UpError
from phier.data.ros_depth import info_beside, registered_depth
from phier.data.ros_images import TRANSPORTS
from phier_ros.common.parameters import DEPTH, INFO, NodeSettings
from phier_ros.inputs.camera_info import CameraInfos
from phier_ros.inputs.frames import SECOND, Frame, Range, read_stamp
from phier_ros.inputs.topics import described, is_remapped, resolved

PATIENCE = 0.25  # of max_frame_age: how long a frame waits for its depth
POLL = 0.05  # seconds between looks at the waiting frames
KEPT_BYTES = 250_000_000  # of depth that waits for its frames: two seconds of 1080p at 30 Hz


class _Message(NamedTuple):
    stamp: int
    arrival: int  # by the monotonic clock
    serialised: bytes

    def lead(self, frame: Frame) -> int:
        """How much later than the frame it was taken. If neither has a stamp, their arrivals tell."""
        return self.stamp - frame.stamp if self.stamp or frame.stamp else self.arrival - frame.arrival.steady


class Depths:
    """A frame waits briefly for its depth, and is then passed on without. Once one has been, the next do not wait."""

    def __init__(
        self,
        node: Node,
        index: int,
        image_topic: str,
        settings: Callable[[], NodeSettings],
        on_frame: Callable[[Frame], None],
    ) -> None:
        """`index` is the camera's place in the parameters."""
        self._node, self._settings, self._on_frame, start = node, settings, on_frame, settings()
        name, info = start.topic_for(index, "depths"), start.topic_for(index, "camera_infos")
        self.topic = resolved(node, "depths", name)
        self._scale = start.depth_scale_for(index)
        self._expected = name != DEPTH or is_remapped(node, DEPTH)  # else only once it has a publisher
        info_topics = [resolved(node, "camera_infos", info)] if info else []
        if not info or (info == INFO and not is_remapped(node, INFO)):
            info_topics.append(info_beside(image_topic))
        self._infos = CameraInfos(node, list(dict.fromkeys(info_topics)), image_topic, self._pair)
        self._messages, self._frames, self._in_step = deque[_Message](), list[Frame](), True
        self._kind = CompressedImage if self.topic.endswith(TRANSPORTS) else Image
        self._qos = QoSProfile(depth=5, reliability=ReliabilityPolicy[start.image_reliability.upper()])
        self._subscription = node.create_subscription(self._kind, self.topic, self._store, self._qos, raw=True)
        self._timer = node.create_timer(POLL, self._pair, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._timer.cancel()

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._subscription)
        self._infos.close()

    def add(self, frame: Frame) -> None:
        self._expected = self._expected or bool(self._messages or self._node.count_publishers(self.topic))
        if not self._expected:
            self._on_frame(frame)
            return
        self._frames.append(frame)
        if self._timer.is_canceled():
            self._timer.reset()
        self._pair()
        if not self._in_step:
            self._pass_on(frame, None)

    def _store(self, serialised: bytes) -> None:
        self._messages.append(message := _Message(read_stamp(serialised), time.monotonic_ns(), serialised))
        oldest = message.arrival - self._settings().max_frame_age * SECOND
        while self._messages[0].arrival < oldest or len(self._messages) > max(KEPT_BYTES // len(serialised), 1):
            self._messages.popleft()
        if not self._infos.has_any:
            self._infos.fetch_latched()
        self._pair()

    def _pair(self) -> None:
        """Pass on the newest frame whose depth is there, or whose time is up, and drop those before it."""
        overdue = time.monotonic_ns() - PATIENCE * self._settings().max_frame_age * SECOND
        for index, frame in reversed(list(enumerate(self._frames))):
            depth, waited = self._nearest(frame), frame.arrival.steady < overdue
            settled = depth and self._infos.has_any and self._messages[-1].lead(frame) >= 0  # none nearer will come
            if settled or waited:
                del self._frames[: index + 1]
                was_in_step, self._in_step = self._in_step, bool(depth and self._infos.has_any)
                if self._in_step:
                    self._pass_on(frame, depth)
                elif was_in_step:
                    self._pass_on((self._frames or [frame])[-1], None)
                break
        if not self._frames:
            self._timer.cancel()

    def _nearest(self, frame: Frame) -> _Message | None:
        settings = self._settings()
        oldest = frame.arrival.steady - settings.max_frame_age * SECOND  # a bag that loops repeats its stamps
        fresh = (one for one in reversed(self._messages) if one.arrival > oldest)
        nearest = min(fresh, key=lambda one: abs(one.lead(frame)), default=None)
        return nearest if nearest and abs(nearest.lead(frame)) <= settings.max_depth_skew * SECOND else None

    def _pass_on(self, frame: Frame, depth: _Message | None) -> None:
        last = self._messages[-1] if self._messages else None
        self._on_frame(replace(frame, read_range=partial(self._read, depth, last)))

    def _read(self, depth: _Message | None, last: _Message | None, frame: Frame) -> Range:
        """When the frame is asked about. `last` is the newest depth that had come when it was passed on."""
        height, width, _ = frame.picture.shape
        try:
            intrinsics = self._infos.intrinsics(frame) if last else None
            if depth is None:
                raise DepthError(self._why_none(frame, last))
            message = deserialize_message(depth.serialised, self._kind)
            metres = registered_depth(message, frame.message.header.frame_id, width, height, self._scale)
            assert intrinsics
            try:
                check_geometry(frame.picture, metres, intrinsics, frame.up.direction)
            except UpError as error:
                return Range(metres, intrinsics, wrong_up=f"by {frame.up.source}, {error}")
            return Range(metres, intrinsics)
        except DepthError as error:
            return Range(fault=str(error))
        except (RuntimeError, ValueError) as error:
            return Range(fault=f"the depth is not a valid {self._kind.__name__} message ({error}). Check the driver")

    def _why_none(self, frame: Frame, last: _Message | None) -> str:
        if last is None:
            topic = described(self._node, self.topic, self._kind, self._qos.reliability)
            return f"no depth has arrived on {topic}. Start it, or set depth_topic:= to its topic"
        settings = self._settings()
        if (silence := (frame.arrival.steady - last.arrival) / SECOND) > PATIENCE * settings.max_frame_age:
            return f"the last depth on {self.topic} arrived {silence:.1f} s ago. Check that it is still running"
        if bool(last.stamp) != bool(frame.stamp):
            return f"the depth on {self.topic} or the picture has zero stamps. Stamp both by one clock"
        lead = last.lead(frame) / SECOND
        return (
            f"the depth on {self.topic} is {abs(lead):.2f} s {'early' if lead > 0 else 'late'} by its stamp, and "
            f"max_depth_skew is {settings.max_depth_skew:g} s. Synchronise it with the pictures, or raise that"
        )
