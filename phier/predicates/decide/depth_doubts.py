"""Why a relation cannot be told without depth that the frame lacks."""

from __future__ import annotations

from scipy.special import expit

from phier.core.answer import Truth
from phier.core.cause import Cause, Doubt
from phier.core.instance import Group
from phier.perception.scene import NOWHERE, Scene
from phier.predicates.relations import CLEAR, LIFTED, Relations

TURNED = Doubt(Cause.UNSURE, "by its depth, the camera seems to be sideways or upside down. Give the direction of up")


def depth_doubt(scene: Scene, relations: Relations | None, predicate: str, places: Group, logit: float) -> Doubt | None:
    """For a camera that has depth, if that does not serve this fact in this frame. The fact may be a taught one."""
    is_relation = len(places) == 2 or predicate in (CLEAR, LIFTED)
    if not (relations and is_relation and scene.frame.observation.expects_depth):
        return None
    if (cloud := scene.frame.cloud) and cloud.seems_turned:
        return TURNED
    if relations.colour_band.truth(float(expit(logit))) is not Truth.UNKNOWN:
        return None
    found = [one for one in places if one is not NOWHERE]
    shapes = scene.shaping.shapes(list(map(scene.figure, found)))
    if not (names := [one.name for one, shape in zip(found, shapes, strict=True) if not shape.points.any()]):
        return None
    if not cloud:
        lack = "the camera's depth is lost. Check its depth stream"
    elif not cloud.up_is_known:
        lack = "depth cannot help, since no floor or table shows the direction of up. Give that"
    else:
        lack = f"there is no depth on the {' or the '.join(names)}. Use another viewpoint"
    return Doubt(Cause.UNSURE, f"colour alone is not sure, and {lack}")
