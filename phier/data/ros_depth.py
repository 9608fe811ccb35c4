"""Depth and CameraInfo messages, checked against their picture. Needs no ROS: any object with their fields will do."""

from __future__ import annotations

import io
import struct
from typing import Any

import numpy as np
from PIL import Image

from phier.core.depth import Intrinsics, read_depth, read_intrinsics
from phier.core.errors import DepthError, ImageError
from phier.core.images import check_size, naming_faults
from phier.data.ros_images import raw_topic, tight_rows
from phier.data.ros_transports import decode_rvl, unwrapped

ENCODINGS = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}  # millimetres, or metres (REP 118)
MAX_SKEW = 0.05  # seconds between a picture's stamp and its depth's, unless the user sets another
LEVEL_FRAMES = ("map", "odom", "world", "base_footprint", "base_link")  # whose z axis is up (REP 105)
TF_LAG = 0.25  # seconds by which a moving frame's transform may miss a picture's stamp
LEAST_COVER = 0.01  # of the pixels that have depth
SAME_SHAPE = 0.01  # the share by which the proportions of two sizes of one view may differ
ALIGN = "Use the topic that is aligned to colour, such as a RealSense's aligned_depth_to_color/image_raw"
_HEADER = struct.Struct("<iff")  # before the pixels of compressedDepth: a code, and how inverse depth was quantised
_PNG = b"\x89PNG"


def registered_depth(message: Any, frame_id: str, width: int, height: int, scale: float | None = None) -> np.ndarray:
    """As `depth_in_metres`, in the pixels of a picture of this frame_id and size. Its proportions must be the same."""
    own = getattr(message, "header", message).frame_id  # Foxglove's messages have no header
    if not is_same_frame(own, frame_id):
        frames = f"its frame_id is {own!r:.80}, and the picture's {frame_id!r:.80}"
        raise DepthError(f"the depth is not registered to the picture: {frames}. {ALIGN}")
    metres = depth_in_metres(message, scale)
    if (size := metres.shape[::-1]) == (width, height):
        return metres
    if not frame_id or abs(width / size[0] / (height / size[1]) - 1) > SAME_SHAPE:  # with no frame, size is all we know
        sizes = f"it is {size[0]}x{size[1]}, and the picture {width}x{height}"
        raise DepthError(f"the depth has another size than the picture: {sizes}. {ALIGN}")
    return np.array(Image.fromarray(metres).resize((width, height), Image.Resampling.NEAREST))  # no made-up distances


def depth_in_metres(message: Any, scale: float | None = None) -> np.ndarray:
    """With NaN in holes, from an Image or a CompressedImage. `scale` is the metres in a unit of 16-bit depth."""
    try:
        message = unwrapped(message)
        values = _raw(message) if hasattr(message, "encoding") else _compressed(message)
    except ImageError as error:
        raise DepthError(f"the depth is broken: {error}") from error
    metres = read_depth(values, values.shape[1], values.shape[0], scale)
    if not metres.size or np.isfinite(metres).mean() < LEAST_COVER:
        raise DepthError("the depth is all holes. Check that the sensor is uncovered, and the scene within its range")
    return metres


def intrinsics_of(info: Any, frame_id: str, width: int, height: int, rectified: bool = False) -> Intrinsics:
    """Of a picture, from a CameraInfo. That may be for a larger or smaller one of the same proportions."""
    if info.header.frame_id and not is_same_frame(info.header.frame_id, frame_id):
        frames = f"its frame_id is {info.header.frame_id!r:.80}, and the picture's {frame_id!r:.80}"
        raise DepthError(f"the CameraInfo is another camera's: {frames}. Use that of the colour camera")
    matrix, projection = (info.k, info.p) if hasattr(info, "k") else (info.K, info.P)  # ROS 2, or ROS 1
    fx, fy, cx, cy = np.take(projection, [0, 5, 2, 6]) if rectified and projection[0] else np.take(matrix, [0, 4, 2, 5])
    if not (fx and fy):
        raise DepthError("the CameraInfo is all zeros, so the camera is uncalibrated. Calibrate it")
    window = info.roi.width or info.width or width, info.roi.height or info.height or height
    across, down = width / window[0], height / window[1]
    if abs(across / down - 1) > SAME_SHAPE:
        sizes = f"it is for {window[0]}x{window[1]}, and the picture is {width}x{height}"
        raise DepthError(f"the CameraInfo does not fit the picture: {sizes}. Calibrate the camera at this resolution")
    cx, cy = (cx - info.roi.x_offset + 0.5) * across - 0.5, (cy - info.roi.y_offset + 0.5) * down - 0.5
    return read_intrinsics([fx * across, fy * down, cx, cy], width, height)


def is_same_frame(one: str, other: str) -> bool:
    return one.lstrip("/") == other.lstrip("/")


def is_rectified(topic: str) -> bool:
    """By image_proc's convention."""
    return "image_rect" in topic


def info_beside(topic: str) -> str:
    """The CameraInfo topic of an image topic, by image_transport's convention."""
    raw = raw_topic(topic)
    return f"{raw.rpartition('/')[0]}{'/' * ('/' in raw)}camera_info"


def _raw(message: Any) -> np.ndarray:
    if (kind := ENCODINGS.get(message.encoding.lower())) is None:
        raise DepthError(f"the depth's encoding is {message.encoding!r:.40}. Publish 16UC1 in mm, or 32FC1 in metres")
    check_size(message.width, message.height, "it")
    if not (message.width and message.height):
        return np.empty((message.height, message.width))
    number = np.dtype(f"{'>' if message.is_bigendian else '<'}{kind}")
    return tight_rows(message.data, 0, message.height, message.step, message.width * number.itemsize).view(number)


def _compressed(message: Any) -> np.ndarray:
    data, label = bytes(message.data), message.format.lower()
    is_rvl = "rvl" in label
    start = _HEADER.size if is_rvl or data.startswith(_PNG, _HEADER.size) else 0
    if is_rvl:
        values = decode_rvl(data[start:])
    else:
        with naming_faults("it"), Image.open(io.BytesIO(data[start:])) as image:
            check_size(*image.size, "it")
            values = np.asarray(image)
    if values.itemsize == 1:
        raise DepthError(f"the depth, {message.format!r:.60}, has lost all but 8 bits. Use compressedDepth, or raw")
    if not label.startswith("32fc1") or values.dtype.kind == "f":
        return values
    if not start:
        raise DepthError("the depth is 32FC1 in a plain PNG, which has lost its scale. Use compressedDepth")
    _, scale, offset = _HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(values > 0, scale / (values.astype(np.float32) - offset), np.nan)
