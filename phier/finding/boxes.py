"""Score a detector's boxes for a name, and gather the good ones into a few distinct places.

The weights here were chosen on real validation photographs; docs/architecture.md gives the method.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from phier.backbones.base import Proposals
from phier.names import COLOURS, NO_COLOUR
from phier.nn.encoder import cell_centres
from phier.nn.open_grounding import OpenMaps

BACKBONE_WEIGHT = 50.0  # of the backbone's cosine likeness, against 1 for the detector's logit
COLOUR_WEIGHT, COLOUR_FLOOR = 2.0, 0.03  # of the log share of a box that has the named colour; added to that share
# The share at which a box gains nothing. Much of any room is black, white or grey, so those say little.
HUE_PAR, GREY_PAR, GREYS = 0.4, 0.9, ("black", "white", "grey")
RUNNER_UP = 0.5  # how strongly a colour is discounted in a box where another leads
SEEN_SCORE = -1.9  # the least score of an object that counts as seen
SHARPNESS = 2.0  # boxes' odds are exp(SHARPNESS * score)
NOWHERE_SCORE = -2.0  # relative to SEEN_SCORE: the score of "not in the picture", which competes with the boxes
BOXES, PLACES, SAME_PLACE = 24, 4, 0.4  # boxes that are looked at, places that are kept, and the overlap that joins


@dataclass(frozen=True)
class Candidates:
    """A frame's P boxes, with all that a name is compared with."""

    boxes: Tensor  # (P, 4)
    directions: Tensor  # (P, D + C): times a name's embeddings, as the Lexicon gives them
    offsets: Tensor  # (P,)
    colours: Tensor  # (colours, P): what naming each colour adds

    @staticmethod
    def of(proposals: Proposals, maps: OpenMaps, ordinary_text: Tensor) -> Candidates:
        semantic = BACKBONE_WEIGHT * _pool(proposals.boxes, maps.semantic[0], 1 / 3, 0.035)
        shares = _pool(proposals.boxes, maps.colours[0].exp().permute(1, 2, 0), 1 / 5, 0.005)
        shares = shares * (shares / shares.amax(1, keepdim=True)) ** RUNNER_UP  # a blue box is a little cyan too
        pars = shares.new_tensor([GREY_PAR if colour in GREYS else HUE_PAR for colour in COLOURS])
        return Candidates(
            boxes=proposals.boxes,
            directions=torch.cat([semantic, proposals.directions], -1),
            offsets=proposals.offsets - semantic @ ordinary_text - SEEN_SCORE,
            colours=COLOUR_WEIGHT * ((shares + COLOUR_FLOOR) / pars).log().T,
        )

    def scores(self, texts: Tensor, colours: Tensor) -> Tensor:
        """(K, P), from 0 up for a box that counts as seen."""
        return texts @ self.directions.T + self.offsets + self.colours[colours] * (colours != NO_COLOUR)[:, None]


def _pool(boxes: Tensor, grid: Tensor, spread: float, least: float) -> Tensor:
    """(P, C): the mean of `grid` (h, w, C) under a bell on each box, whose width is `spread` of the box's."""
    centres, widths = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) * spread + least
    across, down = (
        (-0.5 * ((cell_centres(cells, boxes) - centres[:, axis, None]) / widths[:, axis, None]) ** 2).softmax(-1)
        for axis, cells in ((0, grid.shape[1]), (1, grid.shape[0]))
    )
    return (down[:, :, None] * across[:, None]).flatten(1) @ grid.flatten(0, 1)


def overlaps(boxes: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Intersection over union of each of (P, 4) with `box`."""
    shared = (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(0).prod(1)
    union = (boxes[:, 2:] - boxes[:, :2]).prod(1) + (box[2:] - box[:2]).prod() - shared
    return np.asarray(shared / np.maximum(union, 1e-9))


def gather_places(boxes: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Up to PLACES boxes, best first, and the chance of each. What is left of 1 is the chance of none."""
    best = np.argsort(-scores, kind="stable")[:BOXES]
    boxes, odds = boxes[best], softmax(SHARPNESS * np.append(scores[best], NOWHERE_SCORE).astype(float))[:-1] + 1e-12
    places: list[np.ndarray] = []
    chances = []
    while len(boxes) and len(places) < PLACES:
        joined = overlaps(boxes, boxes[0]) > SAME_PLACE
        joined[0] = True
        places.append(np.average(boxes[joined], 0, odds[joined]))
        chances.append(odds[joined].sum())
        boxes, odds = boxes[~joined], odds[~joined]
    return np.array(places, np.float32), np.array(chances)
