"""Searches of the same pixels differ by the sensor's noise. So an object that has not changed keeps its past."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from scipy.special import logit

from phier.perception.boxes import nesting, overlap
from phier.perception.detect import Detection
from phier.perception.tracking.track import Carried, Size

JITTER = 1.0  # by which noise may lower a logit
MOST_STRIKES = 2  # searches in a row that may lower it by more, before they are believed
SAME_PLACE, NESTED = 0.5, 0.7  # the overlap from which two boxes are one place, and the nesting from which one object


def steadied(
    detection: Detection, seen: Sequence[Carried], is_unchanged: Callable[[Carried], bool], size: Size
) -> tuple[float, list[Carried]]:
    """The name's logit and its places, given the objects that were `seen` so far. What a caller gives has no past."""
    best = next((one for one in detection.places if one.evidence is not None), None)
    places = [
        Carried(place, rank, size, presence=detection.evidence if place is best else place.evidence or 0.0)
        for rank, place in enumerate(detection.places)
    ]
    if math.isinf(detection.evidence):
        return detection.evidence, places
    listed = [one for one in places if one.is_listed]
    unknown = [one for one in listed if not _at(one, seen)]
    held, presence = list[Carried](), detection.evidence
    for old in (one for one in seen if math.isfinite(one.evidence) and is_unchanged(one)):
        same = _at(old, listed) or [one for one in listed if nesting(one.box, old.box) >= NESTED] or _at(old, places)
        fall = max(old.evidence - _logit(same[0], detection), old.presence - detection.evidence) if same else math.inf
        strikes = old.strikes + 1 if fall > JITTER else 0
        is_outdone = any(one.evidence > old.evidence and not is_unchanged(one) for one in unknown)
        if strikes > MOST_STRIKES or is_outdone:
            continue
        presence = max(presence, old.presence)
        if same and same[0].is_listed:
            places = [_raised(one, old, strikes) if one is same[0] else one for one in places]
        else:
            places = [one for one in places if one not in same]
            held.append(Carried(old.place._replace(id=None), old.rank, size, presence=old.presence, strikes=strikes))
    if any(one.rank == 0 for one in held):  # noise has only put another old place first, and that is always listed
        places = [one.as_guess() if one in unknown and not one.rank and is_unchanged(one) else one for one in places]
    return presence, _ranked(held + places) if held else places


def _at(place: Carried, others: Sequence[Carried]) -> list[Carried]:
    return [one for one in others if overlap(one.box, place.box) >= SAME_PLACE]


def _logit(place: Carried, detection: Detection) -> float:
    """Of a detector that gives an unlisted place no chance, the best one has its name's logit."""
    if place.is_listed:
        return place.evidence
    return float(logit(place.found.faint)) if place.found.faint or place.rank else min(detection.evidence, 0)


def _raised(new: Carried, old: Carried, strikes: int) -> Carried:
    found = new.found._replace(evidence=max(new.evidence, old.evidence))
    return replace(new, found=found, presence=max(new.presence, old.presence), strikes=strikes)


def _ranked(places: Sequence[Carried]) -> list[Carried]:
    total = max(sum(one.found.chance for one in places), 1)
    return [
        replace(one, rank=rank, found=one.found._replace(chance=one.found.chance / total))
        for rank, one in enumerate(sorted(places, key=lambda one: (not one.is_listed, -one.found.chance)))
    ]
