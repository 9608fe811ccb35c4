"""Instances as ROS messages: our own Objects, and vision_msgs' detections where that is installed."""

from __future__ import annotations

import array
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import RegionOfInterest

from phier.core.errors import RequestError
from phier.core.instance import Extent, Instance
from phier.core.observation import box_around
from phier_ros import msg

try:
    vision: Any = import_module("vision_msgs.msg")
except ImportError:
    vision = None


def to_message(instance: Instance, with_mask: bool = True) -> Any:
    message = msg.Instance(
        name=instance.name, id=instance.id, score=float(instance.score), box=[float(edge) for edge in instance.box]
    )
    if with_mask and (mask := instance.make_mask()).any():
        x0, y0, x1, y1 = map(int, box_around(mask))
        message.mask_region = RegionOfInterest(x_offset=x0, y_offset=y0, width=x1 - x0, height=y1 - y0)
        message.mask = array.array("B", (mask[y0:y1, x0:x1] * np.uint8(255)).tobytes())
    if instance.position and instance.extent:
        pose, message.extent = as_pose(instance.extent), as_size(instance.extent.size)
        message.has_position, message.position = True, as_point(instance.position)
        message.centre, message.orientation = pose.position, pose.orientation
    return message


def as_point(values: Iterable[float]) -> Any:
    return Point(**dict(zip("xyz", map(float, values), strict=True)))


def as_size(values: Iterable[float]) -> Any:
    return Vector3(**dict(zip("xyz", map(float, values), strict=True)))


def as_pose(extent: Extent) -> Any:
    x, y, z, w = Rotation.from_matrix(np.transpose(extent.axes)).as_quat().tolist()
    return Pose(position=as_point(extent.centre), orientation=Quaternion(x=x, y=y, z=z, w=w))


def from_message(message: Any, width: int, height: int) -> Instance:
    x0, y0, x1, y1 = map(float, message.box)
    mask, position, extent = partial(whole_mask, message, width, height), None, None
    if message.has_position:
        position, centre, size = ((one.x, one.y, one.z) for one in (message.position, message.centre, message.extent))
        turn = message.orientation
        along, across, up = map(tuple, Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix().T.tolist())
        extent = Extent(centre, size, (along, across, up))
    return Instance(message.name, message.id, message.score, (x0, y0, x1, y1), mask, position, extent)


def whole_mask(instance: Any, width: int, height: int) -> np.ndarray:
    """(height, width) bool, from an Instance message."""
    region, mask = instance.mask_region, np.zeros((height, width), bool)
    part = mask[region.y_offset : region.y_offset + region.height, region.x_offset : region.x_offset + region.width]
    if part.shape != (region.height, region.width) or part.size != len(instance.mask):
        raise RequestError(
            f"the mask of {instance.name:.40} has {len(instance.mask)} bytes, for {region.width} x {region.height} "
            f"pixels from {region.x_offset}, {region.y_offset}. Give a byte a pixel, within {width} x {height}"
        )
    part[:] = np.frombuffer(instance.mask, np.uint8).reshape(part.shape) != 0
    return mask


def _detection(kind: type, header: Any, instance: Any) -> Any:
    """Its id is the name of the instance in a query."""
    hypothesis = vision.ObjectHypothesis(class_id=instance.name, score=instance.score)
    results = [vision.ObjectHypothesisWithPose(hypothesis=hypothesis)]
    return kind(header=header, id=f"{instance.name}#{instance.id}", results=results)


def to_detections(objects: Any) -> Any:
    """A Detection2DArray of an Objects message."""
    detections = vision.Detection2DArray(header=objects.header)
    for instance in objects.instances:
        detection = _detection(vision.Detection2D, objects.header, instance)
        (x0, y0, x1, y1), box = map(float, instance.box), detection.bbox
        box.center.position.x, box.center.position.y = (x0 + x1) / 2, (y0 + y1) / 2
        box.size_x, box.size_y = x1 - x0, y1 - y0
        detections.detections.append(detection)
    return detections


def to_detections_3d(objects: Any) -> Any:
    """A Detection3DArray of those instances that have a position."""
    detections = vision.Detection3DArray(header=objects.header)
    for instance in (instance for instance in objects.instances if instance.has_position):
        detection = _detection(vision.Detection3D, objects.header, instance)
        detection.bbox.center = Pose(position=instance.centre, orientation=instance.orientation)
        detection.bbox.size = instance.extent
        detection.results[0].pose.pose = Pose(position=instance.position, orientation=instance.orientation)
        detections.detections.append(detection)
    return detections
