"""Free-standing furniture of many builds. Each stands on the origin, with its front towards -y."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.random import Generator

from phier.sim.kit import units
from phier.sim.kit.paint import PLAIN, Paint, any_surface, metal, pick, wood
from phier.sim.kit.shapes import Part, Thing, box, cylinder, rod, slab, space


def _four_legs(x: float, y: float, height: float, thick: float, paint: Paint = PLAIN) -> list[Part]:
    return [slab(thick, thick, 0, height, paint).moved((i * x, j * y, 0)) for i, j in product((-1, 1), repeat=2)]


def _legs(rng: Generator, width: float, depth: float, height: float, single: float = 0.0) -> list[Part]:
    """`single` is the chance of one leg in the middle."""
    thick, inset = rng.uniform(0.02, 0.07), rng.uniform(0, 0.15) * min(width, depth)
    if rng.random() < single:
        return [cylinder(thick, 0, height, sides=6), cylinder(0.4 * min(width, depth), 0, 0.05, sides=5)]
    return _four_legs(width / 2 - inset - thick / 2, depth / 2 - inset - thick / 2, height, thick)


def _table(size: Sequence[float], under: float, legs: list[Part], round: bool, paint: Paint = PLAIN) -> Thing:
    """`under` is the height of its legs."""
    width, depth, height = size
    board = cylinder(width / 2, under, height, paint, 24) if round else slab(width, depth, under, height, paint)
    beneath = space("beneath", 0, 0.85 * width, 0.95 * depth, under, round)
    return Thing("table", [board, *legs], [space("on", height, width, depth, round=round), beneath], loose=False)


def breakfast_table(rng: Generator) -> Thing:
    paint = pick(rng, (wood(rng), any_surface(rng, 0.8)))
    width, depth, height = rng.uniform([0.8, 0.7, 0.62], [1.4, 1, 0.78])
    if rng.random() < 0.3:
        width = depth = depth * 0.9
        size, legs = (1.4 * width, 1.4 * depth, height), [cylinder(0.06, 0, height - 0.035, paint, 8)]
    else:
        size = width, depth, height
        legs = _four_legs(width / 2 - 0.06, depth / 2 - 0.06, height - 0.035, 0.055, pick(rng, (paint, metal(rng))))
    built = _table(size, height - 0.035, legs, len(legs) == 1, paint)
    return replace(built, name="breakfast table", spaces=[space("on", height, width, depth)])


def table(rng: Generator, width: float, depth: float) -> Thing:
    height = rng.uniform(0.65, 0.95) if rng.random() < 0.7 else rng.uniform(0.35, 0.6)
    under = height - rng.uniform(0.02, 0.12)
    if rng.random() < 0.15:
        return _table((depth, depth, height), under, _legs(rng, 0.7 * depth, 0.7 * depth, under, 0.5), True)
    legs = _legs(rng, width, depth, under, 0.08)
    if rng.random() < 0.15:  # a desk, with a side and a set of drawers
        sides = (-1, 0.03), (1, pick(rng, (0.03, 0.25 * width)))
        legs = [slab(thick, depth, 0, under).moved((side * (width - thick) / 2, 0, 0)) for side, thick in sides]
    return _table((width, depth, height), under, legs, False)


def chair(rng: Generator) -> Thing:
    width, depth, seat, back, thick = rng.uniform([0.38, 0.38, 0.4, 0.75, 0.03], [0.55, 0.52, 0.52, 1.15, 0.09])
    parts = [slab(width, depth, seat - thick, seat), *_legs(rng, width, depth, seat - thick, 0.25)]
    behind = (0, depth / 2 - 0.02, 0)
    bars = [(rng.uniform(seat, back - 0.2), back)]
    if rng.random() < 0.5:
        bars = [(top - 0.06, top) for top in np.linspace(back, seat + 0.15, rng.integers(1, 5))]
    parts += [slab(width, 0.04, low, high).moved(behind) for low, high in bars]
    for x in (0.02 - width / 2, width / 2 - 0.02):
        parts.append(slab(0.04, 0.04, seat, back).moved((x, behind[1], 0)))
    if rng.random() < 0.25:
        parts += [slab(0.05, depth, seat + 0.18, seat + 0.22).moved((x * width, 0, 0)) for x in (-0.5, 0.5)]
    top = space("on or in", (0, -0.02, seat), width, depth - 0.04)
    return Thing("chair", parts, [top, space("beneath", (0, -0.03, 0), 0.9 * width, depth, seat - thick)])


def sofa(rng: Generator) -> Thing:
    width = rng.uniform(0.65, 1.0) if rng.random() < 0.55 else rng.uniform(1.3, 2.3)
    depth, seat, back, arm, side = rng.uniform([0.6, 0.38, 0.68, 0.1, 0.06], [0.95, 0.48, 1.05, 0.28, 0.2])
    clear = pick(rng, (0.03, *rng.uniform(0.1, 0.25, 3)))
    parts = [slab(width, depth, clear, seat), *_legs(rng, width, depth, clear)]
    parts.append(slab(width * rng.uniform(0.75, 1), 0.18, seat, back).moved((0, depth / 2 - 0.09, 0)))
    parts += [slab(side, depth, seat, seat + arm).moved((x * (width - side), 0, 0)) for x in (-0.5, 0.5)]
    top = space("on or in", (0, -0.09, seat), width - 2 * side, depth - 0.18)
    # Only what lies near the front can be seen.
    return Thing("sofa", parts, [top, space("beneath", (0, 0.1 - depth / 2, 0), 0.75 * width, 0.3, clear)])


def bed(rng: Generator) -> Thing:
    width, depth, clear, top = rng.uniform([1.9, 0.9, 0.05, 0.42], [2.1, 1.8, 0.3, 0.65])
    head = slab(0.06, depth, 0, top + rng.uniform(0, 0.6)).moved((width / 2, 0, 0))
    parts = [slab(width, depth, clear, top), head, *_legs(rng, width, depth, clear)]
    beneath = space("beneath", (0, 0.15 - depth / 2, 0), 0.85 * width, 0.35, clear)
    return Thing("bed", parts, [space("on or in", top, width - 0.1, depth), beneath])


def shelf(rng: Generator) -> Thing:
    width, depth, step = rng.uniform([0.5, 0.22, 0.28], [1.3, 0.45, 0.45])
    if rng.random() < 0.25:  # one board on the wall
        height = rng.uniform(0.6, 1.5)
        spaces = space("on", height, width, depth), space("beneath", 0, width, depth, height - 0.03)
        return Thing("shelf", [slab(width, depth, height - 0.03, height)], spaces)
    *levels, height = (0.06 + step * np.arange(rng.integers(3, 7))).tolist()
    left, right, back, *rest = units.shell((width, depth, height), shelves=levels)
    within = [replace(one, way="on or in") for one in units.compartments(width, depth, (*levels, height))]
    parts, top = [left, right, *[back] * (rng.random() < 0.7), *rest], space("on", (0, depth / 2, height), width, depth)
    return Thing("shelf", parts, [top, *within]).shifted((0, -depth / 2, 0))


def _walls(width: float, depth: float, bottom: float, top: float, thick: tuple[float, ...]) -> list[Part]:
    """Around a hole of this width and depth. `thick` is left, right, front and back."""
    (left, right, front, back), x, y = thick, width / 2, depth / 2
    spans = [(-x - left, -y - front, -x, y + back), (x, -y - front, x + right, y + back)]
    spans += [(-x, -y - front, x, -y), (-x, y, x, y + back)]
    return [box((x0, y0, bottom), (x1, y1, top)) for x0, y0, x1, y1 in spans]


def sink(rng: Generator, rim: float) -> Thing:
    width, depth, height = rng.uniform([0.28, 0.22, 0.06], [0.6, 0.42, 0.2])
    rims = tuple(0.01 + rim * rng.random(4) ** 2)
    parts = [slab(width, depth, 0, 0.01), *_walls(width, depth, 0, height, rims)]
    if rng.random() < 0.4:
        parts.append(rod((0, depth / 2, height), (0, depth / 3, height + 0.2), 0.025))
    return Thing("sink", parts, [space("in", 0.01, width, depth, height)])


def counter(rng: Generator) -> list[Thing]:
    """The counter, and then any sink that is built into it, and any body that is not counted as part of it."""
    width, depth, height = rng.uniform([0.5, 0.45, 0.55], [2.4, 0.9, 0.95])
    under, fixtures = pick(rng, (0, height - 0.04)), []  # a detector's "counter" is the whole unit, or just its top
    parts = [slab(width, depth, under, height)]
    body = [slab(width, depth - 0.04, 0, height - 0.22), *_walls(width - 0.02, depth - 0.06, 0, under, (0.01,) * 4)]
    if width > 0.9 and rng.random() < 0.55:
        basin = sink(rng, 0.03)
        hole, x = basin.spaces[0], rng.uniform(-0.5, 0.5) * (width - 0.7)
        (across, along), edge = hole.half, depth / 2 - hole.half[1]
        thick = width / 2 + x - across, width / 2 - x - across, edge, edge
        parts = [part.moved((x, 0, 0)) for part in _walls(2 * across + 0.004, 2 * along + 0.004, under, height, thick)]
        fixtures.append(basin.moved((x, 0, height + 0.005 - hole.height)))
    return [Thing("counter", parts, [space("on", height, width, depth)]), *fixtures, *[Thing("", body)] * bool(under)]
