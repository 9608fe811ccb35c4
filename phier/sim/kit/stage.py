"""Things in PyBullet: how far apart they are, and which of them each pixel shows."""

from __future__ import annotations

import atexit
import math
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from phier.core.errors import MissingExtraError
from phier.sim.kit.shapes import CONTACT, Part, Thing


def require_pybullet() -> Any:
    try:
        import pybullet
    except ImportError as error:
        raise MissingExtraError("pybullet", "sim") from error
    return pybullet


@cache
def _client() -> Any:
    mode = require_pybullet().DIRECT
    from pybullet_utils.bullet_client import BulletClient

    atexit.register(_client.cache_clear)  # its destructor fails if it runs after PyBullet has been unloaded
    return BulletClient(mode)


def _apart(first: np.ndarray, second: np.ndarray) -> float:
    """The distance between two bounding boxes."""
    (a0, a1), (b0, b1) = first.tolist(), second.tolist()  # for three numbers, Python is faster than NumPy
    return math.hypot(*(max(a0[axis] - b1[axis], b0[axis] - a1[axis], 0) for axis in range(3)))


def shown(things: Sequence[Thing], bodies: np.ndarray) -> dict[str, np.ndarray]:
    """A mask for each named thing on a stage, from the body that each pixel shows."""
    owners = np.array([*(index for index, one in enumerate(things) for _ in one.parts), -1])[bodies]
    return {one.name: owners == index for index, one in enumerate(things) if one.name}


class Stage:
    """One at a time in a process: a new stage clears the last."""

    def __init__(self) -> None:
        self.sim = _client()
        self.sim.resetSimulation()
        self._hulls: dict[int, tuple[Part, int]] = {}  # holding the part keeps its id from being used again

    def show(self, things: Sequence[Thing]) -> None:
        """Make a body of each part. Their ids count from 0, in order."""
        for part in (part for thing in things for part in thing.parts):
            triangles = part.quads[:, [0, 1, 2, 0, 2, 3]].ravel().tolist()
            shape = self.sim.createVisualShape(self.sim.GEOM_MESH, vertices=part.vertices.tolist(), indices=triangles)
            self.sim.createMultiBody(0, -1, shape, useMaximalCoordinates=True)

    def gap(self, a: Thing, b: Thing, within: float) -> float:
        """Between their solid parts. It is negative if they overlap, and infinite if it is more than `within`."""
        if _apart(a.bounds, b.bounds) > within:
            return np.inf
        gaps = []
        candidates = [part for part in b.parts if part.solid and _apart(a.bounds, part.bounds) <= within]
        for mine, theirs in product(a.parts, candidates):
            if mine.solid and _apart(mine.bounds, theirs.bounds) <= within:
                hulls = {"collisionShapeA": self._hull(mine), "collisionShapeB": self._hull(theirs)}
                # PyBullet pads each hull by a millimetre.
                gaps += [point[8] + 0.002 for point in self.sim.getClosestPoints(-1, -1, within, **hulls)]
        return min((gap for gap in gaps if gap <= within), default=np.inf)

    def collides(self, thing: Thing, others: Sequence[Thing]) -> bool:
        return any(self.gap(thing, other, 0) < -CONTACT for other in others)

    def _hull(self, part: Part) -> int:
        if id(part) not in self._hulls:
            shape = self.sim.createCollisionShape(self.sim.GEOM_MESH, vertices=part.vertices.tolist())
            self._hulls[id(part)] = part, shape
        return self._hulls[id(part)][1]
