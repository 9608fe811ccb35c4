"""Which cameras a recording has, and which of them are meant."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from phier.core.errors import DatasetError
from phier.data.recordings.depth import named_as
from phier.data.recordings.frame import Damage, Frame, Shows
from phier.data.ros_images import TRANSPORTS, raw_topic

_NO_PICTURE = {
    Shows.DEPTH: "depth is not a picture",
    Shows.OTHER: "it is named for a measurement that is neither a picture nor depth",
}


@dataclass
class Camera:
    times: list[int] = field(default_factory=list)
    shows: Shows = Shows.UNREAD


def survey(recording: Iterator[Frame | Damage]) -> tuple[dict[str, Camera], list[str]]:
    cameras: dict[str, Camera] = {}
    warnings: dict[str, None] = {}
    for item in tqdm(recording, "reading", unit="image", disable=None):
        if isinstance(item, Damage):
            warnings[item.warning] = None
        else:
            camera = cameras.setdefault(item.camera, Camera())
            camera.times.append(item.time)
            camera.shows = min(camera.shows, item.shows)
    for topic, camera in cameras.items():
        if camera.shows == Shows.UNREAD:  # so that the fault is named when its frames are asked for
            camera.shows = named_as(topic) or Shows.PICTURE
    return cameras, list(warnings)


def find_topics(source: Path, cameras: dict[str, Camera], asked: Sequence[str]) -> list[str]:
    by_name = {topic.strip("/"): topic for topic in cameras}
    if missing := [topic for topic in asked if topic.strip("/") not in by_name]:
        raise DatasetError(f"{source} has no images on {missing[0]}. Its image topics are: {', '.join(cameras)}")
    return [by_name[topic.strip("/")] for topic in asked]


def picture_topics(
    source: Path, cameras: dict[str, Camera], asked: Sequence[str], depths: Sequence[str] = ()
) -> tuple[list[str], dict[str, str]]:
    """Those that are `asked` for. Or else all that are pictures; what may be depth is taken only for want of others.

    `depths` are those that the user calls depth. Also return a warning for each topic that is left out as no picture.
    """
    if chosen := find_topics(source, cameras, asked):
        if wrong := [topic for topic in chosen if cameras[topic].shows in _NO_PICTURE]:
            raise DatasetError(f"cannot use {wrong[0]}: {_NO_PICTURE[cameras[wrong[0]].shows]}. Use the colour topic")
        return chosen, {}
    declared = set(map(raw_topic, find_topics(source, cameras, depths)))
    shown = {topic: cameras[topic].shows for topic in _originals(cameras) if raw_topic(topic) not in declared}
    best, left_out = min(shown.values(), default=Shows.PICTURE), {}
    for topic, shows in shown.items():
        if shows in _NO_PICTURE:
            left_out[topic] = f"left out {topic}: {_NO_PICTURE[shows]}"
        elif shows > best:
            left_out[topic] = f"left out {topic}: it looks like depth. If it is a picture, name it with --topic"
        else:
            chosen.append(topic)
    return chosen, left_out


def depth_topics(cameras: dict[str, Camera], pictures: Sequence[str]) -> dict[str, Shows]:
    """Those that are depth, or may be."""
    others = {topic: cameras[topic].shows for topic in _originals(cameras) if topic not in pictures}
    return {topic: shows for topic, shows in others.items() if shows in (Shows.DEPTH, Shows.PERHAPS_DEPTH)}


def _originals(cameras: dict[str, Camera]) -> list[str]:
    """Of a topic and its copies, the raw one, or else the most faithful."""

    def loss(topic: str) -> tuple[bool, int]:
        transport = topic.removeprefix(raw_topic(topic))
        is_unfit = transport == "/compressedDepth" and named_as(topic) == Shows.PICTURE
        return is_unfit, ("", *TRANSPORTS).index(transport)

    best = {raw_topic(topic): topic for topic in sorted(cameras, key=loss, reverse=True)}
    return [topic for topic in cameras if best[raw_topic(topic)] == topic]
