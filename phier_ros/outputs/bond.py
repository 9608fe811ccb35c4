"""The heartbeat without which Nav2's lifecycle manager gives a node up. Its message type comes with Nav2."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Callable
from importlib import import_module
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

PERIOD, TIMEOUT = 0.25, 4.0  # seconds


class Bond:
    """Beats from a thread of its own: if a burst of calls held it up, the manager would stop all of its nodes."""

    def __init__(self, node: Node, is_active: Callable[[], bool]) -> None:
        """Raises ImportError where the package `bond` is not installed."""
        self._node, self._is_active = node, is_active
        self._kind: Any = import_module("bond.msg").Status
        self._publisher = node.create_publisher(self._kind, "bond", 5)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="phier-bond", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _run(self) -> None:
        instance = ""  # of the bond that stands; each activation makes a new one
        while not self._closed.wait(PERIOD):
            if self._is_active():
                instance = instance or str(uuid.uuid4())
                self._publish(instance, True)
            elif instance:
                self._publish(instance, False)
                instance = ""

    def _publish(self, instance: str, active: bool) -> None:
        header, name = Header(stamp=self._node.get_clock().now().to_msg()), self._node.get_name()
        times = {"heartbeat_timeout": TIMEOUT, "heartbeat_period": PERIOD}
        self._publisher.publish(self._kind(header=header, id=name, instance_id=instance, active=active, **times))
