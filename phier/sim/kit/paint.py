"""Surfaces: colours by name, materials, and the patterns that go with them."""

from __future__ import annotations

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypeVar

import cv2
import numpy as np

from phier.core.names import COLOURS

T = TypeVar("T")

# Ranges of hue in degrees, saturation and value. The gaps between them are shades that people name either way.
SHADES = {
    "red": ((-9, 8), (0.6, 1), (0.5, 1)),
    "orange": ((17, 36), (0.58, 1), (0.82, 1)),
    "yellow": ((44, 64), (0.33, 1), (0.8, 1)),
    "green": ((85, 165), (0.4, 1), (0.3, 0.9)),
    "cyan": ((174, 190), (0.35, 1), (0.6, 1)),
    "blue": ((196, 240), (0.45, 1), (0.35, 1)),
    "purple": ((262, 315), (0.33, 0.95), (0.3, 0.8)),
    "pink": ((315, 350), (0.25, 0.7), (0.85, 1)),
    "brown": ((15, 38), (0.4, 0.85), (0.22, 0.58)),
    "black": ((0, 360), (0, 0.2), (0.03, 0.16)),
    "white": ((0, 360), (0, 0.08), (0.88, 1)),
    "grey": ((0, 360), (0, 0.08), (0.36, 0.68)),
}
PATTERNS = ("blotches", "grain", "speckle", "tiles", "checks", "stripes", "patches")
TILE = 256


@dataclass(frozen=True)
class Paint:
    rgb: np.ndarray  # (3,) in 0..1
    colour: str = ""  # its name, if it has a clear one
    material: str = ""
    gloss: float = 0.1
    pattern: int = 0  # into PATTERNS
    pattern_rgb: np.ndarray = field(default_factory=lambda: np.zeros(3))
    strength: float = 0.0  # how far the pattern's colour replaces `rgb`
    axes: np.ndarray = field(default_factory=lambda: np.zeros((2, 3)))  # from a place in the world to one in the tile

    def darker(self, factor: float) -> Paint:
        return replace(self, rgb=self.rgb * factor, pattern_rgb=self.pattern_rgb * factor)

    def patterned(self, rng: np.random.Generator, pattern: str, rgb: np.ndarray, strength: float, size: float) -> Paint:
        """`size` is the length after which the pattern repeats."""
        axes = np.array([[1, 0.05, 0.05], [0.05, 1, 1]])[rng.permutation(2)] + rng.normal(0, 0.15, (2, 3))
        return replace(self, pattern=PATTERNS.index(pattern), pattern_rgb=rgb, strength=strength, axes=axes / size)


PLAIN = Paint(np.ones(3))


def pick(rng: np.random.Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def hsv(hue: float, saturation: float, value: float) -> np.ndarray:
    return np.array(colorsys.hsv_to_rgb(hue / 360 % 1, saturation, value))


def coloured(rng: np.random.Generator, *colours: str, material: str = "") -> Paint:
    """A random shade of one of `colours`, or of any colour."""
    colour = pick(rng, colours or COLOURS)
    rgb = hsv(*(rng.uniform(*span) for span in SHADES[colour]))
    paint = Paint(rgb, colour, material, gloss=rng.uniform(0, 0.15 if material in ("", "paper", "wood") else 0.5))
    return paint.patterned(rng, "blotches", rgb * 0.7, rng.uniform(0, 0.35), rng.uniform(0.05, 0.5))


def tinted(rng: np.random.Generator, hue: float, saturation: float, value: float) -> Paint:
    """A shade near this one, with no name."""
    rgb = hsv(hue + rng.uniform(-5, 5), saturation * rng.uniform(0.8, 1.1), value * rng.uniform(0.85, 1.05)).clip(0, 1)
    return Paint(rgb).patterned(rng, "blotches", rgb * 0.6, rng.uniform(0.1, 0.5), 0.15)


def wood(rng: np.random.Generator) -> Paint:
    value = rng.uniform(0.25, 0.9)
    rgb = hsv(rng.uniform(18, 40), rng.uniform(0.3, 0.65), value)
    paint = Paint(rgb, "brown" if value < 0.55 else "", "wood", rng.uniform(0, 0.25))
    return paint.patterned(rng, "grain", rgb * [0.6, 0.5, 0.4], rng.uniform(0.4, 1), rng.uniform(0.4, 1.5))


def metal(rng: np.random.Generator) -> Paint:
    rgb = hsv(rng.uniform(0, 360), rng.uniform(0, 0.05), rng.uniform(0.5, 0.8))
    return Paint(rgb, "grey", "metal", 0.8).patterned(rng, "grain", rgb * 0.55, 0.6, 0.6)


def any_surface(rng: np.random.Generator, size: float = 1.0) -> Paint:
    """For floors, walls and work surfaces: mostly dull, sometimes loud."""
    roll = rng.random()
    if roll < 0.25:
        return wood(rng)
    dull = Paint(hsv(rng.uniform(0, 360), rng.uniform(0, 0.25), rng.uniform(0.3, 1)), gloss=rng.uniform(0, 0.3))
    base = dull if roll < 0.6 else coloured(rng, "white", "grey", "black") if roll < 0.82 else coloured(rng)
    if rng.random() < 0.4:
        return base
    loud = rng.random() < 0.25
    other = coloured(rng).rgb if loud else base.rgb * rng.uniform(0.3, 0.9)
    patterned = base.patterned(rng, pick(rng, PATTERNS), other, rng.uniform(0.3, 1), size * rng.uniform(0.4, 2))
    return replace(patterned, colour="") if loud else patterned


@cache
def pattern_tiles() -> np.ndarray:
    """(patterns, TILE, TILE) in 0..1."""
    rng = np.random.default_rng(0)

    def noise(rows: int, columns: int) -> np.ndarray:
        repeated = np.tile(rng.random((rows, columns)), (3, 3))  # so that the tile has no seam
        return np.asarray(cv2.resize(repeated, (3 * TILE,) * 2, interpolation=cv2.INTER_CUBIC))[TILE:-TILE, TILE:-TILE]

    y, x = np.mgrid[:TILE, :TILE]
    tiles = {
        "blotches": 0.6 * noise(5, 5) + 0.3 * noise(14, 14) + 0.1 * noise(40, 40),
        "grain": 0.6 * noise(24, 2) + 0.4 * noise(90, 4),
        "speckle": noise(90, 90) ** 2,
        "tiles": (x % 64 < 3) | (y % 64 < 3),
        "checks": (x // 16 + y // 16) % 2,
        "stripes": x // 16 % 2,
        "patches": noise(12, 12) > 0.62,
    }
    return np.stack([tiles[name] for name in PATTERNS]).astype(np.float32).clip(0, 1)
