"""Things made of boxes and turned shapes. Each is built standing on the origin, and then moved."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from phier.sim.kit.paint import PLAIN, Paint

CONTACT = 0.001  # the largest gap that counts as touching
_ANGLES = np.arange(24) * np.pi / 12
DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)  # level; the second half is opposite to the first
_CORNERS = np.array(list(product((0, 1), repeat=3)), float)
_SIDES = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])

# "on or in" is a shelf or a sofa, and "in or on" a pan, of which people say both.
Way = Literal["on", "in", "on or in", "in or on", "beneath"]


def turn(axis: str, angle: float) -> np.ndarray:
    """The matrix of a rotation about x, y or z."""
    matrix, first, second = np.eye(3), ("xyz".index(axis) + 1) % 3, ("xyz".index(axis) + 2) % 3
    matrix[first, first] = matrix[second, second] = math.cos(angle)
    matrix[second, first], matrix[first, second] = math.sin(angle), -math.sin(angle)
    return matrix


@dataclass(frozen=True)
class Part:
    vertices: np.ndarray  # (V, 3)
    quads: np.ndarray  # (F, 4), anticlockwise from outside
    paint: Paint
    solid: bool = True  # whether its convex hull takes part in contacts

    def moved(self, offset: ArrayLike, matrix: np.ndarray | None = None) -> Part:
        """Turn or stretch about the origin, then shift."""
        return replace(self, vertices=(self.vertices if matrix is None else self.vertices @ matrix.T) + offset)

    @cached_property
    def bounds(self) -> np.ndarray:
        """(2, 3): the lowest and the highest corner."""
        return np.stack([self.vertices.min(0), self.vertices.max(0)])


def box(low: ArrayLike, high: ArrayLike, paint: Paint = PLAIN, solid: bool = True) -> Part:
    """Between two opposite corners, in any order."""
    start, end = np.minimum(low, high), np.maximum(low, high)
    return Part(start + _CORNERS * (end - start), _SIDES, paint, solid)


def slab(width: float, depth: float, bottom: float, top: float, paint: Paint = PLAIN) -> Part:
    return box((-width / 2, -depth / 2, bottom), (width / 2, depth / 2, top), paint)


def turned(profile: Sequence[tuple[float, float]], paint: Paint, sides: int = 16, solid: bool = True) -> Part:
    """Spin (radius, height) points about z. They run outwards from the bottom, up, and back in."""
    radii, heights = np.array(profile).T
    angles = np.arange(sides) * 2 * np.pi / sides
    rings = np.stack(
        [np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles)), np.outer(heights, angles * 0 + 1)]
    )
    index = np.arange(len(radii) * sides).reshape(-1, sides)
    after = np.roll(index, -1, 1)
    quads = np.stack([index[:-1], after[:-1], after[1:], index[1:]], -1).reshape(-1, 4)
    return Part(rings.reshape(3, -1).T, quads, paint, solid)


def cylinder(
    radius: float, bottom: float, top: float, paint: Paint = PLAIN, sides: int = 16, solid: bool = True
) -> Part:
    return turned([(0, bottom), (radius, bottom), (radius, top), (0, top)], paint, sides, solid)


def ball(radii: ArrayLike, paint: Paint = PLAIN, sides: int = 12) -> Part:
    """An ellipsoid that rests on the origin."""
    angles = np.linspace(0, np.pi, sides // 2 + 1)
    unit = turned(list(zip(np.sin(angles), 1 - np.cos(angles), strict=True)), paint, sides)
    return unit.moved(0, np.diag(np.broadcast_to(radii, 3)))


def rod(start: ArrayLike, end: ArrayLike, thickness: float, paint: Paint = PLAIN, solid: bool = False) -> Part:
    step = np.subtract(end, start)
    length = float(np.linalg.norm(step))
    matrix = turn("z", np.arctan2(step[1], step[0])) @ turn("y", np.arccos(step[2] / length))
    return replace(slab(thickness, thickness, 0, length, paint).moved(start, matrix), solid=solid)


@dataclass(frozen=True, eq=False)
class Space:
    """An upright box or cylinder of room, in which a thing takes others."""

    way: Way
    floor: np.ndarray  # (3,): the middle of its floor
    half: tuple[float, float]  # of its width and depth
    height: float
    round: bool = False
    yaw: float = 0.0

    def local(self, point: np.ndarray) -> np.ndarray:
        return np.asarray((point - self.floor) @ turn("z", self.yaw))

    def holds(self, point: np.ndarray) -> bool:
        if not -CONTACT <= point[2] - self.floor[2] <= self.height:
            return False
        x, y = np.abs(self.local(point)[:2]) / self.half
        return bool((math.hypot(x, y) if self.round else max(x, y)) <= 1)


def space(way: Way, floor: ArrayLike, width: float, depth: float, height: float = np.inf, round: bool = False) -> Space:
    """`floor` is the middle of its floor, or just the height of that."""
    middle = np.array([0, 0, floor] if np.isscalar(floor) else floor, float)
    return Space(way, middle, (width / 2, depth / 2), height, round)


@dataclass(frozen=True, eq=False)
class Thing:
    name: str  # empty for scenery and clutter
    parts: Sequence[Part]  # the first gives the thing its colour and material
    spaces: Sequence[Space] = ()
    loose: bool = True  # false for what is never moved
    state: str = ""  # open, ajar, closed, full, empty, sliced or whole
    origin: np.ndarray = field(default_factory=lambda: np.zeros(3))

    def moved(self, offset: ArrayLike, yaw: float = 0.0, scale: float = 1.0) -> Thing:
        matrix = turn("z", yaw) * scale

        def carry(one: Space) -> Space:
            half = one.half[0] * scale, one.half[1] * scale
            return Space(one.way, matrix @ one.floor + offset, half, one.height * scale, one.round, one.yaw + yaw)

        parts, spaces = [part.moved(offset, matrix) for part in self.parts], list(map(carry, self.spaces))
        return Thing(self.name, parts, spaces, self.loose, self.state, matrix @ self.origin + offset)

    def shifted(self, offset: ArrayLike) -> Thing:
        """Moved, but still counted as standing where it stood."""
        return replace(self.moved(offset), origin=self.origin)

    def reshaped(self, matrix: np.ndarray) -> Thing:
        """Stretched or tipped, and set down on the origin again. It then takes nothing."""
        changed = Thing(self.name, [part.moved(0, matrix) for part in self.parts])
        return changed.shifted(-np.append(changed.centre[:2], changed.vertices[:, 2].min()))

    def fused(self, name: str) -> Thing:
        """As one plain part, which is quicker to move and to draw."""
        starts = np.cumsum([0, *(len(part.vertices) for part in self.parts)])
        quads = np.concatenate([part.quads + start for part, start in zip(self.parts, starts, strict=False)])
        return Thing(name, [Part(self.vertices, quads, PLAIN)], self.spaces, origin=self.origin)

    @property
    def top(self) -> Space | None:
        return next((one for one in self.spaces if one.way == "on"), None)

    @property
    def cavity(self) -> Space | None:
        """The highest, if it has shelves."""
        return next((one for one in reversed(self.spaces) if one.way == "in"), None)

    @cached_property
    def vertices(self) -> np.ndarray:
        return np.concatenate([part.vertices for part in self.parts])

    @cached_property
    def footprint(self) -> np.ndarray:
        """(24,): how far it extends in each of DIRECTIONS."""
        return np.asarray((self.vertices[:, :2] @ DIRECTIONS.T).max(0))

    @cached_property
    def foot(self) -> np.ndarray:
        """(3,): where it stands."""
        return np.append(self.origin[:2], self.bounds[0, 2])

    @cached_property
    def bounds(self) -> np.ndarray:
        """(2, 3), of its solid parts."""
        corners = np.concatenate([part.bounds for part in self.parts if part.solid])
        return np.stack([corners.min(0), corners.max(0)])

    @property
    def centre(self) -> np.ndarray:
        return np.asarray(self.bounds.mean(0))

    @property
    def size(self) -> np.ndarray:
        return np.asarray(self.bounds[1] - self.bounds[0])

    @property
    def attributes(self) -> dict[str, str]:
        paint = self.parts[0].paint
        known = {"colour": paint.colour, "material": paint.material, "state": self.state}
        return {key: value for key, value in known.items() if value}


def footprint_gaps(footprint: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(..., 24): the room between two footprints in each direction. The largest is their gap, if above 0."""
    return np.asarray(-footprint - np.roll(others, len(DIRECTIONS) // 2, -1))


@dataclass
class Layout:
    """A scene that is ready to be photographed."""

    things: list[Thing] = field(default_factory=list)  # each comes after what carries it
    gripper: Thing | None = None  # also among `things`
    grips: dict[Thing, Thing] = field(default_factory=dict)  # a gripper that has a name, and what it holds
    built_into: dict[Thing, Thing] = field(default_factory=dict)  # a sink or a drawer, and its counter

    def find(self, name: str) -> Thing | None:
        return next((thing for thing in self.things if thing.name == name), None)

    def host(self, thing: Thing) -> tuple[Thing, Space] | None:
        """What it stands on, or lies in. In a container it may lie on a heap, above the floor."""
        hosts = [
            (other, one)
            for other in self.things[: self.things.index(thing)]
            for one in other.spaces
            if one.way.startswith("in") or (one.way != "beneath" and thing.foot[2] < one.floor[2] + CONTACT)
            if one.holds(thing.foot)
        ]
        return max(hosts, key=lambda host: host[1].floor[2], default=None)
