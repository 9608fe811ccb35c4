"""The forms that the relation head knows: the kit's props, stretched to many sizes, and a few plain shapes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from phier.sim.kit import furniture, units, wares
from phier.sim.kit.paint import PLAIN, pick
from phier.sim.kit.shapes import Thing, Way, ball, slab, space, turn

Bound = Sequence[float]
_block = partial(wares.block, "")


def _style(rng: Generator) -> units.Style:
    return units.Style(PLAIN, PLAIN, PLAIN, knobs=rng.random() < 0.3)


def _sized(prop: Thing, size: ArrayLike, way: Way | None = None, share: float = 1.0, round: bool = False) -> Thing:
    """It takes things in this way, over a share of its width and depth."""
    width, depth, height = np.asarray(size)
    floor, room = (0.005, height) if way in ("in", "in or on") else (height, np.inf)
    spaces = [space(way, floor, share * width, share * depth, room, round)] if way else []
    return replace(prop.reshaped(np.diag(size / prop.size)), spaces=spaces)


def _vessel(rng: Generator, low: Bound, high: Bound, *handled: Callable[..., Thing], way: Way = "in") -> Thing:
    """The bounds are of its mouth's radius, and of its base and its height in those radii."""
    mouth, taper, height = rng.uniform(low, high)
    makers: list[Callable[..., Thing]] = [partial(wares.bowl, taper=taper), *handled]
    prop = pick(rng, makers)(rng, filled=0)
    vessel = _sized(prop, mouth * np.array([2, 2, height]), way, 0.65 + 0.3 * taper, round=True)
    if rng.random() < 0.07:  # upside down
        vessel, base = vessel.reshaped(turn("y", np.pi)), 2 * taper * mouth
        return replace(vessel, spaces=[space("on", vessel.bounds[1, 2], base, base, round=True)])
    return vessel


def _upright(rng: Generator, prop: Thing, low: Bound, high: Bound, way: Way | None) -> Thing:
    """Or sometimes on its side. The bounds are of its diameter and its height."""
    sized = _sized(prop, rng.uniform(low, high)[[0, 0, 1]], way, round=True)
    return sized.reshaped(turn("y", np.pi / 2)) if rng.random() < 0.15 else sized


def _open_box(rng: Generator, low: Bound, high: Bound) -> Thing:
    return _sized(wares.carton(rng, shut=0), rng.uniform(low, high), "in")


def _bin(rng: Generator) -> Thing:
    if rng.random() < 0.35:
        return _vessel(rng, [0.09, 0.7, 0.7], [0.2, 1, 3])
    return _open_box(rng, [0.16, 0.12, 0.05], [0.5, 0.35, 0.28])


def _box(rng: Generator) -> Thing:
    if rng.random() < 0.35:
        return _open_box(rng, [0.12, 0.1, 0.05], [0.45, 0.35, 0.28])
    return _block(*rng.permutation(rng.uniform([0.035, 0.06, 0.1], [0.1, 0.2, 0.3])))


def _bag(rng: Generator) -> Thing:
    if rng.random() < 0.35:
        return _open_box(rng, [0.25, 0.12, 0.15], [0.5, 0.28, 0.42])
    width, depth, height = rng.uniform([0.25, 0.12, 0.22], [0.5, 0.28, 0.6])
    return _block(*((width, height, depth) if rng.random() < 0.3 else (width, depth, height)))


def _book(rng: Generator) -> Thing:
    width, depth, height = rng.uniform([0.07, 0.05, 0.008], [0.32, 0.23, 0.05])
    if rng.random() < 0.1:  # an open laptop
        lid = slab(width, 0.008, 0, depth).moved((0, depth / 2, 0))
        return Thing("", [slab(width, depth, 0, 0.015), lid], [space("on", 0.015, width, 0.8 * depth)])
    return _block(*((height, depth, width) if rng.random() < 0.12 else (width, depth, height)))


def _stick(rng: Generator) -> Thing:
    length, thick = rng.uniform(0.06, 0.26), rng.uniform(0.005, 0.02)
    end = ball((length / 5, thick * rng.uniform(1, 2), thick), sides=6)
    shaft = ball((length / 2, thick, thick), sides=6)
    return Thing("", [shaft, end.moved((0.3 * length, rng.normal(0, 0.1) * length, 0))])


def _lump(rng: Generator, low: Bound, high: Bound, soft: bool = False) -> Thing:
    radii = rng.uniform(low, high)
    bump = ball(radii * rng.uniform(0.5, 1, 3), sides=8).moved((*rng.normal(0, 0.4, 2) * radii[:2], 0))
    return Thing("", [ball(radii, sides=8), bump], [space("on", 1.8 * radii[2], radii[0], radii[1])] * soft)


def _screen(rng: Generator) -> Thing:
    width = rng.uniform(0.2, 0.9)
    foot = [slab(0.3 * width, 0.15, 0, 0.015), slab(0.05, 0.03, 0, 0.1)]
    return Thing("", [slab(width, 0.03, rng.uniform(0, 0.1), 0.1 + 0.6 * width), *foot])


