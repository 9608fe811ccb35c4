"""Fit the chances that a name is in a picture, and that a box is the named thing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logsumexp, softmax
from torch import Tensor

from phier.core.errors import DatasetError, ModelError
from phier.core.names import COLOURS, NO_COLOUR, split_colour
from phier.data.cache import cached_frames
from phier.data.dataset import Sample
from phier.data.masks import located
from phier.perception.chances import ChanceDetector
from phier.perception.places import Gathered, overlaps
from phier.perception.settings import Chances, Odds, Placing, Weights
from phier.runtime.model import Model

RIGHT = 0.5  # the overlap with a labelled box from which a box is right
CONTENDERS = 48  # of a name's boxes, that the fit weighs
FEWEST = 20  # of the names that are boxed, and of those that are absent
DENIED = 0.02  # the share of the present names of which Visible may be FALSE
TRUSTED = 0.87  # the share of its TRUEs that are to be right
STIFFNESS = 1.0  # of the pull to the default weights, which stand where the labels say nothing


class Case(NamedTuple):
    """One name in one picture."""

    boxes: Tensor  # (CONTENDERS, 4)
    inputs: np.ndarray  # (CONTENDERS, I)
    labelled: Tensor | None  # (n, 4): none if it is absent; None if it is there, but has no box
    surveyed: bool  # the picture's labels say what is absent too, so its names tell how often one is there

    @property
    def present(self) -> bool:
        return self.labelled is None or bool(len(self.labelled))

    def right(self, boxes: Tensor) -> np.ndarray:
        if self.labelled is None or not self.present:
            return np.zeros(len(boxes), bool)
        return np.asarray(overlaps(boxes[:, None], self.labelled).amax(1) >= RIGHT)


def fit_seeing(
    model: Model, datasets: Sequence[Sequence[Sample]], nouns: Sequence[str], cache: Path | None = None
) -> Model:
    info = model.info
    if not info.finding.takes_any_name or model.readouts or info.finding.lessons or info.vocabulary.shown:
        raise ModelError("this needs a model with a detector that was not adapted. Start from one such as household")
    model = _with_nouns(model, tuple(nouns))
    finding = model.info.finding
    detector = model.perceiver.detectors[finding.detectors[-1]]
    assert isinstance(detector, ChanceDetector)
    cases = [case for samples in datasets for case in _cases(model, detector, samples, cache)]
    surveyed = [one.present for one in cases if one.surveyed]
    if min(sum(surveyed), len(surveyed) - sum(surveyed)) < FEWEST:
        raise DatasetError(
            f"outside their test rows, the datasets need {FEWEST} names with boxes, and {FEWEST} that are absent from "
            'the same pictures. Write an absent one as "boxes": {"cup": []}'
        )
    weights = _fit_weights(cases)
    odds, record = _fit_odds(cases, weights, finding.placing)
    fitted = Weights.model_validate(dict(zip(Weights.model_fields, weights.tolist(), strict=True)))
    chances = detector.chances.model_copy(update={"weights": fitted, "odds": odds})
    training = model.info.training | {"seeing": {"images": sum(map(len, datasets))} | record}
    return model.changed(finding=finding.model_copy(update={"chances": chances}), training=training)


def _with_nouns(model: Model, nouns: tuple[str, ...]) -> Model:
    """And with the default weights."""
    info = model.info
    stored = dict(
        zip(info.finding.chances.nouns if info.finding.chances else (), model.network.noun_texts, strict=True)
    )
    if new := [noun for noun in nouns if noun not in stored]:
        stored |= zip(new, model.stored_texts(new), strict=True)
    return model.changed(
        model.network.with_names(noun_texts=torch.stack([stored[noun] for noun in nouns])),
        architecture=info.architecture.model_copy(update={"nouns": len(nouns)}),
        finding=info.finding.model_copy(update={"chances": Chances(nouns=nouns), "scoring": None}),
    )


def _cases(model: Model, detector: ChanceDetector, samples: Sequence[Sample], cache: Path | None) -> Iterator[Case]:
    """A thing that the dataset names by its colours is absent in any colour that it never has."""
    labels = [located(sample, model.info.vocabulary.spelt) for sample in samples]
    every, start = set().union(*labels), list(Weights().model_dump().values())
    samples, labels = [one for one, own in zip(samples, labels, strict=True) if own], list(filter(None, labels))
    for sample, own, frame in zip(samples, labels, cached_frames(model, samples, cache), strict=True):
        split = map(split_colour, own)
        kinds = Counter(kind for colour, kind in split if colour != NO_COLOUR)
        others = {f"{colour} {kind}" for kind in kinds for colour in COLOURS if kinds[kind] > 1} - every
        named = dict.fromkeys(sorted(others), np.zeros((0, 4))) | own
        for boxes, (proposed, inputs) in zip(named.values(), detector.inputs(frame, list(named)), strict=True):
            rows = (inputs @ inputs.new_tensor(start)).argsort(descending=True)[:CONTENDERS]
            labelled = None if boxes is None else torch.from_numpy(boxes).float()
            surveyed = bool(sample.absent) and boxes is not None
            yield Case(proposed.candidates.boxes[rows].cpu(), inputs[rows].cpu().numpy(), labelled, surveyed)


def _fit_weights(cases: Sequence[Case]) -> np.ndarray:
    """A softmax over each name's boxes and its being absent. Where no box is known to be right, any may be."""
    count = min(len(one.inputs) for one in cases)
    inputs = np.stack([one.inputs[:count] for one in cases]).astype(float)
    right, present = np.stack([one.right(one.boxes[:count]) for one in cases]), [one.present for one in cases]
    allowed = np.where(right | ~right.any(1, keepdims=True), 0, -np.inf)[present]
    start = np.array(list(Weights().model_dump().values()))

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, change = inputs @ weights, weights - start
        totals = np.logaddexp(logsumexp(scores, 1), 0)
        errors = np.exp(scores - totals[:, None])
        errors[present] -= softmax(scores[present] + allowed, 1)
        loss = totals.sum() - logsumexp(scores[present] + allowed, 1).sum() + STIFFNESS * change @ change / 2
        return loss, np.tensordot(errors, inputs, 2) + STIFFNESS * change

    return _least(cost, start)


