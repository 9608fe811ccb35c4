"""From a message of the user's detector to names with their boxes or masks, in the camera's pixels."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from phier.core.errors import RequestError
from phier.core.observation import OVERHANG, Outline
from phier.core.query import as_name, name_key
from phier_ros import msg
from phier_ros.common.instances import vision, whole_mask
from phier_ros.common.parameters import NodeSettings

logger = logging.getLogger("phier.ros")

MAX_MASKS = 256  # in a message; each grows to the size of the frame
SAME_SHAPE = 0.02  # by which two ratios of width to height may differ
_NUMBER = re.compile(r"\s*([+-]?[0-9]{1,9})(\.0*)?\s*")

Given = dict[str, list[Outline]]


def read_objects(message: Any, width: int, height: int, settings: NodeSettings) -> Given:
    if (message.width, message.height) not in ((0, 0), (width, height)):
        raise RequestError(
            f"they are of a frame of {message.width} x {message.height}, and the camera's is {width} x {height}. "
            "Give them in the camera's pixels"
        )
    if message.reason and not (message.names or message.instances):
        raise RequestError(f"the detector looked for nothing, and says: {message.reason:.200}")
    if sum(bool(instance.mask) for instance in message.instances) > MAX_MASKS:
        raise RequestError(f"there are more than {MAX_MASKS} masks, which is the limit. Give fewer, or boxes")

    def outline(instance: Any) -> Outline | None:
        if _is_weak(instance.score, settings):
            return None
        if instance.mask:
            return mask if (mask := whole_mask(instance, width, height)).any() else None
        box = instance.box.tolist()
        return None if _is_empty(box) else box

    sought = [*settings.given_names, *message.names]
    return _by_name(sought, ((_name(one.name, sought, settings), outline(one)) for one in message.instances))


def read_detections(message: Any, width: int, height: int, settings: NodeSettings) -> Given:
    """A detection counts under its best class, and a turned box as the upright one around it."""
    size, found = np.array(settings.given_size or (0, 0)), list[tuple[str, Outline | None]]()
    camera = np.array([width, height])
    canvas = size if size.all() else camera
    scale = _scale(canvas, camera, settings.given_fit)
    for detection in (one for one in message.detections if one.results):
        best = max((result.hypothesis for result in detection.results), key=lambda hypothesis: hypothesis.score)
        written = best.class_id
        name, corners = _name(written, settings.given_names, settings), _corners(detection.bbox)
        if _NUMBER.fullmatch(written) and name != written and not settings.given_size:
            raise RequestError(
                "a detector that sends class numbers may send boxes in its network's pixels. Set given_size to its "
                "input's width and height, such as [640, 640], or to [0, 0] for the camera's pixels"
            )
        if (np.abs(corners / canvas - 0.5) > 0.5 + OVERHANG).any() or (canvas.max() > 1 and _is_in_shares(corners)):
            raise RequestError(
                f"the box of {name}, {', '.join(f'{one:g}' for one in corners.flat)}, does not fit a picture of "
                f"{canvas[0]} x {canvas[1]}. Set given_size to the detector's width and height, or [1, 1] for shares"
            )
        box = ((corners - canvas / 2) * scale + camera / 2).clip(0, camera).ravel().tolist()
        counts = min(box[2] - box[0], box[3] - box[1]) >= 1 and not _is_weak(best.score, settings)
        found.append((name, box if counts else None))
    # What a cropped picture lacks may stand beside the crop.
    return _by_name(settings.given_names if (canvas * scale >= camera * (1 - SAME_SHAPE)).all() else (), found)


def _scale(canvas: np.ndarray, camera: np.ndarray, fit: str) -> np.ndarray:
    """The camera's pixels in one of the detector's, across and down. The middles of the two pictures coincide."""
    stretch: np.ndarray = camera / canvas
    if fit == "letterbox" or fit == "crop":
        return np.full(2, stretch.max() if fit == "letterbox" else stretch.min())
    if not fit and stretch.max() > stretch.min() * (1 + SAME_SHAPE):
        raise RequestError(
            f"given_size, {canvas[0]} x {canvas[1]}, has another shape than the camera's {camera[0]} x {camera[1]}. "
            "Set given_fit to what the detector does: stretch, letterbox or crop"
        )
    return stretch


def _corners(box: Any) -> np.ndarray:
    """(2, 2): the first corner, and the last."""
    turn = box.center.theta if math.isfinite(box.center.theta) else math.nan
    cos, sin, middle = abs(math.cos(turn)), abs(math.sin(turn)), box.center.position
    across, down = (box.size_x * cos + box.size_y * sin) / 2, (box.size_x * sin + box.size_y * cos) / 2
    return np.array([[middle.x - across, middle.y - down], [middle.x + across, middle.y + down]])


def _is_weak(score: float, settings: NodeSettings) -> bool:
    """A score of 0 is one that the detector did not fill in."""
    return score != 0 and not score >= settings.given_min_score


def _is_in_shares(corners: np.ndarray) -> bool:
    return bool((corners[0] < corners[1]).all() and (corners[1] <= 1).all() and (corners % 1).any())


def _is_empty(box: list[float]) -> bool:
    """One that is reversed, or in shares, tells of a mistake in all the boxes, and is refused later."""
    return 0 <= min(box[2] - box[0], box[3] - box[1]) < 1 and not _is_in_shares(np.reshape(box, (2, 2)))


def _name(written: str, sought: Collection[str], settings: NodeSettings) -> str:
    """A number that the user lists among the names is one, as for a numbered tag."""
    if not (number := _NUMBER.fullmatch(written)) or written in sought:
        return as_name(written.partition("#")[0])  # the node gives the ids
    if not 0 <= int(number[1]) < len(settings.given_classes):
        raise RequestError(
            f"the class {number[1]} is a number, and given_classes has {len(settings.given_classes)} names. "
            "Set it to the names of all the detector's classes, in order from 0"
        )
    return as_name(settings.given_classes[int(number[1])])


def _by_name(sought: Iterable[str], found: Iterable[tuple[str, Outline | None]]) -> Given:
    """A name whose only outlines are empty or weak is left to the node: the detector has not said that it is absent."""
    given: Given = {}
    mentioned = set()
    for name, outline in found:
        mentioned.add(name_key(name))
        if name and outline is not None:
            given.setdefault(name, []).append(outline)
        else:
            _warn_once(f"left out an empty or weak box of {name:.40}" if name else "left out an object with no name")
    return {name: [] for name in map(as_name, sought) if name and name_key(name) not in mentioned} | given


@lru_cache(maxsize=256)
def _warn_once(what: str) -> None:
    logger.warning("%s from your detector", what)


# What a detector may send: by the name of the type, its class and what reads it for a frame's width and height.
DETECTOR_TYPES: dict[str, tuple[type, Callable[[Any, int, int, NodeSettings], Given]]] = {
    "phier_ros/msg/Objects": (msg.Objects, read_objects),
    **({"vision_msgs/msg/Detection2DArray": (vision.Detection2DArray, read_detections)} if vision else {}),
}
