"""Telling depth from pictures and from other measurements, and choosing a camera's own.

Some drivers publish millimetres as mono16, which is also what grey cameras send. Others publish confidence or infrared
as 16UC1 or 32FC1, which is also what depth is.
"""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from PIL import Image

from phier.core.errors import DepthError, ImageError
from phier.data.recordings.frame import Shows
from phier.data.ros_images import checked_encoding, is_depth, packed_pixels, raw_topic

_DEPTH_WORDS = {"depth", "distance", "range"}
_LIGHT_WORDS = {"ir", "nir", "infra", "infrared", "thermal", "intensity", "amplitude", "gray", "grey"}
_PICTURE_WORDS = {"color", "colour", "rgb", "mono", *_LIGHT_WORDS}
_MEASURE_WORDS = {"confidence", "disparity", "uncertainty", "variance"}
_OTHER_WORDS = {"conf", "noise", "cost", "mask", "label", "labels", "segmentation", "semantic", "instance"}  # if 16UC1
_NEAR, _FAR = 100, 10_000  # mm: the range of indoor depth cameras. As a grey value, _FAR is nearly black


def what_it_shows(topic: str, message: Any) -> Shows:
    """`message` is an Image or a CompressedImage."""
    raw = hasattr(message, "encoding")
    encoding = (message.encoding if raw else message.format).lower()
    if is_depth(encoding):
        word = _telling_word(topic, _DEPTH_WORDS | _LIGHT_WORDS | _MEASURE_WORDS | _OTHER_WORDS)
        return Shows.DEPTH if word is None or word in _DEPTH_WORDS else Shows.OTHER
    named = named_as(topic)
    if named == Shows.PICTURE:
        return named
    if not encoding.startswith("mono16") and (raw or not _is_grey16_png(message.data)):
        return Shows.PICTURE if named is None else Shows.PERHAPS_DEPTH  # such as depth that is coloured for people
    if named is not None:
        return named
    values = _values(message, raw)
    if values is None or np.percentile(values, 90) >= _FAR:
        return Shows.PICTURE
    # Depth has zeros where there is none, and then nothing up to its range. A 12-bit camera's steps of 16 do not count.
    holes = values.min() == 0 and _NEAR <= values[values > 0].min(initial=_FAR) < _FAR and (values % 16).any()
    hinted = re.search(r"depth(?!ai)", f"{topic} {getattr(message, 'header', message).frame_id}".lower())
    return Shows.DEPTH if holes or hinted else Shows.PERHAPS_DEPTH


def named_as(topic: str) -> Shows | None:
    if (word := _telling_word(topic, _DEPTH_WORDS | _PICTURE_WORDS | _MEASURE_WORDS)) is None:
        return None
    return Shows.DEPTH if word in _DEPTH_WORDS else Shows.PICTURE if word in _PICTURE_WORDS else Shows.OTHER


def choose_depth(picture: str, candidates: Sequence[str]) -> str | None:
    """Of the depth topics in the frame of the topic `picture`, the one that no other beats in any respect."""

    def merits(topic: str) -> tuple[int, ...]:
        is_aligned = re.search(r"(?<!un)(aligned|registered)|_to_", topic.lower())
        return shared_start(topic, picture), _telling_word(topic, _DEPTH_WORDS) == "depth", bool(is_aligned)

    def beats(one: str, other: str) -> bool:
        return merits(one) != merits(other) and all(map(int.__ge__, merits(one), merits(other)))

    best = [topic for topic in candidates if not any(beats(other, topic) for other in candidates)]
    if len(best) > 1:
        raise DepthError(f"it may be {' or '.join(sorted(best))}. Name one with --depth-topic")
    return best[0] if best else None


def shared_start(topic: str, other: str) -> int:
    """How many of their first namespaces are the same."""
    return sum(takewhile(bool, map(str.__eq__, topic.split("/"), other.split("/"))))


def _telling_word(topic: str, words: set[str]) -> str | None:
    """The last of `words` in it. In /depth_camera/image, and in /rgb_to_depth/image, `depth` does not tell."""
    name = re.sub(r"_to_\w+|depth_?(cam|sensor)[a-z]*", "", raw_topic(topic).lower())
    return next((word for word in reversed(re.findall(r"[a-z]+", name)) if word in words), None)


def _is_grey16_png(data: np.ndarray) -> bool:
    return bytes(data[1:4]) == b"PNG" and bytes(data[24:26]) == b"\x10\x00"


def _values(message: Any, raw: bool) -> np.ndarray | None:
    """Some of the 16-bit pixels, if they can be read."""
    try:
        if raw:
            return packed_pixels(message, checked_encoding(message)).ravel()[::7]
        return np.asarray(Image.open(io.BytesIO(message.data))).ravel()[::7] if _is_grey16_png(message.data) else None
    except (ImageError, OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return None
