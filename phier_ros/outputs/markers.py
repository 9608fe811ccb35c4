"""The topic ~/markers: the last answers' objects as boxes in space, and the true relations between them."""

from __future__ import annotations

import colorsys
import logging
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from phier.core.answer import Answer, Truth
from phier.core.instance import Instance
from phier.core.query import parse_query
from phier_ros.answering.inference import Inference
from phier_ros.common.instances import as_point, as_pose, as_size
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.frames import Frame

logger = logging.getLogger("phier.ros")

TEXT, SHAFT = 0.03, 0.005  # metres: the height of letters, and the width of an arrow
MAX_RELATIONS = 200  # pairs of objects in one frame
WHITE, GREEN = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0), ColorRGBA(r=0.2, g=0.9, b=0.3, a=1.0)


class Markers:
    def __init__(self, node: Node, settings: Callable[[], NodeSettings]) -> None:
        self._publisher, self._settings = node.create_publisher(MarkerArray, "~/markers", 1), settings

    def show(self, inference: Inference) -> None:
        """If anyone is looking. They replace the earlier ones, and expire unless a later reading does so in turn."""
        if inference.last is None or not self._publisher.get_subscription_count():
            return
        (frames, answers), settings = inference.last, self._settings()
        lifetime, ids = Duration(seconds=2 * settings.max_frame_age + settings.watch_period).to_msg(), count(1)
        markers = [Marker(action=Marker.DELETEALL, header=frames[0][0].message.header)]
        try:
            for frame, instances in frames:
                for marker in chain(_objects(map(frame.placed, instances)), _relations(frame, instances, answers)):
                    marker.header, marker.id, marker.lifetime = frame.message.header, next(ids), lifetime
                    markers.append(marker)
            self._publisher.publish(MarkerArray(markers=markers))
        except Exception:  # a picture for people must not stop the answers
            logger.exception("cannot draw the markers")


def _objects(instances: Iterable[Instance]) -> Iterator[Any]:
    for instance in instances:
        if extent := instance.extent:
            red, green, blue = colorsys.hsv_to_rgb(zlib.crc32(instance.name.encode()) / 2**32, 0.7, 1.0)
            colour, size = ColorRGBA(r=red, g=green, b=blue, a=0.5), as_size(np.maximum(extent.size, SHAFT))
            yield Marker(ns="objects", type=Marker.CUBE, pose=as_pose(extent), scale=size, color=colour)
            above = np.add(extent.centre, np.multiply(extent.axes[2], extent.size[2] / 2 + TEXT))
            yield _text("names", str(instance), above, WHITE)


def _relations(frame: Frame, instances: Sequence[Instance], answers: Sequence[Answer]) -> Iterator[Any]:
    """An arrow from the first object to the second, with the predicates that are true of the two."""
    placed, pairs = {one for one in instances if one.position}, dict[tuple[Instance, ...], list[str]]()
    for answer in answers:
        if answer.truth is Truth.TRUE and len(answer.objects) == 2 and placed.issuperset(answer.objects):
            query = parse_query(answer.query)
            if not query.negated and len(query.fact.arguments) == 2:
                pairs.setdefault(answer.objects, []).append(query.fact.predicate)
    for pair, predicates in list(pairs.items())[:MAX_RELATIONS]:
        start, end = ends = np.array([frame.placed(one).position for one in pair])
        shape = as_size([SHAFT, 3 * SHAFT, 4 * SHAFT])
        yield Marker(ns="relations", type=Marker.ARROW, points=list(map(as_point, ends)), scale=shape, color=GREEN)
        yield _text("predicates", ", ".join(dict.fromkeys(predicates)), (2 * start + end) / 3, GREEN)


def _text(namespace: str, text: str, place: np.ndarray, colour: Any) -> Any:
    size = as_size([TEXT / 2, TEXT, TEXT])  # RViz takes x as the width of a space, and over a metre for 0
    marker = Marker(ns=namespace, type=Marker.TEXT_VIEW_FACING, text=text, scale=size, color=colour)
    marker.pose.position = as_point(place)
    return marker
