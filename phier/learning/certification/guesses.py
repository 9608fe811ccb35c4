"""A model's best guesses on labelled pictures, by the predicate whose promise they test."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phier.core.answer import Answer, Truth
from phier.core.query import VISIBLE, Fact, is_name
from phier.data.dataset import Sample
from phier.learning.certification.bounds import CONFIDENCE, Calls
from phier.learning.digests import digest
from phier.learning.evaluation import ask_labelled
from phier.predicates.bind import Claim
from phier.predicates.certificate import BEST_GUESS, Certificate, Promise
from phier.predicates.decide.promised import subject
from phier.predicates.vlm.cases import Case
from phier.predicates.vlm.referral import Referral
from phier.runtime.model import Model
from phier.runtime.view import View

Subject = tuple[str, int]  # a predicate, and its number of objects


class Guess(NamedTuple):
    subject: Subject
    label: bool
    truth: Truth  # UNKNOWN if there is another doubt than the probability
    probability: float
    picture: int
    lot: int


def by_people(sample: Sample) -> Sample:
    """With no fact that a model labelled. Its boxes say what is Visible, and what is not."""
    boxed = ((name, boxes) for name, boxes in sample.boxes_by_name().items() if name not in sample.model_labelled)
    seen = {Fact(VISIBLE, (name,)): bool(boxes) for name, boxes in boxed if is_name(name)}
    facts = {fact: label for fact, label in sample.facts.items() if fact not in sample.model_labelled}
    return replace(sample, facts=seen | facts)


def guessing(model: Model, facts: Iterable[Fact]) -> Model:
    """The model as it is once certified, if each of these facts' thresholds is the loosest."""
    claims = (one for one in map(model.binder.bind, map(str, set(facts))) if isinstance(one, Claim))
    subjects = sorted({subject(claim, model.info.hierarchy) for claim in claims})
    promises = tuple(Promise(predicate=name, arguments=count, band=BEST_GUESS) for name, count in subjects)
    return model.changed(certificate=Certificate(wrong_true=0.49, confidence=CONFIDENCE, promises=promises))


def guesses_of(model: Model, view: View, sample: Sample, picture: int, thumbnail: np.ndarray) -> Iterator[Guess]:
    for one in ask_labelled(view, sample):
        if isinstance(claim := model.binder.bind(str(one.fact)), Claim):
            answer, about = claim.stated(one.answer), subject(claim, model.info.hierarchy)
            lot = _lot(thumbnail, one.fact)
            yield Guess(about, one.label != claim.negated, answer.truth, answer.probability, picture, lot)


def opinions_of(
    referral: Referral, answers: Sequence[Answer], sample: Sample, picture: int, thumbnail: np.ndarray
) -> Iterator[Guess]:
    """A vision-language model's, on the labelled facts that were put to it."""
    for (fact, label), answer in zip(sample.facts.items(), answers, strict=True):
        if isinstance(case := referral.cases.get(answer.query), Case):
            is_opposite = case.denied != case.negated
            said = answer.negation() if is_opposite else answer
            yield Guess(
                case.subject, label != is_opposite, said.truth, said.probability, picture, _lot(thumbnail, fact)
            )


def _lot(thumbnail: np.ndarray, fact: Fact) -> int:
    """It depends on the picture and the fact alone, so certifying again never draws anew."""
    return digest(thumbnail.tobytes() + repr(fact.key).encode())


def calls_of(guesses: Sequence[Guess], scenes: np.ndarray, truth: Truth) -> Calls:
    """Of one predicate. `scenes` has the scene of each picture."""
    _, labels, truths, probabilities, pictures, lots = map(np.array, zip(*guesses, strict=True))
    sizes = np.bincount(scenes[np.unique(pictures)])
    sureness = probabilities if truth is Truth.TRUE else 1 - probabilities
    own = scenes[pictures]
    return Calls(np.where(truths == truth, sureness, 0), labels == (truth is Truth.TRUE), own, 1 / sizes[own], lots)
