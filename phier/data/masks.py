"""Where a sample's objects are, on the grid of the model's masks, once its picture is upright."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from phier.core.errors import DatasetError, ImageError
from phier.core.images import check_size, naming_faults, read_image
from phier.core.query import Term
from phier.core.turning import Turn
from phier.data.dataset import Sample

BOX_GRID = 128


def read_masks(sample: Sample, size: int) -> dict[str, Tensor]:
    """Each object's share of each cell, (size, size): from its mask if it has one, else from its box."""
    masks: dict[str, Tensor] = {}
    if boxed := {name: box for name, box in sample.boxes.items() if name not in sample.mask_values}:
        height, width, _ = read_image(sample.image).shape
        for name, (x0, y0, x1, y1) in boxed.items():
            masks[name] = torch.outer(_overlap(y0 / height, y1 / height, size), _overlap(x0 / width, x1 / width, size))
    if sample.mask_image and sample.mask_values:
        try:
            with naming_faults(name := f"the mask {sample.mask_image}"), Image.open(sample.mask_image) as image:
                check_size(*image.size, name)
                values = np.array(image)
        except ImageError as error:
            raise DatasetError(str(error)) from error
        if values.ndim != 2:
            raise DatasetError(f"the mask {sample.mask_image} has colour channels. Save it with one value a pixel")
        planes = torch.from_numpy(values == np.array(list(sample.mask_values.values()))[:, None, None]).float()
        shares = functional.interpolate(planes[None], (size, size), mode="bilinear", antialias=True)[0]
        masks |= dict(zip(sample.mask_values, shares, strict=True))
    return {name: mask.rot90(Turn.upright(sample.up, 1, 1).quarters) for name, mask in masks.items()}


def read_boxes(sample: Sample) -> dict[str, np.ndarray]:
    """x0, y0, x1, y1 as shares of the picture, for each object that has a box or a mask."""
    boxes = {}
    unboxed = {name: value for name, value in sample.mask_values.items() if name not in sample.boxes}
    for name, mask in read_masks(replace(sample, boxes={}, mask_values=unboxed, up=None), BOX_GRID).items():
        rows, columns = np.nonzero(mask.numpy() > 0.25)
        if len(rows):
            boxes[name] = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / BOX_GRID
    if sample.boxes:
        height, width, _ = read_image(sample.image).shape
        boxes |= {name: np.array(box) / [width, height, width, height] for name, box in sample.boxes.items()}
    if outside := [name for name, box in boxes.items() if box[:2].max() >= 1 or box[2:].min() <= 0]:
        raise DatasetError(f"the box of {outside[0]} lies outside {sample.image}. Give x0, y0, x1, y1 in its pixels")
    turn = Turn.upright(sample.up, 1, 1)
    return {name: np.array(turn.box(tuple(box.clip(0, 1)))) for name, box in boxes.items()}


def located(sample: Sample, spelt: Callable[[Sequence[str]], Sequence[str]]) -> dict[str, np.ndarray | None]:
    """By name, as `spelt` spells it: all its boxes, (n, 4), as `read_boxes` has them. An absent name has none.

    A name that has only a true fact is there, but None tells where. A false fact says nothing of its objects.
    """
    boxes: dict[str, list[np.ndarray]] = {name: [] for name in spelt(sorted(sample.absent))}
    for name, box in read_boxes(replace(sample, boxes=sample.boxes | sample.numbered_boxes)).items():
        boxes.setdefault(spelt([Term.of(name).name])[0], []).append(box)
    named = [Term.of(name).name for fact, holds in sample.facts.items() if holds for name in fact.arguments]
    return dict.fromkeys(spelt(named)) | {name: np.reshape(some, (-1, 4)) for name, some in boxes.items()}


def _overlap(start: float, end: float, size: int) -> Tensor:
    edges = torch.arange(size)
    return ((edges + 1).clamp(max=end * size) - edges.clamp(min=start * size)).clamp(0, 1)
