"""A fitted kitchen. Fronts lie on y = 0 and face -y."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from phier.sim.kit.paint import PLAIN, Paint, any_surface, coloured, metal, pick, wood
from phier.sim.kit.shapes import Part, Space, Thing, box, cylinder, rod, space, turn

BOARD = 0.018
DEPTH = 0.55  # of the counter's row


@dataclass(frozen=True)
class Style:
    """What the units of one kitchen share."""

    front: Paint
    inside: Paint
    handle: Paint
    knobs: bool

    @staticmethod
    def draw(rng: Generator) -> Style:
        front = pick(
            rng, (wood(rng), wood(rng), coloured(rng, "white", material="wood"), coloured(rng, material="wood"))
        )
        inside = pick(rng, (front, wood(rng), coloured(rng, "white"))).darker(rng.uniform(0.55, 0.9))
        return Style(front, inside, pick(rng, (metal(rng), coloured(rng, "black"))), rng.random() < 0.3)


def draw_state(rng: Generator, must_open: bool, fixed: float | None = None) -> tuple[str, float]:
    """A state, and the share of its travel that the joint stands at, unless that is `fixed`."""
    if fixed is not None:
        return "open" if fixed else "closed", fixed
    roll = rng.random()
    if must_open or roll < 0.33:
        return "open", rng.uniform(0.7 if must_open else 0.35, 1)
    return ("ajar", rng.uniform(0.04, 0.2)) if roll < 0.38 else ("closed", 0.0)


def shell(
    size: Sequence[float],
    outside: Paint = PLAIN,
    inside: Paint = PLAIN,
    shelves: Sequence[float] = (),
    roof: bool = True,
) -> list[Part]:
    """Open to the front: two sides, the back, and then the rest. `shelves` are the heights of their tops."""
    width, depth, height = size
    half = width / 2
    parts = [box((side * half, 0, 0), (side * (half - BOARD), depth, height), outside) for side in (-1, 1)]
    parts += [box((-half, depth - BOARD, 0), (half, depth, height), inside)]
    parts += [box((BOARD - half, 0.001, 0), (half - BOARD, depth, BOARD), inside)]
    parts += [
        box((side * (half - BOARD), 0.004, 0), (side * (half - BOARD - 0.001), depth, height - 0.002), inside, False)
        for side in (-1, 1)
    ]
    parts += [box((-half, 0, height - BOARD), (half, depth, height), outside)] * roof
    return parts + [box((BOARD - half, 0.01 * roof, z - BOARD), (half - BOARD, depth, z), inside) for z in shelves]


def compartments(width: float, depth: float, levels: Sequence[float]) -> list[Space]:
    """Within a shell, from each of `levels` up to the next."""
    inner = width - 2 * BOARD, depth - 2 * BOARD
    return [space("in", (0, depth / 2, bottom), *inner, top - bottom) for bottom, top in pairwise(levels)]


def _handle(style: Style, x: float, z: float, along: tuple[float, float]) -> Part:
    if style.knobs:
        return box((x - 0.016, -BOARD - 0.03, z - 0.016), (x + 0.016, -BOARD, z + 0.016), style.handle, False)
    y = -BOARD - 0.02
    return rod((x - along[0], y, z - along[1]), (x + along[0], y, z + along[1]), 0.014, style.handle)


def _swing(parts: list[Part], hinge: tuple[float, float, float], axis: str, angle: float) -> list[Part]:
    return [part.moved(np.negative(hinge)).moved(hinge, turn(axis, angle)) for part in parts]


def _door(width: float, height: float, style: Style, side: int, opening: float, handle_height: float) -> list[Part]:
    """Hinged on the left for `side` -1, and on the right for 1."""
    half = width / 2 - 0.004
    inset = box(
        (0.06 - half, -BOARD - 0.002, 0.06), (half - 0.06, -BOARD, height - 0.06), style.front.darker(0.9), False
    )
    leaf = box((-half, -BOARD, 0.004), (half, -0.001, height - 0.004), style.front)
    parts = [_handle(style, -side * (half - 0.04), handle_height, (0, 0.06)), *[inset] * style.knobs, leaf]
    return _swing(parts, (side * half, -BOARD, 0), "z", side * opening * np.radians(125))


def cabinet(
    rng: Generator, name: str, size: Sequence[float], style: Style, must_open: bool, shelves: Sequence[float] = ()
) -> Thing:
    (width, depth, height), (state, opening), side = size, draw_state(rng, must_open), pick(rng, (-1, 1))
    parts = shell(size, style.front, style.inside, shelves)
    grip = height * (0.25 if name == "top cabinet" else 0.78)
    if width > 0.62:
        for half in (-1, 1):
            parts += [
                part.moved((half * width / 4, 0, 0)) for part in _door(width / 2, height, style, half, opening, grip)
            ]
    else:
        parts += _door(width, height, style, side, opening, grip)
    return Thing(name, parts, compartments(width, depth, (BOARD, *shelves, height)), loose=False, state=state)


def topless_cabinet(rng: Generator, width: float, height: float) -> Thing:
    style, shelf = Style.draw(rng), height - rng.uniform(0.05, 0.11)
    parts = shell((width, DEPTH, height), style.front, style.inside, [shelf], roof=False)
    parts += _door(width, height, style, pick(rng, (-1, 1)), 0, 0.8 * height)
    return Thing("bottom cabinet no top", parts, compartments(width, DEPTH, (shelf, height)), loose=False)


def drawer(
    rng: Generator, width: float, depth: float, height: float, style: Style, must_open: bool, fixed: float | None = None
) -> Thing:
    (state, opening), half = draw_state(rng, must_open, fixed), width / 2 - 0.004
    parts = [
        box((side * (half - 0.02), 0, 0.01), (side * (half - 0.03), depth, height - 0.03), style.inside)
        for side in (-1, 1)
    ]
    parts.append(box((0.02 - half, 0, 0.01), (half - 0.02, depth, 0.02), style.inside))
    parts.append(_handle(style, 0, height / 2, (0.08, 0)))
    parts.append(box((-half, -BOARD, 0.004), (half, -0.001, height - 0.004), style.front))
    parts.insert(0, box((-0.01, -0.01, 0.01), (0.01, -0.002, 0.02), style.front, False))  # gives the thing its colour
    pulled = 0.85 * depth * opening
    room = space("in", (0, max(pulled, 0.3) / 2, 0.02), 2 * (half - 0.03), max(pulled, 0.3), height - 0.02)
    return Thing("drawer", parts, [room], loose=False, state=state).shifted((0, -pulled, 0))


def panel(width: float, height: float, style: Style, top: float) -> Thing:
    """A fixed front up to `height`, and the dark hollow above it up to `top`."""
    half = width / 2
    parts = [box((0.004 - half, -BOARD, 0), (half - 0.004, DEPTH, height), style.front)]
    parts += [
        box((side * half, 0, 0), (side * (half - 0.015), DEPTH, top), style.front.darker(0.8)) for side in (-1, 1)
    ]
    return Thing("", tuple(parts), loose=False)


def _casing(rng: Generator) -> Paint:
    return metal(rng) if rng.random() < 0.4 else coloured(rng, "white", "white", "black", "red", material="metal")


def _window(rng: Generator, low: tuple[float, float], high: tuple[float, float]) -> Part:
    glass = replace(coloured(rng, "black"), gloss=0.7)
    return box((low[0], -BOARD - 0.002, low[1]), (high[0], 0.001, high[1]), glass, False)


def oven(rng: Generator, width: float, height: float) -> Thing:
    casing, trim, (state, opening) = _casing(rng), metal(rng), draw_state(rng, False)
    half, mouth = width / 2 - 0.004, height - 0.13
    parts = shell((width, DEPTH, mouth), casing, coloured(rng, "black", "grey").darker(0.7))
    parts.append(box((-half, -BOARD, mouth), (half, DEPTH, height), casing))
    dial = cylinder(0.02, 0, 0.04, coloured(rng, "black", "grey"), 8, False)
    parts += [dial.moved((x * half, 0, mouth + 0.065), turn("x", np.pi / 2)) for x in (-0.7, -0.35, 0.35, 0.7)]
    parts += [box((-half, 0.03, z * mouth), (half, DEPTH, z * mouth + 0.008), trim, False) for z in (0.35, 0.6)]
    door = [
        _window(rng, (0.07 - half, 0.12), (half - 0.07, mouth - 0.14)),
        rod((0.04 - half, -0.055, mouth - 0.06), (half - 0.04, -0.055, mouth - 0.06), 0.02, trim),
        box((-half, -BOARD, 0.004), (half, -0.001, mouth - 0.004), casing),
    ]
    return Thing("oven", (*parts, *_swing(door, (0, 0, 0), "x", opening * np.pi / 2)), loose=False, state=state)


def microwave(rng: Generator, must_open: bool, fixed: float | None = None) -> Thing:
    """With its middle, not its front, on the origin."""
    (width, depth, height), (state, opening) = (
        rng.uniform([0.36, 0.32, 0.26], [0.44, 0.36, 0.32]),
        draw_state(rng, must_open, fixed),
    )
    casing, half, controls = _casing(rng), width / 2, 0.11
    keys = coloured(rng, "black", "grey").patterned(rng, "checks", np.full(3, 0.6), 0.7, 0.3)
    parts = shell((width, depth, height), casing, coloured(rng, "white", "grey").darker(0.8))
    parts.append(box((half, -BOARD, 0), (half + controls, depth, height), casing))
    parts.append(box((half + 0.02, -BOARD - 0.002, 0.04), (half + controls - 0.02, 0, height - 0.03), keys, False))
    door = [
        _window(rng, (0.035 - half, 0.04), (half - 0.055, height - 0.04)),
        rod((half - 0.025, -0.04, 0.04), (half - 0.025, -0.04, height - 0.04), 0.015, metal(rng)),
        box((-half, -BOARD, 0.003), (half, -0.001, height), casing),
    ]
    parts += _swing(door, (-half, -BOARD, 0), "z", -opening * np.radians(115))
    top = space("on", (0, depth / 2, height), width, depth - 0.06)
    thing = Thing("microwave", parts, [top, *compartments(width, depth, (BOARD, height - BOARD))], state=state)
    return thing.shifted((-controls / 2, -depth / 2, 0))


def countertop(rng: Generator, left: float, right: float, height: float) -> Thing:
    part = box((left, -0.035, height), (right, DEPTH + 0.05, height + 0.035), any_surface(rng, 0.7))
    top = space("on", ((left + right) / 2, DEPTH / 2, height + 0.035), right - left, DEPTH + 0.06)
    return Thing("countertop", [part], [top], loose=False)


def floor_and_wall(rng: Generator) -> list[Part]:
    return [
        box((-12, -12, -0.1), (12, DEPTH + 0.05, 0), any_surface(rng, 2)),
        box((-12, DEPTH + 0.05, 0), (12, DEPTH + 0.15, 4), any_surface(rng)),
    ]
