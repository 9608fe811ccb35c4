"""What a camera should show before and after an action, and whether it does."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from phier.core.answer import Answer, Truth
from phier.core.cause import Cause, Doubt
from phier.core.query import HAS_ATTRIBUTE, VISIBLE, Fact, Term, name_key
from phier.core.spellings import respelt
from phier.planning.bindings import KEEP
from phier.planning.meanings import Claim, Claims, Condition, Meanings, facts_of
from phier.planning.model_terms import ModelTerms
from phier.planning.pddl.actions import Literals, literal, read_action
from phier.planning.pddl.initial import Atom
from phier.planning.pddl.task import Task

EITHER = "the bindings make it one of several queries"
NOT_KNOWN = "the model does not know its predicate. Bind it, or give the grounder the model that was taught it"
_ORDER = (Truth.FALSE, Truth.UNKNOWN, Truth.TRUE)


class Verdict(enum.Enum):
    MET = "met"
    NOT_MET = "not met"
    CANNOT_TELL = "cannot tell"

    def __bool__(self) -> bool:
        raise TypeError("a verdict has three values. Compare it with Verdict.MET, or use the check's `met`")


@dataclass(frozen=True)
class Check:
    facts: dict[str, Answer]  # by literal, such as "(not (open drawer))"; TRUE where it is as the action has it
    left_out: dict[str, str]  # what no camera checks, and why

    @property
    def verdict(self) -> Verdict:
        """One fact that is denied is enough. If all is left out, the camera cannot tell."""
        truths = {answer.truth for answer in self.facts.values()}
        if Truth.FALSE in truths:
            return Verdict.NOT_MET
        return Verdict.CANNOT_TELL if Truth.UNKNOWN in truths or (self.left_out and not truths) else Verdict.MET

    @property
    def met(self) -> bool:
        return self.verdict is Verdict.MET

    def __bool__(self) -> bool:
        raise TypeError("a check is neither true nor false. Use its `met`, or its `verdict`")

    def __str__(self) -> str:
        truth = Truth.FALSE if self.verdict is Verdict.NOT_MET else Truth.UNKNOWN
        told = (
            f"{one.query} is {truth.name} {one.reason}".strip() for one in self.facts.values() if one.truth is truth
        )
        details = "; ".join(told) or ("" if self.facts or self.met else "a camera shows none of it")
        return ": ".join(filter(None, (self.verdict.value, details)))


class Expected(NamedTuple):
    """One literal."""

    condition: Condition
    bound: bool  # the bindings say what it means
    known: bool  # to the model, as far as the grounder can tell
    doubt: str  # why no query can name its objects now

    @property
    def claims(self) -> list[Claim] | None:
        """None unless it holds exactly if they all do."""
        return _conjunction(self.condition)

    @property
    def is_teachable(self) -> bool:
        names = (name for fact in facts_of(self.condition) for name in fact.arguments)
        return bool(self.claims) and all(Term.of(name) == Term(name) for name in names)


@dataclass(frozen=True)
class Expectation:
    literals: dict[str, Expected]
    left_out: dict[str, str]  # the parts that are not perceived, and why

    @property
    def not_in_queries(self) -> dict[str, str]:
        reasons = {
            text: one.doubt or (NOT_KNOWN if not one.known else "" if one.claims else EITHER)
            for text, one in self.literals.items()
        }
        return self.left_out | {text: reason for text, reason in reasons.items() if reason}

    @property
    def queries(self) -> list[str]:
        lacking = self.not_in_queries
        return _written(one for text, one in self.literals.items() if text not in lacking)

    @property
    def labels(self) -> list[str]:
        """As `queries`, but for teaching: also of predicates that are new."""
        return _written(one for one in self.literals.values() if one.is_teachable)

    @property
    def asked(self) -> list[str]:
        """All that `check` needs an answer to."""
        return list(map(str, self._facts))

    def check(self, answers: Iterable[Answer]) -> Check:
        """Each fact is judged by its own answers alone, so that no constraint turns a doubt into a verdict."""
        heard, check = dict(zip(self._facts, answers, strict=True)), Check({}, dict(self.left_out))
        for text, one in self.literals.items():
            answer = Answer(text, reason=one.doubt) if one.doubt else _judged(one.condition, heard)
            if answer.cause is Cause.UNKNOWN_PREDICATE and not one.bound:
                check.left_out[text] = answer.reason
            else:
                check.facts[text] = replace(answer, query=text)
        return check

    @property
    def _facts(self) -> list[Fact]:
        return list({fact: None for one in self.literals.values() if not one.doubt for fact in facts_of(one.condition)})


class Expectations(NamedTuple):
    before: Expectation
    after: Expectation


def _conjunction(condition: Condition) -> list[Claim] | None:
    if isinstance(condition, Claim):
        return [condition]
    parts = list(map(_conjunction, condition.parts))
    return None if condition.either or None in parts else [claim for part in parts for claim in part or ()]


def _written(literals: Iterable[Expected]) -> list[str]:
    claims = dict.fromkeys(claim for one in literals for claim in one.claims or ())
    return [f"{'not ' * claim.negated}{claim.fact}" for claim in claims]


def _judged(condition: Condition, heard: Mapping[Fact, Answer]) -> Answer:
    """The answer of the part that decides."""
    if isinstance(condition, Claim):
        return heard[condition.fact].negation() if condition.negated else heard[condition.fact]
    answers = (_judged(part, heard) for part in condition.parts)
    return (max if condition.either else min)(answers, key=lambda one: (_ORDER.index(one.truth), one.probability))


class ActionReader:
    def __init__(self, task: Task, meanings: Meanings, terms: ModelTerms) -> None:
        self._task, self._meanings, listed = task, meanings, (*terms.hierarchy.predicates, HAS_ATTRIBUTE, VISIBLE)
        self._spellings, self._known = {name_key(name): name for name in listed}, terms.predicates
        self._sharing = {meanings.naming.term(one): one for names in meanings.naming.groups.values() for one in names}

    def expectations(self, text: str, instances: Mapping[str, str | None]) -> Expectations:
        """`instances` are those that the objects which share their words were matched with."""
        action = read_action(self._task, text)
        return Expectations(*(self.expectation(one, instances) for one in (action.preconditions, action.effects)))

    def expectation(self, literals: Literals, instances: Mapping[str, str | None]) -> Expectation:
        found = Expectation({}, dict(literals.left_out))
        for atom, holds in literals.facts.items():
            if condition := self._meanings.conditions.get(atom):
                facts, bound = list(facts_of(condition)), atom.predicate in self._meanings.bound
                found.literals[literal(atom, holds)] = Expected(
                    self._named(condition, not holds, instances),
                    bound,
                    bound or all(map(self._knows, facts)),
                    next(self._doubts(facts, instances), ""),
                )
            else:
                found.left_out[literal(atom, holds)] = self._why_not_perceived(atom)
        return found

    def _knows(self, fact: Fact) -> bool:
        known = self._known or self._spellings
        return fact.key[0] in known or respelt(fact).key[0] in known

    def _doubts(self, facts: Iterable[Fact], instances: Mapping[str, str | None]) -> Iterator[str]:
        for name in (self._sharing[one] for fact in facts for one in fact.arguments if one in self._sharing):
            if name not in instances:
                yield f"{name} shares its words with another object. Call the grounder's `state` first, to match them"
            elif instances[name] is None:
                yield str(Doubt(Cause.NOT_SEEN, name))

    def _named(self, condition: Condition, negate: bool, instances: Mapping[str, str | None]) -> Condition:
        if isinstance(condition, Claims):
            parts = tuple(self._named(part, negate, instances) for part in condition.parts)
            return Claims(parts, condition.either != negate)
        fact = condition.fact
        names = tuple(instances.get(self._sharing.get(one, "")) or one for one in fact.arguments)
        return Claim(Fact(self._spellings.get(fact.key[0], fact.predicate), names), condition.negated != negate)

    def _why_not_perceived(self, atom: Atom) -> str:
        meanings, bound = self._meanings, self._meanings.bound.get(atom.predicate)
        if atom in meanings.conditions or atom.predicate in self._task.domain.computed:
            return "it is derived from other facts"
        if bound and bound.body == KEEP:
            return "the bindings keep it"
        if name := next((one for one in atom.arguments if one in meanings.kept), None):
            return f"{name} is {meanings.kept[name]}, and no thing to look for"
        return meanings.unanswerable.get(atom.predicate, "its objects repeat, or do not fit its predicate")
