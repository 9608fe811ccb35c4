"""Video files, and the video streams in bags, through PyAV."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from phier.core.errors import DatasetError, MissingExtraError
from phier.data.recordings.frame import Damage, Frame, Shows
from phier.data.recordings.player import Player

# Each codec as people name it: how messages do, as in h264_nvenc or libx265, and FFmpeg's decoder.
_CODECS = {
    "H.264": (r"[hx]\.?264|^avc", "h264"),
    "H.265": (r"[hx]\.?265|hevc", "hevc"),
    "VP8": ("vp8", "vp8"),
    "VP9": ("vp9", "vp9"),
    "AV1": ("av1", "libdav1d"),
}
_SLACK = 0.5  # seconds by which a whole video's last frame may come before its stated end


def codec_of(encoding: str) -> str | None:
    return next((name for name, (pattern, _) in _CODECS.items() if re.search(pattern, encoding.lower())), None)


def read_video(source: Path) -> Iterator[Frame | Damage]:
    """Times count from the first frame. A video that breaks off gives the frames before the break."""
    if not source.is_file():
        raise DatasetError(f"there is no video at {source}. Give a file, such as an .mp4 or .mkv")
    av = pyav()
    try:
        container = av.open(str(source.resolve()), metadata_errors="replace")
    except av.FFmpegError as error:
        raise DatasetError(
            f"{source} is no video, or is cut off before its index, as an .mp4 is whose recorder was killed. "
            "Give a whole video; an .mkv survives that"
        ) from error
    with container:
        streams = [one for one in container.streams.video if not one.disposition & av.stream.Disposition.attached_pic]
        if not streams or streams[0].codec_context is None:
            raise DatasetError(f"{source} holds no video that FFmpeg can decode. Convert it to H.264")
        yield from _frames(av, container, streams[0], source)


def _frames(av: ModuleType, container: Any, stream: Any, source: Path) -> Iterator[Frame | Damage]:
    period = 1 / float(stream.guessed_rate or stream.average_rate or 25)
    counted = container.format.name == "avi"  # which has no times, and whose guessed ones B-frames put out of order
    first, seconds, packets, damaged = None, -period, 0, False
    player = Player(av)
    for packet in _packets(av, container, stream):
        packets += bool(packet is not None and packet.size)
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError as error:
            frames, damaged = [], damaged or not isinstance(error, EOFError)
        damaged |= packet is not None and packet.is_corrupt
        for frame in frames:
            first = frame.time if first is None else first
            seconds = seconds + period if counted or frame.time is None else max(seconds, frame.time - first)
            if frame.is_corrupt:
                damaged = True
            else:
                yield Frame(source.stem, round(seconds * 1e9), partial(player.show, frame, stream.sample_aspect_ratio))
    # Matroska states only the file's length, which the sound may decide.
    stated = container.duration / av.time_base if container.duration and len(container.streams) == 1 else 0
    if packets < stream.frames * 0.99 or (not stream.frames and seconds + 2 * period + _SLACK < stated):
        yield Damage(f"{source} breaks off after {max(seconds, 0):.1f} s")
    elif damaged:
        yield Damage(f"{source} has damaged frames")


def _packets(av: ModuleType, container: Any, stream: Any) -> Iterator[Any]:
    """The last is empty or None, which drains the decoder."""
    try:
        yield from container.demux(stream)
    except av.FFmpegError:
        yield None


class VideoTopic:
    """Decodes the packets of one topic. Most depend on those before them, back to a key frame."""

    def __init__(self, topic: str, codec: str, shows: Shows) -> None:
        self._av, self._topic, self._shows = pyav(), topic, shows
        self._decoder = self._av.CodecContext.create(_CODECS[codec][1], "r")
        self._player = Player(self._av)
        self._time = self._lost = 0
        self._after_gap = False

    def decode(self, time: int, data: bytes) -> Iterator[Frame]:
        if data:  # an empty packet would end the stream
            packet = self._av.Packet(data)
            packet.pts, self._lost = time, self._lost + 1
            yield from self._frames(packet)

    def gap(self) -> Iterator[Frame]:
        """Packets are missing here. The frames up to the next key frame would be smeared, and are left out."""
        yield from self._frames(None)
        self._decoder.flush_buffers()
        self._after_gap = True

    def end(self) -> Iterator[Frame | Damage]:
        yield from self._frames(None)
        if self._lost > 0:
            yield Damage(f"left out {self._lost} frames of {self._topic}: they are damaged, or their key frame is lost")

    def _frames(self, packet: Any) -> Iterator[Frame]:
        try:
            frames = self._decoder.decode(packet)
        except self._av.FFmpegError:
            return
        for frame in frames:
            self._after_gap &= not frame.key_frame
            if not self._after_gap and not frame.is_corrupt:
                self._time, self._lost = max(self._time, frame.pts or 0), self._lost - 1  # B-frames come out of order
                picture = partial(self._player.show, frame, self._decoder.sample_aspect_ratio)
                yield Frame(self._topic, self._time, picture, self._shows)


def pyav() -> ModuleType:
    try:
        import av
    except ImportError as error:
        raise MissingExtraError("PyAV", "video") from error
    return av
