"""How far a lesson reaches: to the kinds of object that it was shown, or to those very objects."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from phier.core.names import ANYTHING, kind_of
from phier.core.query import Fact
from phier.perception.scene import Scene
from phier.predicates.bind import Binder
from phier.predicates.vocabulary import Signature, any_colour

FEWEST = 3  # examples of each label, below which answers stay UNKNOWN
MANY_KINDS = 3  # an argument that was taught with this many kinds of object takes any object
ONE_OF_A_KIND = 0.15  # the odds of a cue that names one object where several are alike
UNTAUGHT = 0.3  # those of a state whose predicate was trained with similar objects only

Scope = tuple[object, ...]  # facts of one scope share a readout
Named = dict[tuple[str, ...], float]  # objects, or groups of them, that a cue may name; and the odds of each


@dataclass(frozen=True)
class Shown:
    """One labelled fact in one picture."""

    fact: Fact  # with the objects spelt as the model spells them
    label: bool
    scene: Scene
    picture: bytes  # a digest of it
    image: str  # its file's name
    group: str  # empty if it has none


class Scoping(ABC):
    def __init__(self, binder: Binder) -> None:
        self.binder, self.info, self.vocabulary = binder, binder.info, binder.info.vocabulary

    @staticmethod
    def of(binder: Binder) -> Scoping:
        return (ByKind if binder.info.judging.head_takes_any_object else ByObject)(binder)

    def is_trained(self, shown: Shown) -> bool:
        """Whether the head was trained on such a fact, which `adapt` then leaves alone."""
        signature = self.vocabulary.signature(shown.fact)
        return signature is not None and signature.covers(shown.fact.arguments)

    def scope(self, fact: Fact) -> Scope:
        """A new predicate gets one readout for all its objects; a trained one gets one for each new combination."""
        return self._combination(fact) if self.vocabulary.signature(fact) else (fact.key[0], len(fact.arguments))

    def groups(self, examples: Sequence[Shown], known: Collection[Scope]) -> dict[Scope, list[Shown]]:
        """`known` are the scopes that already have a readout."""
        groups: dict[Scope, list[Shown]] = {}
        for shown in examples:
            groups.setdefault(self.scope(shown.fact), []).append(shown)
        return groups

    def signature(self, scope: Scope, group: Sequence[Shown], earlier: Signature | None) -> Signature:
        first = group[0].fact
        if trained := self.vocabulary.signature(first):
            names = [ANYTHING if ANYTHING in scope else self._stands_for(name) for name in first.arguments]
            return Signature(predicate=trained.predicate, arguments=tuple((name,) for name in names))
        columns = zip(*(shown.fact.arguments for shown in group), strict=True)
        before = earlier.arguments if earlier else [()] * len(first.arguments)
        slots = (self._slot(names, old) for names, old in zip(columns, before, strict=True))
        return Signature(predicate=(earlier or first).predicate, arguments=tuple(tuple(sorted(one)) for one in slots))

    @abstractmethod
    def nameable(self, landmarks: Sequence[str]) -> Named:
        """What a cue may name besides the fact's own objects."""

    @abstractmethod
    def fillers(self, slot: tuple[str, ...], variables: dict[str, tuple[str, ...]], nameable: Named) -> Named:
        """What a cue may put in an argument of a trained predicate, which was trained with the objects `slot`."""

    @abstractmethod
    def checked_objects(self, signature: Signature, common: Sequence[str]) -> Sequence[Sequence[str]]:
        """For each argument, the objects with which a report checks that old answers have not changed."""

    @abstractmethod
    def reported_as(self, fact: Fact, taught: tuple[tuple[str, ...], ...] | None) -> Fact:
        """The row of a report that a fact goes in. `taught` are the slots of its readout, if it has one."""

    @abstractmethod
    def _combination(self, fact: Fact) -> Scope: ...

    @abstractmethod
    def _stands_for(self, name: str) -> str: ...

    @abstractmethod
    def _slot(self, names: Sequence[str], earlier: Sequence[str]) -> set[str]: ...


