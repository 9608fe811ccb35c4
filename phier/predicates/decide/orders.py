"""Which of several instances is the left one, the nearest or the largest. One leads only by a clear margin."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from phier.core.instance import Instance
from phier.core.phrase_words import BOTTOM, FARTHEST, LARGEST, LEFT, MIDDLE, NEAREST, RIGHT, SMALLEST, TOP

APART = 0.4  # of the smaller one's extent: between the middles of two that are clearly side by side
LARGER = 1.3  # times the area
FARTHER = 1.05  # times the distance
LOWER = 0.15  # of the smaller one's height: between the feet of two that stand at different distances
EDGE = 0.005  # of the picture, within which a box may be cut off
IN_LINE = 1.5  # times as far along one axis as along the other, from which instances are a row or a column
BY_DEPTH = frozenset((TOP, BOTTOM, NEAREST, FARTHEST, LARGEST, SMALLEST))

Span = tuple[float, float]


class Spot(NamedTuple):
    """Where an instance is."""

    instance: Instance
    across: Span  # in pixels of the upright picture
    down: Span
    is_cut: bool
    distance: float | None = None  # in metres
    heights: Span | None = None  # in metres along gravity

    @staticmethod
    def of(instance: Instance, box: Sequence[float], size: Sequence[int], measured: Instance | None) -> Spot:
        (x0, y0, x1, y1), shares = box, np.divide(box, np.tile(size, 2))
        spot = Spot(instance, (x0, x1), (y0, y1), bool(shares.min() < EDGE or shares.max() > 1 - EDGE))
        if not (measured and measured.position and (extent := measured.extent)):
            return spot
        level, half = float(np.dot(extent.centre, extent.axes[2])), max(extent.size[2], 0.02) / 2
        return spot._replace(distance=math.hypot(*measured.position), heights=(level - half, level + half))

    @property
    def area(self) -> float:
        return (self.across[1] - self.across[0]) * (self.down[1] - self.down[0])


def _before(one: Span, other: Span) -> bool:
    ahead = (sum(other) - sum(one)) / 2 >= APART * min(one[1] - one[0], other[1] - other[0])
    return ahead and one[0] < other[0] and one[1] < other[1]


def _is_left(one: Spot, other: Spot) -> bool:
    return _before(one.across, other.across)


def _is_above(one: Spot, other: Spot) -> bool:
    """An open drawer that is seen from above may cover those below it, so heights come before the picture."""
    if one.heights and other.heights and (_before(one.heights, other.heights) or _before(other.heights, one.heights)):
        return one.heights > other.heights
    return _before(one.down, other.down)


def _is_nearer(one: Spot, other: Spot) -> bool:
    """Without depth it must both stand lower in the picture and look larger, since either alone misleads."""
    if one.distance and other.distance:
        return other.distance >= FARTHER * one.distance
    least = min(spot.down[1] - spot.down[0] for spot in (one, other))
    return one.down[1] - other.down[1] >= LOWER * least and _is_larger(one, other)


def _is_larger(one: Spot, other: Spot) -> bool:
    scale = (one.distance / other.distance) ** 2 if one.distance and other.distance else 1
    return not other.is_cut and scale * one.area >= LARGER * other.area


Beats = Callable[[Spot, Spot], bool]


def _opposite(beats: Beats) -> Beats:
    return lambda one, other: beats(other, one)


_BEATS: dict[str, Beats] = {LEFT: _is_left, TOP: _is_above, NEAREST: _is_nearer, LARGEST: _is_larger}
_OPPOSITES = {RIGHT: LEFT, BOTTOM: TOP, FARTHEST: NEAREST, SMALLEST: LARGEST}
_BEATS |= {word: _opposite(_BEATS[other]) for word, other in _OPPOSITES.items()}


def leading(orders: Sequence[str], spots: Sequence[Spot]) -> list[Spot]:
    """Those that no other clearly beats, in any of these orders."""

    def leads(order: str, spot: Spot) -> bool:
        if order != MIDDLE:
            return not any(_BEATS[order](other, spot) for other in spots)
        return any(_is_midway(beats, spot, spots) for beats in _axes(orders, spots))

    return [spot for spot in spots if all(leads(order, spot) for order in orders)]


def trails(orders: Sequence[str], spot: Spot, spots: Sequence[Spot]) -> bool:
    """Whether it is at the wrong end. Of three bowls, the one between the others may be called small or not."""

    def is_last(beats: Beats) -> bool:
        return any(beats(other, spot) for other in spots) and not any(beats(spot, other) for other in spots)

    ends = [_BEATS[order] for order in orders if order != MIDDLE]
    if MIDDLE in orders:
        ends += (end for beats in _axes(orders, spots) for end in (beats, _opposite(beats)))
    return any(map(is_last, ends))


def _is_midway(beats: Beats, spot: Spot, spots: Sequence[Spot]) -> bool:
    return sum(beats(other, spot) for other in spots) == sum(beats(spot, other) for other in spots) > 0


def _axes(orders: Sequence[str], spots: Sequence[Spot]) -> list[Beats]:
    """Along which there is a middle. In "top middle" that is the one that the other word leaves."""
    across, down = np.ptp([(sum(spot.across), sum(spot.down)) for spot in spots], axis=0)
    if {TOP, BOTTOM}.intersection(orders):
        return [_is_left]
    if {LEFT, RIGHT}.intersection(orders):
        return [_is_above]
    return [*[_is_left] * bool(IN_LINE * across > down), *[_is_above] * bool(IN_LINE * down > across)]


def why_level(orders: Sequence[str], spots: Sequence[Spot]) -> str:
    """Why none of these leads, and what would settle it."""
    if MIDDLE in orders:
        return "no one instance has as many on either side. Show the whole row"
    if {NEAREST, FARTHEST}.intersection(orders) and not all(spot.distance for spot in spots):
        return "the picture does not show which is nearer. Give their depth"
    if {LARGEST, SMALLEST}.intersection(orders) and any(spot.is_cut for spot in spots):
        return "one is cut off by the frame's edge. Show them whole"
    return f"none is clearly the {' '.join(orders)} one. Add a word that tells them apart"
