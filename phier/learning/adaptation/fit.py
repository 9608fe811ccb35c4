"""Fit a lesson: weigh each start, as it is and as the examples move it, by how well it foretells the labels.

A move is a ridge regression of what the start leaves unexplained, on the features of one space. It is scored on each
group of examples as fitted without that group, since any few points can be separated. Unlike one fitted layer, the
vote stays unsure where several explanations remain.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax

from phier.learning.adaptation.candidates import Candidates
from phier.learning.adaptation.starts import list_starts
from phier.predicates.evidence import CROP, OBJECTS, Evidence
from phier.predicates.lesson import BALL, GEOMETRY, RELATIVES, SPACES, UNMOVED, Lesson, Spaces, columns_of, start_values

STILL = 0.5  # the odds that a start needs no move, against those of a move in each space:
SPACE_ODDS = {BALL: 0.3, RELATIVES: 0.3, GEOMETRY: 0.1, OBJECTS: 0.1, CROP: 1.0}
SHARPNESS, SHARPNESS_ODDS = np.array([2.0, 4.0, 8.0]), np.array([0.2, 0.4, 0.4])
NOISE = 0.05  # the chance that a label is wrong
# Against 1 for the variance of a move: that of its offset, that of a label, and that of a label given its crop.
OFFSET, RIDGE, CROP_RIDGE = 2.0, 0.5, 0.2
MOVED = 8  # so many starts with the best odds are moved, and as many that explain the labels best
VOTERS = 256  # draws from the posterior that are kept
LEAST_SPREAD = 0.02  # of a measurement; one that hardly varies among the examples must not be magnified
LEAST_SHARE = 0.05  # of the vote, below which a space or the words are not worth computing in each frame


class _Space(NamedTuple):
    features: np.ndarray  # (n, width)
    variances: np.ndarray  # (width,): of a move along each feature, before any label
    covariance: np.ndarray  # (n, n): of the labels


class _Voters(NamedTuple):
    space: int
    starts: np.ndarray  # (K,)
    scores: np.ndarray  # (SHARPNESS, K): the log of odds times likelihood


class Fitter:
    """Holds all that does not depend on the labels, so that fitting again, to fewer or to shuffled ones, is quick."""

    def __init__(self, candidates: Candidates, evidence: Evidence, groups: np.ndarray, spaces: Spaces) -> None:
        self._starts, self._groups, self._words = list_starts(candidates, evidence), groups, len(candidates.cues)
        self._levels = start_values(evidence, *self._starts[:3]).astype(np.float32)  # (n, V)
        self._if_false, self._if_true = (_log_likelihood(sign * self._levels) for sign in (-1, 1))
        names = [*(BALL, RELATIVES, GEOMETRY, OBJECTS) * bool(candidates.cues), *[CROP] * candidates.crop]
        made = {name: _space(name, candidates, spaces(name, evidence)) for name in names if SPACE_ODDS[name]}
        self._spaces = {SPACES.index(name): space for name, space in made.items() if space}
        self._all_odds = STILL + sum(SPACE_ODDS[SPACES[space]] for space in self._spaces)

    def lesson(self, labels: np.ndarray, rows: np.ndarray) -> Lesson:
        """From these rows of the examples alone."""
        inverses = self._inverses(rows)
        parts = self._voters(labels, rows, self._misses(rows, inverses))
        total = logsumexp([logsumexp(part.scores) for part in parts])
        parts = [part for part in parts if logsumexp(part.scores) - total >= np.log(LEAST_SHARE)]
        spaces, starts, sharpness, scores = (
            np.concatenate([one.ravel() for one in column])
            for column in zip(
                *(np.broadcast_arrays(one.space, one.starts, SHARPNESS[:, None], one.scores) for one in parts),
                strict=True,
            )
        )
        worded = self._starts.columns[starts] == self._words
        if softmax(scores)[worded].sum() < LEAST_SHARE:
            scores[worded] = -np.inf
        # Evenly spaced draws keep the share of the many unlikely voters, which the best few would leave out.
        drawn = np.searchsorted(np.cumsum(softmax(scores)), (np.arange(VOTERS) + 0.5) / VOTERS)
        kept, votes = np.unique(drawn, return_counts=True)
        spaces, starts = spaces[kept], starts[kept]
        unexplained = np.where(labels[rows], 1, -1)[:, None] - self._levels[np.ix_(rows, starts)]
        moves = {
            space: self._moves(space, rows, inverse @ unexplained[:, spaces == space])
            for space, inverse in inverses.items()
            if space in spaces
        }
        columns, thresholds, slopes = (one[starts] for one in self._starts[:3])
        return Lesson(columns, thresholds, slopes, sharpness[kept], votes / VOTERS, spaces, moves)

    def supports(self, labellings: list[np.ndarray]) -> Iterator[float]:
        """The log likelihood of each way to label all the examples."""
        rows = np.arange(len(self._groups))
        misses = self._misses(rows, self._inverses(rows))
        for labels in labellings:
            scores = np.concatenate([one.scores for one in self._voters(labels, rows, misses)], 1)
            yield float(scores.max() + np.log(np.exp(scores - scores.max()).sum()))

    def _inverses(self, rows: np.ndarray) -> dict[int, np.ndarray]:
        return {index: np.linalg.inv(space.covariance[np.ix_(rows, rows)]) for index, space in self._spaces.items()}

    def _misses(self, rows: np.ndarray, inverses: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
        """By space, (n, n): from what a start leaves unexplained, to what its move still misses in a left-out group."""
        misses = {space: np.empty_like(inverse) for space, inverse in inverses.items()}
        for own in (np.flatnonzero(self._groups[rows] == group) for group in np.unique(self._groups[rows])):
            for space, inverse in inverses.items():
                misses[space][own] = np.linalg.solve(inverse[np.ix_(own, own)], inverse[own])
        return misses

    def _voters(self, labels: np.ndarray, rows: np.ndarray, misses: dict[int, np.ndarray]) -> list[_Voters]:
        counted = np.bincount(rows, minlength=len(labels)).astype(np.float32)
        odds, signs = self._starts.log_odds, np.where(labels[rows], 1, -1)[:, None]
        prior = np.log(SHARPNESS_ODDS / self._all_odds)[:, None] + odds
        still = prior + np.log(STILL) + (counted * labels) @ self._if_true + (counted * ~labels) @ self._if_false
        likeliest = (np.argsort(-one, kind="stable")[:MOVED] for one in (odds, still.max(0)))
        moved = np.unique(np.concatenate([*likeliest, [len(odds) - 1]]))
        parts, unexplained = [_Voters(UNMOVED, np.arange(len(odds)), still)], signs - self._levels[np.ix_(rows, moved)]
        for space, miss in misses.items():
            scores = _log_likelihood(1 - signs * (miss @ unexplained)).sum(1)
            parts.append(_Voters(space, moved, prior[:, moved] + np.log(SPACE_ODDS[SPACES[space]]) + scores))
        return parts

    def _moves(self, space: int, rows: np.ndarray, duals: np.ndarray) -> np.ndarray:
        features, variances, _ = self._spaces[space]
        mean = features.mean(0)
        directions = variances[:, None] * ((features[rows] - mean).T @ duals)
        return np.vstack([directions, duals.sum(0) - mean @ directions]).astype(np.float32)


def _log_likelihood(margins: np.ndarray) -> np.ndarray:
    """(n, V) to (SHARPNESS, n, V). A margin is a voter's level, times the sign of the label."""
    sharpness = SHARPNESS.astype(margins.dtype)[:, None, None]
    return np.asarray(np.log(NOISE + (1 - 2 * NOISE) * expit(sharpness * margins.clip(-1, 1))))


def _space(name: str, candidates: Candidates, features: np.ndarray) -> _Space | None:
    """None if all the examples are alike in it."""
    features = features.astype(float)
    centred = features - features.mean(0)
    variances = (
        candidates.odds[columns] if (columns := columns_of(name, candidates.cues)) else np.ones(features.shape[1])
    )
    if name == GEOMETRY:  # whose features have different units
        variances = variances / (centred.std(0) + LEAST_SPREAD) ** 2
    if (spread := float(centred.var(0) @ variances)) < 1e-9:
        return None
    variances = variances / spread
    noise = np.eye(len(features)) * (CROP_RIDGE if name == CROP else RIDGE)
    return _Space(features, variances, (centred * variances) @ centred.T + OFFSET + noise)
