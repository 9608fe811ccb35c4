"""The loosest threshold at which an exact binomial test bounds the share of wrong answers.

This is Learn then Test (Angelopoulos and others) over a fixed grid, with the fallback procedure for its many tests.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrin, expit

from phier.core.errors import ConfigError

CONFIDENCE = 0.9
STRICTEST = 0.0001  # share, which takes 23,000 scenes
THRESHOLDS = expit(np.arange(300, -1, -1) / 25)  # from the strictest down to 0.5
FEWEST_OF_A_LABEL = 5  # scenes. Where a fact is never false, a wrong TRUE had no chance to show
MOST_NEEDED, GROWTH = 100_000, 1.02  # scenes, and the step of the search for how many are needed


@dataclass(frozen=True)
class Calls:
    """A predicate's labelled facts, from the side of one answer: TRUE, or else FALSE. (n,) each."""

    sureness: np.ndarray  # the probability that the model gives this answer; 0 where it would never give it
    right: np.ndarray  # bool: whether the label is this answer
    scenes: np.ndarray  # the facts of one scene are not independent, and those of different scenes are
    weights: np.ndarray  # one over the number of labelled pictures in the scene
    lots: np.ndarray  # random, and unrelated to all the above

    def __getitem__(self, rows: np.ndarray) -> Calls:
        return Calls(*(values[rows] for values in vars(self).values()))

    def labelled(self, right: bool) -> int:
        """The scenes that have a fact whose label is this answer, or else the other."""
        return len(np.unique(self.scenes[self.right == right]))


class Bound(NamedTuple):
    threshold: float = 1.0  # which no probability passes, if nothing can be promised
    answered: int = 0
    wrong: int = 0


def check_share(share: float) -> None:
    if not (isinstance(share, Real) and STRICTEST <= share < 0.5):
        raise ConfigError(
            f"the share of wrong TRUEs is {share!r}. Give one from {STRICTEST} to under 0.5, such as 0.05"
        )


def bound(calls: Calls, share: float) -> Bound:
    answered, wrong = _counts(calls)
    if min(map(calls.labelled, (True, False))) < FEWEST_OF_A_LABEL or (at := _loosest(answered, wrong, share)) is None:
        return Bound()
    return Bound(float(THRESHOLDS[at]), int(answered[at]), int(wrong[at]))


def scenes_needed(calls: Calls, share: float) -> int | None:
    """About how many more like these would give a bound. None if no number would."""
    answered, wrong = _counts(calls)
    total = scenes = len(set(calls.scenes))
    if (rarer := min(map(calls.labelled, (True, False)))) < FEWEST_OF_A_LABEL:  # too few to tell how well it does
        own = calls.labelled(True)
        return max(math.ceil((fewest(0, share) - own) / max(own / scenes, 0.5)), FEWEST_OF_A_LABEL - rarer)
    while (total := math.ceil(total * GROWTH)) <= MOST_NEEDED:
        if _loosest(answered * total // scenes, np.rint(wrong * total / scenes).astype(int), share) is not None:
            return total - scenes
    return None


@cache
def fewest(wrong: int, share: float, level: float = 1 - CONFIDENCE) -> int:
    """The number of answers among which so many wrong ones still pass."""
    return math.ceil(float(bdtrin(wrong, level, share)))


def _counts(calls: Calls) -> tuple[np.ndarray, np.ndarray]:
    """At each threshold: the scenes that have an answer, and how many of those count as wrong.

    One answer is drawn from each scene, which makes the count binomial however its facts depend on each other.
    It is raised to the share of all answers that are wrong, in case the scenes with many answers are the worse ones.
    """
    calls, steps = calls[np.lexsort((calls.lots, calls.scenes))], len(THRESHOLDS) + 1
    passed = np.searchsorted(THRESHOLDS[::-1], calls.sureness)  # how many thresholds each fact is above
    # A fact is the one drawn at those of its thresholds that no earlier lot of its scene is above.
    base = steps * calls.scenes
    earlier = (np.r_[0, np.maximum.accumulate(base + passed)[:-1]] - base).clip(0, passed)

    def above(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.bincount(levels, weights, steps)[:0:-1].cumsum()

    is_wrong = ~calls.right
    answered, drawn = (above(passed, one) - above(earlier, one) for one in (np.ones(len(passed)), is_wrong))
    overall = above(passed, calls.weights * is_wrong) / above(passed, calls.weights).clip(1e-9)
    return answered.astype(int), np.maximum(drawn, np.rint(overall * answered)).astype(int)


def _loosest(answered: np.ndarray, wrong: np.ndarray, share: float) -> int | None:
    """Loosen from each start until a test fails. A run that reaches the next start brings its level along."""
    starts = _starts(answered, share)
    chances = bdtr(np.minimum(wrong, answered), answered, share)
    loosest, level = None, 0.0
    for at in range(min(starts, default=len(answered)), len(answered)):
        level += (1 - CONFIDENCE) * starts.count(at) / len(starts)
        loosest, level = (at, level) if level and chances[at] <= level else (loosest, 0.0)
    return loosest


def _starts(answered: np.ndarray, share: float) -> list[int]:
    """The first thresholds with answers enough to pass with 0, 1, 3, 7... wrong ones. No label has a say in them.

    They share the level. So a few answers keep all of it, and among many, one sure mistake does not end the search.
    """
    sizes: list[int] = []
    while True:
        count = len(sizes) + 1
        more = [fewest(2**index - 1, share, (1 - CONFIDENCE) / count) for index in range(count)]
        if more[-1] > answered[-1]:
            return [int(one) for one in np.searchsorted(answered, sizes)]
        sizes = more
