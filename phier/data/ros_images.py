"""Image and CompressedImage messages to (H, W, 3) uint8 RGB. Needs no ROS: any object with their fields will do."""

from __future__ import annotations

import io
import re
from typing import Any

import cv2
import numpy as np

from phier.core.errors import ImageError
from phier.core.images import check_size, read_image

# Channels a pixel, and OpenCV's conversion. OpenCV names a Bayer pattern by its second row, so rggb is its BG.
_LAYOUTS = {
    "rgb": (3, None),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
# Encoding: channels, bytes a channel, conversion.
_PACKED = {
    **{
        f"{name}{8 * depth}": (channels, depth, code) for name, (channels, code) in _LAYOUTS.items() for depth in (1, 2)
    },
    **dict.fromkeys(("yuv422", "uyvy"), (2, 1, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, 1, cv2.COLOR_YUV2RGB_YUY2)),
}
# A plane of Y, then one of interleaved chroma, whose size is given as a multiple of the first.
PLANAR = {"nv12": 0.5, "nv21": 0.5, "nv24": 2.0}
ENCODINGS = (*_PACKED, *PLANAR)
# How image_transport's copies of a raw topic end, the most faithful first.
TRANSPORTS = ("/zstd", "/zlib", "/compressedDepth", "/compressed", "/ffmpeg", "/foxglove")

# BT.601 with limited range, as in OpenCV's other YUV conversions: rows R, G, B; columns Y - 16, U - 128, V - 128.
_YUV_TO_RGB = np.array([[1.164, 0, 1.596], [1.164, -0.391, -0.813], [1.164, 2.018, 0]])


def decode_image(message: Any) -> np.ndarray:
    encoding = checked_encoding(message)
    if encoding in PLANAR:
        return _decode_planar(message, encoding)
    pixels = packed_pixels(message, encoding)
    if pixels.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    conversion = _PACKED[encoding][2]
    return pixels if conversion is None else np.asarray(cv2.cvtColor(pixels, conversion))


def decode_compressed(message: Any) -> np.ndarray:
    """`format` is like "rgb8; jpeg compressed bgr8": the camera's encoding, and what it was converted to, if at all."""
    _refuse_depth(message.format)
    source, _, payload = (part.strip() for part in message.format.lower().partition(";"))
    picture = read_image(io.BytesIO(message.data))
    # As PNG, compressed_image_transport sends a Bayer mosaic as it is. As JPEG, it first converts that to mono8.
    mosaic = source.startswith("bayer") and source in _PACKED and not re.search(r"(mono|bgr|rgb)a?(8|16)$", payload)
    if mosaic and min(picture.shape[:2]) >= 3 and np.array_equal(picture[..., 0], picture[..., 1]):
        return np.asarray(cv2.cvtColor(picture[..., 0].copy(), _PACKED[source][2]))
    return picture


def raw_topic(topic: str) -> str:
    """That of which this one is a copy, or else itself."""
    return topic.rpartition("/")[0] if topic.endswith(TRANSPORTS) else topic


def is_depth(encoding: str) -> bool:
    """Whether an Image's encoding, or a compressed message's format, says so."""
    return bool(re.search(r"\b(16u|32f|64f)c1?\b|compresseddepth", encoding.lower()))


def _refuse_depth(encoding: str) -> None:
    if is_depth(encoding):
        raise ImageError(f"the encoding is {encoding}, and depth is not a picture. Use the colour topic")


def checked_encoding(message: Any) -> str:
    encoding: str = message.encoding.lower()
    _refuse_depth(message.encoding)
    if re.fullmatch(r"\d+[usf]c\d*", encoding):
        raise ImageError(f"the encoding {message.encoding} has no channel order. Publish rgb8, bgr8 or mono8")
    if encoding not in ENCODINGS:
        raise ImageError(f"the encoding {message.encoding!r} is not known. Publish one of: {', '.join(ENCODINGS)}")
    check_size(message.width, message.height)
    size = f"{message.width}x{message.height}"
    if min(message.width, message.height) < (3 if encoding.startswith("bayer") else 1):
        raise ImageError(f"the image is {size} pixels. Check the camera driver")
    halved = {"nv12": (2, 2), "nv21": (2, 2)}.get(encoding, (2, 1) if "yu" in encoding or "uy" in encoding else (1, 1))
    if message.width % halved[0] or message.height % halved[1]:
        raise ImageError(f"{encoding} shares colour between pairs of pixels, but the image is {size}. Use an even size")
    return encoding


def tight_rows(data: Any, offset: int, count: int, step: int, used: int) -> np.ndarray:
    """(count, used) bytes, without each row's padding, which need not be a whole number of pixels."""
    if step < used:
        raise ImageError(f"step is {step} bytes, but a row needs {used}. Check the driver's step and encoding")
    needed = offset + (count - 1) * step + used
    if len(data) < needed:
        raise ImageError(f"the image is cut short: it has {len(data)} bytes of {needed}. Check the camera driver")
    return np.ascontiguousarray(np.ndarray((count, used), np.uint8, data, offset, (step, 1)))


def packed_pixels(message: Any, encoding: str) -> np.ndarray:
    """(H, W, channels), in this computer's byte order."""
    channels, depth, _ = _PACKED[encoding]
    rows = tight_rows(message.data, 0, message.height, message.step, message.width * channels * depth)
    values = rows.view(f"{'>' if message.is_bigendian else '<'}u{depth}").astype(f"=u{depth}", copy=False)
    return values.reshape(message.height, message.width, channels)


def _decode_planar(message: Any, encoding: str) -> np.ndarray:
    height, width, step = message.height, message.width, message.step
    if len(message.data) == step * height and step >= width * (1 + PLANAR[encoding]):
        step = int(step / (1 + PLANAR[encoding]))  # some drivers count both planes in step
    if encoding == "nv24":
        luma = tight_rows(message.data, 0, height, step, width)
        chroma = tight_rows(message.data, step * height, height, 2 * step, 2 * width).reshape(height, width, 2)
        matrix = np.column_stack([_YUV_TO_RGB, -_YUV_TO_RGB @ [16, 128, 128]])
        return np.asarray(cv2.transform(np.dstack([luma, chroma]), matrix))
    planes = tight_rows(message.data, 0, height * 3 // 2, step, width)
    return np.asarray(cv2.cvtColor(planes, cv2.COLOR_YUV2RGB_NV12 if encoding == "nv12" else cv2.COLOR_YUV2RGB_NV21))