def _cabinet(rng: Generator, low: Bound, high: Bound) -> Thing:
    width, depth, height = size = rng.uniform(low, high).tolist()
    if rng.random() < 0.4:
        return _block(*size)
    shelves = np.linspace(0, height, 2 + int(height / 0.5))[1:-1].tolist()
    case = units.cabinet(rng, "", size, _style(rng), True, shelves).shifted((0, -depth / 2, 0))
    return replace(case, spaces=[space("on", height, width, depth), *case.spaces])


def _pulled_drawer(rng: Generator, out: float) -> Thing:
    """The part that shows when it is pulled `out` of a front at y = 0."""
    width, height = rng.uniform([0.25, 0.07], [0.7, 0.2])
    whole = units.drawer(rng, width, out + 0.02, height, _style(rng), False, 0)
    return _sized(whole, (width, out + 0.02, height), "in", 0.9).moved((0, -0.01 - out / 2, 0))


def _drawer(rng: Generator) -> Thing:
    """In a case of its own, to stand on a table."""
    tray = _pulled_drawer(rng, pick(rng, (0, *rng.uniform(0.1, 0.25, 2))))
    case = _block(tray.size[0] + 0.04, 0.28, tray.size[2] + 0.02).moved((0, 0.14, 0))
    return Thing("", [*tray.parts, *case.parts], [*tray.spaces, *case.spaces]).moved(0, 0, 0.7)


THINGS: dict[str, Callable[[Generator], Thing]] = {
    "appliance": lambda rng: _cabinet(rng, [0.35, 0.28, 0.22], [0.6, 0.45, 0.4]),
    "drawer": _drawer,
    "sink": lambda rng: furniture.sink(rng, 0.25),
    "bin": _bin,
    "box": _box,
    "bowl": lambda rng: _vessel(rng, [0.06, 0.35, 0.45], [0.16, 0.7, 1.0]),
    "pot": lambda rng: _vessel(rng, [0.06, 0.85, 0.6], [0.14, 1, 1.6], wares.cup, wares.pot),
    "pan": lambda rng: _vessel(rng, [0.08, 0.7, 0.2], [0.15, 0.9, 0.5], wares.pot, way="in or on"),
    "cup": lambda rng: _vessel(rng, [0.03, 0.65, 1.5], [0.055, 1, 3.4], wares.cup),
    "plate": lambda rng: _sized(wares.plate(rng), [*[rng.uniform(0.12, 0.3)] * 2, 0.007], "on or in", 0.85, True),
    "board": lambda rng: _block(*rng.uniform([0.16, 0.12, 0.006], [0.45, 0.32, 0.03])),
    "cloth": lambda rng: _block(*rng.uniform([0.12, 0.1, 0.003], [0.42, 0.3, 0.012])),
    "book": _book,
    "block": lambda rng: _block(*0.05 * rng.uniform(0.85, 1.15, 3)),
    "ball": lambda rng: Thing("", [ball(rng.uniform(0.02, 0.055) * rng.uniform(0.8, 1.2, 3), sides=8)]),
    "stick": _stick,
    "bottle": lambda rng: _upright(rng, wares.bottle(rng, rng.uniform(0.3, 1.3)), [0.044, 0.11], [0.12, 0.34], None),
    "can": lambda rng: _upright(rng, wares.can(rng), [0.05, 0.025], [0.16, 0.22], "on"),
    "lump": lambda rng: _lump(rng, (0.03, 0.025, 0.015), (0.13, 0.1, 0.07)),
    "cushion": lambda rng: _lump(rng, (0.15, 0.12, 0.03), (0.28, 0.22, 0.12), soft=True),
    "bag": _bag,
    "screen": _screen,
}
FURNITURE: dict[str, Callable[[Generator], Thing]] = {
    "table": lambda rng: furniture.table(rng, *rng.uniform([0.5, 0.45], [1.9, 1.3])),
    "stool": lambda rng: furniture.table(rng, *rng.uniform([0.3, 0.3], [1.0, 0.45])),
    "chair": furniture.chair,
    "sofa": furniture.sofa,
    "bed": furniture.bed,
    "shelf": furniture.shelf,
    "cabinet": lambda rng: _cabinet(rng, [0.4, 0.35, 0.5], [1.0, 0.65, pick(rng, (0.95, 1.9))]),
    "rug": lambda rng: _block(*rng.uniform([0.6, 0.4, 0.012], [2, 1.4, 0.012])),
}


def build(form: str, rng: Generator) -> list[Thing]:
    """A thing of this form, and then what is built into it."""
    if form != "counter":
        return [(THINGS.get(form) or FURNITURE[form])(rng).fused(form)]
    pieces = furniture.counter(rng)
    if rng.random() < 0.5:
        tray, (x, y, z) = _pulled_drawer(rng, pick(rng, (0, *rng.uniform(0.12, 0.4, 3)))), pieces[0].bounds[1]
        pieces.append(tray.moved((rng.uniform(-1, 1) * max(x - tray.size[0] / 2, 0), -y, z - 0.04 - tray.size[2])))
    return [piece.fused(piece.name) for piece in pieces]