class ByObject(Scoping):
    """For a head that knows a fixed list of objects."""

    def nameable(self, landmarks: Sequence[str]) -> Named:
        return self._with_kinds(self.vocabulary.objects)

    def fillers(self, slot: tuple[str, ...], variables: dict[str, tuple[str, ...]], nameable: Named) -> Named:
        own = {(variable,): self._fit(names, slot) for variable, names in variables.items()}
        return {slot: 1.0} | self._with_kinds(slot) | own

    def checked_objects(self, signature: Signature, common: Sequence[str]) -> Sequence[Sequence[str]]:
        return signature.arguments

    def reported_as(self, fact: Fact, taught: tuple[tuple[str, ...], ...] | None) -> Fact:
        return fact

    def _combination(self, fact: Fact) -> Scope:
        return fact.key

    def _stands_for(self, name: str) -> str:
        return name

    def _slot(self, names: Sequence[str], earlier: Sequence[str]) -> set[str]:
        return {*earlier, *(other for name in set(names) for other in self.vocabulary.alike(name))}

    def _with_kinds(self, names: tuple[str, ...]) -> Named:
        kinds = (tuple(other for other in self.vocabulary.alike(name) if other in names) for name in names)
        return {(name,): ONE_OF_A_KIND for name in names} | dict.fromkeys(kinds, 1.0)

    def _fit(self, names: tuple[str, ...], slot: tuple[str, ...]) -> float:
        """How far a predicate that was trained with the objects `slot` can be trusted with `names`."""
        if set(names) & set(slot):
            return 1.0
        roles, slot_roles = self.vocabulary.roles(*names), self.vocabulary.roles(*slot)
        return UNTAUGHT if roles & slot_roles else 0.0 if roles else UNTAUGHT**2


class ByKind(Scoping):
    """For a head that takes any object. A lesson holds for its objects' kinds, whatever their colours."""

    def is_trained(self, shown: Shown) -> bool:
        names = shown.fact.arguments
        by_own_masks = self.binder.head.is_familiar(shown.scene, names) and set(names).isdisjoint(self.vocabulary.shown)
        return by_own_masks and super().is_trained(shown)

    def groups(self, examples: Sequence[Shown], known: Collection[Scope]) -> dict[Scope, list[Shown]]:
        """The combinations that have too few examples of their own are pooled.

        What a pool teaches holds for all objects, so it needs many kinds of them in each argument.
        """
        groups, pools = super().groups(examples, known), dict[Scope, list[Scope]]()
        for scope, group in groups.items():
            true, first = sum(shown.label for shown in group), group[0].fact
            pooled = self.scope(Fact(first.predicate, (ANYTHING,) * len(first.arguments)))
            if scope != pooled and scope not in known and min(true, len(group) - true) < FEWEST:
                pools.setdefault(pooled, []).append(scope)
        for pooled, scopes in pools.items():
            _, *slots = zip(*scopes, strict=True)
            if pooled in known or all(len(set(kinds)) >= MANY_KINDS for kinds in slots):
                groups[pooled] = [shown for scope in scopes for shown in groups.pop(scope)]
        return groups

    def nameable(self, landmarks: Sequence[str]) -> Named:
        return {tuple(other for other in landmarks if kind_of(other) == kind_of(name)): 1.0 for name in landmarks}

    def fillers(self, slot: tuple[str, ...], variables: dict[str, tuple[str, ...]], nameable: Named) -> Named:
        return nameable | {(variable,): 1.0 for variable in variables}

    def checked_objects(self, signature: Signature, common: Sequence[str]) -> Sequence[Sequence[str]]:
        return [common] * len(signature.arguments)

    def reported_as(self, fact: Fact, taught: tuple[tuple[str, ...], ...] | None) -> Fact:
        return Fact(fact.predicate, tuple(map(" | ".join, taught)) if taught else (ANYTHING,) * len(fact.arguments))

    def _combination(self, fact: Fact) -> Scope:
        return fact.key[0], *(kind_of(name.removeprefix(f"{ANYTHING} ")) for name in fact.arguments)

    def _stands_for(self, name: str) -> str:
        return any_colour(name)

    def _slot(self, names: Sequence[str], earlier: Sequence[str]) -> set[str]:
        kinds = {*earlier, *map(any_colour, names)}
        return {ANYTHING} if ANYTHING in kinds or len(kinds) >= MANY_KINDS else kinds
