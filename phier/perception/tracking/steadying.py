"""Searches of the same pixels differ by the sensor's noise. So an object that has not changed keeps its past."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from phier.perception.boxes import nesting, overlap
from phier.perception.detect import Detection
from phier.perception.tracking.track import Carried, Size

# A reading is the logit by which a search lists a place, or fails to.
WEIGHT = 1 / 3  # of a search in a place's mean reading
SLACK = 1.0  # by which that mean may fall short while the object stays listed
PASSED_OVER = -3.0  # the reading of a place that a search did not weigh
BARELY = 0.05  # the least logit of a name that has an instance
SAME_PLACE, NESTED = 0.5, 0.7  # the overlap from which two boxes are one place, and the nesting from which one object


def steadied(
    detection: Detection, earlier: Sequence[Carried], unchanged: Sequence[Carried], size: Size
) -> tuple[float, list[Carried]]:
    """The name's logit and its places.

    `unchanged` are the instances among the `earlier` places whose pixels are the same. What a caller gives has no past.
    """
    places = [Carried(place, rank, size) for rank, place in enumerate(detection.places)]
    if math.isinf(detection.evidence):
        return detection.evidence, places
    listed, held = [one for one in places if one.is_listed], []
    newcomers = [one for one in listed if not _at(one, earlier)]
    for old in (one for one in unchanged if math.isfinite(one.evidence)):
        same = _at(old, listed) or [one for one in listed if nesting(one.box, old.box) >= NESTED] or _at(old, places)
        past = max(old.evidence, 0) if old.mean is None else old.mean
        mean = past + WEIGHT * ((_reading(same[0], detection) if same else PASSED_OVER) - past)
        if same and same[0].is_listed:
            places = [replace(one, mean=mean) if one is same[0] else one for one in places]
        elif mean > -SLACK and not any(one.evidence > old.evidence for one in newcomers):
            places = [one for one in places if one not in same]
            held.append(Carried(old.place._replace(id=None), old.rank, size, mean=mean))
    if not held:
        return detection.evidence, places
    places = sorted(held + places, key=lambda one: (not one.is_listed, -one.found.chance))
    total = max(sum(one.found.chance for one in places), 1)
    return max(detection.evidence, presence_of(held)), [
        replace(one, rank=rank, found=one.found._replace(chance=one.found.chance / total))
        for rank, one in enumerate(places)
    ]


def presence_of(instances: Iterable[Carried]) -> float:
    """The logit that their name is in view, by these alone."""
    return max(BARELY, *(one.evidence for one in instances))


def _at(place: Carried, others: Sequence[Carried]) -> list[Carried]:
    return [one for one in others if overlap(one.box, place.box) >= SAME_PLACE]


def _reading(place: Carried, detection: Detection) -> float:
    if place.is_listed:
        return max(place.evidence, 0)
    return PASSED_OVER if place.rank else min(detection.evidence, 0)
