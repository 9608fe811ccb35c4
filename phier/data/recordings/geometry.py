"""The depth, intrinsics and up of a bag's pictures. Times are in nanoseconds."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phier.core.depth import Intrinsics, Numbers, read_depth_scale, read_up
from phier.core.depth_checks import check_geometry
from phier.core.errors import DepthError, ImageError, UpError
from phier.data.recordings import realsense
from phier.data.recordings.bag_parts import read_messages
from phier.data.recordings.cameras import Camera, depth_topics, find_topics
from phier.data.recordings.depth import choose_depth, shared_start
from phier.data.recordings.frame import Shows
from phier.data.recordings.message import CAMERA_INFO, TRANSFORMS, Message, stamp_of
from phier.data.recordings.transforms import Transforms
from phier.data.ros_depth import (
    ALIGN,
    MAX_SKEW,
    depth_in_metres,
    info_beside,
    intrinsics_of,
    is_rectified,
    is_same_frame,
    registered_depth,
)

SAME_LENS = 0.05  # the share by which the focal length of aligned depth may differ from its picture's


@dataclass(frozen=True)
class Declared:
    """What the user says of a recording's geometry."""

    depth_topics: Sequence[str] = ()  # in place of those that seem to be depth
    depth_scale: float | None = None  # in place of the recording's own unit, or of millimetres
    up: Numbers | None = None  # for pictures of which no transforms tell

    def __post_init__(self) -> None:
        read_depth_scale(self.depth_scale)
        object.__setattr__(self, "up", None if self.up is None else read_up(self.up))


class Geometry(NamedTuple):
    """Of one picture, as `Model.look` takes it."""

    depth: np.ndarray | None = None
    intrinsics: Intrinsics | None = None
    up: Numbers | None = None


class _Header(NamedTuple):
    time: int  # by the recorder's clock
    stamp: int
    frame_id: str
    place: int  # among the bag's images
    info: Any = None  # the whole message, if it is a CameraInfo

    def skew(self, other: _Header) -> float:
        """In seconds. If neither has a stamp, the recorder's clock tells."""
        return abs(self.stamp - other.stamp if self.stamp or other.stamp else self.time - other.time) / 1e9


