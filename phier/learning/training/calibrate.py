"""Fit the temperature and the UNKNOWN bands to validation facts."""

from __future__ import annotations

import math

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit
from torch import Tensor
from torch.nn import functional

from phier.core.names import kind_of
from phier.learning.training.loop import score
from phier.learning.training.recipe import CalibrationSettings
from phier.learning.training.stream import Stream
from phier.nn.network import PictureNetwork
from phier.predicates.calibration import Band, Calibration
from phier.predicates.model_info import ModelInfo
from phier.predicates.vocabulary import Vocabulary
from phier.pretrained.backbone import are_grey

AXIS_FRAMES = 20_000  # the most training frames from which their axes are taken
FAMILIAR_SHARE = 0.98  # of the validation frames, for a model with a detector
COLOURED_SHARE = 0.85  # the same for a kind of object that is named by colour, of the frames that show it


def calibrate(
    network: PictureNetwork,
    info: ModelInfo,
    training: Stream,
    validation: Stream,
    settings: CalibrationSettings,
) -> Calibration:
    """Also sets the network's `frame_axes`."""
    vocabulary, has_detector = info.vocabulary, info.finding.takes_any_name
    logits, labels, predicates = score(network, validation, answerable=has_detector)
    if not len(logits):  # it sees nothing yet
        logits, labels, predicates = score(network, validation)
    temperature = fit_temperature(logits, labels)
    probabilities = expit(logits / temperature)
    spread = Stream(training.store, training.indices[:: math.ceil(len(training) / AXIS_FRAMES)])
    axes = torch.linalg.svd(functional.normalize(_pooled(network, spread), dim=-1), full_matrices=False)[2]
    network.frame_axes[: len(axes)] = axes[: len(network.frame_axes)]
    distances, margin = network.frame_distance(_pooled(network, validation)), settings.frame_margin
    # Past the limit a model turns to its detector, which does less harm than trusting the wrong masks.
    farthest = float(distances.quantile(FAMILIAR_SHARE) if has_detector else distances.max())
    limit = 2.0 if margin is None else float(np.clip(margin * farthest, 0, 2))
    return Calibration(
        temperature=temperature,
        bands={
            name: fit_band(probabilities[predicates == index], labels[predicates == index], settings)
            for index, name in enumerate(vocabulary.predicates)
        },
        max_frame_distance=limit,
        object_distances=_object_limits(vocabulary, validation, distances.cpu() * margin, limit)
        if has_detector and margin
        else {},
        needs_colour=not has_detector and not any(are_grey(example.features.pixels) for example in training),
    )


def _object_limits(vocabulary: Vocabulary, validation: Stream, distances: Tensor, limit: float) -> dict[str, float]:
    """Tighter limits for objects that are named by colour.

    Photographs of such plain things can pass for renders, and the trained masks then misname their shades. The
    detector does about as well on both, so it gets the doubtful frames.
    """
    kinds = [
        {kind_of(vocabulary.objects[index]) for index in one.objects[one.seen == 1].tolist()} for one in validation
    ]
    limits = {}
    for name in (name for name in vocabulary.objects if kind_of(name) != name):
        shown = distances[[kind_of(name) in frame for frame in kinds]]
        if len(shown) and (own := float(shown.quantile(COLOURED_SHARE))) < limit:
            limits[name] = own
    return limits


@torch.no_grad()
def _pooled(network: PictureNetwork, examples: Stream) -> Tensor:
    """(B, D), by the backbone as it is after training."""
    features = (
        network.backbone.encode_images(one.features.pixels) if network.backbone else one.features for one in examples
    )
    return torch.cat([one.pooled for one in features]).float().to(network.device)


def fit_band(probabilities: np.ndarray, labels: np.ndarray, settings: CalibrationSettings) -> Band:
    return Band(
        false_below=round(1 - _threshold(1 - probabilities, ~labels, settings), 12),
        true_above=_threshold(probabilities, labels, settings),
    )


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """Minimise the cross-entropy against Platt's targets, which keep a small, clean set from claiming certainty."""
    positives, negatives = labels.sum(), (~labels).sum()
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def cross_entropy(log_temperature: float) -> float:
        scaled = logits / np.exp(log_temperature)
        return float(-np.mean(targets * log_expit(scaled) + (1 - targets) * log_expit(-scaled)))

    return float(np.exp(minimize_scalar(cross_entropy, bounds=(-3, 6), method="bounded").x))


def _threshold(confidence: np.ndarray, correct: np.ndarray, settings: CalibrationSettings) -> float:
    """The lowest confidence, from the least allowed, above which at most `max_error` of the facts are wrong."""
    mistakes = np.unique(confidence[~correct & (confidence > settings.min_confidence)])
    return next(  # the last candidate leaves no mistake above it
        float(threshold)
        for threshold in (settings.min_confidence, *mistakes)
        if np.sum(~correct & (confidence > threshold)) <= settings.max_error * np.sum(confidence > threshold)
    )
