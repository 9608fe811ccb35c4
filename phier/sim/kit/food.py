"""Fruit and dishes. Each call gives a new shape and colour."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from phier.sim.kit.paint import Paint, coloured, hsv, pick, tinted
from phier.sim.kit.shapes import Part, Thing, ball, cylinder, rod, slab, turn, turned


def apple(rng: Generator) -> Thing:
    skin, radius = replace(coloured(rng, "red", "red", "green"), gloss=0.5), rng.uniform(0.037, 0.045)
    shape = [(0, 0), (0.45, 0), (0.82, 0.4), (1, 1), (0.88, 1.5), (0.5, 1.82), (0.2, 1.78), (0, 1.62)]
    if rng.random() < 0.12:
        half = turned([(radius * r, radius * z) for r, z in (*shape[:4], (0, 1))], skin)
        flesh = cylinder(0.92 * radius, radius, radius + 0.001, tinted(rng, 52, 0.25, 0.95))
        return Thing("apple", (half, flesh), state="sliced")
    stalk = rod((0, 0, 1.6 * radius), (0.005, 0, 2.2 * radius), 0.005, coloured(rng, "brown"))
    return Thing("apple", (turned([(radius * r, radius * z) for r, z in shape], skin), stalk), state="whole")


def orange(rng: Generator) -> Thing:
    return Thing("orange", (ball(rng.uniform(0.035, 0.045), coloured(rng, "orange"), 16),), state="whole")


def _crescent(paints: list[Paint], radius: float, sweep: float, thickness: float, taper: float) -> tuple[Part, ...]:
    """Overlapping lobes along an arc, the middle one first."""
    parts = []
    for step, paint in zip((0, -1, 1, -2, 2), paints, strict=True):
        angle, thick = step * sweep / 4, thickness * (1 - taper * step**2 / 4)
        lobe = ball((radius * sweep / 4.5, thick, thick), paint, 8)
        parts.append(lobe.moved((radius * np.sin(angle), radius * (np.cos(angle) - 0.85), 0), turn("z", -angle)))
    return tuple(parts)


def banana(rng: Generator) -> Thing:
    return Thing("banana", _crescent([coloured(rng, "yellow")] * 5, 0.11, 1.3, 0.019, 0.35), state="whole")


def croissant(rng: Generator) -> Thing:
    crust = tinted(rng, 31, 0.72, 0.8)
    paints = [crust, *[crust.darker(0.8)] * 2, crust, crust]
    return Thing("croissant", _crescent(paints, 0.055, rng.uniform(2, 2.6), 0.03, 0.55))


def _wedge(radius: float, angle: float, bottom: float, top: float, paint: Paint) -> Part:
    """A slice of something round, with its middle on the origin."""
    stretch = np.diag([radius / 1.5, radius * np.tan(angle / 2) / 0.866, 1])
    return cylinder(1, bottom, top, paint, 3).moved(0, stretch)


def cheesecake(rng: Generator) -> Thing:
    radius, angle, height = rng.uniform([0.11, 0.7, 0.04], [0.14, 1.0, 0.055])
    topping = pick(rng, (tinted(rng, 350, 0.85, 0.6), tinted(rng, 42, 0.45, 0.92)))
    layers = (
        (0.01, height, tinted(rng, 48, 0.25, 0.97)),
        (0, 0.01, tinted(rng, 28, 0.65, 0.5)),
        (height, height + 0.006, topping),
    )
    berry = ball(0.011, tinted(rng, 350, 0.9, 0.55), 6).moved((-0.012, 0, height + 0.004))
    return Thing("cheesecake", (*(_wedge(radius, angle, *layer) for layer in layers), berry), state="sliced")


def sandwich(rng: Generator) -> Thing:
    bread, size = tinted(rng, 38, 0.35, 0.9), rng.uniform(0.1, 0.125)
    fillings = [tinted(rng, 100, 0.75, 0.65), tinted(rng, 5, 0.8, 0.8), tinted(rng, 48, 0.75, 0.95)]
    layers = [(bread, 0.014), (fillings[0], 0.008), (fillings[1], 0.007), (bread, 0.012), (fillings[2], 0.007)]
    layers += [(fillings[0], 0.006), (bread, 0.014)]
    heights = pairwise(np.cumsum([0, *(thickness for _, thickness in layers)]))
    cut = rng.random() < 0.5
    parts = [
        _wedge(size * 0.9, 1.35, *span, paint) if cut else slab(size, size, *span, paint)
        for span, (paint, _) in zip(heights, layers, strict=True)
    ]
    return Thing("club sandwich", tuple(parts), state="sliced" if cut else "whole")


def pizza(rng: Generator) -> Thing:
    radius = rng.uniform(0.095, 0.12)
    cheese = tinted(rng, 45, 0.62, 0.95).patterned(rng, "patches", hsv(8, 0.85, 0.72), 1, rng.uniform(0.3, 0.5))
    crust = turned(
        [(0, 0), (radius, 0), (radius, 0.014), (0.93 * radius, 0.02), (0.8 * radius, 0.01)], tinted(rng, 33, 0.6, 0.8)
    )
    return Thing("pizza", (crust, cylinder(0.86 * radius, 0.005, 0.015, cheese)), state="whole")
