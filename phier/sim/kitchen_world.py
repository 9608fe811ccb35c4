"""A kitchen corner that a planner can act in, seen by one fixed camera. Things are placed, not moved by forces."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phier.sim.camera import PLAIN_LIGHT, Camera, bearing
from phier.sim.kit import food, units, wares
from phier.sim.kit.facts import all_facts
from phier.sim.kit.paint import any_surface, coloured
from phier.sim.kit.shading import GAMMA, shade
from phier.sim.kit.shapes import Layout, Thing, cylinder
from phier.sim.kit.stage import Stage, shown
from phier.sim.kit.units import DEPTH, Style

ITEMS: dict[str, Callable[[np.random.Generator], Thing]] = {
    "mug": wares.cup,
    "apple": food.apple,
    "bowl": wares.bowl,
    "yellow banana": food.banana,
}
COUNTER, DRAWER, MICROWAVE = "countertop", "drawer", "microwave"
CONTAINERS = (DRAWER, MICROWAVE)
UNIT, HEIGHT, DRAWER_HEIGHT = 0.58, 0.75, 0.15  # metres; the microwave stands on the left unit of two
OPEN = 0.85  # of a joint's travel
SIZE, FOV = (480, 360), 45
FOCAL = SIZE[1] / 2 / np.tan(np.radians(FOV / 2))
INTRINSICS = FOCAL, FOCAL, SIZE[0] / 2, SIZE[1] / 2
NOISE = 2  # the camera's, in levels


class Picture(NamedTuple):
    pixels: np.ndarray
    depth: np.ndarray  # (H, W) in metres
    shown: dict[str, np.ndarray]  # by name, (H, W) bool


class KitchenWorld:
    """The seed decides the items, the furniture, the room, the light and the camera's place."""

    def __init__(self, count: int, seed: int) -> None:
        self._seed, rng = seed, np.random.default_rng(seed)
        self._noise = np.random.default_rng([seed, 1])
        self.items = tuple(rng.permutation(list(ITEMS))[:count].tolist())
        self._shapes = {
            name: replace(ITEMS[name](rng), name=name).moved(0, rng.uniform(0, 2 * np.pi)) for name in self.items
        }
        across = UNIT + 0.08 + (UNIT - 0.12) * (np.arange(count) + 0.5) / count
        self.spots = {name: (x, rng.uniform(0.1, 0.22)) for name, x in zip(self.items, across, strict=True)}
        self.places = dict.fromkeys(self.items, COUNTER)  # an item that is not listed has left the room
        self.openings = dict.fromkeys(CONTAINERS, 0.0)
        self.arm: float | None = None  # how far along the counter a robot's arm hangs before the items, in metres
        self._style, self._arm_paint = Style.draw(rng), coloured(rng, "black", "white", "grey")
        self._room = [
            Thing("", units.floor_and_wall(rng), loose=False),
            units.panel(UNIT, HEIGHT, self._style, HEIGHT).moved((UNIT / 2, 0, 0)),
            units.panel(UNIT, HEIGHT - DRAWER_HEIGHT, self._style, HEIGHT).moved((1.5 * UNIT, 0, 0)),
            units.countertop(rng, 0, 2 * UNIT, HEIGHT),
        ]
        self._sky, self._top = any_surface(rng, 20), float(self._room[-1].bounds[1, 2])
        azimuth, elevation, target = rng.uniform(-0.05, 0.2), rng.uniform(0.5, 0.62), np.array([UNIT, 0.05, 0.78])
        eye = target + 1.35 * bearing(azimuth, elevation)
        self.camera = Camera(eye, target, np.array([0, 0, 1.0]), FOV, SIZE, (0.05, 40))

    def swing(self, container: str, to_open: bool) -> bool:
        """Open or close it. An action that the scene does not allow does nothing."""
        allowed, self.openings[container] = bool(self.openings[container]) != to_open, OPEN * to_open
        return allowed

    def move(self, item: str, source: str, target: str) -> bool:
        """Between the countertop and an open container, which has room for one item."""
        is_shut = any(self.openings.get(place) == 0 for place in (source, target))
        if self.places.get(item) != source or is_shut or (target != COUNTER and target in self.places.values()):
            return False
        self.places[item] = target
        return True

    def facts(self) -> dict[str, bool]:
        """By query, from the simulator's geometry."""
        return all_facts(self._layout())

    def render(self) -> Picture:
        stage, things = Stage(), self._layout().things
        stage.show(things)
        shot, paints = self.camera.shoot(stage.sim, PLAIN_LIGHT), [part.paint for one in things for part in one.parts]
        light = shade(stage.sim, self.camera, shot, [*paints, self._sky], np.random.default_rng([self._seed, 0]))
        levels = 255 * np.tanh(light.clip(0) * 0.3 / light.mean()) ** (1 / GAMMA)
        pixels = (levels + self._noise.normal(0, NOISE, levels.shape)).clip(0, 255).astype(np.uint8)
        ahead = self.camera.target - self.camera.eye
        depth = ((shot.points - self.camera.eye) @ ahead / np.linalg.norm(ahead)).astype(np.float32)
        return Picture(pixels, depth, shown(things, shot.body))

    def _container(self, name: str) -> Thing:
        rng, opening = np.random.default_rng([self._seed, 2]), self.openings[name]
        if name == MICROWAVE:
            return units.microwave(rng, False, opening).moved((UNIT / 2 + 0.03, 0.3, self._top))
        drawer = units.drawer(rng, UNIT, DEPTH, DRAWER_HEIGHT, self._style, False, opening)
        return drawer.moved((1.5 * UNIT, 0, HEIGHT - DRAWER_HEIGHT))

    def _layout(self) -> Layout:
        """An item lies where the camera sees it while its container is open."""
        containers = {name: self._container(name) for name in CONTAINERS}
        layout = Layout([*self._room, *containers.values()])
        for item, place in self.places.items():
            if room := place in containers and containers[place].cavity:
                behind_front = 0.26 if place == DRAWER else 0.06
                spot = room.floor + np.array([0, behind_front - room.half[1], 0])
            else:
                spot = np.array([*self.spots[item], self._top])
            layout.things.append(self._shapes[item].moved(spot))
        if self.arm is not None:
            wrist = cylinder(0.085, 0.02, 0.3, self._arm_paint)
            parts = wrist, cylinder(0.06, 0.3, 1.2, replace(self._arm_paint.darker(0.6), gloss=0.5))
            layout.things.append(Thing("", parts, loose=False).moved((self.arm, -0.08, self._top + 0.03)))
        return layout
