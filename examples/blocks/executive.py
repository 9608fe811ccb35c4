"""Plan, act and check, with the node as the only source of what is true."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pyperplan.grounding import ground
from pyperplan.heuristics.relaxation import hFFHeuristic
from pyperplan.pddl.parser import Parser
from pyperplan.search import astar_search

import phier.planning
from phier import Truth
from phier.planning import Verdict
from phier_ros.client import Client

DOMAIN, BINDINGS = (Path(__file__).parent / name for name in ("domain.pddl", "bindings.yaml"))
MAX_PLANS = 10
TRIES = 3  # of one action
FRAME_TIMEOUT = 30.0  # seconds


class Plan(NamedTuple):
    steps: list[Any] | None  # pyperplan's operators. There may be no plan, as when no camera shows one of the blocks
    goal: frozenset[str]


def make_plan(problem_text: str, domain: Path = DOMAIN) -> Plan:
    parser = Parser(str(domain))
    parser.probInput = problem_text
    task = ground(parser.parse_problem(parser.parse_domain(), read_from_file=False), remove_irrelevant_operators=False)
    task.operators.sort(key=lambda operator: operator.name)  # so that every run finds the same plan
    return Plan(astar_search(task, hFFHeuristic(task)), task.goals)


class Executive:
    """Checks each action before and after it, and plans again when the cameras deny what the plan predicts."""

    def __init__(
        self,
        client: Client,
        problem: Path,
        act: Callable[[str], None],
        report: Callable[[str], None],
        folder: Path = DOMAIN.parent,
        recall: bool = False,
    ) -> None:
        """`folder` has domain.pddl and bindings.yaml. With `recall`, the node also tells of what is hidden."""
        self._client, self._act, self._report, self._recall = client, act, report, recall
        self._domain = folder / DOMAIN.name
        self._grounder = phier.planning.grounder(self._domain, problem, folder / BINDINGS.name)
        self._expected: dict[str, bool] = {}  # by fact, such as "(clear red_block)"
        self._seen: set[str] = set()  # facts that were seen to hold, and that nothing has touched or denied since
        self._failures: Counter[str] = Counter()
        self.verdicts: list[Verdict] = []  # on each action's effects
        self.plans = 0

    def run(self) -> bool:
        """Whether it has seen the goal reached."""
        while self.plans < MAX_PLANS and max(self._failures.values(), default=0) < TRIES:
            state = self._look()
            self._expected, self.plans = dict(state.best_guess), self.plans + 1
            steps, goal = make_plan(self._grounder.problem(self._expected), self._domain)
            found = "none found" if steps is None else f"{len(steps)} actions"
            self._report(f"plan {self.plans}: {found}, with {len(state.unknown)} facts UNKNOWN")
            if steps is None:
                break
            if all(map(self._carry_out, steps)):
                unseen = sorted(goal - self._seen)
                self._report(f"done, but cannot tell whether {unseen[0]}" if unseen else "the goal is reached")
                return not unseen
        self._report("giving up")
        return False

    def _carry_out(self, step: Any) -> bool:
        """Whether the rest of the plan still stands. A simulator can afford to go on where the cameras cannot tell."""
        action = step.name
        before = self._client.check_before(self._grounder, action, FRAME_TIMEOUT, self._recall)
        if before.verdict is Verdict.NOT_MET:
            return self._fail(action, f"{action}: preconditions {before}")
        self._act(action)
        after = self._client.check_after(self._grounder, action, FRAME_TIMEOUT)
        self.verdicts.append(after.verdict)
        self._seen -= step.add_effects | step.del_effects
        line = f"{action}: preconditions {_count(before)}, effects {_count(after)}"
        if after.verdict is Verdict.NOT_MET:
            return self._fail(action, f"{line}; it failed")
        self._expected |= dict.fromkeys(step.del_effects, False) | dict.fromkeys(step.add_effects, True)
        self._report(line)
        state = self._look()
        if lost := [fact for fact, holds in self._expected.items() if holds and not state.best_guess[fact]]:
            self._report(f"surprise: {lost[0]} does not hold")
        return not lost

    def _fail(self, action: str, line: str) -> bool:
        self._failures[action] += 1
        self._report(line)
        return False

    def _look(self) -> Any:
        """`not_before` makes sure that the frames were taken after the last action."""
        ask = self._client.recall if self._recall else self._client.ask
        reply = ask(self._grounder.queries, self._client.now(), FRAME_TIMEOUT)
        state = self._grounder.state(reply.answers, self._expected)
        self._seen |= {fact for fact, answer in state.answers.items() if answer.truth is Truth.TRUE}
        self._seen -= {fact for fact, holds in state.best_guess.items() if not holds}
        return state


def _count(check: Any) -> str:
    return f"{sum(answer.truth is Truth.TRUE for answer in check.facts.values())}/{len(check.facts)} seen"
