"""What a timed plan says of each fact at each moment."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from phier.core.query import Fact, parse_query
from phier.core.spellings import respelt
from phier.planning.expectations import EITHER, ActionReader
from phier.planning.logs.timed_plan import Execution
from phier.planning.meanings import Meanings, facts_of
from phier.planning.model_terms import ModelTerms
from phier.planning.pddl.task import Task

NOT_PLAIN = "one of its objects shares its words with another, or has `any` or `every`"
SLACK = 1e-7  # seconds: 0.1 + 0.2 must not come after 0.3


class Statement(NamedTuple):
    time: float
    holds: bool
    by: Execution


class Stretch(NamedTuple):
    """A time in which no action touches a fact."""

    start: float
    end: float
    holds: bool


class Timeline:
    """Only actions that succeeded say anything. A problem's :init does not, since a model may have written it."""

    def __init__(self, plan: Sequence[Execution], task: Task, meanings: Meanings, terms: ModelTerms) -> None:
        self._plan, self._hierarchy = plan, terms.hierarchy
        self.left_out: dict[str, str] = {}  # parts of the actions, and why
        self.clashes: list[str] = []
        reader, said = ActionReader(task, meanings, terms), dict[Fact, list[Statement]]()
        for one in (one for one in plan if not one.failed):
            for time, literals in ((one.start, one.action.preconditions), (one.end, one.action.effects)):
                expected = reader.expectation(literals, {})
                self.left_out |= expected.left_out | {
                    text: NOT_PLAIN if each.claims else EITHER
                    for text, each in expected.literals.items()
                    if not each.is_teachable
                }
                for query in map(parse_query, expected.labels):
                    said.setdefault(query.fact, []).append(Statement(time, not query.negated, one))
        self.facts, touched = list(said), [_touched(one, meanings) for one in plan]
        self._stretches: dict[Fact, list[Stretch]] = {}
        for fact, statements in said.items():
            opposites = self._opposites(fact)
            contrary = (one for other in said if respelt(other) in opposites for one in said[other])
            denials = [one._replace(holds=False) for one in contrary if one.holds]
            changes = [one for one, facts in zip(plan, touched, strict=True) if facts & {respelt(fact), *opposites}]
            self._stretches[fact] = list(self._between(fact, changes, statements, denials))

    @property
    def boundaries(self) -> list[float]:
        """The moments at which labels may change."""
        return sorted({time for one in self._plan for time in (one.start, one.end)})

    def labels(self, time: float) -> dict[Fact, bool]:
        return {fact: one.holds for fact, each in self._stretches.items() for one in each if _within(time, *one[:2])}

    def execution(self, time: float) -> Execution:
        """Whose frame this is. A pause is not shared by two, since its frames are near copies."""
        latest = max((at for at, one in enumerate(self._plan) if one.start < time), default=0)
        return next(one for one in (*self._plan[latest:], *self._plan[latest::-1]) if not one.failed)

    def _opposites(self, fact: Fact) -> set[Fact]:
        meant = respelt(fact)
        return {Fact(name, meant.arguments) for name in self._hierarchy.linked(meant.predicate, "opposite")}

    def _between(
        self, fact: Fact, changes: Iterable[Execution], statements: list[Statement], denials: list[Statement]
    ) -> Iterator[Stretch]:
        start = -math.inf
        for end, resumes in (*((one.start, one.end) for one in changes), (math.inf, math.inf)):
            own, implied = ([one for one in each if _within(one.time, start, end)] for each in (statements, denials))
            if own and (other := next((one for one in (*own, *implied) if one.holds != own[0].holds), None)):
                first, second = sorted((own[0], other), key=lambda one: one.time)
                self.clashes.append(f"{first.by} and {second.by} disagree about {fact}")
            elif own:
                yield Stretch(start, end, own[0].holds)
            start = max(start, resumes)


def _touched(execution: Execution, meanings: Meanings) -> set[Fact]:
    changed = (condition for atom, condition in meanings.conditions.items() if execution.action.touches(atom))
    return {respelt(fact) for condition in changed for fact in facts_of(condition)}


def _within(time: float, start: float, end: float) -> bool:
    return start - SLACK <= time <= end + SLACK
