"""Backbone features on disk, one file an image, so that any job that was stopped goes on where it was."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from phier.backbones.base import Backbone, Features, resize
from phier.backbones.vit import ImageEncoder
from phier.errors import DatasetError, ImageError
from phier.files import replacing, user_cache
from phier.images import read_image

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1  # part of the key: raise it when the features that a backbone gives change
BATCH = 8

Entry = dict[str, Tensor]


def _cached(
    encoder: Backbone | ImageEncoder, images: Tensor, compute: Callable[[Tensor], Entry], cache: Path | None
) -> list[Entry]:
    """Each of (B, 3, S, S) uint8 images' entry, in float16 on the CPU, computing those that are missing.

    The key is the pixels, the encoder and its preprocessing, so a renamed image is not encoded again and an
    edited one is.
    """
    source = f"{FORMAT_VERSION} {encoder.name} {encoder.revision} {encoder.preprocessing.model_dump_json()}"
    folder = (cache or user_cache() / "features") / hashlib.sha256(source.encode()).hexdigest()[:16]
    files = [folder / f"{hashlib.sha256(image.cpu().numpy().tobytes()).hexdigest()}.safetensors" for image in images]
    entries = [_read(file) for file in files]
    if missing := [index for index, entry in enumerate(entries) if not entry]:
        with torch.no_grad():
            fresh = compute(images[missing])
        for row, index in enumerate(missing):
            entries[index] = {name: values[row].half().cpu().contiguous() for name, values in fresh.items()}
            with replacing(files[index]) as scratch:
                scratch.write_bytes(save(entries[index]))
    return entries


def cached_features(backbone: Backbone, images: Sequence[Path], cache: Path | None = None) -> Iterator[Features]:
    """Yield each image's features as a batch of one."""

    def compute(pixels: Tensor) -> Entry:
        features = backbone.encode_images(pixels)
        return {"patches": features.patches, "pooled": features.pooled}

    for start in range(0, len(images), BATCH):
        pixels = torch.stack([_pixels(path, backbone.preprocessing.size) for path in images[start : start + BATCH]])
        for image, entry in zip(pixels, _cached(backbone, pixels, compute, cache), strict=True):
            yield Features(image[None], entry["patches"][None], entry["pooled"][None])


def cached_class_tokens(vit: ImageEncoder, images: Tensor, cache: Path | None = None) -> Tensor:
    """(M, V), for the pixel encoder's masked images."""
    entries = _cached(vit, images.round().byte(), lambda pixels: {"token": vit(pixels)}, cache)
    return torch.stack([entry["token"] for entry in entries])


def _pixels(path: Path, size: int) -> Tensor:
    try:
        return resize(read_image(path), size)
    except ImageError as error:
        raise DatasetError(f"{path}: {error}") from error


def _read(file: Path) -> Entry:
    try:
        return load(file.read_bytes())
    except FileNotFoundError:
        return {}
    except SafetensorError:
        logger.warning("%s is damaged; computing it again", file)
        return {}
