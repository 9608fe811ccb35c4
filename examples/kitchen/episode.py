"""Two tasks in a simulated kitchen: put something away and close it in; and later, fetch it."""

from __future__ import annotations

import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from examples.blocks.episode import Report
from examples.blocks.executive import Action, Executive
from examples.rig import Rig
from phier.sim.kitchen_world import KitchenWorld

TOPICS = ("/image",)
COUNTER, CONTAINERS = "countertop", ("drawer", "microwave")
ITEMS, ACTION_SECONDS = 3, 0.7


@dataclass(frozen=True)
class Outcome:
    reached: bool  # both goals, by the simulator's state
    believed: bool  # by the executives
    put_away: bool  # the first goal
    actions: int
    impossible_actions: int  # that the scene did not allow
    plans: int


class Episode:
    """Each task has an executive of its own. Only the node can tell the second one where the item is."""

    def __init__(self, rig: Rig, seed: int, report: Report) -> None:
        self._rig, self._report, self._world = rig, report, KitchenWorld(ITEMS, seed)
        self._item, self._container = self._world.items[0], CONTAINERS[seed % len(CONTAINERS)]
        self._done: list[bool] = []
        self._plans = 0

    def run(self) -> Outcome:
        item, container = self._item.replace(" ", "_"), self._container
        self._render()
        believed = self._solve(f"put the {self._item} away in the {container}", f"(in {item} {container})")
        put_away = self._is_in(container)
        believed &= self._solve(f"fetch the {self._item}, wherever it is", f"(on-counter {item})")
        reached = put_away and self._is_in(COUNTER)
        return Outcome(reached, believed, put_away, len(self._done), self._done.count(False), self._plans)

    def _solve(self, task: str, goal: str) -> bool:
        """Everything must be shut at the end."""
        self._tell(f"goal: {task}")
        items, shut = (
            " ".join(one.replace(" ", "_") for one in self._world.items),
            [f"(closed {one})" for one in CONTAINERS],
        )
        with TemporaryDirectory() as folder:
            problem = Path(folder) / "problem.pddl"
            problem.write_text(
                f"(define (problem p) (:domain kitchen) (:objects {items} - item {' '.join(CONTAINERS)} - container) "
                f"(:init) (:goal (and {goal} {' '.join(shut)})))"
            )
            executive = Executive(self._rig.client, problem, self._act, self._tell, Path(__file__).parent, recall=True)
        believed = executive.run()
        self._plans += executive.plans
        return believed

    def _act(self, action: Action) -> None:
        time.sleep(ACTION_SECONDS)
        *item, container = (name.replace("_", " ") for name in action.arguments)
        if item:
            source, target = (COUNTER, container)[:: 1 if action.name == "put-away" else -1]
            self._done.append(self._world.move(item[0], source, target))
        else:
            self._done.append(self._world.swing(container, action.name == "open-up"))
        self._render()

    def _is_in(self, place: str) -> bool:
        return self._world.places[self._item] == place and not any(self._world.openings.values())

    def _render(self) -> None:
        self._pictures: list[np.ndarray] = [self._world.render().pixels]
        self._rig.cameras.show(self._pictures)

    def _tell(self, line: str) -> None:
        self._report(line, self._pictures)
