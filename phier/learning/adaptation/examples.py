"""From labelled facts in pictures to the numbers that a lesson is fitted to, and the present model's answers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phier.core.answer import Answer, Truth
from phier.core.query import Fact, Term
from phier.data.dataset import Sample
from phier.learning.adaptation.candidates import Candidates
from phier.learning.adaptation.scopes import Shown
from phier.learning.digests import digest, picture_key
from phier.perception.scene import Scene
from phier.predicates.bind import Binder
from phier.predicates.cues import BoundCues
from phier.predicates.decide.judge import Judge
from phier.predicates.evidence import Evidence, Examples
from phier.predicates.heads.head import Choices
from phier.predicates.readout import Readout
from phier.runtime.model import Model

SIGNS = {Truth.TRUE: 1.0, Truth.FALSE: -1.0, Truth.UNKNOWN: 0.0}


def spelt(model: Model, fact: Fact) -> tuple[Fact, bool]:
    """The fact that a label teaches, and whether it says the opposite.

    `Closed(door)` teaches Open, denied. `Near` teaches a predicate of its own, and leaves NextTo as it is.
    """
    state, denied = model.binder.restated(fact)
    fact, denied = (state, denied) if model.binder.wordings.of(state) else (fact, False)
    return Fact(fact.predicate, model.info.vocabulary.spelt(fact.arguments)), denied


def shown_in(model: Model, sample: Sample, scene: Scene) -> list[Shown]:
    """A fact may be false just because its object is not there, which teaches nothing of how it looks when it is.

    So a false label counts only if its objects are seen, or if a box or a true label says that they are there.
    """
    picture = picture_key(scene.frame.resized())
    facts = {fact: spelt(model, fact) for fact in sample.facts}
    there = {name for fact, label in sample.facts.items() if label for name in facts[fact][0].arguments}
    there.update(model.info.vocabulary.spelt([name for name, boxes in sample.boxes_by_name().items() if boxes]))
    absent = set(model.info.vocabulary.spelt(sorted(sample.absent)))
    labels = {fact: sample.facts[given] != denied for given, (fact, denied) in facts.items()}
    return [
        Shown(fact, label, scene, picture, sample.image.name, sample.group or "")
        for fact, label in labels.items()
        if all(name in there or (name not in absent and scene.meant(Term(name)).seen) for name in fact.arguments)
    ]


def identity(shown: Shown) -> int:
    return digest(shown.picture + repr(shown.fact.key[1:]).encode())


def labels_of(readout: Readout) -> dict[tuple[str, int], bool]:
    """By the predicate and the identity."""
    examples, predicate = readout.examples, readout.info.signature.key[0]
    pairs = zip(examples.identities.tolist(), examples.labels.tolist(), strict=True)
    return {(predicate, one): label for one, label in pairs}


@dataclass(frozen=True)
class Present:
    """The model that a lesson has to beat."""

    binder: Binder

    def can_guess(self, fact: Fact) -> bool:
        return not isinstance(self.binder.bind(str(fact)), Answer)

    def answer(self, shown: Shown) -> tuple[float, float]:
        """Its sign and its probability. For a picture that it learned from, those from when that was left out."""
        if isinstance(claim := self.binder.bind(text := str(shown.fact)), Answer):
            return 0.0, math.nan
        for examples in (route.readout.examples for route in claim.routes if route.readout):
            for row in np.flatnonzero(examples.identities == identity(shown)):
                return examples.answers[row], examples.chances[row]
        (answer,) = Judge(self.binder, shown.scene).answers({text: claim})
        return SIGNS[answer.truth], answer.probability


def measure(present: Present, candidates: Candidates, group: Sequence[Shown]) -> Examples:
    binder, rows, parts = present.binder, [], []
    for shown in group:
        scene, terms = shown.scene, tuple(map(Term, shown.fact.arguments))
        objects = tuple(map(scene.meant, terms))
        evidence = BoundCues.of(candidates.cues, terms).evidence(binder.head, scene, objects)
        crop = binder.words.crop_look(scene, objects, candidates.wording) if candidates.crop else None
        parts.append(evidence if crop is None else evidence.with_look(crop))
        seen = all(one.seen for one in objects) and not Judge(binder, scene).sight_doubt(shown.fact.arguments)
        digests = (shown.picture, shown.group.encode() or shown.picture, repr(shown.fact.key[1:]).encode())
        answerable = seen and not Choices.of(scene, objects).confused
        rows.append((shown.label, identity(shown), *map(digest, digests), answerable, *present.answer(shown)))
    return Examples(Evidence.join(parts), *map(np.array, zip(*rows, strict=True)))


def merged(earlier: Examples | None, new: Examples, stands: bool) -> Examples:
    """A picture that is shown again counts once, with its latest label.

    Unless the earlier lesson `stands`, the answers on record are not those of the present model.
    """
    if earlier and not stands:
        earlier = replace(earlier, answers=np.full(len(earlier.labels), np.nan))
    both = Examples.join([earlier, new]) if earlier else new
    return both[np.array(list({one: row for row, one in enumerate(both.identities.tolist())}.values()))]
