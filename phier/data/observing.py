"""A dataset's sample as a caller would hand it to `Model.look`."""

from __future__ import annotations

import numpy as np

from phier.core.errors import DatasetError, ImageError, RequestError
from phier.core.observation import Observation, Outlines
from phier.data.dataset import Sample


def observe(sample: Sample, picture: np.ndarray, objects: Outlines | None = None) -> Observation:
    """`picture` is its image, as read. That and its depth are checked, and then stay in their files."""
    try:
        return Observation.of(
            picture,
            objects,
            sample.image,
            depth=sample.depth,
            intrinsics=sample.intrinsics,
            up=sample.up,
            depth_scale=sample.depth_scale,
        )
    except (ImageError, RequestError) as error:
        raise DatasetError(f"{sample.image}: {error}") from error
