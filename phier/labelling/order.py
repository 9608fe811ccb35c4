"""Which picture to label next: the one that would teach most, or any new one to certify on."""

from __future__ import annotations

import hashlib
import math
import os
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

from phier.core.answer import Answer
from phier.core.query import Fact, name_key
from phier.labelling.store import Picture
from phier.labelling.thumbnails import SAME, Thumbnails

ENOUGH = 5  # examples of each label, as `adapt` asks for
ENOUGH_BOXED = 3  # pictures with an object's boxes
POOL = 200  # pictures that are weighed against each other at a time
DRAWN = 10  # pictures that are read at a time, in search of one that is no near copy
READING_SECONDS = 0.1  # that a pool may wait for pictures that were not read yet
DIFFERENT = 100  # a difference between thumbnails at which a view is wholly new

Guesses = Mapping[int, Mapping[Fact, Answer]]  # by picture
Counts = Counter[tuple[Fact, bool]]


class Ranking(NamedTuple):
    best: list[Picture]  # the most useful first. It is empty only if nothing is left but near copies.
    copies: int  # that were passed over


def count_labels(pictures: Iterable[Picture]) -> Counts:
    """Those that a model learns from."""
    return Counter(item for one in _learned_from(pictures) for item in one.sample.facts.items())


def count_boxed(pictures: Iterable[Picture]) -> Counter[str]:
    """By `name_key`, the pictures from which a model learns what an object looks like."""
    return Counter(name_key(name) for one in _learned_from(pictures) for name, boxes in one.boxes.items() if boxes)


def _learned_from(pictures: Iterable[Picture]) -> Iterable[Picture]:
    return (one for one in pictures if one.sample.split in ("train", None))


def unmarked(picture: Picture, queries: Sequence[Fact]) -> list[Fact]:
    return [fact for fact in dict.fromkeys([*queries, *picture.marks]) if picture.mark(fact) is None]


def is_open(picture: Picture, queries: Sequence[Fact], thing: str | None = None) -> bool:
    """Whether it lacks a label; or, if a thing is given, that thing's boxes."""
    if thing:
        return picture.boxes_of(thing) is None
    return not (queries or picture.marks) or bool(unmarked(picture, queries))


def spread(pictures: Iterable[Picture]) -> list[Picture]:
    """So that any first few are far apart in the dataset, as neighbours in a recording are alike."""
    return sorted(pictures, key=lambda one: f"{one.number - 1:032b}"[::-1])


def rank(
    pictures: Collection[Picture],
    queries: Sequence[Fact],
    guesses: Guesses,
    thumbnails: Thumbnails,
    passed: Collection[int] = (),
    thing: str | None = None,
) -> Ranking:
    """`passed` are pictures that the user has seen and left. With `thing`, they are ranked for boxing that."""
    counts, done, waiting = count_labels(pictures), list[Picture](), list[Picture]()
    for one in pictures:
        (waiting if one.number not in passed and is_open(one, queries, thing) else done).append(one)
    seen = [one.sample.image for one in _read(done[::-1], thumbnails) if thumbnails.readable(one.sample.image)]
    # Those with a guess come into the first pool, and those that only a check or a score will use into the last.
    waiting = sorted(spread(waiting), key=lambda one: (one.sample.split in ("val", "test"), one.number not in guesses))
    copies, unreadable = 0, []
    while waiting:
        pool = _read(waiting[:POOL], thumbnails)
        taken = {one.number for one in pool}
        waiting = [one for one in waiting if one.number not in taken]
        unreadable += [one for one in pool if not thumbnails.readable(one.sample.image)]
        pool = [one for one in pool if thumbnails.readable(one.sample.image)]
        scores = {
            one.number: min(difference / DIFFERENT, 1)
            + (0 if thing else _worth(unmarked(one, queries), guesses.get(one.number), counts))
            for one, difference in zip(
                pool, thumbnails.differences([one.sample.image for one in pool], seen), strict=True
            )
            if difference > SAME
        }
        copies += len(pool) - len(scores)
        if scores:
            return Ranking(
                sorted((one for one in pool if one.number in scores), key=lambda one: -scores[one.number]), copies
            )
    return Ranking([] if thing else unreadable, copies)


def draw(
    pictures: Collection[Picture],
    queries: Sequence[Fact],
    thumbnails: Thumbnails,
    passed: Collection[int] = (),
    thing: str | None = None,
) -> Ranking:
    """At random, since a promise is about usual pictures. A scene counts once, so none that has a label comes again."""
    told = [one for one in pictures if one.is_told]
    waiting = [one for one in pictures if one.number not in passed and is_open(one, queries, thing)]
    if begun := [one for one in waiting if one.is_told and one.sample.split == "test"]:
        return Ranking(begun, 0)
    groups = {one.sample.group for one in told if one.sample.group}
    waiting = [one for one in waiting if not (one.is_told or one.sample.group in groups or one.sample.split == "train")]
    waiting.sort(key=lambda one: hashlib.sha256(os.fsencode(one.name)).digest())
    seen = [one.sample.image for one in _read(told[::-1], thumbnails) if thumbnails.readable(one.sample.image)]
    for start in range(0, len(waiting), DRAWN):
        pool = [one for one in waiting[start : start + DRAWN] if thumbnails.readable(one.sample.image)]
        if new := [*compress(pool, thumbnails.differences([one.sample.image for one in pool], seen) > SAME)]:
            return Ranking(new, 0)
    return Ranking([], sum(thumbnails.readable(one.sample.image) for one in waiting))


def _read(pictures: Sequence[Picture], thumbnails: Thumbnails) -> list[Picture]:
    """Those that have a thumbnail, or get one in time. The first always does."""
    end, ready = time.monotonic() + READING_SECONDS, list[Picture]()
    for one in pictures:
        if one.sample.image in thumbnails or not ready or time.monotonic() < end:
            thumbnails.readable(one.sample.image)
            ready.append(one)
    return ready


def _worth(facts: Sequence[Fact], guesses: Mapping[Fact, Answer] | None, counts: Counts) -> float:
    """From 0 to 2: that a fact has a label of which there are too few, or else that the model is unsure of it."""
    worths = []
    for fact in facts:
        chance = guesses[fact].probability if guesses and fact in guesses else math.nan
        doubt = 0.5 if math.isnan(chance) else 1 - abs(2 * chance - 1)
        true, false = (max(ENOUGH - counts[fact, label], 0) for label in (True, False))
        chance = 0.5 if math.isnan(chance) else chance
        worths.append(
            2 * (chance * true + (1 - chance) * false) / (true + false) + doubt / 4 if true + false else doubt
        )
    return max(worths, default=0.0)
