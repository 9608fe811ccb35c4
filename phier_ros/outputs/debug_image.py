"""The topic ~/debug_image."""

from __future__ import annotations

import array
import logging

from rclpy.node import Node
from sensor_msgs.msg import Image

from phier.core import drawing
from phier_ros.answering.inference import Inference

logger = logging.getLogger("phier.ros")


class DebugImage:
    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(Image, "~/debug_image", 1)

    def show(self, inference: Inference) -> None:
        """Publish the last answers and their objects as a picture, if anyone is looking."""
        if inference.last is None or not self._publisher.get_subscription_count():
            return
        frames, answers = inference.last
        try:
            pixels = drawing.draw([(frame.picture, instances) for frame, instances in frames], answers)
            (height, width, _), header = pixels.shape, frames[0][0].message.header
            data = array.array("B", pixels.tobytes())
            self._publisher.publish(
                Image(header=header, height=height, width=width, step=3 * width, encoding="rgb8", data=data)
            )
        except Exception:  # a picture for people must not stop the answers
            logger.exception("cannot draw the debug image")
