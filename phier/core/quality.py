"""Whether a frame is too spoilt to answer from. It reads pixels alone, with no model and no earlier frame.

Levels are of 255. The limits were chosen on the train and val photographs of benchmarks/README.md.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from phier.core.cause import Cause, Doubt

SAMPLED = 1000  # a side that is over twice as long is thinned to about this, which bounds the cost
COARSE = 140  # most flaws are judged on a picture of this side, or of the same area
SMALLEST = 16  # pixels a side, below which nothing is judged
SAME = 3  # levels, within which pixels are of one colour

CUT_SHARE = 0.04  # of the height, from which a decoder's filling counts
HIDDEN_SHARE = 0.45  # of the picture; padding 16:9 to a square takes 0.44
DARK_PEAK, DARK_BULK = 60, 30  # the level of the brightest hundredth of the pixels, and of the brightest tenth
SMOOTH, SHADE = 6, 45  # what covers a lens varies less than the first, and is mostly darker than the second
OUTLINE, OUTLINE_SHARE = 45, 0.028  # unless edges this high take this share of it, as things on a black table do
BLOT_SHARE, SOFT_OUTLINE, BLOT_CONTRAST = 0.2, 12, 45  # or else it is this large, this soft, and this unlike the rest
WHITE, WHITE_SHARE = 240, 0.42  # the level of a pixel that is burnt out, and the share of such that is glare
HARD_OUTLINE, PALE_SHARE = 150, 0.15  # unless the white ends in a step this high, and less of the rest is nearly burnt
VEIL = 160  # the darkest hundredth is no brighter
BACKDROP_SHARE = 0.95  # of the rim, from which white or black is a backdrop, as in a catalogue
NOISE = 18  # a standard deviation
LEAST_DETAIL = 12  # the height of the strongest edges
SHARPNESS = 0.09  # the least bend, over that height
SEAM_SHARE, SEAM_SPREAD = 0.3, 10  # of the width; the standard deviation of the jumps
STARK_SHARE, STARK_SPREAD = 0.12, 60  # the same for a seam that texture and burnt-out parts mostly hide
UNBROKEN_SHARE, SURE_SEAM = 0.2, 0.5  # of the width: if the first runs on across a seam, the second must jump


def find_flaw(picture: np.ndarray) -> Doubt | None:
    """What is wrong with an (H, W, 3) uint8 RGB picture, if anything. Padding around it is not a flaw."""
    detail = _flaw(picture) if min(picture.shape[:2]) >= SMALLEST else None
    return Doubt(Cause.SPOILT, detail) if detail else None


def _flaw(picture: np.ndarray) -> str | None:
    down, across = (max(1, side // SAMPLED) for side in picture.shape[:2])
    sample = np.ascontiguousarray(picture[::down, ::across])
    bands = _Bands.of(sample)
    if _is_cut_off(sample, bands):
        return "its lower part is missing. Check the camera's cable and bandwidth, or copy the file again"
    rows, columns = bands.inside(sample)
    coarse = _shrunk(sample[rows, columns])
    grey, rim = cv2.cvtColor(coarse, cv2.COLOR_RGB2GRAY), _rim(sample)
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    on_black, on_white = (np.mean(part) >= BACKDROP_SHARE for part in (rim <= SAME, rim >= WHITE))
    peak, bulk = np.percentile(_brightest(coarse), (99, 90))
    if peak < DARK_PEAK or (bulk < DARK_BULK and not on_black):
        return "it is too dark. Add light, lengthen the exposure, or uncover the lens"
    if np.percentile(grey, 1) > VEIL or (not on_white and _is_burnt_out(coarse, grey, contrast)):
        return "glare washes it out. Shorten the exposure, or turn the camera from the light"
    if _noise(sample[rows, columns]) > NOISE:
        return "it is too noisy. Add light, or lower the camera's gain"
    smooth, edges = contrast < SMOOTH, _strongest(contrast)
    shaded = not on_black and _is_cover(_largest_part(smooth & (grey < SHADE)), contrast)
    if shaded or edges < LEAST_DETAIL or _is_masked(sample, bands):
        return "something covers the lens. Clear the camera's view"
    if _least_bend(grey) < SHARPNESS * edges:
        return "it is blurred. Focus or wipe the lens, or hold the camera still"
    if not (on_white or on_black) and _is_blot(_largest_part(smooth & (grey < WHITE)), coarse, grey):
        return "something covers part of the lens. Clear the camera's view"
    if _is_torn(picture[rows.start * down : rows.stop * down, columns.start * across : columns.stop * across]):
        return "it is torn between two scenes. Check the camera's cable and its driver's buffers"
    return None


class _Bands(NamedTuple):
    """How many lines at each side of a picture are all of one colour."""

    top: int
    bottom: int
    left: int
    right: int

    @staticmethod
    def of(picture: np.ndarray) -> _Bands:
        height, width, _ = picture.shape
        rows, columns = picture[:, :: max(1, width // 64)], picture[:: max(1, height // 64)].swapaxes(0, 1)
        return _Bands(*map(_plain_lines, (rows, rows[::-1], columns, columns[::-1])))

    def inside(self, picture: np.ndarray) -> tuple[slice, slice]:
        """The rows and columns within the bands; or all, if next to nothing is there, or one plain shape."""
        height, width, _ = picture.shape
        rows, columns = slice(self.top, height - self.bottom), slice(self.left, width - self.right)
        inner = picture[rows, columns]
        if min(inner.shape[:2]) < SMALLEST or _plain_lines(inner[::8, ::8]) == len(inner[::8]):
            return slice(0, height), slice(0, width)
        return rows, columns


def _plain_lines(lines: np.ndarray) -> int:
    colour = lines[0, 0].astype(np.int16)
    if np.abs(lines[0] - colour).max() > SAME:  # as in most pictures
        return 0
    differs = (np.abs(lines - colour) > SAME).any((1, 2))
    return int(differs.argmax()) if differs.any() else len(lines)


def _is_cut_off(picture: np.ndarray, bands: _Bands) -> bool:
    """A JPEG decoder fills in with middle grey, and YUV that was never written is green. Padding has a second side."""
    colour, height = picture[-1, 0].astype(int), len(picture)
    filling = np.abs(colour - 128).max() <= SAME or (colour[1] > 100 and max(colour[0], colour[2]) < 20)
    others = (bands.top, picture[0, 0]), (bands.left, picture[0, 0]), (bands.right, picture[0, -1])
    padded = any(2 * lines > CUT_SHARE * height and np.abs(colour - own).max() <= SAME for lines, own in others)
    return bool(filling) and bands.bottom >= CUT_SHARE * height and not padded


def _is_masked(picture: np.ndarray, bands: _Bands) -> bool:
    """One band that takes more than padding does."""
    *narrow, wide = sorted(np.divide(bands, np.repeat(picture.shape[:2], 2)))
    return bool(wide > HIDDEN_SHARE and max(narrow) < CUT_SHARE)


def _is_cover(shade: np.ndarray, contrast: np.ndarray) -> bool:
    """A black table is dark and smooth too, but things stand before it. Nothing stands before what covers the lens."""
    if shade.mean() <= HIDDEN_SHARE:
        return False
    part = shade.astype(np.uint8)
    hull = cv2.fillConvexPoly(np.zeros_like(part), cv2.convexHull(cv2.findNonZero(part)), 1) > 0
    near = cv2.dilate(part, np.ones((9, 9), np.uint8)) > 0
    return bool((contrast[hull & near] > OUTLINE).mean() < OUTLINE_SHARE)


def _is_blot(smooth: np.ndarray, picture: np.ndarray, grey: np.ndarray) -> bool:
    """A finger on the lens is smooth, as a wall is. But it is out of focus, so no sharp edge borders on it."""
    if smooth.mean() < BLOT_SHARE:
        return False
    distance = cv2.distanceTransform((~smooth).astype(np.uint8), cv2.DIST_L2, 3)
    outline, beyond = (distance > 0) & (distance <= 4), (distance > 8) & (distance < 14)
    if not beyond.any():
        return False
    unlikeness = np.median(np.abs(picture[beyond] - picture[outline].mean(0)).max(1))
    bend = np.percentile(np.abs(cv2.Laplacian(grey, cv2.CV_16S))[outline], 98)
    return bool(unlikeness > BLOT_CONTRAST and bend < SOFT_OUTLINE)


def _is_burnt_out(picture: np.ndarray, grey: np.ndarray, contrast: np.ndarray) -> bool:
    """Much is white, and fades into the rest. A white background ends at hard edges, and leaves the rest alone."""
    white = grey >= WHITE
    if white.mean() <= WHITE_SHARE:
        return False
    outline = cv2.morphologyEx(white.astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    pale = (_brightest(picture) >= 253) & (grey > VEIL)
    return bool(np.percentile(contrast[outline], 75) < HARD_OUTLINE or pale[~white].mean() > PALE_SHARE)


def _noise(picture: np.ndarray) -> float:
    """Immerkaer's estimate of the standard deviation, in the calmest quarter of the picture, so not of its textures."""
    residual = cv2.convertScaleAbs(cv2.Sobel(picture, cv2.CV_16S, 2, 2), alpha=1 / 6)
    tiles = cv2.resize(residual, (12, 12), interpolation=cv2.INTER_AREA).mean(2)
    return float(np.percentile(tiles, 25)) * math.sqrt(math.pi / 2)


