"""A simulator's picture as a row of a dataset."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image


def saved(pixels: np.ndarray, masks: Mapping[str, np.ndarray], dataset: Path, image: str) -> dict[str, Any]:
    """Write the picture, and return its row, with the box of each mask."""
    Image.fromarray(pixels).save(dataset / image)
    boxes = {name: [Image.fromarray(mask).getbbox()] if mask.any() else [] for name, mask in masks.items()}
    return {"image": image, "boxes": boxes}
