"""Pictures as users bring them, turned into RGB arrays."""

from __future__ import annotations

from os import PathLike
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from phier.errors import ImageError

ImageLike = str | PathLike[str] | Image.Image | np.ndarray


def read_image(image: ImageLike | IO[bytes]) -> np.ndarray:
    """Return (H, W, 3) uint8 RGB, upright as a viewer shows it."""
    if isinstance(image, np.ndarray):
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise ImageError(f"the image array is {image.dtype} {image.shape}. Pass RGB as uint8 (height, width, 3)")
        return image
    if not isinstance(image, str | PathLike | Image.Image) and not hasattr(image, "read"):
        raise ImageError(f"a {type(image).__name__} is not an image. Pass a path, a PIL image or an RGB uint8 array")
    try:
        if isinstance(image, Image.Image):
            return _to_rgb(image)
        with Image.open(image) as opened:
            return _to_rgb(opened)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ImageError(f"cannot read the image ({error}). It must be a whole PNG, JPEG or the like") from error


def _to_rgb(image: Image.Image) -> np.ndarray:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16-bit grey, which PIL's own conversion would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return read_image(np.asarray(image.convert("RGB")))
