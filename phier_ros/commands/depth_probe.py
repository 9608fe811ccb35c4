"""What `phier doctor` finds of a camera's depth, its CameraInfo and the direction of up."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from rclpy.node import Node

from phier.cli.checkup import Finding
from phier.core.depth import Vector, read_up
from phier.core.observation import Observation
from phier.data.recordings.depth import named_as
from phier.data.recordings.frame import Shows
from phier.perception.cloud import Cloud
from phier_ros.common.errors import FrameError
from phier_ros.inputs.frames import Frame

SPARSE = 0.3  # of the pixels: with less depth than this, many objects get no position


def check_depth(node: Node, image_topic: str, frame: Frame) -> Iterator[Finding]:
    """Nothing for a camera that has no depth and no transform."""
    try:
        depth, intrinsics, fault, wrong_up = frame.range
        up, source, _ = frame.up
    except FrameError:  # which the check of the encoding reports
        return
    others = ", ".join(_depth_topics(node, image_topic))
    if wrong_up:
        yield Finding("up", "fault", wrong_up)
        return
    if fault:
        yield Finding("depth", "fault", fault + (others and f". The camera's depth topics are: {others}"))
    elif depth is not None and intrinsics:
        cover, camera = np.isfinite(depth).mean(), ", ".join(f"{one:g}" for one in intrinsics)
        found = f"{cover:.0%} of the pixels, typically {np.nanmedian(depth):.2f} m away; intrinsics {camera}"
        remedy = "Keep the scene within the sensor's range"
        yield Finding("depth", "warning", f"{found}. {remedy}") if cover < SPARSE else Finding("depth", "ok", found)
        if (used := _up_with_depth(frame)) and not (up and np.allclose(up, used, atol=1e-3)):
            up, source = used, f"{source}, and the floor or table" if up else "the floor or table"
        elif not up:
            remedy = "Publish the camera's optical frame on tf2, or set the parameter up"
            yield Finding("up", "warning", f"no floor or table is seen, so the camera is taken to be level. {remedy}")
    elif others:
        yield Finding("depth", "skipped", f"to use it, give --depth-topic the one of these that is aligned: {others}")
    if up:
        down, roll = math.degrees(math.asin(-up[2])), math.degrees(math.atan2(up[0], -up[1]))
        yield Finding("up", "ok", f"by {source}: the camera looks {down:.0f} degrees down, and is rolled by {roll:.0f}")


def _up_with_depth(frame: Frame) -> Vector | None:
    """As the model will take it."""
    seen = Observation.of(frame.picture, **frame.geometry)
    cloud = Cloud.of(seen.depth, seen.intrinsics, seen.up) if seen.depth is not None and seen.intrinsics else None
    return seen.turn.back.vector(read_up(cloud.up)) if cloud and cloud.up_is_known else None


def _depth_topics(node: Node, image_topic: str) -> list[str]:
    """Those that begin as the picture's topic does."""
    root = f"/{image_topic.split('/')[1]}/"
    images = (name for name, kinds in node.get_topic_names_and_types() if "sensor_msgs/msg/Image" in kinds)
    near = (name for name in images if name.startswith(root) and node.count_publishers(name))
    return [name for name in near if named_as(name) == Shows.DEPTH]
