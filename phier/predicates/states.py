"""States such as Open and Full, which are read from an object's crop by comparing it with their words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat

from phier.core.instance import Group
from phier.core.memo import Memo
from phier.core.names import ANYTHING, kind_of
from phier.core.query import HAS_ATTRIBUTE, Fact, name_key
from phier.core.settings import Settings
from phier.core.spellings import respelt
from phier.perception.boxes import gap
from phier.perception.scene import NOWHERE, Scene
from phier.predicates.calibration import Band
from phier.predicates.hierarchy import Hierarchy
from phier.predicates.vocabulary import Signature
from phier.pretrained.backbone import Backbone, Pretrained

PROMPTS = ("a photo of {}.", "{}")
KEPT_PHRASES = 4096
SLOPE = 0.94  # fitted by benchmarks/state_words.py, on rooms that no phrase or crop was chosen on


class Sureness(Settings):
    slope: PositiveFloat  # from a lead of the words over their opposite, in hundredths of a cosine, to a logit
    band: Band


class States(Settings):
    """What `phier fit states` added to a model. The words themselves are in its hierarchy."""

    learner: Pretrained  # from whose features `adapt` learns appearances; loaded only then
    measured: tuple[str, ...] = ()  # the states whose words were tried on photographs
    sureness: Sureness = Sureness(slope=SLOPE, band=Band(false_below=0.15, true_above=0.85))  # of those
    caution: Sureness = Sureness(slope=SLOPE, band=Band(false_below=0.03, true_above=0.97))  # of the others
    # A detector boxes the leaf of an open door, and not the gap beside it. So a crop takes in the places that touch
    # the best and have this share of its chance, has a margin, and is widened by a share of the way to a square.
    likely: NonNegativeFloat = 0.2
    margin: NonNegativeFloat = 0.15
    squaring: NonNegativeFloat = 0.6
    most_lead: PositiveFloat = 3.0  # that counts in a taught state, so that examples can overrule the words
    apart: NonNegativeFloat = 0.5  # of the smaller box's size: the gap from which a state of two is false
    apart_logit: float = -4.0
    holders: tuple[str, ...] = ("gripper", "hand", "claw", "arm", "robot")  # the last words of what may hold things


class Wording(Settings):
    """One state. `{a}` and `{b}` stand for its objects."""

    predicate: str
    words: str
    opposite_words: str

    @property
    def signature(self) -> Signature:
        return Signature(predicate=self.predicate, arguments=((ANYTHING,),) * (1 + ("{b}" in self.words)))

    def phrases(self, names: Sequence[str]) -> tuple[str, str]:
        """Such as "an open door" and "a closed door"."""

        def phrase(words: str) -> str:
            words = words if "{a}" in words or "{b}" in words else f"{words} {{a}}"
            words = words.replace("{a}", kind_of(names[0])).replace("{b}", kind_of(names[-1]))
            return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"

        return phrase(self.words), phrase(self.opposite_words)


class Wordings:
    """The states of a hierarchy. Each has one score, however it is asked for."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        worded = ((name, one) for name, one in hierarchy.predicates.items() if one.words)
        states = [Wording(predicate=name, words=one.words, opposite_words=one.opposite_words) for name, one in worded]
        self.states = {one.signature.key: one for one in states}
        self._denials = {
            (name_key(other), len(one.signature.arguments)): one
            for one in states[::-1]
            for other in hierarchy.linked(one.predicate, "opposite")
        }
        self._by_word = {
            name_key(word): (one, denied)
            for one in states
            for word, denied in ((one.opposite_words, True), (one.words, False))
            if "{" not in word
        }

    def of(self, fact: Fact) -> Wording | None:
        return self.states.get((fact.key[0], len(fact.arguments)))

    def restated(self, fact: Fact) -> tuple[Fact, bool]:
        """Closed(x) and HasAttribute(x, shut) are Open(x), denied. A fact that is no state comes back as it is."""
        if fact.key[0] == name_key(HAS_ATTRIBUTE) and len(fact.arguments) == 2:
            thing, word = fact.arguments
            if known := self._by_word.get(name_key(word)):
                return Fact(known[0].predicate, (thing,)), known[1]
            state, denied = self.restated(respelt(Fact(word, (thing,))))
            return (state, denied) if self.of(state) else (fact, False)
        if not self.of(fact) and (denial := self._denials.get((fact.key[0], len(fact.arguments)))):
            return Fact(denial.predicate, fact.arguments), True
        return fact, False


class Contrasts:
    """From a phrase and its opposite to the direction that tells them apart. Each phrase is encoded once."""

    def __init__(self, backbone: Backbone) -> None:
        self._backbone, self._remembered = backbone, Memo(self._encode, KEPT_PHRASES)

    def between(self, phrases: tuple[str, str]) -> np.ndarray:
        """(D,). Times a crop's unit feature, it is the first phrase's lead in hundredths of a cosine."""
        true, false = self._remembered.get(phrases)
        return np.asarray(100 * (true - false))

    @torch.no_grad()
    def _encode(self, phrases: list[str]) -> list[np.ndarray]:
        texts = self._backbone.encode_texts([prompt.format(phrase) for phrase in phrases for prompt in PROMPTS])
        return list(texts.unflatten(0, (-1, len(PROMPTS))).mean(1).numpy())


@dataclass(frozen=True, eq=False)
class Words:
    """Reads a model's states from its objects' crops."""

    contrasts: Contrasts
    settings: States | None

    @property
    def states(self) -> States:
        assert self.settings
        return self.settings

    def lead(self, scene: Scene, objects: Group, wording: Wording) -> float:
        """By how much the objects' crop is more like a state's words than like their opposite."""
        contrast = self.contrasts.between(wording.phrases([one.name for one in objects]))
        return float(scene.crops.pooled(self._crop(scene, objects)) @ contrast)

    def crop_look(self, scene: Scene, objects: Group, wording: Wording | None) -> np.ndarray:
        """The crop's features, and last the lead of any words."""
        lead, most = self.lead(scene, objects, wording) if wording else 0, self.states.most_lead
        features = scene.crops.learnable(self._crop(scene, objects))
        return np.append(features, np.clip(lead, -most, most)).astype(np.float32)

    def _crop(self, scene: Scene, objects: Group) -> np.ndarray:
        """The pixels around these objects. One that is nowhere gives the whole picture."""
        picture, states, boxes = scene.frame.observation.pixels, self.states, list[np.ndarray]()
        for one in objects:
            if one.likeliest is NOWHERE:
                return picture
            places = one.places or ((one, 1.0),)
            likely = (
                place for place, chance in places if place is not NOWHERE and chance >= states.likely * places[0][1]
            )
            boxes += (box for box in map(scene.box, likely) if gap(scene.box(one), box) <= 0)
        size = np.array(picture.shape[1::-1])
        low, high = np.min(boxes, 0)[:2] * size, np.max(boxes, 0)[2:] * size
        extra = states.margin * (high - low) + states.squaring * ((high - low).max() - (high - low)) / 2
        (x0, y0), (x1, y1) = (low - extra).clip(0, size - 1).astype(int), (high + extra).astype(int) + 1
        return picture[y0:y1, x0:x1]
