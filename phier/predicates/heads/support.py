"""What rests on what, among all the things in view: the head of `household`.

Two boxes do not tell a cake on the table from one on a plate on the table. So a fact of resting is no likelier than
that nothing else carries or holds its object, and Clear, Lifted and Holding follow from the same pairs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from phier.core.answer import Truth
from phier.core.cause import Cause, Doubt
from phier.core.instance import Group, Instance
from phier.core.memo import once
from phier.core.names import COLOURS, NO_COLOUR, split_colour
from phier.nn.network import Network
from phier.perception.boxes import are_apart, share_within
from phier.perception.forms import FURNITURE, HOLDER, SURFACES
from phier.perception.scene import NOWHERE, Scene
from phier.perception.things import TOP
from phier.predicates.calibration import Band
from phier.predicates.heads.head import Choices, State
from phier.predicates.heads.shapes import ShapeHead
from phier.predicates.model_info import ModelInfo
from phier.predicates.relations import CLEAR, HOLDING, INSIDE, LIFTED, ON_TOP, RESTING, TOUCHING

SUREST = 1e-4  # how near to 0 and 1 a chance may come


class Inquiry(NamedTuple):
    """A chance that follows from the logits of several pairs, which are scored in one batch with all the others."""

    pairs: list[State]
    chance: Callable[[np.ndarray], float]


class SupportHead(ShapeHead):
    def __init__(self, info: ModelInfo, network: Network) -> None:
        super().__init__(info, network)
        assert self.relations.support
        self._support = self.relations.support

    def placed(self, scene: Scene, states: Sequence[State]) -> list[float]:
        def compute(new: list[State]) -> list[float]:
            pairs = [one for one in new if len(one.objects) == 2]
            touching = [one._replace(predicate=TOUCHING) if one.predicate == HOLDING else one for one in pairs]
            logits = dict(zip(pairs, self.pairs(scene, touching), strict=True))
            logits |= {one: self._support.cut_off for one in pairs if self._is_cut_off(scene, one)}
            inquiries = {one: self._inquiries(scene, one, logits.get(one, 0.0)) for one in new}
            found = iter(self.pairs(scene, [pair for some in inquiries.values() for one in some for pair in one.pairs]))
            for state, some in inquiries.items():
                bounds = [_logit(one.chance(np.fromiter(found, float, len(one.pairs)))) for one in some]
                logits[state] = min([*bounds, *([logits[state]] if state in logits else ())], default=0.0)
            return [logits[state] for state in new]

        return once(scene.kept((self, "placed")), states, compute)

    def band(self, scene: Scene, state: State, places: Group) -> Band:
        return self.relations.band if state.predicate in self.relations.predicates else self._support.band

    def doubt(self, scene: Scene, state: State, logit: float) -> Doubt | None:
        thing, edge = state.objects[0], self._support.edge
        left, top, right, bottom = scene.box(thing)
        if len(state.objects) == 1 and scene.has_changed(thing):
            return Doubt(Cause.UNSURE, f"something has moved at the {thing} since the last search")
        if state.predicate in RESTING and logit > 0 and 1 - bottom < edge:
            return Doubt(Cause.UNSURE, f"the foot of the {thing} is not in the picture. Aim the camera lower")
        if (
            state.predicate in RESTING
            and expit(logit) < self.relations.band.false_below
            and self._may_rest(scene, state)
        ):
            remedy = f"Ask of `any {thing.name}`, or give the boxes"
            return Doubt(Cause.AMBIGUOUS, f"a less likely {thing} or {state.objects[1]} does fit. {remedy}")
        if state.predicate == CLEAR and logit > 0:
            if min(left, top, 1 - right) < edge:
                return Doubt(Cause.UNSURE, f"the top of the {thing} is not all in the picture. Aim the camera at it")
            if thing.box[2] - thing.box[0] < self._support.least_width:
                return Doubt(Cause.UNSURE, f"the {thing} is too small in the picture to show what is on it")
        is_open = self.band(scene, state, state.objects).truth(float(expit(logit))) is Truth.UNKNOWN
        turns_on_a_hold = state.predicate == LIFTED or (state.predicate in RESTING and logit > 0)
        if is_open and turns_on_a_hold and thing.likeliest is not NOWHERE and self._is_reached(scene, thing):
            remedy = "Move the arm away, give depth, or teach the boxes of your gripper"
            return Doubt(Cause.AMBIGUOUS, f"something reaches down to the {thing}, and may hold it. {remedy}")
        return super().doubt(scene, state, logit)

    def _may_rest(self, scene: Scene, state: State) -> bool:
        """Whether the fact holds in some of the places in which its objects may be."""
        ways = [State(state.predicate, one) for one in Choices.of(scene, state.objects).groups if NOWHERE not in one]
        return any(one > 0 for one in self.placed(scene, ways))

    def _is_cut_off(self, scene: Scene, state: State) -> bool:
        """Whether one of two that may rest on each other is nowhere, and the picture ends just where it would be."""
        upper, lower = state.objects
        if state.predicate not in RESTING or (upper is NOWHERE) == (lower is NOWHERE):
            return False
        return bool((scene.box(lower)[1] if upper is NOWHERE else 1 - scene.box(upper)[3]) < self._support.edge)

    def _inquiries(self, scene: Scene, state: State, alone: float) -> list[Inquiry]:
        """The chances that a fact cannot pass. `alone` is a pair's own logit, which they only lower."""
        predicate, objects = state
        if NOWHERE in objects:
            return [Inquiry([], lambda _: self._support.unseen)] if len(objects) == 1 else []
        if predicate == CLEAR:
            return [self._bare(scene, objects[0])]
        if predicate == LIFTED:
            return [self._lifted(scene, objects[0])]
        if predicate == HOLDING and alone > 0:
            return [self._lifted(scene, objects[1])]
        if predicate in RESTING and alone > 0:
            pairs, held = self._held(scene, objects[0])
            return [Inquiry(pairs, lambda logits: 1 - held(logits)), self._direct(scene, objects[0], objects[1], alone)]
        return []

    def _bare(self, scene: Scene, below: Instance) -> Inquiry:
        """That nothing rests on it. Doubtful things overlap, and their mistakes would add up undiscounted."""
        things, support = self._beside(scene, below), self._support
        real = np.array([one.score for one in things])
        is_large = self.relations.forms.name_of(below.name) in (*SURFACES, *FURNITURE)
        noticed, discounts = 1 - support.unnoticed * is_large, support.discount * (1 - real)
        pairs = [State(ON_TOP, (one, below)) for one in things]
        return Inquiry(pairs, lambda logits: noticed * float((1 - real * expit(logits - discounts)).prod()))

    def _held(self, scene: Scene, held: Instance) -> Inquiry:
        """By a gripper that is found, or perhaps by one that is not. A pile on it has an arm's box, and is no arm."""
        holders, support = self._holders(self._beside(scene, held)), self._support
        pairs = [State(TOUCHING, (one, held)) for one in holders]
        above, bare = self._bare(scene, held) if self._is_reached(scene, held) else Inquiry([], lambda _: 0.0)

        def chance(logits: np.ndarray) -> float:
            found = (expit(logits[: len(pairs)]) * [one.score for one in holders]).max(initial=0)
            return max(float(found), support.unseen * (bare(logits[len(pairs) :]) > support.band.false_below))

        return Inquiry([*pairs, *above], chance)

    def _is_reached(self, scene: Scene, thing: Instance) -> bool:
        """Whether what may be an arm comes from above the picture and ends at it, with no better evidence to go by.

        In colour alone, a thing in the air looks like one that stands further back.
        """
        holders, support = self._holders(scene.things()), self._support
        if scene.frame.cloud or any(one.seen for one in holders):
            return False
        left, top, right, bottom = scene.box(thing)
        width, slack = right - left, support.grasp * (bottom - top)
        aspect = scene.frame.observation.width / scene.frame.observation.height
        return any(
            y0 < min(TOP, top - slack)
            and top - slack < y1 < bottom + slack
            and x0 < left + width / 2 < x1
            and (1 - support.grasp) * width < x1 - x0 < support.widest_arm * width
            and y1 - y0 > support.shortest_arm * aspect * (x1 - x0)
            for x0, y0, x1, y1 in map(scene.box, holders)
        )

    def _holders(self, things: Sequence[Instance]) -> list[Instance]:
        return [one for one in things if self.relations.forms.name_of(one.name) == HOLDER]

    def _lifted(self, scene: Scene, thing: Instance) -> Inquiry:
        """Many grippers go unrecognised, so only what the thing is seen to rest on or in speaks against a hold."""
        (holds, held), bases = self._held(scene, thing), self._beside(scene, thing)
        real = [1.0 if self.relations.forms.name_of(one.name) in SURFACES else one.score for one in bases]
        rests = [State(predicate, (thing, one)) for predicate in (ON_TOP, INSIDE) for one in bases]

        def chance(logits: np.ndarray) -> float:
            resting = (expit(logits[len(holds) :]) * (real * 2)).max(initial=0)
            return max(held(logits[: len(holds)]), min(self._support.unseen, 1 - float(resting)))

        return Inquiry([*holds, *rests], chance)

    def _direct(self, scene: Scene, upper: Instance, lower: Instance, alone: float) -> Inquiry:
        """That it is neither on nor in another thing, which lies on the lower one sooner than under it.

        One that lies on neither side, such as a chair at a table, is only a rival: it counts as far as it fits better.
        """
        others = (one for one in self._beside(scene, upper) if one.seen and not scene.are_one(one, lower))
        things = [one for one in others if not (self._is_of(scene, one, upper) or _is_pile(scene, one, upper, lower))]
        pairs = [State(predicate, (upper, one)) for predicate in (ON_TOP, INSIDE) for one in things]
        pairs += [State(ON_TOP, (one, lower)[::way]) for way in (1, -1) for one in things]

        def chance(logits: np.ndarray) -> float:
            on, within, above, below = logits.reshape(4, len(things))
            fits = np.maximum(on, within)
            between = expit(above - below) * expit(np.maximum(above, fits - alone))
            carrying = expit(fits) * between * [one.score for one in things]
            return float(1 - carrying.max(initial=0))

        return Inquiry(pairs, chance)

    def _is_of(self, scene: Scene, thing: Instance, instance: Instance) -> bool:
        """Whether a found thing is a part of the instance, or the whole, in one hue, of which that is a part."""
        own, other, part = scene.box(thing), scene.box(instance), self._support.part
        if scene.figure(thing).place.region:
            return False
        if (hue := split_colour(thing.name)[0]) != NO_COLOUR and share_within(other, own) > part:
            return scene.colours(instance)[COLOURS[hue]] > part or share_within(own, other) > part
        return share_within(own, other) > part

    def _beside(self, scene: Scene, instance: Instance) -> list[Instance]:
        """The other things that are near enough to touch it."""
        box, reach = scene.box(instance), self._support.reach
        if instance not in (kept := scene.kept((self, "beside"))):
            boxes = np.array(list(map(scene.box, things := scene.things()))).reshape(-1, 4)
            near = compress(things, ~are_apart(boxes, box, reach))
            kept[instance] = [one for one in near if not scene.are_one(one, instance)]
        return list(kept[instance])


def _is_pile(scene: Scene, thing: Instance, *both: Instance) -> bool:
    """Whether a found thing is those objects together."""
    around = (share_within(scene.box(one), scene.box(thing)) > scene.finding.placing.nested for one in both)
    return not scene.figure(thing).place.region and all(around)


def _logit(chance: float) -> float:
    return float(logit(np.clip(chance, SUREST, 1 - SUREST)))
