"""Fit a lesson, and try it on pictures that it did not learn from, against chance and against the present model."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np

from phier.learning.adaptation.candidates import Candidates
from phier.learning.adaptation.fit import Fitter
from phier.learning.adaptation.scopes import FEWEST
from phier.predicates.calibration import Band
from phier.predicates.evidence import Examples
from phier.predicates.lesson import Lesson, Spaces

BAND = Band(false_below=0.2, true_above=0.8)
ENOUGH = 5  # examples of each label that the published figures assume
FOLDS, MOST_FITTED = 5, 1000  # of more examples, a random so many are fitted
MOST_DOUBTED = 0.25  # of the examples, that may be set aside as wrong
WEAKEST = 0.7  # the balanced accuracy on left-out pictures that a lesson needs
WRONG_COST = 2.0  # of a wrong answer, against 1 for a right one and 0 for UNKNOWN
CHANCE = 0.05  # the share of shuffled labels that may fit as well as the real ones
SHUFFLES, PLAIN_SUPPORT = 199, math.log(1000)  # chance gives such support once in a thousand times, so none are tried


@dataclass(frozen=True)
class Trial:
    lesson: Lesson
    chances: np.ndarray  # (n,): of each example, by the lesson as fitted without its group
    answers: np.ndarray  # as `Examples.answers`
    accuracy: float  # balanced
    fault: str  # why the lesson must not answer, if so
    remedy: str


def try_lesson(candidates: Candidates, examples: Examples, spaces: Spaces) -> Trial:
    """The examples have both labels."""
    labels, groups, fitted = examples.labels, independent_groups(examples), _sample(examples.labels)
    fitter = Fitter(candidates, examples.evidence[fitted], groups[fitted], spaces)
    folds, chances = _deal(groups, labels), np.zeros(len(labels))
    for out in (folds == fold for fold in np.unique(folds)):
        partial = fitter.lesson(labels[fitted], np.flatnonzero(~out[fitted]))
        chances[out] = partial.probability(examples.evidence[out], spaces)
    answers = ((chances > BAND.true_above) * 1.0 - (chances < BAND.false_below)) * examples.answerable
    right = (chances >= 0.5) == labels
    accuracy, counts = float(right[labels].mean() + right[~labels].mean()) / 2, (labels.sum(), (~labels).sum())

    fault, remedy = "", _more(labels)
    if min(counts) < FEWEST:
        fault = f"it has too few examples, {counts[0]} true and {counts[1]} false"
    elif accuracy < WEAKEST:
        fault = f"it does not foretell the labels of pictures that are left out (leave-one-out {accuracy:.2f})"
        remedy = "Check the labels, and add pairs of pictures in which little but this fact differs"
    elif worse := _loses(examples, chances, answers):
        fault, remedy = worse, _like_missed(labels, answers)
    elif could_be_chance(fitter, examples[fitted], groups[fitted]):
        fault = "its examples are too few to rule out chance: shuffled labels are often explained as well"
    lesson = fitter.lesson(labels[fitted], np.flatnonzero(_believed(examples, answers)[fitted]))
    return Trial(lesson, chances, answers, accuracy, fault, remedy)


def worth(answers: np.ndarray, labels: np.ndarray) -> float:
    right, wrong = _tally(answers, labels)
    return right - WRONG_COST * wrong


def independent_groups(examples: Examples) -> np.ndarray:
    """What is left out together: a group; or a picture, or even a fact, if too few of those have each label."""
    sides = examples.labels, ~examples.labels
    enough = (
        one for one in (examples.groups, examples.pictures) if all(len(set(one[side])) >= FEWEST for side in sides)
    )
    return next(enough, examples.identities)


def episodes(examples: Examples, groups: np.ndarray) -> np.ndarray:
    """(n,), from 0. A group's examples of the same objects with the same label stand or fall together."""
    keys = np.column_stack([groups, examples.subjects, examples.labels])
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel()


def denied(examples: Examples, answers: np.ndarray) -> np.ndarray:
    """(n,) bool: whether these answers contradict most of the example's episode."""
    blocks, against = episodes(examples, examples.groups), answers == np.where(examples.labels, -1, 1)
    return np.asarray((np.bincount(blocks, against) > np.bincount(blocks) / 2)[blocks])


