"""Put objects on, in and beside other things, without collisions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from phier.sim.kit import food, props, wares
from phier.sim.kit.shapes import CONTACT, Layout, Space, Thing, turn
from phier.sim.kit.stage import Stage

TRIES = 12
# fmt: off
OBJECTS: dict[str, Callable[[np.random.Generator], Thing]] = {
    "apple": food.apple, "banana": food.banana, "book": wares.book, "bowl": wares.bowl, "box": wares.carton,
    "can": wares.can, "cheesecake": food.cheesecake, "club sandwich": food.sandwich, "coffee cup": wares.cup,
    "cola bottle": wares.bottle, "croissant": food.croissant, "orange": food.orange, "pizza": food.pizza,
    "plate": wares.plate, "pot": wares.pot,
}
# fmt: on


class Arranger:
    """It only tries, and says whether it found room. Labels are read from the result."""

    def __init__(
        self, stage: Stage, layout: Layout, rng: np.random.Generator, focus: np.ndarray, right: np.ndarray
    ) -> None:
        """Things gather near `focus`. `right` is the camera's right."""
        self._stage, self._layout, self._rng, self._focus, self._right = stage, layout, rng, focus, right
        self._scale = rng.uniform(1, 1.25)
        self._stands_in: dict[Thing, Space] = {}

    def make(self, name: str) -> Thing:
        return OBJECTS[name](self._rng).moved(0, 0, self._scale)

    def put(self, thing: Thing, space: Space) -> None:
        self._layout.things.append(thing)
        self._stands_in[thing] = space

    def scatter(self, thing: Thing, space: Space | None, spread: float) -> bool:
        if space is None:
            return False
        margin = np.maximum(np.array(space.half) - 0.4 * thing.size[:2].min(), 0.005)

        def spot(_: Thing) -> np.ndarray:
            near = space.local(self._focus)[:2].clip(-margin, margin) + self._rng.normal(0, spread, 2)
            place = np.where(np.abs(near) < margin, near, self._rng.uniform(-margin, margin))
            return np.asarray(space.floor + turn("z", space.yaw) @ [*place, 0])

        return self._place(thing, space, spot)

    def inside(self, thing: Thing, container: Thing) -> bool:
        """Towards the front of a cupboard, where the camera can see it."""
        room = container.cavity
        if room and container.name in ("top cabinet", "bottom cabinet", "microwave"):
            depth = min(room.half[1], 0.6 * thing.size[:2].max() + 0.01)
            floor = room.floor - turn("z", room.yaw) @ [0, room.half[1] - depth, 0]
            room = replace(room, floor=floor, half=(room.half[0], depth))
        return self.scatter(thing, room, spread=1)

    def beside(self, thing: Thing, other: Thing, side: int, near: bool) -> bool:
        """On the camera's left for `side` -1, on its right for 1, and anywhere around for 0."""
        rng, space = self._rng, self._stands_in.get(other)
        if space is None:
            return False
        size = min(thing.size[:2].mean(), other.size[:2].mean())
        gap = size * (rng.uniform(1.7, 3) if not near else 0 if rng.random() < 0.15 else rng.uniform(0.15, 0.6))

        def spot(turned: Thing) -> np.ndarray:
            direction = turn("z", rng.normal(0, 0.4) if side else rng.uniform(0, 2 * np.pi)) @ self._right * (side or 1)
            start, low, high = np.append(other.centre[:2], space.floor[2]), 0.0, 0.9
            for _ in range(10):  # bisect for the distance that leaves this gap
                middle = (low + high) / 2
                clear = self._stage.gap(turned.moved(start + middle * direction), other, gap + CONTACT) >= gap
                low, high = (low, middle) if clear else (middle, high)
            return np.asarray(start + high * direction)

        return self._place(thing, space, spot, tries=3)

    def lift(self, thing: Thing, space: Space) -> None:
        """Hold `thing` in a gripper above `space`."""
        hand = props.gripper(self._rng, thing.size[0], 0.06).moved((*thing.centre[:2], max(thing.size[2] - 0.05, 0)))
        place = np.append(self._focus[:2] + self._rng.normal(0, 0.1, 2), space.floor[2] + self._rng.uniform(0.08, 0.25))
        yaw = self._rng.uniform(0, np.pi)
        held, hand = thing.moved(place, yaw), hand.moved(place, yaw)
        if all(self._stage.gap(one, other, 0.03) == np.inf for one in (held, hand) for other in self._layout.things):
            self._layout.things += [held, hand]
            self._layout.gripper = hand

    def _place(self, thing: Thing, space: Space, spot: Callable[[Thing], np.ndarray], tries: int = TRIES) -> bool:
        for _ in range(tries):
            turned = thing.moved(0, self._rng.uniform(0, 2 * np.pi))
            place = spot(turned)
            placed = turned.moved(place)
            if space.holds(place) and not self._stage.collides(placed, self._layout.things):
                self.put(placed, space)
                return True
        return False
