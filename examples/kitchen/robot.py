"""A robot that does the kitchen domain's actions in the simulator, and may botch some."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from phier.sim.kitchen_world import KitchenWorld

COUNTER, CONTAINERS = "countertop", ("drawer", "microwave")
ITEMS = 3


class Robot:
    """The seed decides the kitchen, the item to put away, and its container."""

    def __init__(self, seed: int, botched: Container[int] = (), pictures: dict[str, Any] | None = None) -> None:
        """The actions whose numbers, from 0, are `botched` change nothing. Robots of one seed may share `pictures`."""
        self.world, self._botched = KitchenWorld(ITEMS, seed), botched
        self.item, self.container = self.world.items[0], CONTAINERS[seed % len(CONTAINERS)]
        self.done: list[bool | None] = []  # whether the scene allowed each action; None for a botched one
        self._pictures = {} if pictures is None else pictures

    def rearrange(self) -> None:
        """Give each item the next one's place on the countertop."""
        first, *others = self.world.spots.values()
        self.world.spots = dict(zip(self.world.spots, (*others, first), strict=True))

    def do(self, action: str) -> str:
        """Return what went wrong, if it was botched."""
        name, *item, container = (word.replace("_", " ") for word in action.strip("()").split())
        if len(self.done) in self._botched:
            self.done.append(None)
            return f"the {item[0]} slips from the gripper" if item else f"the {container} sticks"
        if item:
            source, target = (COUNTER, container)[:: 1 if name == "put-away" else -1]
            self.done.append(self.world.move(item[0], source, target))
        else:
            self.done.append(self.world.swing(container, name == "open-up"))
        return ""

    def picture(self) -> Any:
        """Each state is rendered once."""
        state = repr((self.world.places, self.world.openings))
        if state not in self._pictures:
            self._pictures[state] = self.world.render()
        return self._pictures[state]

    def has_shut_away(self, place: str) -> bool:
        """Whether the item is there, and all is shut."""
        return self.world.places[self.item] == place and not any(self.world.openings.values())

    def problem(self, goal: str = "") -> str:
        """Everything must be shut at the end."""
        items, shut = " ".join(map(as_object, self.world.items)), " ".join(f"(closed {one})" for one in CONTAINERS)
        objects = f"{items} - item {' '.join(CONTAINERS)} - container"
        return f"(define (problem p) (:domain kitchen) (:objects {objects}) (:init) (:goal (and {goal} {shut})))"


def as_object(name: str) -> str:
    return name.replace(" ", "_")
