"""One random problem in the simulated block scene, with a block knocked off on the way."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from examples.blocks.executive import Executive
from examples.rig import Rig
from phier.sim.blocks_world import BlocksWorld

TOPICS = ("/left/image", "/right/image")

Report = Callable[[str, list[np.ndarray]], None]  # a line of the story, and what the cameras show then


@dataclass(frozen=True)
class Outcome:
    reached: bool  # by the simulator's state
    believed: bool  # by the executive
    disturbed: bool
    actions: int
    impossible_actions: int  # that the scene did not allow
    plans: int


class Episode:
    """The goal is one tower of all the blocks. The executive is told nothing but that."""

    def __init__(self, rig: Rig, blocks: int, seed: int, report: Report) -> None:
        self._rig, self._report, self._world = rig, report, BlocksWorld(blocks, seed)
        rng = np.random.default_rng([seed, 1])
        self._goal: list[tuple[str, str]] = []
        while self._reached():
            self._goal = list(pairwise(rng.permutation(self._world.blocks).tolist()))
        self._knock_at = int(rng.integers(2, 2 * blocks))  # the first chance from this many actions on
        self._done: list[bool] = []
        self._disturbed = False

    def run(self) -> Outcome:
        self._render()
        objects = " ".join(map(_object, self._world.blocks))
        goal = " ".join(f"(on {_object(upper)} {_object(lower)})" for upper, lower in self._goal)
        self._tell(
            f"goal: {' on '.join(name.split()[0] for name in (self._goal[0][0], *(one[1] for one in self._goal)))}"
        )
        with TemporaryDirectory() as folder:
            problem = Path(folder) / "problem.pddl"
            problem.write_text(
                f"(define (problem p) (:domain blocks) (:objects {objects} - block) (:init) (:goal (and {goal})))"
            )
            executive = Executive(self._rig.client, problem, self._act, self._after_step)
        believed = executive.run()
        return Outcome(
            self._reached(), believed, self._disturbed, len(self._done), self._done.count(False), executive.plans
        )

    def _act(self, action: str) -> None:
        name, block, below, *_ = (*(word.replace("_", " ") for word in action.strip("()").split()), "table")
        self._done.append((self._world.pick if name in ("pick-up", "unstack") else self._world.put)(block, below))
        self._render()

    def _after_step(self, line: str) -> None:
        """A knock comes after an action's effects were checked, and at the latest when the tower is finished."""
        self._tell(line)
        due = self._done and (len(self._done) >= self._knock_at or self._reached())
        if due and not self._disturbed and (block := self._world.knock()):
            self._disturbed = True
            self._render()
            self._tell(f"** the {block} is knocked off **")

    def _render(self) -> None:
        self._pictures = self._world.render()
        self._rig.cameras.show(self._pictures)

    def _tell(self, line: str) -> None:
        self._report(line, self._pictures)

    def _reached(self) -> bool:
        facts = self._world.facts()
        return all(facts[f"OnTop({upper}, {lower})"] for upper, lower in self._goal)


def _object(block: str) -> str:
    return block.replace(" ", "_")
