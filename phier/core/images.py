"""Pictures as users bring them, turned into RGB arrays."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from os import PathLike
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from phier.core.errors import ImageError, RegionError

ImageLike = str | PathLike[str] | Image.Image | np.ndarray

PICTURES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".heic", ".heif")
MAX_PIXELS = 80_000_000
CROP_MARGIN = 0.08  # of a region's size, on each side


def read_image(image: ImageLike | IO[bytes]) -> np.ndarray:
    """Return (H, W, 3) uint8 RGB, upright as a viewer shows it."""
    if isinstance(image, np.ndarray):
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise ImageError(f"the image array is {image.dtype} {image.shape}. Pass RGB as uint8 (height, width, 3)")
        check_size(image.shape[1], image.shape[0])
        return image
    if not isinstance(image, str | PathLike | Image.Image) and not hasattr(image, "read"):
        raise ImageError(f"a {type(image).__name__} is not an image. Pass a path, a PIL image or an RGB uint8 array")
    name = str(image) if isinstance(image, str | PathLike) else getattr(image, "filename", "") or "the image"
    register_heic()
    with naming_faults(name):
        if isinstance(image, Image.Image):
            return _to_rgb(image, name)
        with _open(image) as opened:
            return _to_rgb(opened, name)


@contextmanager
def naming_faults(name: str) -> Iterator[None]:
    """Turn what goes wrong while Pillow reads an image into an error that says which one, and what to do."""
    try:
        yield
    except ImageError:
        raise
    except Image.DecompressionBombError as error:
        raise ImageError(f"{name} is larger than the limit of {MAX_PIXELS // 10**6} megapixels. Shrink it") from error
    except UnidentifiedImageError as error:
        raise ImageError(f"{name} is not an image, or is cut short. Give a whole PNG, JPEG or the like") from error
    except Exception as error:  # Pillow's decoders meet damage with many kinds
        if isinstance(error, OSError) and error.filename:
            raise ImageError(f"cannot open {name} ({error.strerror}). Check the path") from error
        raise ImageError(f"{name} is cut short or damaged. Give a whole PNG, JPEG or the like") from error


def probe_picture() -> np.ndarray:
    """480 x 640 coloured squares, always the same, for warming up and for checks."""
    return np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8).repeat(80, 0).repeat(80, 1)


def check_size(width: int, height: int, name: str = "the image") -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(f"{name} is {width}x{height}, and the limit is {MAX_PIXELS // 10**6} megapixels. Shrink it")


def crop(picture: np.ndarray, region: Sequence[float]) -> np.ndarray:
    """The region with a thin margin, as far as the picture reaches."""
    height, width, _ = picture.shape
    try:
        x0, y0, x1, y1 = map(float, region)
    except (TypeError, ValueError) as error:
        raise RegionError(f"the region {region!r:.60} is not four numbers", width, height) from error
    if not (
        -1 <= x0 < x1 <= width + 1 and -1 <= y0 < y1 <= height + 1 and x0 < width and y0 < height and min(x1, y1) > 0
    ):
        raise RegionError(f"the region {x0:g}, {y0:g}, {x1:g}, {y1:g} is empty or outside the frame", width, height)
    across, down = CROP_MARGIN * (x1 - x0), CROP_MARGIN * (y1 - y0)
    return picture[max(int(y0 - down), 0) : math.ceil(y1 + down), max(int(x0 - across), 0) : math.ceil(x1 + across)]


def is_stored_sideways(file: PathLike[str]) -> bool:
    """Whether `read_image` swaps its width and height, as it does for a phone's portrait."""
    with naming_faults(str(file)), _open(file) as opened:
        return opened.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)


@cache
def register_heic() -> None:
    from pillow_heif import register_heif_opener  # not at the top: OmniGibson's Python has Pillow alone

    register_heif_opener()


def _open(image: str | PathLike[str] | IO[bytes]) -> Image.Image:
    if not isinstance(image, str | PathLike):
        return Image.open(image)  # a camera's frame, on one of several threads, which share the warning filters
    with warnings.catch_warnings():  # what Pillow would warn of is past our own limit
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        return Image.open(image)


def _to_rgb(image: Image.Image, name: str) -> np.ndarray:
    check_size(*image.size, name)  # from its header, before it is decoded
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16-bit grey, which PIL's own conversion would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return read_image(np.asarray(image.convert("RGB")))
