"""The frames of a bag's image and video topics."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NoReturn

from phier.core.errors import ImageError, MissingExtraError
from phier.data.recordings.bag_parts import read_messages
from phier.data.recordings.depth import named_as, what_it_shows
from phier.data.recordings.frame import Damage, Frame, Shows
from phier.data.recordings.message import FFMPEG, FOXGLOVE_VIDEO, Message
from phier.data.recordings.video import VideoTopic, codec_of
from phier.data.ros_images import decode_compressed, decode_image, is_depth


def read_bag(source: Path) -> Iterator[Frame | Damage]:
    """Every frame that can be read, in the order of recording. `source` is a rosbag2 folder, or one file."""
    videos: dict[str, VideoTopic] = {}
    for item in read_messages(source):
        if isinstance(item, Damage):
            for video in videos.values():
                yield from video.gap()
            yield item
            continue
        try:
            yield from _frames(item, videos)
        except ImageError as error:
            yield Frame(item.topic.name, item.time, partial(_refuse, str(error)), Shows.UNREAD)
    for video in videos.values():
        yield from video.end()


def _frames(message: Message, videos: dict[str, VideoTopic]) -> Iterator[Frame]:
    topic, kind, fields = message.topic.name, message.topic.kind, message.fields()
    encoding = fields.encoding if hasattr(fields, "encoding") else fields.format
    is_raw = hasattr(fields, "step")
    if not is_raw and (codec := codec_of(encoding)):
        if topic not in videos:
            doubt = Shows.PICTURE if named_as(topic) in (None, Shows.PICTURE) else Shows.PERHAPS_DEPTH
            try:
                videos[topic] = VideoTopic(topic, codec, Shows.DEPTH if is_depth(encoding) else doubt)
            except MissingExtraError as error:
                raise ImageError(f"it is {codec} video, and {error}") from error
        yield from videos[topic].decode(message.time, bytes(fields.data))
    elif kind in (FFMPEG, FOXGLOVE_VIDEO):
        raise ImageError(f"the video codec {encoding!r:.40} is not known. Record H.264")
    else:
        decode = decode_image if is_raw else decode_compressed
        yield Frame(topic, message.time, partial(decode, fields), what_it_shows(topic, fields))


def _refuse(cause: str) -> NoReturn:
    raise ImageError(cause)
