"""Gather a name's scored boxes into a few distinct places. Boxes are x0, y0, x1, y1 as shares of the picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, softmax
from torch import Tensor

from phier.core.instance import MAX_INSTANCES
from phier.perception.detect import Detection, Place
from phier.perception.runner import finite
from phier.perception.settings import Odds, Placing

FAINT = -3.0  # the log odds of a box that can be no more than a best guess


def overlaps(boxes: Tensor, others: Tensor) -> Tensor:
    """Intersection over union of (..., 4) and (..., 4)."""
    shared = shared_area(boxes, others)
    return shared / (_area(boxes) + _area(others) - shared).clamp_min(1e-9)


def nestings(boxes: Tensor, others: Tensor) -> Tensor:
    """The share of the smaller of each two that is within the other."""
    return shared_area(boxes, others) / _area(boxes).minimum(_area(others)).clamp_min(1e-9)


def shared_area(boxes: Tensor, others: Tensor) -> Tensor:
    return _area(torch.cat([boxes[..., :2].maximum(others[..., :2]), boxes[..., 2:].minimum(others[..., 2:])], -1))


def _area(boxes: Tensor) -> Tensor:
    width, height = (boxes[..., 2:] - boxes[..., :2]).clamp_min(0).unbind(-1)
    return width * height


class Gathered(NamedTuple):
    """A name's S places, best first."""

    boxes: np.ndarray  # (S, 4)
    levels: np.ndarray  # (S,): the log of the summed odds of each one's boxes

    @staticmethod
    def of(boxes: Tensor, scores: Tensor, placing: Placing) -> Gathered:
        """From (P, 4), and the log odds of each against the name's being absent. Boxes that overlap vote for one."""
        levels = finite(scores).astype(float)
        rows = np.argsort(-levels, kind="stable")[: max(placing.boxes, int((levels > FAINT).sum()))]
        levels, corners = levels[rows], boxes.float().cpu()[torch.from_numpy(rows)]
        same = (overlaps(corners[:, None], corners) > placing.same_place).numpy() | np.eye(len(rows), dtype=bool)
        left, found = np.ones(len(rows), bool), list[tuple[float, np.ndarray]]()
        while left.any() and (levels[first := left.argmax()] > FAINT or len(found) < placing.places):
            odds = np.exp(np.minimum(levels - levels[first], 0)) * (left & same[first])
            found.append((levels[first] + np.log(odds.sum()), odds @ corners.numpy() / odds.sum()))
            left &= ~same[first]
        found.sort(key=lambda one: -one[0])
        return Gathered(np.array([box for _, box in found], np.float32), np.array([level for level, _ in found]))

    @property
    def total(self) -> float:
        return float(np.logaddexp.reduce(self.levels))

    def detection(self, odds: Odds, placing: Placing) -> Detection:
        """The best place of a name that may well be in view is an instance. So is another that may well be right."""
        presence, levels = odds.present_slope * self.total + odds.present_bias, self.levels
        logits = odds.box_slope * levels + odds.behind_slope * (levels - levels[0]) + odds.box_bias
        logits = np.minimum(logits, presence)
        weights = softmax(placing.sharpness * np.append(levels[: placing.places], placing.nowhere_score))[:-1]
        # No choice of places would take those that are less likely.
        weights[weights < placing.negligible * placing.same_object * weights[0]] = 0
        corners = torch.from_numpy(self.boxes)
        nested = (nestings(corners[:, None], corners) > placing.nested).numpy()
        apart = distinct([row for row, one in enumerate(logits) if not row or expit(one) >= odds.doubtful], nested)
        places = []
        for row in sorted({*apart, *np.flatnonzero(weights).tolist()}):
            listed = row in apart and (expit(logits[row]) > odds.further if row else expit(presence) > odds.doubtful)
            weight = max(float(weights[row]), 1e-9) if row < len(weights) and (weights[row] or not row) else 0.0
            faint = float(expit(logits[row])) * (row in apart and not listed)
            places.append(Place(self.boxes[row], weight, float(logits[row]) if listed else None, faint=faint))
        return Detection(presence, places)


def distinct(rows: Sequence[int], nested: np.ndarray) -> list[int]:
    """Those that are neither a part of a better one, nor a group around it."""
    kept: list[int] = []
    for row in rows:
        if not nested[row, kept].any():
            kept.append(row)
    return kept[:MAX_INSTANCES]
