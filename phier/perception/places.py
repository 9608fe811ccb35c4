"""Gather a name's scored boxes into a few distinct places. Boxes are x0, y0, x1, y1 as shares of the picture."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from phier.core.instance import MAX_INSTANCES
from phier.perception.detect import Detection, Place
from phier.perception.runner import finite
from phier.perception.settings import Placing


def overlaps(boxes: Tensor, others: Tensor) -> Tensor:
    """Intersection over union of (..., 4) and (..., 4)."""
    shared = _shared_area(boxes, others)
    return shared / (_area(boxes) + _area(others) - shared).clamp_min(1e-9)


def nestings(boxes: Tensor, others: Tensor) -> Tensor:
    """The share of the smaller of each two that is within the other."""
    return _shared_area(boxes, others) / _area(boxes).minimum(_area(others)).clamp_min(1e-9)


def _shared_area(boxes: Tensor, others: Tensor) -> Tensor:
    return _area(torch.cat([boxes[..., :2].maximum(others[..., :2]), boxes[..., 2:].minimum(others[..., 2:])], -1))


def _area(boxes: Tensor) -> Tensor:
    width, height = (boxes[..., 2:] - boxes[..., :2]).clamp_min(0).unbind(-1)
    return width * height


def gather_places(boxes: Tensor, scores: Tensor, placing: Placing, seen: int = 0) -> tuple[Tensor, Tensor, Tensor]:
    """From (P, 4) and (K, P): each name's S places, best first, (K, S, 4); their chances and best scores, (K, S).

    What the chances leave of 1 is the chance of none. A name with fewer places has empty ones. `seen` is the most
    boxes that any name has from 0 up, and makes room for the places of all those.
    """
    rivals = min(placing.boxes, scores.shape[1])
    best, rows = scores.topk(max(rivals, seen))
    odds = (placing.sharpness * functional.pad(best[:, :rivals], (0, 1), value=placing.nowhere_score)).softmax(1)
    odds = functional.pad(odds[:, :-1], (0, best.shape[1] - rivals)).clamp_min(1e-12)
    boxes, left = boxes[rows], ((best >= 0) | (torch.arange(best.shape[1], device=best.device) < rivals)).float()
    places, chances, leaders = [], [], []
    for turn in range(max(placing.places, min(seen, 2 * MAX_INSTANCES))):
        if turn >= placing.places and not (left * (best >= 0)).any():
            break
        first = left * (left.cumsum(1) == 1)
        joined = first.maximum(left * (overlaps(boxes, first[:, None] @ boxes) > placing.same_place))
        chances.append((odds * joined).sum(1))
        places.append(((odds * joined / chances[-1].clamp_min(1e-20)[:, None])[:, None] @ boxes)[:, 0])
        leaders.append((first * (best + 1)).sum(1) - 1)  # an empty place is not seen
        left = left - joined
    return torch.stack(places, 1), torch.stack(chances, 1), torch.stack(leaders, 1)


def detections(
    boxes: Tensor, scores: Tensor, placing: Placing, slope: float = 1.0, opens: Sequence[bool] = ()
) -> list[Detection]:
    """For (P, 4) boxes and K names' scores of them, (K, P), where a box counts as seen from 0 up.

    A score times `slope` is a logit. `opens` tells which names are of things that open.
    """
    boxes, scores = boxes.cpu(), torch.from_numpy(finite(scores))
    places, chances, leaders = gather_places(boxes, scores, placing, int((scores >= 0).sum(1).max()))
    chances[:, placing.places :] = 0
    # No choice of places would take those that are less likely.
    likely = chances >= placing.negligible * placing.same_object * chances.amax(1, keepdim=True)
    likely[:, 0] = True
    behind = leaders[:, :1] - leaders
    strong = (leaders >= 0) & ((behind <= placing.tie) | ((leaders >= placing.strong) & (behind <= placing.margin)))
    limits = torch.tensor([placing.nested_opening if one else placing.nested for one in opens or [False]])
    nested = nestings(places[:, None], places[:, :, None]) > limits[:, None, None]
    found = []
    for name, levels in enumerate((slope * leaders).tolist()):
        instances = _distinct(strong[name].nonzero()[:, 0].tolist(), nested[name].numpy())
        shares, corners = (chances[name] * likely[name]).tolist(), places[name].numpy()
        rows = (row for row, share in enumerate(shares) if share or row in instances)
        own = [Place(corners[row], shares[row], levels[row] if row in instances else None) for row in rows]
        found.append(Detection(levels[0], own))
    return found


def _distinct(rows: list[int], nested: np.ndarray) -> list[int]:
    """Those that are neither a part of a better one, nor a group around it."""
    kept: list[int] = []
    for row in rows:
        if not nested[row, kept].any():
            kept.append(row)
    return kept[:MAX_INSTANCES]
