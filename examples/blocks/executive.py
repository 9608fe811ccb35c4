"""Plan, act and check, with the node as the only source of what is true."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unified_planning.environment import get_environment
from unified_planning.io import PDDLReader
from unified_planning.shortcuts import OneshotPlanner

import phier.planning
from phier import Truth
from phier_ros.client import Client

DOMAIN, BINDINGS = (Path(__file__).parent / name for name in ("domain.pddl", "bindings.yaml"))
MAX_STEPS = 40  # actions and new plans
FRAME_TIMEOUT = 30.0  # seconds


@dataclass(frozen=True)
class Action:
    name: str
    arguments: tuple[str, ...]
    preconditions: dict[str, bool]  # by fact, such as "(clear red_block)"
    effects: dict[str, bool]

    def __str__(self) -> str:
        return f"({self.name} {' '.join(self.arguments)})"


def _fact(expression: Any) -> str:
    return f"({' '.join([expression.fluent().name, *map(str, expression.args)])})"


def _conjuncts(expressions: Iterable[Any]) -> dict[str, bool]:
    return {_fact(one): True for whole in expressions for one in (whole.args if whole.is_and() else [whole])}


def make_plan(problem_text: str) -> tuple[list[Action], dict[str, bool]]:
    """By pyperplan. Also returns the goal."""
    get_environment().credits_stream = None
    problem = PDDLReader().parse_problem_string(DOMAIN.read_text(), problem_text)
    with OneshotPlanner(name="pyperplan", params={"search": "astar", "heuristic": "hff"}) as planner:
        steps = planner.solve(problem).plan.actions
    actions = []
    for step in steps:
        values = dict(zip(step.action.parameters, step.actual_parameters, strict=True))
        preconditions = _conjuncts(one.substitute(values) for one in step.action.preconditions)
        effects = {_fact(one.fluent.substitute(values)): one.value.is_true() for one in step.action.effects}
        actions.append(Action(step.action.name, tuple(map(str, step.actual_parameters)), preconditions, effects))
    return actions, _conjuncts(problem.goals)


class Executive:
    """Replans when the cameras contradict what it expects. Where they cannot tell, the plan's prediction stands."""

    def __init__(
        self, client: Client, problem: Path, act: Callable[[Action], None], report: Callable[[str], None]
    ) -> None:
        self._client, self._act, self._report = client, act, report
        self._grounder = phier.planning.grounder(DOMAIN, problem, BINDINGS)
        self.plans = 0

    def run(self) -> bool:
        """Whether it believes that the goal is reached."""
        plan: list[Action] | None = None
        for _ in range(MAX_STEPS):
            state = self._look()
            if plan is None:
                expected, self.plans = dict(state.best_guess), self.plans + 1
                plan, goal = make_plan(self._grounder.problem(expected))
                self._report(f"plan {self.plans}: {len(plan)} actions, with {len(state.unknown)} facts UNKNOWN")
            if self._surprised(state, expected):
                plan = None
            elif not plan:
                if all(state.best_guess[fact] for fact in goal):
                    self._report("the goal is reached")
                    return True
                plan = None
            else:
                action = plan.pop(0)
                before = self._seen(state, action.preconditions)
                self._act(action)
                expected |= action.effects
                state = self._look()
                self._report(f"{action}: preconditions {before}, effects {self._seen(state, action.effects)}")
                plan = None if self._surprised(state, expected) else plan
        self._report("giving up")
        return False

    def _look(self) -> Any:
        """`not_before` makes sure that the frames were taken after the last action."""
        return self._grounder.state(self._client.ask(self._grounder.queries, self._client.now(), FRAME_TIMEOUT).answers)

    def _surprised(self, state: Any, expected: dict[str, bool]) -> bool:
        odd = [
            one for fact, one in state.answers.items() if one.truth is not Truth.UNKNOWN and bool(one) != expected[fact]
        ]
        if odd:
            shown = max(odd, key=lambda one: one.truth is Truth.FALSE)
            self._report(f"surprise: {shown.query} is {shown.truth.name}; replanning")
        return bool(odd)

    @staticmethod
    def _seen(state: Any, facts: dict[str, bool]) -> str:
        seen = sum(state.answers[fact].truth is (Truth.TRUE if holds else Truth.FALSE) for fact, holds in facts.items())
        return f"{seen}/{len(facts)} seen"
