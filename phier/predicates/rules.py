"""The rules that releases 0.1 and 0.2 taught. Stored ones answer as they did; no new one is made."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from phier.predicates.evidence import Evidence

NOISE = 0.03


@dataclass(frozen=True)
class Rules:
    """R rules. Each is the AND of up to T tests, sigmoid(slope (cue - threshold)), or the negation of that."""

    columns: np.ndarray  # (R, T): the cue of each test, where the looks follow the named cues; -1 for no test
    thresholds: np.ndarray  # (R, T)
    slopes: np.ndarray  # (R, T)
    negated: np.ndarray  # (R,) bool
    weights: np.ndarray  # (R,), summing to 1
    directions: np.ndarray  # along which each look becomes one more cue, end to end
    offsets: np.ndarray  # one for each look

    def probability(self, evidence: Evidence, sharpness: tuple[float, float]) -> np.ndarray:
        """(n,). `sharpness` are factors for the vote's logit, when negative and when positive."""
        directions = np.split(self.directions, np.cumsum([look.shape[1] for look in evidence.looks])[:-1])
        likeness = (
            np.stack([look @ one for look, one in zip(evidence.looks, directions, strict=True)], 1) - self.offsets
        )
        values = np.concatenate([evidence.cues, likeness], 1)[:, self.columns]
        passes = expit(np.nan_to_num(self.slopes * (values - self.thresholds)))
        holds = np.where(self.columns < 0, 1, passes).prod(-1)
        vote = NOISE + (1 - 2 * NOISE) * np.where(self.negated, 1 - holds, holds) @ self.weights
        return np.asarray(expit(logit(vote) * np.where(vote < 0.5, *sharpness)))
