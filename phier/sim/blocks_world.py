"""A block scene that a planner can act in, seen by two fixed cameras. Blocks are placed, not moved by forces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phier.sim.blocks import SIDE, table_top
from phier.sim.camera import PLAIN_LIGHT, Camera, bearing
from phier.sim.kit import props, wares
from phier.sim.kit.facts import all_facts
from phier.sim.kit.paint import any_surface, coloured, pick, wood
from phier.sim.kit.sensor import expose
from phier.sim.kit.shading import shade
from phier.sim.kit.shapes import Layout
from phier.sim.kit.stage import Stage, shown

BLOCK_COLOURS = ("red", "green", "blue", "yellow", "purple", "orange")
SPACING = 1.65 * SIDE  # of the places on the table, which stand in a row
AZIMUTHS = (-0.3, 0.3)  # of the cameras, in radians
SIZE = (320, 240)

Towers = list[list[str]]  # for each place on the table, its blocks from the bottom up


def random_towers(blocks: Sequence[str], rng: np.random.Generator) -> Towers:
    towers: Towers = [[] for _ in blocks]
    for block in rng.permutation(blocks).tolist():
        standing, free = ([tower for tower in towers if bool(tower) == kind] for kind in (True, False))
        choices = standing if standing and rng.random() < 0.55 else free
        choices[rng.integers(len(choices))].append(block)
    return towers


class BlocksWorld:
    """The seed decides the blocks, their first towers, the room, the light and the cameras' faults."""

    def __init__(self, count: int, seed: int) -> None:
        self._rng, self._seed = np.random.default_rng(seed), seed
        rng = self._rng
        colours = rng.permutation(BLOCK_COLOURS)[:count].tolist()
        cubes = [wares.block(f"{colour} block", SIDE, SIDE, SIDE, coloured(rng, colour)) for colour in colours]
        self._shapes = {cube.name: cube for cube in cubes}
        self.blocks = tuple(self._shapes)
        self.towers, self.held = random_towers(self.blocks, rng), ""
        top = pick(rng, (wood(rng), coloured(rng, "white", "grey", "black")))  # never the colour of a block
        self._room, self._sky = [table_top(1.6, 1.2, top), props.backdrop(rng, 0.55, 0.25)], any_surface(rng, 20)
        self._gripper = props.gripper(rng, SIDE, SIDE)
        self._nudges = {block: self._nudge() for block in self.blocks}
        self._hand_place = 0
        self.cameras = [self._camera(azimuth + rng.normal(0, 0.05), count) for azimuth in AZIMUTHS]

    def pick(self, block: str, below: str) -> bool:
        """Lift `block` off `below`, a block or "table". An action that the scene does not allow does nothing."""
        for place, tower in enumerate(self.towers):
            if not self.held and ["table", *tower][-2:] == [below, block]:
                self.held, self._hand_place = tower.pop(), place
                return True
        return False

    def put(self, block: str, below: str) -> bool:
        """Set the held `block` on `below`."""
        fitting = [tower for tower in self.towers if ["table", *tower][-1] == below]
        if self.held != block or not fitting:
            return False
        fitting[self._rng.integers(len(fitting))].append(block)
        self.held, self._nudges[block] = "", self._nudge()
        return True

    def knock(self) -> str:
        """Knock the top block of some tower onto the table, and name it. With no tower, nothing happens."""
        if not (stacks := [tower for tower in self.towers if len(tower) > 1]):
            return ""
        block, free = stacks[self._rng.integers(len(stacks))].pop(), [tower for tower in self.towers if not tower]
        free[self._rng.integers(len(free))].append(block)
        self._nudges[block] = self._nudge() * [2, 4, 4]
        return block

    def facts(self) -> dict[str, bool]:
        """By query, from the simulator's geometry."""
        return all_facts(self._layout())

    def render(self) -> list[np.ndarray]:
        """A picture from each camera."""
        return [pixels for pixels, _ in self.labelled()]

    def labelled(self) -> list[tuple[np.ndarray, dict[str, np.ndarray]]]:
        """Those pictures, each with an (H, W) bool mask for every name. The gripper is there only while it holds."""
        stage, layout, pictures = Stage(), self._layout(), []
        things = [replace(one, name="gripper") if one is layout.gripper else one for one in layout.things]
        stage.show(things)
        paints = [*(part.paint for thing in things for part in thing.parts), self._sky]
        for index, camera in enumerate(self.cameras):
            lighting, sensor = (np.random.default_rng([self._seed, index, part]) for part in range(2))
            shot = camera.shoot(stage.sim, PLAIN_LIGHT)
            pixels = expose(shade(stage.sim, camera, shot, paints, lighting), sensor)
            pictures.append((pixels, shown(things, shot.body)))
        return pictures

    def _nudge(self) -> np.ndarray:
        """How far a block is from its place: x, y and yaw."""
        return self._rng.uniform(-1, 1, 3) * [0.06 * SIDE, 0.1 * SIDE, 0.15]

    def _camera(self, azimuth: float, count: int) -> Camera:
        target, elevation = np.array([0, 0, (count + 0.6) * SIDE / 2]), self._rng.uniform(0.25, 0.4)
        eye = target + (1.75 * count + 2.5) * SIDE * bearing(azimuth, elevation)
        return Camera(eye, target, np.array([0, 0, 1.0]), 42, SIZE, (0.02, 20))

    def _layout(self) -> Layout:
        layout, across = Layout(list(self._room)), (np.arange(len(self.towers)) - (len(self.towers) - 1) / 2) * SPACING
        for x, tower in zip(across, self.towers, strict=True):
            for level, block in enumerate(tower):
                right, back, yaw = self._nudges[block]
                x += right
                layout.things.append(self._shapes[block].moved((x, back, level * SIDE), yaw))
        if self.held:
            place = np.array([across[self._hand_place], 0, (max(map(len, self.towers)) + 0.8) * SIDE])
            layout.gripper = self._gripper.moved(np.add(place, (0, 0, 0.35 * SIDE)))
            layout.things += [self._shapes[self.held].moved(place), layout.gripper]
        return layout
