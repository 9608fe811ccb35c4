"""The lossless packings of CompressedImage that are no picture files: zstd, and RVL for depth."""

from __future__ import annotations

import gzip
import io
import re
import struct
import zlib
from functools import cached_property
from typing import Any

import numpy as np
import zstandard

from phier.core.errors import ImageError
from phier.core.images import MAX_PIXELS, check_size

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_LAYOUT = struct.Struct("<IIBII")  # height, width, is_bigendian, step, and the length of the encoding that follows
_REALSENSE = re.compile(r"(\w+); zstd; (\d{1,9})x(\d{1,9}) step=(\d{1,9})")
_RVL_SIZE = struct.Struct("<II")  # width and height
_LARGEST_PIXEL = 8  # bytes


def unwrapped(message: Any) -> Any:
    """The Image inside a message of the zstd transport. Any other message is returned as it is."""
    label = getattr(message, "format", "") if hasattr(message, "header") else ""
    return _PackedImage(message) if label in ("zstd", "zlib") or _REALSENSE.fullmatch(label) else message


class _PackedImage:
    """Has the fields of an Image. Its pixels are unpacked when they are asked for."""

    def __init__(self, message: Any) -> None:
        self.header, self._packed = message.header, memoryview(message.data)
        if named := _REALSENSE.fullmatch(message.format):
            self.encoding, self.is_bigendian = named[1], 0
            self.width, self.height, self.step = map(int, named.groups()[1:])
            return
        if len(self._packed) < _LAYOUT.size:
            raise ImageError("the zstd image is cut short. Use the raw topic")
        self.height, self.width, self.is_bigendian, self.step, length = _LAYOUT.unpack_from(self._packed)
        self.encoding = bytes(self._packed[_LAYOUT.size :][: min(length, 40)]).decode(errors="replace")
        self._packed = self._packed[_LAYOUT.size + length :]

    @cached_property
    def data(self) -> bytes:
        """In Jazzy, the transport that is named zstd writes gzip."""
        source = io.BytesIO(self._packed)
        opened = zstandard.open if self._packed[:4] == ZSTD_MAGIC else gzip.open
        try:
            with opened(source, "rb") as stream:
                return bytes(stream.read(min(self.step * self.height + 1, MAX_PIXELS * _LARGEST_PIXEL)))
        except (OSError, EOFError, zlib.error, zstandard.ZstdError) as error:
            raise ImageError("the zstd image is cut short or damaged. Use the raw topic") from error


def decode_rvl(data: bytes) -> np.ndarray:
    """(H, W) uint16. The numbers of RVL are, over and over: a count of holes, a count of readings, and the readings.

    Each reading is its difference from the last, with the sign in the lowest bit.
    """
    cut = ImageError("its RVL is cut short or damaged")
    if len(data) < _RVL_SIZE.size:
        raise cut
    width, height = _RVL_SIZE.unpack_from(data)
    check_size(width, height, "it")
    numbers = _rvl_numbers(data[_RVL_SIZE.size :])
    has_depth, is_reading = np.zeros(width * height, bool), np.zeros(len(numbers), bool)
    pixel = at = 0
    while pixel < len(has_depth) and at + 2 <= len(numbers):
        holes, readings = numbers[at : at + 2].tolist()
        pixel, at = pixel + holes + readings, at + 2 + readings
        has_depth[pixel - readings : pixel] = is_reading[at - readings : at] = True
    if pixel != len(has_depth) or at > len(numbers):
        raise cut
    values, steps = np.zeros(len(has_depth), np.uint16), numbers[is_reading]
    values[has_depth] = np.cumsum((steps >> 1) ^ -(steps & 1))
    return values.reshape(height, width)


def _rvl_numbers(data: bytes) -> np.ndarray:
    """A nibble has three bits of a number, lowest first, and a fourth that says that more follow."""
    octets = np.frombuffer(data, np.uint8, len(data) // 4 * 4).reshape(-1, 4)[:, ::-1]  # of little-endian words
    nibbles = np.stack([octets >> 4, octets & 15], -1).ravel().astype(np.int64)
    if not len(ends := np.flatnonzero(nibbles < 8) + 1):
        return ends
    starts = np.concatenate([[0], ends[:-1]])
    places = np.arange(ends[-1]) - np.repeat(starts, ends - starts)
    return np.add.reduceat((nibbles[: ends[-1]] & 7) << 3 * places.clip(max=10), starts)
