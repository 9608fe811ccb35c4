"""Fit the temperature and the UNKNOWN band to validation facts."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit

from phier.calibration import Calibration
from phier.training.recipe import CalibrationSettings


def calibrate(
    logits: np.ndarray, labels: np.ndarray, frame_distances: np.ndarray, settings: CalibrationSettings
) -> Calibration:
    temperature = fit_temperature(logits, labels)
    probabilities = expit(logits / temperature)
    margin = settings.frame_margin
    return Calibration(
        temperature=temperature,
        true_above=_threshold(probabilities, labels, settings),
        false_below=1 - _threshold(1 - probabilities, ~labels, settings),
        max_frame_distance=2.0 if margin is None else float(np.clip(margin * frame_distances.max(), 0, 2)),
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