class BagGeometry:
    """Depth is paired with a picture as the node does it, by frame_id and stamp. The Viewer's is first aligned."""

    def __init__(self, source: Path, cameras: dict[str, Camera], chosen: Sequence[str], declared: Declared) -> None:
        """`chosen` are the topics that are taken as pictures."""
        self._source, self._declared = source, declared
        named = dict.fromkeys(find_topics(source, cameras, declared.depth_topics), Shows.DEPTH)
        self._depth_topics = named or depth_topics(cameras, chosen)
        self._images: dict[str, list[_Header]] = {}
        self._infos: dict[str, list[_Header]] = {}
        self._transforms, self._viewer = Transforms(), realsense.Calibration()
        self._readers: dict[str, tuple[Iterator[tuple[int, Message]], int, Message]] = {}
        self._faults: dict[tuple[str, str, str], list[str]] = {}  # by topic, what is lacking, and kind
        self.used_topics: set[str] = set()
        self._read_headers()

    @property
    def warnings(self) -> list[str]:
        if self._depth_topics and not (self._faults or self.used_topics):
            return [f"the frames have no depth, since no depth topic has their frame_id. {ALIGN}"]
        return [
            f"{len(each)} frames of {topic} have no {lack}: {each[0]}"
            for (topic, lack, _), each in self._faults.items()
        ]

    def of(self, topic: str, time: int, picture: np.ndarray) -> Geometry:
        """This is quick if a topic's pictures come in their order."""
        if not (own := [one for one in self._images.get(topic, ()) if one.time == time]):
            return Geometry(up=self._declared.up)
        up = self._transforms.up(own[0].frame_id, own[0].stamp or time) or self._declared.up
        candidates = list(self._in_frame(self._images, self._depth_topics, own[0]))
        sure = [one for one in candidates if self._depth_topics[one] == Shows.DEPTH]
        try:
            if depth_topic := choose_depth(topic, sure or candidates):
                if len({one.stamp for one in own}) > 1:
                    raise DepthError("the recorder gave several pictures one time, so their stamps are in doubt")
                depth, intrinsics = self._depth(topic, own[0], (picture.shape[1], picture.shape[0]), depth_topic)
                try:
                    check_geometry(picture, depth, intrinsics, None if up is None else read_up(up))
                except UpError as error:
                    self._note(topic, "up", error)
                    up = None
                self.used_topics.add(depth_topic)
                return Geometry(depth, intrinsics, up)
        except DepthError as error:
            self._note(topic, "depth", error)
        return Geometry(up=up)

    def _note(self, topic: str, lack: str, error: DepthError) -> None:
        """Faults that differ only in their figures are of one kind."""
        self._faults.setdefault((topic, lack, re.split(r"[-\d]", str(error))[0]), []).append(str(error))

    def _read_headers(self) -> None:
        place = -1
        for message in (one for one in read_messages(self._source, True) if isinstance(one, Message)):
            topic, kind = message.topic.name, message.topic.kind
            place += message.is_image
            with suppress(ImageError):  # a message that is not whole
                fields = message.fields()
                if realsense.CALIBRATION.fullmatch(topic):
                    self._viewer.add(topic, message.time, fields)
                elif kind == TRANSFORMS:
                    self._transforms.add(fields, static=topic.endswith("tf_static"))
                elif device := realsense.part_of(topic, "device"):  # whose sensors may stamp by clocks of their own
                    self._images.setdefault(topic, []).append(_Header(message.time, 0, device, place))
                else:
                    header, info = getattr(fields, "header", fields), fields if kind == CAMERA_INFO else None
                    read = _Header(message.time, stamp_of(header), header.frame_id, place, info)
                    (self._infos if info else self._images).setdefault(topic, []).append(read)

    @staticmethod
    def _in_frame(headers: dict[str, list[_Header]], topics: Iterable[str], like: _Header) -> Iterator[str]:
        return (one for one in topics if one in headers and is_same_frame(headers[one][0].frame_id, like.frame_id))

    def _depth(
        self, topic: str, header: _Header, size: tuple[int, int], depth_topic: str
    ) -> tuple[np.ndarray, Intrinsics]:
        nearest = min(self._images[depth_topic], key=lambda one: (header.skew(one), abs(one.time - header.time)))
        if nearest.skew(header) > MAX_SKEW:
            raise DepthError(f"no stamp on {depth_topic} is within {MAX_SKEW:g} s of theirs")
        message, scale = self._message(topic, nearest.place), self._declared.depth_scale
        if realsense.IMAGE.fullmatch(topic):
            scale = scale or message.depth_unit or self._viewer.unit(depth_topic, message.time)
            metres = depth_in_metres(message.fields(), scale)
            return self._viewer.aligned(metres, depth_topic, topic, size), self._viewer.intrinsics(topic, *size)
        intrinsics = self._intrinsics(topic, header, size)
        self._check_lens(depth_topic, header, size, intrinsics, topic)
        return registered_depth(message.fields(), header.frame_id, *size, scale), intrinsics

    def _message(self, camera: str, place: int) -> Message:
        """Each camera reads on through the bag, and starts again only if it must go back."""
        reader, at, message = self._readers.get(camera, (None, place + 1, None))
        if reader is None or message is None or at > place:
            reader = enumerate(one for one in read_messages(self._source) if isinstance(one, Message))
            at, message = next(reader)
        while at < place:
            at, message = next(reader)
        self._readers[camera] = reader, at, message
        return message

    def _intrinsics(self, topic: str, header: _Header, size: tuple[int, int]) -> Intrinsics:
        beside = info_beside(topic)
        others = self._in_frame(self._infos, self._infos, header)
        found = (
            beside if beside in self._infos else max(others, key=lambda one: shared_start(one, beside), default=None)
        )
        if not found:
            raise DepthError(f"the bag has no CameraInfo of this camera. Record {beside} too")
        return intrinsics_of(min(self._infos[found], key=header.skew).info, header.frame_id, *size, is_rectified(topic))

    def _check_lens(
        self, depth_topic: str, header: _Header, size: tuple[int, int], wanted: Intrinsics, topic: str
    ) -> None:
        """Some drivers give all their sensors one frame_id. Unaligned depth then still has its own CameraInfo."""
        if not (infos := self._infos.get(info_beside(depth_topic))):
            return
        try:
            own = intrinsics_of(min(infos, key=header.skew).info, header.frame_id, *size, is_rectified(topic))
        except DepthError:  # it tells nothing
            return
        if abs(own.fx / wanted.fx - 1) > SAME_LENS:
            lenses = f"its focal length is {own.fx:.0f}, and the picture's {wanted.fx:.0f}"
            raise DepthError(f"{depth_topic} is not registered to the picture: {lenses}. {ALIGN}")
