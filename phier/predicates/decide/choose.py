"""Which instances a name such as "left cup" or "mug in the drawer" means."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from phier.core.answer import Answer, Truth
from phier.core.instance import Instance
from phier.core.phrases import Phrase
from phier.perception.scene import Scene
from phier.predicates.decide.orders import BY_DEPTH, Spot, leading, trails, why_level

NAMED = 6  # instances in a reason
Related = Callable[[Phrase, Instance], Answer]  # whether the phrase's relation holds of an instance


class Choice(NamedTuple):
    sure: list[Instance]  # that the name fits
    maybe: list[Instance]  # that it may fit. A doubtful one has no id
    why: str = ""  # it may fit others than the sure ones, and what would settle that
    chance: float = 0.0  # that it fits the likeliest of those that were ruled out


@dataclass(frozen=True)
class Chooser:
    scene: Scene
    hidden: Callable[[str], list[Instance]]  # those of a name that a stream remembers
    _made: dict[Phrase, Choice] = field(default_factory=dict)

    def instances(self, phrase: Phrase) -> list[Instance]:
        """All of its noun."""
        names = phrase.given or (phrase.term.name,)
        return [one for name in names for one in (*self.scene.instances(name), *self.hidden(name))]

    def choice(self, phrase: Phrase, related: Related) -> Choice:
        """A name with no quantifier, id or tag fits one instance at most, unless only a relation chooses."""
        if phrase not in self._made:
            choice = self._of_noun(phrase)
            choice = self._by_relation(phrase, choice, related) if phrase.anchor else choice
            choice = self._by_order(phrase, choice) if phrase.orders and choice.sure else choice
            self._made[phrase] = _by_id(phrase.term.id, self._unless_lost(phrase, choice))
        return self._made[phrase]

    def _of_noun(self, phrase: Phrase) -> Choice:
        doubtful = [] if phrase.given else self.scene.doubtful(phrase.term.name)
        return Choice(self.instances(phrase), doubtful, _why_doubtful(doubtful))

    def _by_relation(self, phrase: Phrase, choice: Choice, related: Related) -> Choice:
        answers = {one: related(phrase, one) for one in (*choice.sure, *choice.maybe)}
        sure = [one for one in choice.sure if answers[one].truth is Truth.TRUE]
        unsure = [one for one in choice.sure if answers[one].truth is Truth.UNKNOWN]
        doubtful = [one for one in choice.maybe if not answers[one].probability < answers[one].limits[0]]
        chance = max((one.probability for one in answers.values() if one.probability < one.limits[0]), default=0.0)
        if not unsure:
            return Choice(sure, doubtful, _why_doubtful(doubtful), chance)
        answer = answers[unsure[0]]
        why = f"{answer.query} is not known ({answer.reason}). Show them from another side"
        return Choice(sure, unsure + doubtful, why, chance)

    def _by_order(self, phrase: Phrase, choice: Choice) -> Choice:
        orders, may_be_many = phrase.orders, phrase.term.quantifier or phrase.term.id is not None or phrase.count
        if self._lacks_others(phrase):
            why = f"only one {phrase.term.name} is found, and the name implies more. Leave out {' '.join(orders)!r}"
            return Choice([], choice.sure + choice.maybe, f"{why}, give their boxes")
        by_depth = len(choice.sure + choice.maybe) > 1 and not BY_DEPTH.isdisjoint(orders)
        spots, others = ([self._spot(one, by_depth) for one in some] for some in (choice.sure, choice.maybe))
        first = leading(orders, spots)
        outcomes = {other: leading(orders, [*spots, other]) for other in others}
        rivals = [other for other, outcome in outcomes.items() if outcome != first]
        why = choice.why if rivals else ""
        if not first or not (may_be_many or len(first) == 1):
            return Choice([], _instances([*(first or spots), *rivals]), why_level(orders, first or spots))
        sure = [one for one in first if not rivals or (may_be_many and all(one in outcomes[r] for r in rivals))]
        between = [one for one in spots if may_be_many and one not in first and not trails(orders, one, spots)]
        maybe = [*(one for one in first if one not in sure), *between, *rivals]
        return Choice(_instances(sure), _instances(maybe), why or (why_level(orders, spots) if between else ""))

    def _lacks_others(self, phrase: Phrase) -> bool:
        """Whether the detector must have missed one, which may be the one that is meant. Given boxes are complete."""
        is_sought = not (phrase.given or self.scene.is_given(phrase.term.name))
        return is_sought and phrase.implies_others and len(self.instances(phrase)) == 1

    def _unless_lost(self, phrase: Phrase, choice: Choice) -> Choice:
        if not (lost := list(filter(self.scene.has_lost, phrase.given or (phrase.term.name,)))):
            return choice
        why = f"{min(lost)} was lost from view a moment ago. Wait for the next search"
        return Choice([], choice.sure + choice.maybe, why) if phrase.orders else choice._replace(why=why)

    def _spot(self, instance: Instance, by_depth: bool) -> Spot:
        """A hidden one's box is as the caller is told it, and its depth is of another frame."""
        turn = self.scene.frame.observation.turn
        if instance.age:
            return Spot.of(instance, turn.box(instance.box), turn.size, None)
        return Spot.of(instance, instance.box, turn.size, self.scene.reported(instance) if by_depth else None)


def _by_id(number: int | None, choice: Choice) -> Choice:
    if number is None:
        return choice
    sure, maybe = ([one for one in some if one.id == number] for some in (choice.sure, choice.maybe))
    return Choice(sure, maybe, choice.why if maybe else "")


def _instances(spots: Sequence[Spot]) -> list[Instance]:
    return [spot.instance for spot in spots]


def _why_doubtful(doubtful: Sequence[Instance]) -> str:
    return "not all are seen clearly. Move closer, or give or teach their boxes" if doubtful else ""


def competing(phrase: Phrase, instances: Sequence[Instance]) -> str:
    def named(one: Instance) -> str:
        return str(one) if one.id > 0 else f"a doubtful {one.name} at {','.join(f'{edge:.0f}' for edge in one.box)}"

    names = [named(one) for one in sorted(instances, key=lambda one: (one.id < 0, one.name, one.id))]
    return f"{phrase.text!r} may be {' or '.join(names[:NAMED] + ['more'] * (len(names) > NAMED) or ['another'])}"
