"""Replies that Fast DDS would drop, because their caller is so new that discovery has yet to match it."""

from __future__ import annotations

import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

PATIENCE = 10.0  # seconds, after which the caller is taken to have left
PERIOD = 0.5  # seconds of rest after a try that failed, since each blocks the executor for a while


class Resender:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._unsent: deque[tuple[float, Callable[[], None]]] = deque()  # each with when to give up
        self._timer = node.create_timer(PERIOD, self._resend, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._timer.cancel()

    def guard(self, services: Iterable[Any]) -> None:
        for service in services:
            service.send_response = partial(self._send, service.send_response)

    def _send(self, send: Callable[[Any, Any], None], response: Any, header: Any) -> None:
        if not _went(attempt := partial(send, response, header)):
            self._unsent.append((time.monotonic() + PATIENCE, attempt))
            self._timer.reset()

    def _resend(self) -> None:
        while self._unsent:
            deadline, attempt = self._unsent.popleft()
            if time.monotonic() > deadline:
                self._node.get_logger().warning("a caller left before its reply", throttle_duration_sec=PATIENCE)
            elif not _went(attempt):
                self._unsent.append((deadline, attempt))
                self._timer.reset()
                return
        self._timer.cancel()


def _went(attempt: Callable[[], None]) -> bool:
    """rclpy tells of this failure only by a warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        attempt()
    return not any("failed to send response" in str(warning.message) for warning in caught)
