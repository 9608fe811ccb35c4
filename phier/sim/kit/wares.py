"""Crockery and packages. Each call gives a new shape and colour."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from phier.sim.kit.paint import PLAIN, Paint, coloured, metal, pick, tinted, wood
from phier.sim.kit.shapes import Part, Thing, cylinder, rod, slab, space, turn, turned


def _crockery(rng: Generator) -> Paint:
    return coloured(rng, *(["white"] if rng.random() < 0.4 else []), material=pick(rng, ("ceramic", "plastic")))


def block(name: str, width: float, depth: float, height: float, paint: Paint = PLAIN, round: bool = False) -> Thing:
    part = cylinder(width / 2, 0, height, paint) if round else slab(width, depth, 0, height, paint)
    return Thing(name, [part], [space("on", height, width, width if round else depth, round=round)])


def plate(rng: Generator) -> Thing:
    paint, radius = _crockery(rng), rng.uniform(0.095, 0.125)
    rim = [(0.7 * radius, 0.001), (radius, 0.015), (radius, 0.019), (0.72 * radius, 0.007), (0, 0.007)]
    rim_paint = coloured(rng) if rng.random() < 0.15 else paint
    parts = cylinder(0.72 * radius, 0.001, 0.008, paint), turned(rim, rim_paint, 20, solid=False)
    foot = cylinder(radius, 0, 0.002, paint.darker(0.6), 20)
    return Thing("plate", (*parts, foot), [space("on", 0.008, 1.1 * radius, 1.1 * radius)])


def _vessel(base: float, mouth: float, height: float, paint: Paint) -> Part:
    wall = 0.005
    outside = [(0, 0), (base, 0), (0.35 * base + 0.65 * mouth, height / 2), (mouth, height)]
    return turned([*outside, (mouth - wall, height), (base - wall, wall), (0, wall)], paint)


def cup(rng: Generator, filled: float = 0.5) -> Thing:
    """`filled` is the chance that it is full."""
    paint, (mouth, height, taper) = _crockery(rng), rng.uniform([0.036, 0.07, 0.7], [0.047, 0.11, 1])
    grip = [(0.9 * mouth, 0, 0.8 * height), (mouth + 0.026, 0, 0.75 * height), (mouth + 0.022, 0, 0.35 * height)]
    grip.append((0.85 * taper * mouth, 0, 0.2 * height))
    parts = [_vessel(taper * mouth, mouth, height, paint), *(rod(*ends, 0.009, paint) for ends in pairwise(grip))]
    if full := rng.random() < filled:
        parts.append(cylinder(mouth - 0.006, 0.75 * height, 0.85 * height, tinted(rng, 25, 0.75, 0.25), solid=False))
    return Thing("coffee cup", tuple(parts), state="full" if full else "empty")


def _container(
    rng: Generator, name: str, base: float, mouth: float, height: float, paint: Paint, filled: float
) -> Thing:
    """Its wall is no solid, since a convex hull would fill it."""
    wall, floor = replace(_vessel(base, mouth, height, paint), solid=False), cylinder(base, 0, 0.006, paint)
    post = rod((0.9 * base, 0, 0.003), (mouth - 0.004, 0, height - 0.003), 0.002, paint, solid=True)
    posts = [post.moved(0, turn("z", angle)) for angle in np.arange(8) * np.pi / 4]
    if rng.random() < filled:
        soup = coloured(rng, "orange", "brown", "yellow")
        contents = cylinder(0.4 * base + 0.6 * mouth - 0.003, 0.6 * height, 0.7 * height, soup)
        return Thing(name, (wall, floor, contents, *posts), state="full")
    return Thing(name, (wall, floor, *posts), [space("in", 0.006, 1.7 * base, 1.7 * base, height)])


def bowl(rng: Generator, filled: float = 0.25, taper: float = 0.6) -> Thing:
    mouth, height = rng.uniform([0.085, 0.055], [0.125, 0.08])
    return _container(rng, "bowl", taper * mouth, mouth, height, pick(rng, (_crockery(rng), wood(rng))), filled)


def pot(rng: Generator, filled: float = 0.25) -> Thing:
    paint = pick(rng, (metal(rng), coloured(rng, material="metal")))
    radius, height = rng.uniform([0.08, 0.07], [0.11, 0.11])
    body = _container(rng, "pot", radius, radius, height, paint, filled)
    handle = rod((radius, 0, 0.85 * height), (radius + 0.11, 0, height), 0.016, coloured(rng, "black"))
    return replace(body, parts=(*body.parts, handle))


def bottle(rng: Generator, neck: float = 0.4) -> Thing:
    """`neck` is a share of its width."""
    radius, height = rng.uniform([0.028, 0.17], [0.037, 0.23])
    shape = [(0, 0), (0.9, 0), (1, 0.08), (0.88, 0.25), (1, 0.38), (1, 0.62), (neck, 0.88), (neck - 0.02, 0.95)]
    cola = replace(tinted(rng, 15, 0.7, 0.14), material="plastic", gloss=0.7)
    label = coloured(rng, "red", "red", "red", "blue").patterned(rng, "patches", np.ones(3), 0.9, 0.25)
    parts = (
        turned([(radius * r, height * z) for r, z in (*shape, (0, 0.95))], cola, 12),
        cylinder(1.03 * radius, 0.38 * height, 0.6 * height, label, 12),
        cylinder((neck + 0.05) * radius, 0.93 * height, height, replace(label, strength=0), 8),
    )
    return Thing("cola bottle", parts, state="full")


def _printed(rng: Generator, material: str) -> Paint:
    return coloured(rng, material=material).patterned(rng, "patches", coloured(rng).rgb, rng.uniform(0.3, 1), 0.4)


def can(rng: Generator) -> Thing:
    radius, height = rng.uniform([0.031, 0.08], [0.042, 0.125])
    parts = (
        cylinder(radius, 0.006, height - 0.006, _printed(rng, "metal")),
        cylinder(0.95 * radius, 0, height, metal(rng)),
    )
    return Thing("can", parts, [space("on", height, 0.6 * radius, 0.6 * radius)])


def book(rng: Generator) -> Thing:
    cover, (width, depth, height) = _printed(rng, "paper"), rng.uniform([0.13, 0.19, 0.022], [0.17, 0.24, 0.045])
    boards = [slab(width, depth, low, high, cover) for low, high in ((height - 0.003, height), (0, 0.003))]
    spine = slab(0.004, depth, 0, height, cover).moved((0.002 - width / 2, 0, 0))
    pages = slab(width - 0.008, depth - 0.008, 0.003, height - 0.003, coloured(rng, "white"))
    return Thing("book", (*boards, spine, pages), [space("on", height, 0.7 * width, 0.7 * width)])


def carton(rng: Generator, shut: float = 0.35) -> Thing:
    """`shut` is the chance that it is closed."""
    card = pick(rng, (_printed(rng, "paper"), replace(tinted(rng, 32, 0.45, 0.68), material="paper")))
    width, depth, height = rng.uniform([0.15, 0.13, 0.06], [0.26, 0.2, 0.12])
    if rng.random() < shut:
        lid = space("on", height, 0.7 * depth, 0.7 * depth)
        return Thing("box", [slab(width, depth, 0, height, card)], [lid], state="closed")
    walls = [slab(0.005, depth, 0, height, card).moved((side * width / 2, 0, 0)) for side in (-1, 1)]
    walls += [slab(width, 0.005, 0, height, card).moved((0, side * depth / 2, 0)) for side in (-1, 1)]
    floor = slab(width, depth, 0, 0.005, card.darker(0.8))
    return Thing("box", (*walls, floor), [space("in", 0.005, width, depth, height)], state="open")
