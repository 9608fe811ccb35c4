"""Backbone features on disk, one file an image, so that any job that was stopped goes on where it was."""

from __future__ import annotations

import functools
import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from phier.core.errors import DatasetError, ImageError, RegionError
from phier.core.files import replacing, user_cache
from phier.core.images import crop, read_image
from phier.core.instance import Box
from phier.core.observation import Observation
from phier.core.turning import Turn
from phier.data.dataset import Sample
from phier.data.observing import observe
from phier.perception.crops import Encode
from phier.perception.frame import Frame
from phier.pretrained.backbone import Backbone, Features, resize
from phier.pretrained.owl_vit import OwlVit, Proposals
from phier.pretrained.vit import ImageEncoder
from phier.runtime.model import Model

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1  # part of the key: raise it when the features that a backbone gives change
BATCH = 8

Entry = dict[str, Tensor]
Source = Path | Sample  # a sample brings its depth, and its picture is set upright by its `up`


def cache_folder(cache: Path | None) -> Path:
    return cache or user_cache() / "features"


def _cached(
    encoder: Backbone | OwlVit | ImageEncoder,
    images: Tensor,
    compute: Callable[[Tensor], Entry],
    cache: Path | None,
    purpose: str = "",
) -> list[Entry]:
    """Each of (B, 3, S, S) uint8 images' entry, in float16 on the CPU, computing those that are missing.

    The key is the pixels, the encoder, its runtime and its preprocessing, so a renamed image is not encoded again
    and an edited one is. `purpose` keeps apart what one encoder gives for different uses.
    """
    source = f"{FORMAT_VERSION} {encoder.name} {encoder.revision} {encoder.runtime} {encoder.preprocessing!r}{purpose}"
    folder = cache_folder(cache) / hashlib.sha256(source.encode()).hexdigest()[:16]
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


def cached_features(backbone: Backbone, images: Sequence[Source], cache: Path | None = None) -> Iterator[Features]:
    """Yield each image's features as a batch of one."""
    for start in range(0, len(images), BATCH):
        pixels = [read_pixels(path, backbone.preprocessing.size) for path in images[start : start + BATCH]]
        yield from _features(backbone, pixels, cache)


def _features(backbone: Backbone, pixels: Sequence[Tensor], cache: Path | None) -> Iterator[Features]:
    entries = _cached(backbone, torch.stack(list(pixels)), partial(_backbone_entry, backbone), cache)
    for image, entry in zip(pixels, entries, strict=True):
        yield Features(image[None], entry["patches"][None], entry["pooled"][None])


def cached_pooled(
    backbone: Backbone, subjects: Sequence[tuple[Path, Box | None]], cache: Path | None = None
) -> Iterator[Tensor]:
    """Yield (D,) for each image, or for its box."""
    for start in range(0, len(subjects), BATCH):
        pixels = [read_pixels(path, backbone.preprocessing.size, box) for path, box in subjects[start : start + BATCH]]
        for entry in _cached(backbone, torch.stack(pixels), partial(_backbone_entry, backbone), cache):
            yield entry["pooled"].float()


def _backbone_entry(backbone: Backbone, pixels: Tensor) -> Entry:
    features = backbone.encode_images(pixels)
    return {"patches": features.patches, "pooled": features.pooled}


def cached_frames(model: Model, images: Sequence[Source], cache: Path | None = None) -> Iterator[Frame]:
    """What `model.view` takes. A network runs only for images that turn out to need it."""

    def frame(source: Source) -> Frame:
        observation, pixels = _observe(source, model.backbone.preprocessing.size)
        encoded = functools.cache(lambda: next(_features(model.backbone, [pixels], cache)).to(model.device))
        stored = partial(_cached_proposals, source, cache), partial(_cached_crop, cache)
        resized = partial(pixels[None].to, model.device)
        return Frame(observation, resized, encoded, model.network, model.perceiver.runner, *stored)

    return map(frame, images)


def _observe(source: Source, size: int) -> tuple[Observation, Tensor]:
    sample = source if isinstance(source, Sample) else Sample(source)
    observation = observe(sample, picture := _read_picture(sample.image))
    return observation, resize(observation.turn.image(picture), size)


def _cached_proposals(image: Source, cache: Path | None, detector: OwlVit) -> Proposals:
    def compute(pixels: Tensor) -> Entry:
        return {name: values[None] for name, values in vars(detector.propose(pixels[0])).items()}

    (entry,) = _cached(detector, detector.resized(_upright(image))[None], compute, cache)
    return Proposals(**{name: values.float().to(detector.device) for name, values in entry.items()})


def _cached_crop(cache: Path | None, encoder: Backbone | ImageEncoder, encode: Encode, pixels: Tensor) -> Tensor:
    (entry,) = _cached(encoder, pixels, lambda one: {"feature": encode(one)}, cache, " crop")
    return entry["feature"][None]


def cached_class_tokens(vit: ImageEncoder, images: Tensor, cache: Path | None = None) -> Tensor:
    """(M, V), for the pixel encoder's masked images."""
    entries = _cached(vit, images.round().byte(), lambda pixels: {"token": vit(pixels)}, cache)
    return torch.stack([entry["token"] for entry in entries])


def read_pixels(source: Source, size: int, box: Box | None = None) -> Tensor:
    return resize(_upright(source, box), size)


def _upright(source: Source, box: Box | None = None) -> np.ndarray:
    sample = source if isinstance(source, Sample) else Sample(source)
    return Turn.upright(sample.up, 1, 1).image(_read_picture(sample.image, box))


def _read_picture(path: Path, box: Box | None = None) -> np.ndarray:
    try:
        return crop(read_image(path), box) if box else read_image(path)
    except (ImageError, RegionError) as error:
        raise DatasetError(str(error) if str(path) in str(error) else f"{path}: {error}") from error


def _read(file: Path) -> Entry:
    try:
        return load(file.read_bytes())
    except FileNotFoundError:
        return {}
    except SafetensorError:
        logger.warning("%s is damaged; computing it again", file)
        return {}
