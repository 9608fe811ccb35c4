"""Where a sample's objects are, on the grid of the model's masks."""

from __future__ import annotations

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from phier.data.dataset import Sample
from phier.errors import DatasetError
from phier.images import read_image


def read_masks(sample: Sample, size: int) -> dict[str, Tensor]:
    """Each object's share of each cell, (size, size): from its mask if it has one, else from its box."""
    masks: dict[str, Tensor] = {}
    if boxed := {name: box for name, box in sample.boxes.items() if name not in sample.mask_values}:
        height, width, _ = read_image(sample.image).shape
        for name, (x0, y0, x1, y1) in boxed.items():
            masks[name] = torch.outer(_overlap(y0 / height, y1 / height, size), _overlap(x0 / width, x1 / width, size))
    if sample.mask_image and sample.mask_values:
        try:
            with Image.open(sample.mask_image) as image:
                values = np.array(image)
        except OSError as error:
            raise DatasetError(f"cannot read the mask {sample.mask_image} ({error}). It must be a PNG") from error
        if values.ndim != 2:
            raise DatasetError(f"the mask {sample.mask_image} has colour channels. Save it with one value a pixel")
        planes = torch.from_numpy(values == np.array(list(sample.mask_values.values()))[:, None, None]).float()
        shares = functional.interpolate(planes[None], (size, size), mode="bilinear", antialias=True)[0]
        masks |= dict(zip(sample.mask_values, shares, strict=True))
    return masks


def _overlap(start: float, end: float, size: int) -> Tensor:
    edges = torch.arange(size)
    return ((edges + 1).clamp(max=end * size) - edges.clamp(min=start * size)).clamp(0, 1)
