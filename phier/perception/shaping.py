"""The shapes of a scene's places. An outline, or a set of points, is made when something first needs it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor

from phier.core.names import NO_COLOUR, colour_of
from phier.nn.encoder import MASK_SIZE
from phier.nn.shapes import OUTLINE_SIZE, POINTS
from phier.perception.detect import Place
from phier.perception.frame import Frame
from phier.perception.outline import crop_outline, level_axes, sample_points
from phier.perception.outliner import Outliner, whole_mask
from phier.perception.runner import finite
from phier.perception.settings import Finding


class Shape(NamedTuple):
    """One row of `Shapes`."""

    box: np.ndarray
    outline: np.ndarray
    points: np.ndarray


NO_OUTLINE, NO_POINTS = np.zeros((OUTLINE_SIZE,) * 2, np.float32), np.zeros((POINTS, 3), np.float32)


@dataclass(eq=False)
class Figure:
    """What has been measured of one place."""

    name: str
    place: Place
    mask_logits: Tensor  # (G, G)
    geometry: np.ndarray  # (6,), as `Objects` has it
    outline: np.ndarray | None = None  # sharp logits within the box, once they are made
    shape: Shape | None = None

    @property
    def given_mask(self) -> np.ndarray | None:
        return self.place.region.mask if self.place.region else None


class Shaping:
    def __init__(self, frame: Frame, outliner: Outliner | None, finding: Finding) -> None:
        self._frame, self._outliner, self._finding = frame, outliner, finding

    @cached_property
    def axes(self) -> np.ndarray | None:
        """Right, ahead and up, if there is depth. Without the direction of up, depth says little of support."""
        return level_axes(cloud.up) if (cloud := self._frame.cloud) and cloud.up_is_known else None

    def mask(self, figure: Figure) -> np.ndarray:
        """(H, W) bool, for a model with an outliner."""
        self._cut([figure])
        mask = self._mask(figure, figure.outline)
        assert mask is not None
        return mask

    def shapes(self, figures: Sequence[Figure]) -> list[Shape]:
        """They have the outliner's cuts where there is depth, or else only if the model always wants those."""
        outlining = self._finding.outlining
        cuts = self.axes is not None or bool(outlining and outlining.always)
        self._cut(figures if cuts else ())
        for one in figures:  # an outline that was cut only for a caller must not change the answers
            one.shape = one.shape or self._shape(one, self._mask(one, one.outline if cuts else None))
        return [one.shape for one in figures if one.shape]

    def _cut(self, figures: Sequence[Figure]) -> None:
        bare = [one for one in figures if one.outline is None and one.given_mask is None]
        if bare and self._outliner:
            for one, cut in zip(bare, self._outliner.cut(self._frame, [one.place.box for one in bare]), strict=True):
                one.outline = cut

    def _mask(self, figure: Figure, outline: np.ndarray | None) -> np.ndarray | None:
        if figure.given_mask is not None or outline is None:
            return figure.given_mask
        return whole_mask(outline, figure.place.box, self._frame.observation.width, self._frame.observation.height)

    def _shape(self, figure: Figure, mask: np.ndarray | None) -> Shape:
        if mask is None:
            return Shape(figure.place.box.astype(np.float32), self._by_colour(figure), NO_POINTS)
        mask, cloud = np.ascontiguousarray(mask), self._frame.cloud
        box, outline = crop_outline(mask)
        points = sample_points(cloud.points, mask, self.axes) if cloud and self.axes is not None else NO_POINTS
        return Shape(box.astype(np.float32), outline / np.float32(255), points)

    def _by_colour(self, figure: Figure) -> np.ndarray:
        """The coarse mask of a thing of one colour is a fair outline. It falls short of the box, and is stretched."""
        if not self._finding.colour_outlines or colour_of(figure.name, self._finding.colours) == NO_COLOUR:
            return NO_OUTLINE
        mask = cv2.resize(finite(figure.mask_logits), (4 * MASK_SIZE,) * 2) > 0
        return crop_outline(mask)[1] / np.float32(255) if mask.any() else NO_OUTLINE
