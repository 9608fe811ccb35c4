"""Tells a node that is slow from one that is gone."""

from __future__ import annotations

import math
import time
from typing import Any

from lifecycle_msgs.srv import GetState
from rclpy.node import Node

PERIOD = 0.5  # seconds between a reply and the next question
SILENCE = 5.0  # seconds without a reply, after which the node is not known to run


class Pulse:
    """The node tells its state at once, however busy its model is. The ROS graph lists a dead node for many seconds."""

    def __init__(self, node: Node, service: str) -> None:
        self._client = node.create_client(GetState, service)
        self._question: Any = None
        self._asked = self._heard = -math.inf

    def feel(self) -> None:
        """Call this often while it matters, from the thread that spins the node."""
        now = time.monotonic()
        if self._question is not None and self._question.done():
            self._question, self._heard = None, now
        elif self._question is not None and now > self._asked + SILENCE:
            self._client.remove_pending_request(self._question)
            self._question = None
        if self._question is None and now > self._heard + PERIOD and self.is_listed:
            self._question, self._asked = self._client.call_async(GetState.Request()), now

    def beats_since(self, moment: float) -> bool:
        """`moment` is of time.monotonic."""
        return self._heard > max(moment, time.monotonic() - SILENCE)

    @property
    def is_listed(self) -> bool:
        return bool(self._client.service_is_ready())
