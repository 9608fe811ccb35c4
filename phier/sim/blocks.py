"""Towers of blocks on a table."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from phier.core.names import COLOURS
from phier.sim.frame import Frame
from phier.sim.kit import props, wares
from phier.sim.kit.paint import Paint, any_surface, coloured, pick
from phier.sim.kit.photograph import Subject, aim, photograph
from phier.sim.kit.shapes import Layout, Thing, box
from phier.sim.kit.stage import Stage, require_pybullet

SIDE = 0.05
NAMES = tuple(f"{colour} block" for colour in COLOURS)
ODDS = np.array([3, 3, 3, 3, 1, 3, 3, 1.5, 1, 1, 1, 1])  # of each colour; toy blocks are mostly bright
TRIES = 20


class BlocksScene:
    def __init__(self) -> None:
        require_pybullet()

    def describe(self) -> dict[str, object]:
        return {"scene": "blocks"}

    def render(self, index: int, rng: np.random.Generator) -> Frame:
        stage, blocks = Stage(), _blocks(rng)
        extent = pick(rng, (0.3, 0.6, 1.5)) * rng.uniform(0.9, 1.3, 2)
        layout = Layout([table_top(2 * extent[0], 2 * extent[1], any_surface(rng, 0.5))])
        held = blocks.pop() if rng.random() < 0.18 else None
        _build_towers(stage, layout, blocks, rng)
        if held or rng.random() < 0.1:
            _add_gripper(stage, layout, held, rng)
        corners = np.concatenate([thing.bounds for thing in layout.things if thing.loose])

        for _ in range(rng.integers(0, 8)):
            place = (*rng.uniform(-0.9, 0.9, 2) * np.minimum(extent, 0.3), 0)
            piece = props.clutter(rng, SIDE * rng.uniform(0.7, 1.5)).moved(place, rng.uniform(0, 2 * np.pi))
            if not stage.collides(piece, layout.things):
                layout.things.append(piece)
        floor = Thing("", (box((-9, -9, -0.8), (9, 9, -0.7), any_surface(rng, 2)),), loose=False)
        layout.things += [floor, props.backdrop(rng, rng.uniform(0.4, 1.2), 0.25).moved(0, rng.normal(0, 0.4))]

        # From a distant view of all the blocks, to a close one that crops some.
        reach = max(np.ptp(corners, axis=0).max() / 2, 1.5 * SIDE) * np.exp(rng.uniform(np.log(1.0), np.log(3.0)))
        target = (corners.min(0) + corners.max(0)) / 2 + rng.normal(0, 0.25 * reach, 3) * [1, 1, 0.7]
        elevation = np.radians(3 + 85 * rng.beta(1.4, 2.4))
        target[2] = max(
            target[2], 0.01, np.sin(elevation) ** 2 * corners[:, 2].max() - SIDE
        )  # or the top fills the frame
        camera = aim(rng, target, max(reach, 2.4 * SIDE), rng.uniform(-0.4, 0.4), elevation)
        return photograph(stage, layout, camera, Subject("blocks", NAMES, stacked=True), rng)


def table_top(width: float, depth: float, paint: Paint) -> Thing:
    return replace(wares.block("table", width, depth, 0.03, paint).moved((0, 0, -0.03)), loose=False)


def _blocks(rng: np.random.Generator) -> list[Thing]:
    """Mostly equal cubes; else bricks, or a mixed set with cylinders."""
    colours = rng.choice(COLOURS, rng.integers(3, 8), replace=False, p=ODDS / ODDS.sum()).tolist()
    style, material = pick(rng, ("cubes",) * 4 + ("bricks", "mixed")), pick(rng, ("wood", "plastic"))
    brick, printed, blocks = rng.uniform([0.9, 0.8, 0.55], [1.7, 1.1, 1.2]), rng.random() < 0.1, []
    for colour in colours:
        sizes = {"cubes": np.ones(3), "bricks": brick, "mixed": rng.uniform(0.7, 1.4) * rng.uniform(0.8, 1.25, 3)}
        width, depth, height = SIDE * sizes[style]
        paint = coloured(rng, colour, material=material)
        if printed:
            paint = paint.patterned(rng, "patches", np.full(3, pick(rng, (0.1, 0.95))), rng.uniform(0.3, 0.9), 0.15)
        is_round = style == "mixed" and rng.random() < 0.3
        blocks.append(wares.block(f"{colour} block", width, depth, height, paint, is_round))
    return blocks


def _build_towers(stage: Stage, layout: Layout, blocks: list[Thing], rng: np.random.Generator) -> None:
    """Towers often stand close together, since a block behind another is easily taken for one on top of it."""
    stacking, spacing, twist = rng.uniform(0.15, 0.85), rng.uniform(0.1, 1.2), pick(rng, (0.05, 0.15, 0.5))
    tops: list[tuple[Thing, float]] = []  # each tower's top block, and its yaw
    for block in blocks:
        for _ in range(TRIES):
            tower = int(rng.integers(len(tops))) if tops else None
            on_top = tower is not None and rng.random() < stacking
            place, yaw = np.zeros(3), rng.uniform(0, np.pi)
            if tower is not None:
                below, angle = tops[tower][0], rng.uniform(0, 2 * np.pi)
                step = SIDE * (abs(rng.normal(0, 0.09)) if on_top else 1 + rng.exponential(spacing))
                place[:2] = below.centre[:2] + step * np.array([np.cos(angle), np.sin(angle)])
                if on_top:
                    place[2], yaw = below.bounds[1, 2], tops[tower][1] + rng.normal(0, twist)
            placed = block.moved(place, yaw)
            if np.abs(place[:2]).max() < 0.22 and not stage.collides(placed, layout.things):
                layout.things.append(placed)
                tops = [top for index, top in enumerate(tops) if not (on_top and index == tower)] + [(placed, yaw)]
                break


def _add_gripper(stage: Stage, layout: Layout, held: Thing | None, rng: np.random.Generator) -> None:
    """It holds `held` in the air, or else hovers empty."""
    hand = props.gripper(rng, held.size[0] if held else SIDE * rng.uniform(0.3, 1.5), SIDE)
    for _ in range(TRIES):
        below = pick(rng, layout.things[1:])
        place = np.append(below.centre[:2] + rng.normal(0, SIDE, 2), below.bounds[1, 2] + SIDE * rng.uniform(0.5, 2))
        yaw, grip = rng.uniform(0, np.pi), (0, 0, 0.35 * held.size[2] if held else 0)
        new = [hand.moved(place + grip, yaw), *([held.moved(place, yaw)] if held else [])]
        if all(stage.gap(one, other, 0.4 * SIDE) == np.inf for one in new for other in layout.things):
            layout.things += new
            layout.gripper = new[0]
            return
