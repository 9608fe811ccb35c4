"""Fit the chance that a named object is in a picture, from the score of its best box."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

from phier.core.errors import DatasetError, ModelError
from phier.core.query import Term
from phier.data.cache import cached_frames
from phier.data.dataset import Sample
from phier.perception.proposals import ProposalDetector
from phier.runtime.model import Model

# Things of many sizes that few pictures of a room or a table show. One that a dataset names is not used with it.
# fmt: off
ABSENT = (
    "zebra", "motorcycle", "rabbit", "violin", "hamburger", "umbrella", "helmet", "teddy bear", "watermelon", "candle",
    "basketball", "hair dryer", "tennis racket", "trumpet", "lobster", "roller skate", "padlock", "binoculars",
    "parrot", "coconut", "wheelbarrow", "boxing glove", "sewing machine", "dumbbell",
)
# fmt: on
ABSENT_WEIGHT = 2.0  # of the absent names in all, against 1 for the present: a thing seen wrongly is the worse mistake
LEAST_NAMES, SLOPES = 20, (0.1, 5.0)


def fit_seeing(model: Model, datasets: Sequence[Sequence[Sample]], cache: Path | None = None) -> Model:
    """An object is present where a label or a box names it. Each dataset weighs the same."""
    detector, scoring = model.perceiver.detectors.get("proposals"), model.info.finding.scoring
    if not isinstance(detector, ProposalDetector) or model.readouts or model.info.calibration.leniency:
        raise ModelError("this needs a model with OWL-ViT that was not adapted. Start from one such as household")
    parts = [_measure(model, detector, samples, cache) for samples in datasets]

    def cost(point: np.ndarray) -> float:
        slope, threshold = point
        return -sum(
            log_expit(slope * (present - threshold)).mean()
            + ABSENT_WEIGHT * log_expit(slope * (threshold - absent)).mean()
            for present, absent in parts
        )

    slope, threshold = (
        minimize(cost, np.array([1.0, scoring.seen_score]), bounds=[SLOPES, (None, None)]).x.round(2).tolist()
    )
    record: dict[str, float] = {"images": sum(map(len, datasets))}
    for side, scores in zip(("present", "absent"), map(np.concatenate, zip(*parts, strict=True)), strict=True):
        record |= {side: len(scores), f"{side}_seen": float(np.mean(scores >= threshold))}
    fitted = scoring.model_copy(update={"seen_slope": slope, "seen_score": threshold})
    finding = model.info.finding.model_copy(update={"scoring": fitted})
    return model.changed(finding=finding, training=model.info.training | {"seeing": record})


def _measure(
    model: Model, detector: ProposalDetector, samples: Sequence[Sample], cache: Path | None
) -> tuple[np.ndarray, np.ndarray]:
    """The best scores of the names that are in their pictures, and of those that are not."""
    spelt, threshold = model.info.vocabulary.spelt, model.info.finding.scoring.seen_score
    named = [
        sorted({*spelt([*one.boxes, *(Term.of(name).name for fact in one.facts for name in fact.arguments)])})
        for one in samples
    ]
    others, present, absent = sorted(set(ABSENT).difference(*named)), list[float](), list[float]()
    if sum(map(len, named)) < LEAST_NAMES:
        raise DatasetError(f"a dataset names fewer than {LEAST_NAMES} objects outside its test rows. Label more")
    for names, frame in zip(named, cached_frames(model, samples, cache), strict=True):
        best = (detector.candidates(frame).scores(detector.search([*names, *others])).amax(1) + threshold).tolist()
        present += best[: len(names)]
        absent += best[len(names) :]
    return np.array(present), np.array(absent)
