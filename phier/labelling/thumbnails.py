"""Tiny copies of the pictures, by which near copies are told from new views."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from phier.core.errors import ImageError
from phier.data.near_copies import shrink

SIDE = 32
COARSE, COMPARED = 8, 4  # the side at which the most alike pictures are looked for, and how many of them
# Of 255. In a near copy no cell differs by more: sensor noise stays under it, and a lamp that lights up does not.
SAME = 8


class Thumbnails:
    def __init__(self) -> None:
        self._known: dict[Path, tuple[np.ndarray, np.ndarray] | None] = {}  # fine and coarse; None if unreadable

    def __contains__(self, image: Path) -> bool:
        return image in self._known

    def readable(self, image: Path) -> bool:
        """It reads the picture the first time."""
        if image not in self._known:
            try:
                small = shrink(image, SIDE, Image.Resampling.BOX)
                coarse = np.asarray(small.reduce(SIDE // COARSE), np.float32)
                self._known[image] = np.asarray(small, np.int16).ravel(), coarse.ravel() - 128
            except ImageError:
                self._known[image] = None
        return self._known[image] is not None

    def differences(self, images: Sequence[Path], others: Sequence[Path]) -> np.ndarray:
        """For each image, the most that a cell differs from the other that is most like it. All must be `readable`."""
        if not images or not others:
            return np.full(len(images), 255)
        ours, theirs = ([pair for one in group if (pair := self._known[one])] for group in (images, others))
        a, b = (np.stack([coarse for _, coarse in group]) for group in (ours, theirs))
        nearest, fine = ((b * b).sum(1) - 2 * a @ b.T).argsort(1)[:, :COMPARED], np.stack([one for one, _ in ours])
        gaps = [np.abs(fine - np.stack([theirs[index][0] for index in rows])).max(1) for rows in nearest.T]
        return np.asarray(np.min(gaps, 0))
