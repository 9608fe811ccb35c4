"""Several views of one scene, made into one answer for each query. This module does not import torch."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from phier.core.answer import SURE, Answer, Truth
from phier.core.cause import BLANK, Cause
from phier.core.errors import QueryError
from phier.core.query import ANY, EVERY, VIEWPOINT, VISIBLE, Term, name_key, parse_query
from phier.core.spellings import respelt

THRESHOLD = math.log(SURE / (1 - SURE))  # the log odds from which evidence counts as an answer
STRONGEST = 6.0  # log odds; no one view can outvote all the others


def has_say(answer: Answer) -> bool:
    """A view that misses an object, or has any other doubt than that its picture fits both ways, has no say."""
    return answer.truth is not Truth.UNKNOWN or answer.cause is Cause.AMBIGUOUS


def log_odds(answer: Answer) -> float:
    """Past THRESHOLD exactly if the answer is TRUE or FALSE, whatever band of doubt the model has for it."""
    if math.isnan(answer.probability):
        return 0.0
    lean, limit = answer.probability - 0.5, answer.limits[answer.probability > 0.5] - 0.5
    if lean * limit > 0:  # doubtful boxes draw a probability and its limits towards a half together
        lean *= max((SURE - 0.5) / abs(limit), 1)
    chance = min(max(0.5 + lean, 1e-9), 1 - 1e-9)
    odds = math.log(chance / (1 - chance))
    if answer.truth is Truth.UNKNOWN:
        return math.copysign(min(abs(odds), 0.9 * THRESHOLD), odds)
    return min(max(abs(odds), 1.01 * THRESHOLD), STRONGEST) * (1 if answer.truth is Truth.TRUE else -1)


def judged(query: str, odds: float) -> Answer:
    """Of evidence on the scale of `log_odds`."""
    probability = 1 / (1 + math.exp(-odds)) if odds > -50 else 0.0
    if abs(odds) < THRESHOLD:
        return Answer(query, Truth.UNKNOWN, probability, Cause.AMBIGUOUS.value)
    return Answer(query, Truth.TRUE if odds > 0 else Truth.FALSE, probability)


def fuse(views: Sequence[Sequence[Answer]]) -> list[Answer]:
    """Each view holds the answers to the same queries, in the same order."""
    rows = zip(*views, strict=True)
    return [row[0] if has_viewpoint(row[0].query) else _minding_the_blind(_fuse_one(row), row) for row in rows]


def has_viewpoint(query: str) -> bool:
    """What is left or in front for one camera is not for another, so the first view answers alone."""
    with suppress(QueryError):
        fact = parse_query(query).fact
        return len(fact.arguments) == 2 and respelt(fact).key[0] in VIEWPOINT
    return False


def _minding_the_blind(fused: Answer, answers: Sequence[Answer]) -> Answer:
    """That there is no cup, or what holds of every cup, is not known while a view cannot tell."""
    if fused.truth is Truth.UNKNOWN or not (silent := [one for one in answers if not has_say(one)]):
        return fused
    with suppress(QueryError):
        query = parse_query(fused.query)
        holds, is_sight = (fused.truth is Truth.TRUE) != query.negated, query.fact.key[0] == name_key(VISIBLE)
        quantifiers = {Term.of(one).quantifier for one in query.fact.arguments}
        blind = [one for one in silent if is_sight or one.cause in (None, Cause.SPOILT) or one.reason == str(BLANK)]
        if blind and (EVERY in quantifiers if holds else is_sight or ANY in quantifiers):
            return replace(fused, truth=Truth.UNKNOWN, reason=blind[0].reason)
    return fused


def _fuse_one(answers: Sequence[Answer]) -> Answer:
    """Only the newest evidence counts, so a view that shows the objects overrules one that remembers them."""
    if any(one.truth is not Truth.UNKNOWN and not one.source for one in answers):  # no second opinion overrules that
        answers = [one for one in answers if not one.source]
    heard = [answer for answer in answers if has_say(answer) or answer.cause is Cause.NOT_CERTIFIED]
    age = min((answer.age for answer in heard), default=0.0)
    voices = [answer for answer in heard if answer.age == age]
    if len(voices) > 1:
        return next(_sightings(voices), _pooled(voices))
    guesses = [answer for answer in answers if not math.isnan(answer.probability)]
    if voices or not guesses:
        return (voices or answers)[0]
    return replace(guesses[0], probability=sum(guess.probability for guess in guesses) / len(guesses))


def _pooled(voices: Sequence[Answer]) -> Answer:
    """Views of one scene share their errors, so their log odds are averaged and not added.

    The result is TRUE only if some view says so, and the mean passes every view's own threshold; and so for FALSE.
    """
    probability = float(expit(np.mean(logit([one.probability for one in voices]).clip(-STRONGEST, STRONGEST))))
    low, high = min(one.limits[0] for one in voices), max(one.limits[1] for one in voices)
    surest = max(voices, key=lambda one: log_odds(one) * (probability - 0.5))
    pooled = replace(surest, probability=probability, limits=(low, high))
    if all(one.truth is surest.truth for one in voices) or not low <= probability <= high:
        return pooled
    return replace(pooled, truth=Truth.UNKNOWN, reason=Cause.AMBIGUOUS.value)


def _sightings(voices: Sequence[Answer]) -> Iterator[Answer]:
    """One view that shows an object, or else may show it, outweighs all that miss it."""
    with suppress(QueryError):
        query = parse_query(voices[0].query)
        if query.fact.key[0] == name_key(VISIBLE):
            for truth in Truth.FALSE if query.negated else Truth.TRUE, Truth.UNKNOWN:
                yield from (one for one in voices if one.truth is truth)
