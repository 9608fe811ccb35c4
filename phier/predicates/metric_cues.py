"""Cues in metres, for predicates such as Near and Reachable. Their names are part of the model format."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from phier.core.instance import WHICHEVER, Group, Instance
from phier.perception.cloud import Cloud
from phier.perception.measure import extent_of, middle_of, object_points
from phier.perception.outline import level_axes
from phier.perception.scene import Scene

GAP_POINTS, NEAREST = 200, 2.0  # of an object; and the per cent of them that may be strays


class Solid(NamedTuple):
    """From the camera, along level axes: right, ahead and up."""

    points: np.ndarray  # (N, 3)
    middle: np.ndarray
    size: Sequence[float]  # length, width, height


def _gap(a: Solid, b: Solid) -> float:
    few, many = sorted((a.points, b.points), key=lambda points: float(np.ptp(points, axis=0).max()))
    return float(np.percentile(KDTree(many).query(few[:: len(few) // GAP_POINTS + 1])[0], NEAREST))


METRIC: dict[str, Callable[..., float]] = {
    "#metres away": lambda a: math.hypot(*a.middle),
    "#metres right": lambda a: a.middle[0],
    "#metres ahead": lambda a: a.middle[1],
    "#metres up": lambda a: a.middle[2],
    "#metres long": lambda a: a.size[0],
    "#metres tall": lambda a: a.size[2],
    "#metres apart": lambda a, b: math.dist(a.middle, b.middle),
    "#metres between": _gap,
    "#metres farther": lambda a, b: a.middle[1] - b.middle[1],
    "#metres higher": lambda a, b: a.middle[2] - b.middle[2],
    "#metres taller": lambda a, b: a.size[2] - b.size[2],
}
NEED_NO_UP = ("#metres away", "#metres apart", "#metres between")


def in_metres(measure: str, scene: Scene, objects: Group) -> float:
    """NaN unless each object is seen, with depth. A plain name means its best instance."""
    cloud, known, solids = scene.frame.cloud, scene.kept(Solid), []
    if not cloud or not (cloud.up_is_known or measure in NEED_NO_UP) or not all(one.seen for one in objects):
        return math.nan
    for instance in (scene.instances(one.name)[0] if one.id == WHICHEVER else one for one in objects):
        if instance not in known:
            known[instance] = _solid(cloud, instance)
        solids.append(known[instance])
    return float(METRIC[measure](*solids)) if all(solids) else math.nan


def _solid(cloud: Cloud, instance: Instance) -> Solid | None:
    if (points := object_points(cloud, instance.mask)) is None:
        return None
    level = level_axes(cloud.up)
    return Solid(points @ level.T, level @ middle_of(points), extent_of(points, cloud).size)
