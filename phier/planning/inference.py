"""From the answers about a problem's facts to the most probable state that obeys the constraints."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from phier.core.answer import Answer, Truth
from phier.core.cause import Cause
from phier.core.query import VISIBLE, Fact, name_key
from phier.planning.consistency import hierarchy_rules
from phier.planning.constraints import Case, Constraints
from phier.planning.meanings import Claim, Condition, facts_of
from phier.planning.model_terms import ModelTerms
from phier.planning.pddl.initial import Atom
from phier.planning.pddl.task import Task
from phier.planning.solver import Count, Literal, implies, most_probable
from phier.predicates.decide.fuse import THRESHOLD, has_say, judged, log_odds

HINT = 0.01  # the weight of a guess about what no view shows: it only breaks ties
EXPECTATION = 1.5  # the log odds of each fact that a caller expects, or that is known of an object not seen
CERTAIN = 50.0  # log odds


class Inference:
    """A fact about an object that no view shows is no variable of the program: nothing could settle it."""

    def __init__(
        self,
        task: Task,
        conditions: Mapping[Atom, Condition | None],
        heard: Mapping[Fact, Answer],
        term: Callable[[str], str],
        constraints: Constraints,
        terms: ModelTerms,
    ) -> None:
        """`heard` has the facts of `conditions`, and `term` gives the name that they have for an object."""
        self._task, self._conditions = task, conditions
        self._doubts = {
            atom: next((heard[fact].reason for fact in facts_of(condition) if not has_say(heard[fact])), "")
            for atom, condition in conditions.items()
        }
        self._sources = {
            atom: next((heard[fact].reason for fact in facts_of(condition) if heard[fact].source), "")
            for atom, condition in conditions.items()
        }
        self._silent, self.unseen = (self._about_objects_without(heard, term, test) for test in (has_say, _is_seen))
        live = {atom: condition for atom, condition in conditions.items() if atom not in self.unseen}
        facts = list({fact: None for condition in live.values() for fact in facts_of(condition)})
        self._index, self._rules = {fact: at for at, fact in enumerate(facts)}, list[Count]()
        self._laws = hierarchy_rules(facts, terms)  # which shape the best guess, and make no answer
        self._odds = [log_odds(heard[fact]) * (1 if has_say(heard[fact]) else HINT) for fact in facts]
        self._variables = {atom: self._variable_for(condition) for atom, condition in live.items()}
        self._stand_ins: dict[int, list[tuple[Atom, bool]]] = {}
        for case in constraints.cases:
            self._count(case)
        self._acyclic = [
            {
                (atom.arguments[0], atom.arguments[1]): at
                for atom, at in self._variables.items()
                if atom.predicate == one
            }
            for one in constraints.acyclic
        ]
        wanted = [at for atom, at in self._variables.items() if atom not in self._silent]
        self._solution = most_probable(self._odds, self._rules, self._acyclic, THRESHOLD, wanted)
        self.answers = {atom: self._answer(atom) for atom in conditions}
        self._values = self._solution.values
        if not all(law.holds(self._values) for law in self._laws):
            self._withdraw_clashing()

    def best_guess(self, expected: Mapping[Atom, bool]) -> dict[Atom, bool]:
        """A fact about an object that is not seen is as `expected` has it, or else as the problem has it."""
        known = {atom: expected.get(atom, self._task.holds(atom)) for atom in self.unseen}
        odds, values = list(self._odds), self._values
        for at, facts in self._stand_ins.items():
            odds[at] = EXPECTATION * (1 if any(known[atom] != negated for atom, negated in facts) else -1)
        for atom, at in self._variables.items():
            if atom in expected:
                odds[at] += EXPECTATION * (1 if expected[atom] else -1)
        if expected or self._stand_ins:
            values = self._most_probable(self._with_sights(odds) if expected else self._with_answers(odds))
        return {atom: known[atom] if atom in known else bool(values[self._variables[atom]]) for atom in self.answers}

    def _withdraw_clashing(self) -> None:
        """Of two answers that no one state has, the less sure gives way; and so does the other, unless much surer."""
        odds, free = np.array(self._with_answers(self._odds)), self._solution.values.astype(bool)
        self._values = self._most_probable(odds.tolist())
        clashing = (self._values != free) & (abs(odds) > CERTAIN / 2)
        if clashing.any():
            clashing |= self._most_probable((odds + THRESHOLD * np.sign(odds) * clashing).tolist()) != free
        for atom, at in self._variables.items():
            if clashing[at] and self.answers[atom].truth is not Truth.UNKNOWN:
                self.answers[atom] = replace(self.answers[atom], truth=Truth.UNKNOWN, reason=Cause.AMBIGUOUS.value)

    def _with_answers(self, odds: Sequence[float]) -> list[float]:
        """These, and all but certainty for each fact that has an answer."""
        odds = list(odds)
        for atom, at in self._variables.items():
            if (truth := self.answers[atom].truth) is not Truth.UNKNOWN:
                odds[at] += CERTAIN * (1 if truth else -1)
        return odds

    def _with_sights(self, odds: Sequence[float]) -> list[float]:
        """These, and all but certainty for what the cameras are sure of, unless their other answers refute it."""
        heard = np.array(self._odds)
        stands = (abs(heard) > THRESHOLD) & ((heard > 0) == self._values.astype(bool))
        return list(odds + CERTAIN * np.sign(heard) * stands)

    def _most_probable(self, odds: Sequence[float]) -> np.ndarray:
        return most_probable(odds, [*self._rules, *self._laws], self._acyclic, 0, ()).values

    def _about_objects_without(
        self, heard: Mapping[Fact, Answer], term: Callable[[str], str], test: Callable[[Answer], bool]
    ) -> dict[Atom, str]:
        """The facts in doubt that are about an object of which no answer passes `test`, each with its doubt."""
        lacking = {key: answer.reason or Cause.NOT_SEEN.value for fact, answer in heard.items() for key in fact.key[1:]}
        for fact, answer in heard.items():
            if test(answer) and (fact.key[0] != name_key(VISIBLE) or answer.leans_true):
                for key in fact.key[1:]:
                    lacking.pop(key, None)
        reasons = {name: lacking[key] for name in self._task.objects if (key := name_key(term(name))) in lacking}
        return {
            atom: self._doubts[atom] or reasons[missing]
            for atom, condition in self._conditions.items()
            if (self._doubts[atom] or condition is None)
            and (missing := next((name for name in atom.arguments if name in reasons), None))
        }

    def _answer(self, atom: Atom) -> Answer:
        """Elimination may settle a fact that no view shows, but none of an object that may not be there at all."""
        if atom in self.unseen:
            return Answer(str(atom), probability=0.5, reason=self.unseen[atom])
        at = self._variables[atom]
        answer = judged(str(atom), min(self._solution.margins[at], CERTAIN) * (1 if self._solution.values[at] else -1))
        doubt = self._silent.get(atom) or (self._doubts[atom] if answer.truth is Truth.UNKNOWN else "")
        if self._conditions[atom] is None and answer.truth is not Truth.FALSE:  # it may rest on such an object
            doubt = doubt or next(iter(self._silent.values()), "")
        if doubt:
            return replace(answer, truth=Truth.UNKNOWN, reason=doubt)
        return replace(answer, reason=answer.reason or self._sources[atom])

    def _new_variable(self) -> int:
        self._odds.append(0.0)
        return len(self._odds) - 1

    def _variable_for(self, condition: Condition | None) -> int:
        if isinstance(condition, Claim) and not condition.negated:
            return self._index[condition.fact]
        whole = Literal(self._new_variable())
        if condition is not None:
            parts, either = ((condition,), False) if isinstance(condition, Claim) else condition
            literals = [
                Literal(self._index[one.fact], one.negated)
                if isinstance(one, Claim)
                else Literal(self._variable_for(one))
                for one in parts
            ]
            top, below = (~whole, [~one for one in literals]) if either else (whole, literals)  # De Morgan
            self._rules += [*(implies(top, one) for one in below), Count((top, *(~one for one in below)), 1, math.inf)]
        return whole.variable

    def _count(self, case: Case) -> None:
        """Facts that are not perceived count as the problem has them. One variable stands in for all that are open."""
        literals, open_facts, holding = [], [], 0
        for atom, negated in case.facts:
            if atom in self._variables:
                literals.append(Literal(self._variables[atom], negated))
            elif atom in self.unseen or self._task.stated.get(atom, False) is None:
                open_facts.append((atom, negated))
            else:
                holding += self._task.holds(atom) != negated
        if literals and open_facts:
            literals.append(Literal(self._new_variable()))
            self._stand_ins[literals[-1].variable] = [fact for fact in open_facts if fact[0] in self.unseen]
        if literals:
            self._rules.append(Count(tuple(literals), case.least - holding, case.most - holding))


def _is_seen(answer: Answer) -> bool:
    """Whether the view has the answer's objects, whatever it makes of them."""
    return has_say(answer) or answer.cause in (Cause.UNSURE, Cause.UNKNOWN_COMBINATION, Cause.NOT_CERTIFIED)
