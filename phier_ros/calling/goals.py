"""An action, called as a service is."""

from __future__ import annotations

from concurrent.futures import Future
from typing import Any

from rclpy.action import ActionClient
from rclpy.node import Node


class GoalClient:
    """It has the members of rclpy's service client that a call uses. Only the thread that spins may use them."""

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        self.srv_name = name
        self._client, self._goals = ActionClient(node, kind, name), dict[Future[Any], Any]()

    def service_is_ready(self) -> bool:
        return bool(self._client.server_is_ready())

    def call_async(self, goal: Any) -> Future[Any]:
        def accepted(sent: Any) -> None:
            self._goals[result] = sent.result()
            sent.result().get_result_async().add_done_callback(ended)

        def ended(ending: Any) -> None:
            self._goals.pop(result, None)
            result.set_result(ending.result().result)

        result: Future[Any] = Future()
        self._client.send_goal_async(goal).add_done_callback(accepted)
        return result

    def remove_pending_request(self, result: Future[Any]) -> None:
        if goal := self._goals.pop(result, None):
            goal.cancel_goal_async()

    def cancel_all(self) -> None:
        """A goal that nobody waits for would have the node read frames for up to an hour."""
        for result in list(self._goals):
            self.remove_pending_request(result)

    def destroy(self) -> None:
        self._client.destroy()