def _least_bend(grey: np.ndarray) -> float:
    """The strongest second derivatives, in the direction that has the least. Motion lowers one, and defocus all."""
    xx, yy, xy = (cv2.Sobel(grey, cv2.CV_32F, *order, scale=1 / 4)[1:-1, 1:-1] for order in ((2, 0), (0, 2), (1, 1)))
    directions = ((math.cos(turn * math.pi / 8), math.sin(turn * math.pi / 8)) for turn in range(8))
    return min(_strongest(np.abs(x * x * xx + 2 * x * y * xy + y * y * yy)) for x, y in directions)


def _is_torn(picture: np.ndarray) -> bool:
    """Between two rows, and no others, much of the width jumps at once.

    A real edge takes more than one row, is seldom level, and has much the same two colours all along. A simulator's
    may be sharp and level, but beside it the picture runs on.
    """
    height, width, _ = picture.shape
    margin = max(SMALLEST, height // 20)
    if not 3 * margin < height < 10 * SAMPLED:
        return False
    grey = cv2.cvtColor(np.ascontiguousarray(picture[:, :: max(1, width // 160)]), cv2.COLOR_RGB2GRAY)
    sizes, rows = np.abs(np.diff(grey.astype(np.int16), axis=0)), np.arange(margin, height - 1 - margin)
    varied = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((1, 15), np.uint8)) > 0  # so not padding or a banner
    jumps = (sizes[rows] > 6 + 2 * np.maximum(sizes[rows - 1], sizes[rows + 1])) & varied[rows - 4] & varied[rows + 5]
    shares = jumps.mean(1)
    best = shares.argmax()
    usual = np.sort(shares)[-3]  # a strip of another scene has two seams
    runs_on = np.mean(sizes[rows[best]] <= SAME + 1) > UNBROKEN_SHARE
    limits = [(SURE_SEAM, SEAM_SPREAD)] if runs_on else [(SEAM_SHARE, SEAM_SPREAD), (STARK_SHARE, STARK_SPREAD)]
    above, below = grey[rows[best] : rows[best] + 2, jumps[best]].astype(np.int16)
    return any(shares[best] - usual > share and (above - below).std() > spread for share, spread in limits)


def _shrunk(picture: np.ndarray) -> np.ndarray:
    height, width, _ = picture.shape
    scale = COARSE / math.sqrt(height * width)
    size = max(SMALLEST, round(width * scale)), max(SMALLEST, round(height * scale))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA)) if scale < 1 else picture


def _rim(picture: np.ndarray) -> np.ndarray:
    return np.asarray(np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]]).mean(1))


def _strongest(values: np.ndarray) -> float:
    count = max(1, values.size // 200)
    return float(np.partition(values, -count, axis=None)[-count:].mean())


def _brightest(picture: np.ndarray) -> np.ndarray:
    """Each pixel's highest channel."""
    return np.asarray(np.maximum.reduce(cv2.split(picture)))


def _largest_part(mask: np.ndarray) -> np.ndarray:
    parts = cv2.connectedComponents(mask.astype(np.uint8))[1]
    return np.asarray(mask & (parts == np.bincount(parts[mask], minlength=1).argmax()))
