"""The topics ~/objects, ~/detections and ~/detections_3d, and the Objects message of one frame."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rclpy.node import Node

from phier_ros.answering.inference import Found
from phier_ros.answering.worker import Sliced
from phier_ros.common import instances
from phier_ros.common.parameters import MAX_CAMERAS
from phier_ros.inputs.frames import Frame
from phier_ros.msg import Objects

MASKS_IN_A_SLICE, LISTED_REASONS = 32, 5


def objects_message(camera: str, frame: Frame, found: Found, with_masks: bool = True) -> Sliced[Any]:
    height, width, _ = frame.picture.shape
    message = Objects(
        header=frame.message.header, camera=camera, width=width, height=height, names=list(found.instances)
    )
    message.reason = "; ".join(list({doubt.reason: None for doubt in found.doubts})[:LISTED_REASONS])
    for index, instance in enumerate(found.distinct):
        if index and not index % MASKS_IN_A_SLICE:
            yield
        message.instances.append(instances.to_message(frame.placed(instance), with_masks))
    return message


class ObjectTopics:
    def __init__(self, node: Node) -> None:
        self._objects = node.create_publisher(Objects, "~/objects", MAX_CAMERAS)
        self._detections = instances.vision and node.create_publisher(
            instances.vision.Detection2DArray, "~/detections", MAX_CAMERAS
        )
        self._detections_3d = instances.vision and node.create_publisher(
            instances.vision.Detection3DArray, "~/detections_3d", MAX_CAMERAS
        )

    @property
    def masks_wanted(self) -> bool:
        return bool(self._objects.get_subscription_count())

    @property
    def wanted(self) -> bool:
        publishers = self._objects, self._detections, self._detections_3d
        return any(one and one.get_subscription_count() for one in publishers)

    def publish(self, messages: Iterable[Any]) -> None:
        for message in messages:
            self._objects.publish(message)
            if self._detections and message.names:  # an empty array would say that nothing is there
                self._detections.publish(instances.to_detections(message))
                if not message.instances or any(one.has_position for one in message.instances):
                    self._detections_3d.publish(instances.to_detections_3d(message))
