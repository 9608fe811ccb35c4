"""The messages of a bag that carry images, or tell of their cameras, still serialised."""

from __future__ import annotations

import struct
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from phier.core.errors import ImageError
from phier.data.recordings import realsense
from phier.data.ros_transports import ZSTD_MAGIC, unwrapped

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
FFMPEG, FOXGLOVE_VIDEO = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "foxglove_msgs/msg/CompressedVideo"
CAMERA_INFO, TRANSFORMS = "sensor_msgs/msg/CameraInfo", "tf2_msgs/msg/TFMessage"
_FOXGLOVE = "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
# Of the types that rosbags does not know. Bags of Humble and earlier hold no definitions.
_DEFINITIONS = {
    TRANSFORMS: "geometry_msgs/TransformStamped[] transforms",
    FFMPEG: "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\nuint8 flags\n"
    "bool is_bigendian\nuint8[] data",
    FOXGLOVE_VIDEO: _FOXGLOVE,
    "foxglove_msgs/msg/CompressedImage": _FOXGLOVE,
}
_CALIBRATION = ("std_msgs/msg/String", "std_msgs/msg/Float32", "geometry_msgs/msg/Transform")  # of the Viewer
_UNIT = struct.Struct("<f")


@dataclass(frozen=True)
class Topic:
    name: str
    kind: str  # the message type, as ROS 2 writes it
    ros1_definition: bytes | None  # None for ROS 2


@dataclass(frozen=True)
class Message:
    topic: Topic
    time: int  # nanoseconds
    data: bytes

    @property
    def is_image(self) -> bool:
        return self.topic.kind not in (CAMERA_INFO, TRANSFORMS, *_CALIBRATION)

    @property
    def depth_unit(self) -> float | None:
        """In metres. Later releases of the RealSense SDK put it behind each image of a .bag, outside its type."""
        if self.topic.kind == RAW and self.topic.ros1_definition is not None and realsense.IMAGE.match(self.topic.name):
            with suppress(ImageError):
                self._deserialised(self.data[: -_UNIT.size])
                return float(_UNIT.unpack(self.data[-_UNIT.size :])[0])
        return None

    def fields(self) -> Any:
        """What came by the zstd transport has those of an Image."""
        fields = unwrapped(self._deserialised(self.data if self.depth_unit is None else self.data[: -_UNIT.size]))
        if hasattr(fields, "encoding") and realsense.IMAGE.match(self.topic.name):
            fields.encoding = realsense.ENCODINGS.get(fields.encoding, fields.encoding)
        return fields

    def _deserialised(self, data: bytes) -> Any:
        try:
            store = _types(self.topic)
            if self.topic.ros1_definition is not None:
                return store.deserialize_ros1(data, self.topic.kind)
            packed = data.startswith(ZSTD_MAGIC)  # by `ros2 bag record --compression-mode message`
            data = zstandard.ZstdDecompressor().decompressobj().decompress(data) if packed else data
            return store.deserialize_cdr(data, self.topic.kind)
        except Exception as error:  # rosbags' generated code meets damage with many kinds
            raise ImageError(f"the message is no whole {self.topic.kind}") from error


class BrokenPartError(Exception):
    """A file of a bag that cannot be read on from here. The text goes after the file's name."""


def stamp_of(header: Any) -> int:
    """In nanoseconds, of a Header, or of a Foxglove message, which has none."""
    stamp = header.stamp if hasattr(header, "stamp") else header.timestamp
    return int(stamp.sec * 10**9 + stamp.nanosec)


def image_topic(name: str, kind: str, encoding: str, definition: bytes = b"") -> Topic | None:
    """Also one of CameraInfo, transforms or calibration. None for every other topic, of which nothing more is read."""
    kind = kind if "/msg/" in kind else kind.replace("/", "/msg/")
    calibration = _CALIBRATION if realsense.CALIBRATION.fullmatch(name) else ()
    if kind not in (RAW, COMPRESSED, CAMERA_INFO, *_DEFINITIONS, *calibration) or encoding not in ("cdr", "ros1"):
        return None
    return Topic(name, kind, definition if encoding == "ros1" else None)


@lru_cache(maxsize=64)
def _types(topic: Topic) -> Typestore:
    store = get_typestore(Stores.LATEST if topic.ros1_definition is None else Stores.ROS1_NOETIC)
    if topic.kind in _DEFINITIONS and topic.kind not in store.types:
        definition = topic.ros1_definition.decode() if topic.ros1_definition else _DEFINITIONS[topic.kind]
        store.register({topic.kind: get_types_from_msg(definition, topic.kind)[topic.kind]})
    return store
