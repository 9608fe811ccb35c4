"""Measures of boxes, which are x0, y0, x1, y1."""

from __future__ import annotations

import numpy as np


def area(box: np.ndarray) -> float:
    return float(max(box[2] - box[0], 1e-6) * max(box[3] - box[1], 1e-6))


def share_within(box: np.ndarray, other: np.ndarray) -> float:
    """Of the first box."""
    return area(np.concatenate([np.maximum(box[:2], other[:2]), np.minimum(box[2:], other[2:])])) / area(box)


def nesting(box: np.ndarray, other: np.ndarray) -> float:
    """The share of the smaller box that is within the other."""
    return max(share_within(box, other), share_within(other, box))


def overlap(box: np.ndarray, other: np.ndarray) -> float:
    """Intersection over union."""
    shared = share_within(box, other) * area(box)
    return shared / (area(box) + area(other) - shared)


def middle(box: np.ndarray) -> np.ndarray:
    return np.asarray((box[:2] + box[2:]) / 2)


def gap(boxes: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For (..., 4) boxes. Negative where they overlap."""
    return np.asarray(np.maximum(boxes[..., :2] - other[2:], other[:2] - boxes[..., 2:]).max(-1))


def are_apart(boxes: np.ndarray, other: np.ndarray, share: float) -> np.ndarray:
    """By more than this share of the smaller one's size."""
    sizes = ((one[..., 2:] - one[..., :2]).mean(-1) for one in (boxes, other))
    return np.asarray(gap(boxes, other) > share * np.minimum(*sizes))
