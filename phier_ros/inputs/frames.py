"""A camera frame as it arrived, and whether it is fresh enough to answer from. Times are in nanoseconds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage

from phier.core.depth import Intrinsics, Vector
from phier.core.errors import ImageError
from phier.core.instance import Instance
from phier.core.observation import Outlines
from phier.data.ros_axes import in_body_axes
from phier_ros.common.errors import BrokenFrameError, EarlyFrameError, StaleFrameError
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.decoding import Decoder

SECOND = 1_000_000_000
COLOUR_ALONE = "answering from colour alone"
STAMP_BYTES = 12  # of a serialised message that begins with a header, up to the end of the stamp


def nanoseconds(time: Any) -> int:
    """Of a Time or Duration message."""
    return int(time.sec * SECOND + time.nanosec)


def read_stamp(serialised: bytes) -> int:
    """Without the cost of reading the whole message. Zero if there is none."""
    return nanoseconds(deserialize_message(serialised[:STAMP_BYTES], Time)) if len(serialised) >= STAMP_BYTES else 0


@dataclass(frozen=True)
class Moment:
    ros: int  # the node's clock, which may be simulated, stand still or jump
    steady: int  # a monotonic clock

    def check_no_jump_since(self, earlier: Moment) -> None:
        if earlier.ros - self.ros > SECOND // 10:
            raise StaleFrameError("stale frame: time jumped back after it arrived. Wait for the next frame")


class Range(NamedTuple):
    """A frame's depth, or why it has none."""

    depth: np.ndarray | None = None  # (H, W) in metres
    intrinsics: Intrinsics | None = None
    fault: str = ""  # empty also for a camera that is not meant to have depth
    wrong_up: str = ""  # how the depth contradicts the frame's up


class Up(NamedTuple):
    direction: Vector | None = None  # in the optical frame; None leaves it to the model
    source: str = ""
    is_body: bool = False  # whether the picture's frame_id has x forward and z up, and is not the optical frame


@dataclass(frozen=True, eq=False)
class Frame:
    """Kept serialised, since most frames are never asked about."""

    serialised: bytes
    kind: type  # Image or CompressedImage
    decoder: Decoder
    arrival: Moment
    read_objects: Callable[[np.ndarray], Outlines] | None = None  # what the user's detector found in the picture
    read_range: Callable[[Frame], Range] | None = None
    read_up: Callable[[Frame], Up] | None = None

    @cached_property
    def stamp(self) -> int:
        return read_stamp(self.serialised)

    @cached_property
    def message(self) -> Any:
        try:
            return deserialize_message(self.serialised, self.kind)
        except (RuntimeError, ValueError) as error:
            raise BrokenFrameError(f"broken frame: not a valid {self.kind.__name__} message ({error})") from error

    @property
    def encoding(self) -> str:
        return str(self.message.format if self.kind is CompressedImage else self.message.encoding)

    @cached_property
    def picture(self) -> np.ndarray:
        try:
            return self.decoder(self.message)
        except ImageError as error:
            raise BrokenFrameError(f"broken frame: {error}") from error

    @cached_property
    def objects(self) -> Outlines | None:
        return self.read_objects(self.picture) if self.read_objects else None

    @cached_property
    def range(self) -> Range:
        return self.read_range(self) if self.read_range else Range()

    @cached_property
    def up(self) -> Up:
        return self.read_up(self) if self.read_up else Up()

    @property
    def geometry(self) -> dict[str, Any]:
        """As keywords of `Model.look`. Depth that is all holes tells the model that it has been lost."""
        depth = np.full(self.picture.shape[:2], np.nan, np.float32) if self.range.fault else self.range.depth
        return {"depth": depth, "intrinsics": self.range.intrinsics, "up": self.up.direction}

    def placed(self, instance: Instance) -> Instance:
        """With its position and extent along the axes of the picture's frame_id."""
        return in_body_axes(instance) if self.up.is_body else instance

    def check_readable(self) -> None:
        self.picture, self.objects  # noqa: B018 (decoding may fail)
        if self.range.wrong_up:
            raise BrokenFrameError(f"broken frame: {self.range.wrong_up}")

    def supersedes(self, other: Frame, now: Moment, settings: NodeSettings) -> bool:
        """Whether this frame, which came after `other`, takes its place. A second publisher's may be older."""
        if not other.is_fresh(now, settings):
            return True
        if settings.use_arrival_time:  # the stamps may be anything, so only a small step back counts as one
            return not 0 < other.stamp - self.stamp <= settings.max_frame_age * SECOND
        return self.is_fresh(now, settings) and self.taken(settings) >= other.taken(settings)

    def is_fresh(self, now: Moment, settings: NodeSettings) -> bool:
        try:
            self.check_fresh(now, 0, settings)
        except StaleFrameError:
            return False
        return True

    def check_fresh(self, now: Moment, not_before: int, settings: NodeSettings) -> None:
        """Raise unless the frame is young enough and, if `not_before` is not zero, was taken from then on."""
        silence = (now.steady - self.arrival.steady) / SECOND
        if silence > settings.max_frame_age:
            raise StaleFrameError(
                f"stale frame: the last one arrived {silence:.1f} s ago, and max_frame_age is "
                f"{settings.max_frame_age:g} s. Check that the camera is still running"
            )
        now.check_no_jump_since(self.arrival)
        if not settings.use_arrival_time:
            self._check_stamp(now, not_before, settings)
        if (taken := self.taken(settings)) < not_before:
            raise EarlyFrameError(
                f"stale frame: the newest was taken {(not_before - taken) / SECOND:.3f} s before not_before. Give a "
                "longer timeout, and check that the caller and the camera use one clock"
            )

    def taken(self, settings: NodeSettings) -> int:
        """A stamp that runs a little ahead must not pass off an earlier frame.

        A simulator's frames may overtake its /clock messages, and then the next frame is taken.
        """
        return self.arrival.ros if settings.use_arrival_time else min(self.stamp, self.arrival.ros)

    def _check_stamp(self, now: Moment, not_before: int, settings: NodeSettings) -> None:
        stamp, remedy = self.stamp, "or set use_arrival_time:=true"
        if stamp == 0:  # arrival alone vouches for it
            if not_before:
                raise StaleFrameError(f"frame has a zero stamp, so not_before cannot be met. Mend the driver, {remedy}")
            return
        if now.ros == 0:
            raise StaleFrameError("frame of unknown age: use_sim_time is set, but /clock is silent. Publish /clock")
        age = (now.ros - stamp) / SECOND
        if age > settings.max_frame_age:
            raise StaleFrameError(
                f"stale frame: its stamp is {age:.1f} s old, and max_frame_age is {settings.max_frame_age:g} s. For "
                f"a bag or a simulator set use_sim_time:=true; else synchronise the camera's clock, {remedy}"
            )
        if -age > settings.max_frame_age:
            raise StaleFrameError(
                f"frame of unknown age: its stamp is {-age:.1f} s in the future. "
                f"Synchronise the camera's clock, {remedy}"
            )