def could_be_chance(fitter: Fitter, examples: Examples, groups: np.ndarray) -> bool:
    """A permutation test of the lesson's support. Whole episodes change labels, if there are enough of them."""
    labels, blocks, rng = examples.labels, episodes(examples, groups), np.random.default_rng(0)
    if min(len(set(blocks[labels])), len(set(blocks[~labels]))) < ENOUGH:
        blocks = np.arange(len(labels))
    own = labels[np.unique(blocks, return_index=True)[1]]
    (support,) = fitter.supports([labels])
    if (support + math.log(math.comb(len(labels), int(labels.sum())))) * len(own) / len(labels) > PLAIN_SUPPORT:
        return False
    drawn = {(one := rng.permutation(own)).tobytes(): one for _ in range(10 * SHUFFLES)}
    shuffles = [one[blocks] for one in drawn.values() if (one != own).any()][:SHUFFLES]
    allowed = int(CHANCE * (len(shuffles) + 1))  # as good, the labels themselves included
    rivals = (one for one in fitter.supports(shuffles) if one >= support - 1e-3)
    return len(list(islice(rivals, allowed))) >= allowed


def _believed(examples: Examples, answers: np.ndarray) -> np.ndarray:
    """(n,) bool: false for the episodes of several pictures that the others deny, as when an action failed unnoticed.

    A lone picture stays, since that is how a user corrects the model.
    """
    blocks = episodes(examples, examples.groups)
    kept = ~(denied(examples, answers) & (np.bincount(blocks) > 1)[blocks])
    enough = min(kept[examples.labels].sum(), kept[~examples.labels].sum()) >= ENOUGH
    return np.asarray(kept | (not enough or kept.mean() < 1 - MOST_DOUBTED))


def _loses(examples: Examples, chances: np.ndarray, answers: np.ndarray) -> str:
    """How the present model is the better one, if it is.

    Where the answers are worth the same the guesses decide, unless some are not on record, as of a stored rule.
    """
    rows = ~np.isnan(examples.answers)
    labels, old, new = examples.labels[rows], examples.answers[rows], answers[rows]
    then, now = (np.square(np.nan_to_num(one[rows], nan=0.5) - labels).sum() for one in (examples.chances, chances))
    gain, guesses_worse = worth(new, labels) - worth(old, labels), rows.all() and now > then + 1e-6
    return comparison(old, new, labels) if gain < 0 or (not gain and guesses_worse) else ""


def comparison(old: np.ndarray, new: np.ndarray, labels: np.ndarray) -> str:
    then, now = ("{} right and {} wrong".format(*_tally(one, labels)) for one in (old, new))
    return f"it is no better on pictures that it did not learn from, with {now} against the present model's {then}"


def _tally(answers: np.ndarray, labels: np.ndarray) -> tuple[int, int]:
    signed = answers * np.where(labels, 1, -1)
    return int((signed > 0).sum()), int((signed < 0).sum())


def _more(labels: np.ndarray) -> str:
    wanted = ENOUGH if min(labels.sum(), (~labels).sum()) < ENOUGH else ENOUGH + min(labels.sum(), (~labels).sum())
    lacking = {"true": wanted - labels.sum(), "false": wanted - (~labels).sum()}
    return (
        "Add " + " and ".join(f"{count} {label}" for label, count in lacking.items() if count > 0) + " from new scenes"
    )


def _like_missed(labels: np.ndarray, answers: np.ndarray) -> str:
    weaker = "true" if np.mean(answers[labels] > 0) <= np.mean(answers[~labels] < 0) else "false"
    return f"Add pictures that the present model gets wrong or leaves UNKNOWN, above all where it is {weaker}"


def _sample(labels: np.ndarray) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(len(labels))[:MOST_FITTED])


def _deal(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each example's fold. The folds have about the same labels."""
    ranks = {group: rank for rank, group in enumerate(dict.fromkeys(groups[np.argsort(labels, kind="stable")]))}
    return np.array([ranks[group] % FOLDS for group in groups])
