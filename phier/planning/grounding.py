"""From a task and its bindings to queries, and from their answers to a state and a problem."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from phier.core.answer import Answer, Truth
from phier.core.cause import Cause
from phier.core.errors import ConfigError, PlanningError
from phier.core.query import Fact
from phier.planning.bindings import Bindings
from phier.planning.constraints import Constraints
from phier.planning.expectations import ActionReader, Expectations
from phier.planning.inference import Inference
from phier.planning.matching import Matcher, agreement
from phier.planning.meanings import Meanings, facts_of, shares
from phier.planning.model_terms import ModelTerms
from phier.planning.pddl.initial import Atom
from phier.planning.pddl.task import Task
from phier.predicates.decide.fuse import fuse

logger = logging.getLogger(__name__)

POLICIES = ("error", "keep", "false", "best-guess")  # for UNKNOWN facts
MOST_LOOKS = 8  # further ones: a camera that keeps moving to other scenes keeps giving new ids
LISTED = 12  # facts that a message names
# How much a match gains from a fact that agrees with it, beside 1 for a fact that :init states:
UNSTATED = 0.5  # a fact that :init leaves out, though it has others of that predicate
EARLIER_VIEW = 0.01  # what the views before said, which only breaks ties

Views = Sequence[Sequence[Answer]]


@dataclass(frozen=True)
class GroundState:
    answers: dict[str, Answer]  # for each fact that is perceived or derived, such as "(on red_block blue_block)"
    best_guess: dict[str, bool]  # the same facts, in the most probable state that obeys the constraints
    unanswerable: dict[str, str]  # predicates that the model cannot answer, and why. The problem's facts stand
    # For each object that shares its words, its instance in each view, such as "cup#2"; None where it is not seen.
    matches: dict[str, list[str | None]] = field(default_factory=dict)
    kept: dict[str, str] = field(default_factory=dict)  # what each object is that is not looked for, such as "a place"

    @property
    def unknown(self) -> list[Answer]:
        return [answer for answer in self.answers.values() if answer.truth is Truth.UNKNOWN]


def describe_unknown(state: GroundState) -> str:
    unknown = state.unknown
    lines = [f"  {answer.query}: {answer.reason}" for answer in unknown[:LISTED]] + ["  ..."] * (len(unknown) > LISTED)
    return "\n".join([f"{len(unknown)} of {len(state.answers)} facts are UNKNOWN:", *lines])


def describe_matches(state: GroundState) -> list[str]:
    def where(views: Sequence[str | None]) -> str:
        labels = [f" in view {number}" for number in range(1, len(views) + 1)] if len(views) > 1 else [""]
        return ", ".join(f"{instance or 'not seen'}{label}" for instance, label in zip(views, labels, strict=True))

    return [f"{name} is {where(views)}" for name, views in state.matches.items()]


def describe_kept(state: GroundState) -> list[str]:
    names = [f"{name} ({what})" for name, what in state.kept.items()]
    listed = ", ".join(names[:LISTED] + ["..."] * (len(names) > LISTED))
    remedy = "To have one looked for, give it words under `objects` in the bindings"
    return [f"these are no things to look for, so their facts stay as they are: {listed}. {remedy}"] * bool(names)


def facts_to_write(state: GroundState, unknown: str) -> dict[str, bool]:
    """A fact that is not among them stays as the problem has it."""
    if unknown not in POLICIES:
        raise ConfigError(f"unknown is {unknown!r:.40}. Give one of {', '.join(POLICIES)}")
    if unknown == "error" and state.unknown:
        raise PlanningError(
            f"{describe_unknown(state)}\n"
            "Add a view that shows them, or pass --unknown keep, --unknown false or --unknown best-guess"
        )
    if unknown == "best-guess":
        return dict(state.best_guess)
    decided = (fact for fact, one in state.answers.items() if unknown == "false" or one.truth is not Truth.UNKNOWN)
    return {fact: state.answers[fact].truth is Truth.TRUE for fact in decided}


class Grounder:
    """Made by `phier.planning.grounder`."""

    def __init__(self, task: Task, bindings: Bindings, terms: ModelTerms) -> None:
        self._task, self._terms = task, terms
        self._meanings = Meanings(task, bindings, terms)
        self._constraints = Constraints(task, bindings.constraints)
        self._matcher = Matcher(self._meanings.facts, self._meanings.naming.groups)
        self._reader = ActionReader(task, self._meanings, terms)
        self._instances: dict[str, str | None] = {}  # of the objects that share their words, in the last state
        self.queries = list(map(str, self._matcher.asked))

    def preconditions(self, action: str) -> list[str]:
        """The queries that must be TRUE before an action such as "(pick cup table)". `left_out` has the rest."""
        return self.expectations(action).before.queries

    def effects(self, action: str) -> list[str]:
        """Likewise after it."""
        return self.expectations(action).after.queries

    def left_out(self, action: str) -> dict[str, str]:
        """The parts of its preconditions and effects that those queries do not check, each with the reason."""
        before, after = self.expectations(action)
        return before.not_in_queries | after.not_in_queries

    def expectations(self, action: str) -> Expectations:
        return self._reader.expectations(action, self._instances)

    def state(self, answers: Sequence[Answer], expected: Mapping[str, bool] | None = None) -> GroundState:
        """One answer for each of `queries`. Raises if there was no frame to answer from.

        Facts that are `expected`, as from a plan's effects, weigh in the best guess and in which instance an object
        is matched with. They make no answer.
        """
        return self._state([list(answers)], {Atom.of(fact): holds for fact, holds in (expected or {}).items()})

    def look(self, ask: Callable[[list[str]], Views]) -> GroundState:
        """`ask` gives each view's answers. It is called again if a view has more instances than were asked about."""
        views = ask(self.queries)
        for _ in range(MOST_LOOKS):
            if not any(self._matcher.widen(answers) for answers in views):
                break
            self.queries = list(map(str, self._matcher.asked))
            views = ask(self.queries)
        return self._state(views, {})

    def problem(self, facts: Mapping[str, bool] | GroundState, unknown: str = "error") -> str:
        """The problem's text with these facts in its :init. All else stays as it was written.

        Given a state, `unknown` says what becomes of its UNKNOWN facts: "error", "keep", "false" or "best-guess".
        """
        if not isinstance(facts, GroundState):
            return self._task.rewritten({Atom.of(fact): holds for fact, holds in facts.items()})
        doubted, stated = {answer.query for answer in facts.unknown}, self._task.stated
        atoms = {
            atom: holds
            for fact, holds in facts_to_write(facts, unknown).items()
            if stated.get(atom := Atom.of(fact)) != holds or fact not in doubted or unknown == "false"
        }
        if clash := " and ".join(self._constraints.clash(atoms)[:LISTED]):
            logger.warning("%s cannot hold together. Check what :init says of the facts that are not seen", clash)
        return self._task.rewritten(atoms)

    def _state(self, views: Views, expected: Mapping[Atom, bool]) -> GroundState:
        heard, matches = self._fused(views, expected)
        unanswerable = self._unanswerable(heard)
        self._instances = {name: each[0] for name, each in matches.items()}
        conditions = {
            atom: one for atom, one in self._meanings.conditions.items() if atom.predicate not in unanswerable
        }
        heard = {fact: heard[fact] for condition in conditions.values() for fact in facts_of(condition)}
        found = Inference(self._task, conditions, heard, self._meanings.naming.term, self._constraints, self._terms)
        guess = found.best_guess(expected)
        left_open = {atom for atom in found.unseen if self._task.stated.get(atom, False) is None} - expected.keys()
        perceived = {name for atom in conditions for name in atom.arguments}
        return GroundState(
            {str(atom): answer for atom, answer in found.answers.items()},
            {str(atom): holds for atom, holds in guess.items() if atom not in left_open},
            unanswerable,
            {name: each for name, each in matches.items() if name in perceived or any(each)},
            dict(self._meanings.kept),
        )

    def _fused(
        self, views: Views, expected: Mapping[Atom, bool]
    ) -> tuple[dict[Fact, Answer], dict[str, list[str | None]]]:
        """An id holds within one picture, so each view is matched before the views are fused."""
        facts, beliefs, matched = self._meanings.facts, self._beliefs(expected), []
        for answers in views:
            matched.append(self._matcher.match(answers, beliefs))
            for fact, answer in zip(facts, matched[-1].answers, strict=True):
                beliefs[fact] = beliefs.get(fact, 0) + EARLIER_VIEW * agreement(answer)
        heard = dict(zip(facts, fuse([one.answers for one in matched]), strict=True))
        return heard, {name: [one.instances[name] for one in matched] for name in matched[0].instances}

    def _beliefs(self, expected: Mapping[Atom, bool]) -> dict[Fact, float]:
        stated, beliefs = {**self._task.stated, **expected}, dict[Fact, float]()
        filled_in = {atom.predicate for atom, holds in stated.items() if holds}
        for atom, condition in self._meanings.conditions.items() if self._meanings.naming.groups else ():
            weight = (
                {True: 1, False: -1, None: 0}[stated[atom]]
                if atom in stated
                else -UNSTATED * (atom.predicate in filled_in)
            )
            for fact, share in shares(condition, weight) if condition and weight else ():
                beliefs[fact] = beliefs.get(fact, 0) + share
        return beliefs

    def _unanswerable(self, heard: Mapping[Fact, Answer]) -> dict[str, str]:
        found = dict(self._meanings.unanswerable)
        for atom, condition in self._meanings.conditions.items():
            for answer in (heard[fact] for fact in facts_of(condition) if math.isnan(heard[fact].probability)):
                if answer.cause is not Cause.UNKNOWN_PREDICATE:
                    raise PlanningError(f"{atom} got no answer: {answer.reason}")
                if bound := self._meanings.bound.get(atom.predicate):
                    raise ConfigError(f"the bindings have {bound.entry}, which cannot be answered: {answer.reason}")
                found[atom.predicate] = answer.reason
        return found
