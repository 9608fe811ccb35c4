"""Whether the outlines in a depth image lie on those of its picture."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

SIDE = 160  # cells along the longer side; a smaller picture is too coarse to judge
NEAR, REACH = 2, 16  # cells: how far right depth may be off, and how far a better fit is sought
JUMP = 0.03  # of the inverse depth, beyond the surface's own slope: an outline
LEAST_OUTLINE = 40  # cells
FAINT = 6.0  # levels of 255 from cell to cell, below which an edge counts for little
GOOD, BETTER = 0.11, 1.4  # a fit that is no chance, and how many times the fit in place it must be

_AROUND = np.ones((3, 3), np.uint8)


class Shift(NamedTuple):
    """In pixels, from the picture's outlines to the depth's."""

    right: int
    down: int


def find_shift(picture: np.ndarray, depth: np.ndarray) -> Shift | None:
    """None unless the depth's outlines fit the picture's edges well somewhere else, and badly where they are."""
    if (scale := max(depth.shape) / SIDE) < 1:
        return None
    size = max(round(depth.shape[1] / scale), 3), max(round(depth.shape[0] / scale), 3)
    outlines = _outlines(cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT))
    if (length := outlines.sum()) < LEAST_OUTLINE:
        return None
    edges = _edges(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))

    padded = cv2.copyMakeBorder(edges, REACH, REACH, REACH, REACH, cv2.BORDER_CONSTANT)
    every = cv2.matchTemplate(padded, outlines, cv2.TM_CCORR) / length
    in_place = every[REACH - NEAR : REACH + NEAR + 1, REACH - NEAR : REACH + NEAR + 1].max()
    row, column = np.unravel_index(every.argmax(), every.shape)
    if every.max() < max(GOOD, BETTER * in_place):
        return None
    return Shift(round((REACH - column) * scale), round((REACH - row) * scale))


def _outlines(depth: np.ndarray) -> np.ndarray:
    """(h, w, 2): 1 where the depth jumps on the way to the next cell across, and down."""
    for _ in range(2):  # a narrow hole is mostly the shadow that a thing throws on what is behind it
        farthest = cv2.dilate(np.nan_to_num(depth), _AROUND)
        depth = np.where(np.isnan(depth) & (farthest > 0), farthest, depth)
    inverse, found = 1 / depth, np.zeros((*depth.shape, 2), np.float32)
    for axis, (values, marks) in enumerate(((inverse, found), (inverse.T, found.transpose(1, 0, 2)))):
        steps = np.abs(np.diff(values))
        slope = np.maximum(steps[:, :-4], steps[:, 4:])
        marks[:, 2:-3, axis] = steps[:, 2:-2] - slope > JUMP * values[:, 2:-3]
    lasting = [cv2.blur(found[..., axis], shape) > 0.5 for axis, shape in enumerate(((1, 3), (3, 1)))]
    return np.asarray(found * np.stack(lasting, -1))


def _edges(picture: np.ndarray) -> np.ndarray:
    """(h, w, 2): by how much the colour's change across, and down, stands out from that nearby."""
    levels, changes = picture.astype(np.float32), []
    for across, down in ((1, 0), (0, 1)):
        steps = cv2.absdiff(levels, np.roll(levels, -1, across))
        change = cv2.dilate(np.maximum.reduce(cv2.split(steps)), np.ones((1 + down, 1 + across), np.uint8))
        change /= change + FAINT + cv2.blur(change, (9, 9))
        changes.append(change - cv2.blur(change, (9, 9)))
    return np.asarray(cv2.merge(changes))
