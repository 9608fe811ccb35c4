"""Score a model's answers against labels, state by state."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from phier.core.answer import Answer, Truth
from phier.core.images import read_image
from phier.core.observation import Observation, Outline
from phier.core.query import Fact, Term
from phier.data.dataset import Sample
from phier.data.observing import observe

if TYPE_CHECKING:
    from phier.runtime.model import Model
    from phier.runtime.view import View

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Outcome:
    fact: Fact
    label: bool
    answer: Answer

    @property
    def correct(self) -> bool:
        """Whether the best guess is right, be the answer UNKNOWN or not."""
        return (self.answer.probability >= 0.5) == self.label


@dataclass(frozen=True)
class Metrics:
    """None stands for a figure that these facts do not define."""

    facts: int
    true_facts: int
    accuracy: float | None  # of probability >= 0.5, on every labelled fact
    balanced_accuracy: float | None  # mean of that on the true and on the false facts
    unknown_rate: float | None
    answered_accuracy: float | None  # of the TRUE and FALSE answers
    wrong_true_rate: float | None  # share of the TRUE answers that are wrong
    calibration_error: float | None  # mean gap between probability and frequency, over ten bins of probability
    brier: float | None  # mean squared error of the probability
    recall: float | None = None  # share of the true facts that are answered TRUE


@dataclass(frozen=True)
class Report:
    mean_balanced_accuracy: float | None  # over the states that have both labels
    overall: Metrics
    states: dict[str, Metrics]


def answer_samples(
    model: Model, samples: Sequence[Sample], cache: Path | None = None, given_boxes: bool = False
) -> list[list[Outcome]]:
    """Ask each sample's labelled facts, by the same path as a caller. With `given_boxes`, hand its boxes in too."""
    from phier.data.cache import cached_frames

    frames = cached_frames(model, samples, cache)
    pairs = tqdm(zip(samples, frames, strict=True), "answering", len(samples), unit="image", mininterval=1)
    return [ask_labelled(model.view(frame, _with_boxes(one) if given_boxes else None), one) for one, frame in pairs]


def _with_boxes(sample: Sample) -> Observation:
    from phier.data.masks import read_boxes

    picture = read_image(sample.image)
    given: dict[str, list[Outline]] = {name: [] for name in (*sample.absent, *sample.mask_values)}
    given |= {
        name: [box * np.tile(picture.shape[1::-1], 2)] for name, box in read_boxes(replace(sample, up=None)).items()
    }
    for name, box in sample.numbered_boxes.items():
        given.setdefault(Term.of(name).name, []).append(box)
    return observe(sample, picture, given)


def ask_labelled(view: View, sample: Sample) -> list[Outcome]:
    answers = view.ask(map(str, sample.facts))
    return [Outcome(fact, label, answer) for (fact, label), answer in zip(sample.facts.items(), answers, strict=True)]


def report(outcomes: Iterable[Outcome]) -> Report:
    by_state: dict[Fact, list[Outcome]] = {}
    for outcome in outcomes:
        by_state.setdefault(outcome.fact, []).append(outcome)
    states = {str(fact): measure(by_state[fact]) for fact in sorted(by_state, key=lambda fact: fact.key)}
    balanced = [state.balanced_accuracy for state in states.values() if state.balanced_accuracy is not None]
    return Report(_mean(np.array(balanced)), measure([one for state in by_state.values() for one in state]), states)


def measure(outcomes: Sequence[Outcome]) -> Metrics:
    labels = np.array([outcome.label for outcome in outcomes], bool)
    correct = np.array([outcome.correct for outcome in outcomes], bool)
    truths = np.array([outcome.answer.truth.value for outcome in outcomes])
    said_true, answered = truths == Truth.TRUE.value, truths != Truth.UNKNOWN.value
    probabilities = np.array([outcome.answer.probability for outcome in outcomes])
    scored = np.isfinite(probabilities)
    errors = probabilities[scored] - labels[scored]
    bins = np.minimum(probabilities[scored] * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    both_labels = labels.any() and not labels.all()
    return Metrics(
        facts=len(labels),
        true_facts=int(labels.sum()),
        accuracy=_mean(correct),
        balanced_accuracy=float(correct[labels].mean() + correct[~labels].mean()) / 2 if both_labels else None,
        unknown_rate=_mean(~answered),
        answered_accuracy=_mean((said_true == labels)[answered]),
        wrong_true_rate=_mean(~labels[said_true]),
        calibration_error=float(np.abs(np.bincount(bins, errors)).sum() / len(errors)) if len(errors) else None,
        brier=_mean(errors**2),
        recall=_mean(said_true[labels]),
    )


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