def _fit_odds(cases: Sequence[Case], weights: np.ndarray, placing: Placing) -> tuple[Odds, dict[str, float]]:
    surveyed = [one for one in cases if one.surveyed]
    places = [Gathered.of(one.boxes, torch.from_numpy(one.inputs @ weights), placing) for one in surveyed]
    totals, present = np.array([one.total for one in places]), np.array([one.present for one in surveyed])
    present_slope, present_bias = _logistic(totals[:, None], present)
    levels = np.concatenate([np.stack([one.levels, one.levels - one.levels[0]], 1) for one in places])
    right = np.concatenate([a.right(torch.from_numpy(b.boxes)) for a, b in zip(surveyed, places, strict=True)])
    box_slope, behind_slope, box_bias = _logistic(levels, right)
    chances = expit(present_slope * totals + present_bias)
    order = np.argsort(-chances)
    trusted = np.cumsum(present[order]) >= TRUSTED * np.arange(1, len(order) + 1)
    odds = Odds(
        present_slope=present_slope,
        present_bias=present_bias,
        box_slope=box_slope,
        behind_slope=behind_slope,
        box_bias=box_bias,
        absent_below=float(np.quantile(chances[present], DENIED).clip(1e-3, 0.5).round(3)),
        present_above=float(chances[order][trusted].min(initial=1).clip(0.5, 0.99).round(2)),
    )
    record: dict[str, float] = {}
    for side, rows in ("present", present), ("absent", ~present):
        record |= {side: int(rows.sum()), f"{side}_seen": round(float(np.mean(chances[rows] > odds.present_above)), 3)}
    return odds, record


def _logistic(inputs: np.ndarray, labels: np.ndarray) -> list[float]:
    """The slopes, which are positive, and then the bias."""
    signed = np.where(labels, 1, -1)[:, None] * np.column_stack([inputs, np.ones(len(inputs))])

    def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
        logits = signed @ point
        return STIFFNESS * point @ point / 2 - log_expit(logits).sum(), STIFFNESS * point - expit(-logits) @ signed

    return list(_least(cost, np.zeros(signed.shape[1]), inputs.shape[1]).tolist())


def _least(cost: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, positive: int = 0) -> np.ndarray:
    bounds = [(0.01 if row < positive else None, None) for row in range(len(start))]
    return np.asarray(minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds).x.round(2))
