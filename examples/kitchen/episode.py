"""Two tasks in a simulated kitchen: put something away and close it in; and later, fetch it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from examples.blocks.episode import Report
from examples.blocks.executive import Executive
from examples.kitchen.robot import COUNTER, Robot, as_object
from examples.rig import Rig

TOPICS, FILES = ("/image",), Path(__file__).parent


@dataclass(frozen=True)
class Outcome:
    reached: bool  # both goals, by the simulator's state
    believed: bool  # by the executives
    false_belief: bool  # in either goal
    put_away: bool  # the first goal
    actions: int
    impossible_actions: int  # that the scene did not allow
    plans: int
    verdicts: list[tuple[bool | None, str]]  # each action as `Robot.done` has it, and the check of its effects


class Episode:
    """Each task has an executive of its own. Only the node can tell the second one where the item is."""

    def __init__(self, rig: Rig, robot: Robot, report: Report) -> None:
        self._rig, self._robot, self._report = rig, robot, report
        self._verdicts: list[str] = []
        self._plans = 0

    def run(self) -> Outcome:
        robot = self._robot
        item, container = as_object(robot.item), robot.container
        self._rig.cameras.show([robot.picture().pixels])
        first = self._solve(f"put the {robot.item} away in the {container}", f"(in {item} {container})")
        put_away = robot.has_shut_away(container)
        second = self._solve(f"fetch the {robot.item}, wherever it is", f"(on-counter {item})")
        fetched = robot.has_shut_away(COUNTER)
        return Outcome(
            put_away and fetched,
            first and second,
            (first and not put_away) or (second and not fetched),
            put_away,
            len(robot.done),
            robot.done.count(False),
            self._plans,
            list(zip(robot.done, self._verdicts, strict=True)),
        )

    def _solve(self, task: str, goal: str) -> bool:
        self._tell(f"goal: {task}")
        with TemporaryDirectory() as folder:
            problem = Path(folder) / "problem.pddl"
            problem.write_text(self._robot.problem(goal))
            executive = Executive(self._rig.client, problem, self._act, self._tell, FILES, recall=True)
        believed = executive.run()
        self._plans += executive.plans
        self._verdicts += (verdict.value for verdict in executive.verdicts)
        return believed

    def _act(self, action: str) -> None:
        if mishap := self._robot.do(action):
            self._tell(f"** {mishap} **")
        self._rig.cameras.show([self._robot.picture().pixels])

    def _tell(self, line: str) -> None:
        self._report(line, [self._robot.picture().pixels])
