"""The choice between our own decoder of raw images and cv_bridge."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from phier.core.errors import ConfigError, ImageError
from phier.data.ros_images import PLANAR, checked_encoding, decode_image, packed_pixels

Decoder = Callable[[Any], np.ndarray]


def make_decoder(name: str) -> Decoder:
    """The decoder of raw images that the `image_decoder` parameter names."""
    return decode_image if name == "builtin" else _cv_bridge_decoder()


def _cv_bridge_decoder() -> Decoder:
    try:
        import cv_bridge
        import cv_bridge.boost.cv_bridge_boost  # the compiled part, which is what fails under NumPy 2
    except (ImportError, AttributeError) as error:
        raise ConfigError(
            f"image_decoder is cv_bridge, which cannot be imported ({error}). Install ROS 2's cv_bridge with the "
            "NumPy that it was built for, or use image_decoder:=builtin"
        ) from error
    bridge = cv_bridge.CvBridge()

    def decode(message: Any) -> np.ndarray:
        encoding = checked_encoding(message)
        if encoding in PLANAR:
            raise ImageError(f"cv_bridge cannot read {encoding}. Use image_decoder:=builtin")
        pixels = packed_pixels(message, encoding)  # cv_bridge misreads padded rows, so it gets tight ones
        tight = SimpleNamespace(
            encoding=encoding,
            height=message.height,
            width=message.width,
            step=pixels.strides[0],
            is_bigendian=False,
            data=pixels.astype(pixels.dtype.newbyteorder("<")).tobytes(),
        )
        try:
            return np.array(bridge.imgmsg_to_cv2(tight, "rgb8"))
        except (cv_bridge.CvBridgeError, RuntimeError) as error:
            raise ImageError(f"cv_bridge cannot read {encoding} ({error}). Use image_decoder:=builtin") from error

    return decode
