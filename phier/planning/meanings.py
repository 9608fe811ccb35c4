"""Each fact of a problem as a condition on the facts that the model is asked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from phier.core.cause import Cause, Doubt
from phier.core.errors import ConfigError, PlanningError, QueryError
from phier.core.query import Fact, name_key, parse_query
from phier.planning.bindings import ANY, KEEP, Bindings, Meaning
from phier.planning.formula import Formula, Pattern
from phier.planning.model_terms import ModelTerms
from phier.planning.naming import Naming
from phier.planning.pddl.initial import Atom
from phier.planning.pddl.task import Task
from phier.planning.readings import Reading, by_its_name, why_not_asked
from phier.planning.things import CATEGORY, no_things
from phier.predicates.vocabulary import nearest_names

MAX_FACTS = 20_000  # that a problem may ground to


class Claim(NamedTuple):
    fact: Fact
    negated: bool


class Claims(NamedTuple):
    parts: tuple[Condition, ...]
    either: bool  # one part must hold; otherwise all


Condition = Claim | Claims


def facts_of(condition: Condition | None) -> Iterator[Fact]:
    if isinstance(condition, Claim):
        yield condition.fact
    elif condition:
        yield from (fact for part in condition.parts for fact in facts_of(part))


def shares(condition: Condition, weight: float) -> Iterator[tuple[Fact, float]]:
    """What a belief in a condition says of its facts. Where one part would do, the parts share the weight."""
    if isinstance(condition, Claim):
        yield condition.fact, -weight if condition.negated else weight
    else:
        each = weight / len(condition.parts) if condition.either == (weight > 0) else weight
        yield from (share for part in condition.parts for share in shares(part, each))


def check_pattern(task: Task, pattern: Pattern, entry: str) -> None:
    """That a fact of the bindings, in lower case, fits the domain and the problem."""
    predicate, declared, start = pattern.predicate, task.domain.predicates, f"the bindings have {entry}, but"
    if predicate not in declared:
        nearest = nearest_names(predicate, list(declared))
        raise ConfigError(f"{start} {predicate} is no predicate of the domain. Nearest: {nearest or 'none'}")
    if len(pattern.arguments) != len(declared[predicate]):
        raise ConfigError(f"{start} {predicate} has {len(declared[predicate])} arguments. Mend it")
    for name in pattern.arguments:
        if name != ANY and not name.startswith("?") and name not in task.objects:
            nearest = nearest_names(name, list(task.objects)) or "none"
            raise ConfigError(f"{start} the problem has no {name}. Nearest: {nearest}. Write ?{name} for a variable")


def _with_variables(task: Task, meaning: Meaning) -> Meaning:
    """`carry: keep` need not list its arguments, since no query uses them."""
    if meaning.head.arguments or not isinstance(meaning.body, str):
        return meaning
    count = len(task.domain.predicates.get(meaning.head.predicate, ()))
    return meaning._replace(head=meaning.head._replace(arguments=tuple(f"?{at}" for at in range(count))))


class Meanings:
    def __init__(self, task: Task, bindings: Bindings, terms: ModelTerms) -> None:
        self._task, self.bound = task, {one.head.predicate: _with_variables(task, one) for one in bindings.meanings}
        self.unanswerable: dict[str, str] = {}  # without asking
        self.kept: dict[str, str] = {}  # objects that would be asked about if they were things, and what they are
        self._no_things = no_things(task, bindings, terms.objects)
        perceived = self._within_limit(dict(self._perceived(terms)), terms)
        categories = (name for name, what in self._no_things.items() if what == CATEGORY)
        self.naming = Naming(task, bindings, self._asked(perceived), terms.objects, categories)
        self.conditions: dict[Atom, Condition | None] = {}  # None for a fact that follows from the constraints
        for predicate, (body, slots) in perceived.items():
            for arguments in product(*slots.values()):
                if isinstance(body, str):
                    self.conditions[Atom(predicate, arguments)] = None
                elif len(set(arguments)) == len(arguments):  # nothing is on, in or beside itself
                    values = dict(zip(slots, arguments, strict=True))
                    self.conditions[Atom(predicate, arguments)] = self._condition(body, values)
        self.facts = list({fact: None for condition in self.conditions.values() for fact in facts_of(condition)})

    def _perceived(self, terms: ModelTerms) -> Iterator[tuple[str, Reading]]:
        computed = self._task.domain.computed
        for predicate, (head, body, entry) in self.bound.items():
            if predicate not in computed:
                check_pattern(self._task, head, entry)
            elif not isinstance(body, str):
                raise ConfigError(
                    f"the bindings have {entry}, but the domain derives {predicate}, so :init may not hold it. "
                    "Remove the entry"
                )
        for predicate, objects in self._task.predicates.items():
            bound = self.bound.get(predicate)
            if predicate in computed or (bound and bound.body == KEEP):
                continue
            if bound:
                reading = Reading(bound.body, dict(zip(bound.head.arguments, objects, strict=True)))
            elif doubt := why_not_asked(self._task, predicate, terms):
                self.unanswerable[predicate] = str(Doubt(Cause.UNKNOWN_PREDICATE, doubt))
                continue
            else:
                reading = by_its_name(self._task, predicate, terms)
            if (narrowed := self._of_things(reading)).size or not all(objects):
                yield predicate, narrowed
            else:
                self.unanswerable[predicate] = "none of its facts is about things that can be looked for"

    def _of_things(self, reading: Reading) -> Reading:
        slots = dict(reading.slots)
        for variable in (one for one in reading.named if one in slots and reading.size):
            self.kept |= {name: self._no_things[name] for name in slots[variable] if name in self._no_things}
            slots[variable] = [name for name in slots[variable] if name not in self._no_things]
        return Reading(reading.body, slots)

    def _within_limit(self, perceived: dict[str, Reading], terms: ModelTerms) -> dict[str, Reading]:
        """Past the limit, predicates that the model does not know are not even asked: a map's roads may be many."""
        sizes = {predicate: reading.size for predicate, reading in perceived.items()}
        if sum(sizes.values()) > MAX_FACTS and terms.predicates is not None:
            for predicate, (body, _) in perceived.items():
                unknown = isinstance(body, Pattern) and name_key(body.predicate) not in terms.predicates
                if predicate not in self.bound and unknown:
                    self.unanswerable[predicate] = str(Doubt(Cause.UNKNOWN_PREDICATE, predicate))
                    del sizes[predicate]
        if sum(sizes.values()) > MAX_FACTS:
            raise PlanningError(
                f"with {max(sizes, key=sizes.__getitem__)}, the problem has over {MAX_FACTS} facts to perceive. Give "
                f"its objects types, or bind predicates that a camera cannot see to `{KEEP}`"
            )
        return {predicate: perceived[predicate] for predicate in sizes}

    def _asked(self, perceived: Mapping[str, Reading]) -> list[str]:
        readings = perceived.values()
        asked = {name for each in readings for one in each.named for name in each.slots.get(one, [one.lower()])}
        return [name for name in self._task.objects if name in asked]

    def _condition(self, formula: Formula, values: Mapping[str, str]) -> Condition:
        if not isinstance(formula, Pattern):
            return Claims(tuple(self._condition(part, values) for part in formula.parts), formula.either)
        names = (self.naming.term(values.get(one, one)) for one in formula.arguments)
        try:
            return Claim(parse_query(f"{formula.predicate}({', '.join(names)})").fact, formula.negated)
        except QueryError as error:
            raise ConfigError(
                f"the problem's names give a {error}; or give them other words in the bindings"
            ) from error
