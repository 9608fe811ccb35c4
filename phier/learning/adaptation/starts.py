"""Where a lesson may start: each cue, read either way round and at several thresholds, with its odds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phier.learning.adaptation.candidates import Candidates
from phier.predicates.cues import is_measurement
from phier.predicates.evidence import Evidence

# The odds of the model's present guess, and of starting from nothing, against about 1 for all the other cues.
OWN, NOTHING = 1.0, 0.1
OWN_THRESHOLDS, OWN_SLOPES = {0.0: 0.5, -2.5: 0.15, 2.5: 0.15, -5.0: 0.1, 5.0: 0.1}, (0.4, 1.0)  # of its logit
WORDS_THRESHOLDS, WORDS_SLOPES = {0.0: 0.6, -1.0: 0.2, 1.0: 0.2}, (0.5, 1.0)  # of the lead of a state's words
THRESHOLDS, SLOPES = 12, (-32.0, -8.0, 8.0, 32.0)  # across the range of a measurement
# Half of these measurements' odds go to the threshold 0.
NATURAL_ZERO = ("#dx", "#dy", "#dsize", "#x", "#metres farther", "#metres higher", "#metres taller")

Start = tuple[int, float, float, float]


class Starts(NamedTuple):
    """(V,) each. The last one starts from nothing."""

    columns: np.ndarray
    thresholds: np.ndarray
    slopes: np.ndarray
    log_odds: np.ndarray


def list_starts(candidates: Candidates, evidence: Evidence) -> Starts:
    """No label has a part in them."""
    rows: list[Start] = []
    for column, (cue, odds) in enumerate(zip(candidates.cues, candidates.odds, strict=True)):
        if is_measurement(name := cue.split("(")[0]):
            rows += _across_range(column, evidence.cues[:, column], odds, name in NATURAL_ZERO)
        else:
            rows += [(column, 0.0, slope, odds / 2) for slope in (1.0, -1.0)]
    if candidates.own is not None:
        rows += _own(candidates.own, OWN_THRESHOLDS, [candidates.own_sign * one for one in OWN_SLOPES])
    if candidates.crop and candidates.wording:
        rows += _own(len(candidates.cues), WORDS_THRESHOLDS, list(WORDS_SLOPES))
    columns, thresholds, slopes, odds = np.array([*rows, (-1, 0.0, 0.0, NOTHING)]).T
    return Starts(columns.astype(np.int64), thresholds, slopes, np.log(odds / odds.sum()))


def _own(column: int, thresholds: dict[float, float], slopes: list[float]) -> Iterator[Start]:
    return ((column, at, slope, OWN * share / len(slopes)) for at, share in thresholds.items() for slope in slopes)


def _across_range(column: int, values: np.ndarray, odds: float, has_zero: bool) -> Iterator[Start]:
    measured = values[~np.isnan(values)]
    if len(measured) and (span := float(np.ptp(measured))) > 1e-6:
        each = odds / len(SLOPES) / (1 + has_zero)
        for slope in SLOPES:
            grid = measured.min() + span * (np.arange(THRESHOLDS) + 0.5) / THRESHOLDS
            yield from ((column, at, slope / span, each / THRESHOLDS) for at in grid)
            yield from [(column, 0.0, 2 * slope / span, each)] * has_zero
