"""The heartbeat without which Nav2's lifecycle manager gives a node up. Its message type comes with Nav2."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from importlib import import_module
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

from phier_ros.outputs.periodic import Periodic

PERIOD, TIMEOUT = 0.25, 4.0  # seconds


class Bond(Periodic):
    """Beats from a thread of its own: if a burst of calls held it up, the manager would stop all of its nodes."""

    def __init__(self, node: Node, is_active: Callable[[], bool]) -> None:
        """Raises ImportError where the package `bond` is not installed."""
        self._node, self._is_active = node, is_active
        self._kind: Any = import_module("bond.msg").Status
        self._publisher = node.create_publisher(self._kind, "bond", 5)
        self._instance = ""  # of the bond that stands; each activation makes a new one
        super().__init__("phier-bond", PERIOD, self._beat)

    def _beat(self) -> None:
        if self._is_active():
            self._instance = self._instance or str(uuid.uuid4())
            self._publish(self._instance, True)
        elif self._instance:
            self._publish(self._instance, False)
            self._instance = ""

    def _publish(self, instance: str, active: bool) -> None:
        header, name = Header(stamp=self._node.get_clock().now().to_msg()), self._node.get_name()
        times = {"heartbeat_timeout": TIMEOUT, "heartbeat_period": PERIOD}
        self._publisher.publish(self._kind(header=header, id=name, instance_id=instance, active=active, **times))
