"""The topic ~/facts, the service ~/watch and the action ~/wait_for."""

from __future__ import annotations

import time
from concurrent.futures import Future
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.parameter import Parameter

from phier.core.answer import Truth
from phier.core.cause import Cause
from phier.core.query import parse_query
from phier_ros.action import WaitForCondition
from phier_ros.answering.reading import Reading
from phier_ros.common.errors import BusyError, InactiveError, InvalidRequestError
from phier_ros.common.parameters import MAX_WAIT
from phier_ros.common.queries import check_size
from phier_ros.inputs.topics import LATCHED
from phier_ros.msg import ErrorCode, PredicateStates
from phier_ros.outputs.object_topics import ObjectTopics
from phier_ros.serving.calls import Calls, checked_timeout, failed
from phier_ros.serving.watch import Watch

MAX_GOALS = 32
POLL = 0.05  # seconds between a goal's looks at its watch, its deadline and its cancel flag


class WatchedFacts:
    def __init__(self, calls: Calls) -> None:
        self._calls, self._node = calls, calls.node
        self._publisher = self._node.create_publisher(PredicateStates, "~/facts", LATCHED)
        self._objects = ObjectTopics(self._node)
        self._watch: Watch | None = None

    def follow(self, queries: list[str]) -> None:
        """A fact that was watched before keeps its state."""
        old, session = self._watch, self._calls.session
        self._watch = Watch(queries)
        if session:
            session.watcher.add(self._watch, self._publish, self._objects, replacing=old)
            if warning := self._warning(queries):
                self._node.get_logger().warning(warning)
        else:
            self._watch.lose(InactiveError())
            self._publish(self._watch.readings)

    def set(self, request: Any, response: Any) -> Any:
        (result,) = self._node.set_parameters([Parameter("watch", Parameter.Type.STRING_ARRAY, list(request.queries))])
        if not result.successful:
            return failed(response, InvalidRequestError(result.reason))
        response.message = self._warning(self._calls.settings().watch)
        return response

    def _warning(self, queries: list[str]) -> str:
        reasons = session.served.refusals(queries) if (session := self._calls.session) else ""
        return reasons and f"watched, but UNKNOWN until it is taught: {reasons}"

    def _publish(self, readings: list[Reading]) -> None:
        stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(PredicateStates(stamp=stamp, states=[reading.message() for reading in readings]))


async def wait_for(calls: Calls, goal: Any) -> Any:
    result, queries = WaitForCondition.Result(), list(goal.request.queries)
    watch = Watch(queries, calls.node.get_clock().now().nanoseconds)
    try:
        check_size(queries)
        if not [parse_query(query) for query in queries]:
            raise InvalidRequestError("the goal has no query. Give the facts to wait for")
        if reasons := calls.active().served.refusals(queries):
            raise InvalidRequestError(reasons)
        result.error_code = await _outcome(calls, goal, watch, checked_timeout(goal.request, MAX_WAIT))
        if result.error_code:
            unmet = (one.answer for one in watch.readings if one.answer.truth is not Truth.TRUE)
            result.message = next((f"{one.query} is {one.truth.name}. {one.reason}".strip() for one in unmet), "")
    except Exception as error:
        watch.lose(failed(result, error).message)
    result.states = [reading.message() for reading in watch.readings]
    {ErrorCode.OK: goal.succeed, ErrorCode.ERROR_CANCELED: goal.canceled}.get(result.error_code, goal.abort)()
    return result


async def _outcome(calls: Calls, goal: Any, watch: Watch, timeout: float) -> int:
    session, ended, deadline, sent = calls.active(), Future[int](), time.monotonic() + timeout, watch.readings
    if session.watcher.count > MAX_GOALS:
        raise BusyError(f"busy: {MAX_GOALS} goals are waiting. Cancel some")

    def poll() -> None:
        nonlocal sent
        if ended.done():
            return
        if (readings := watch.readings) is not sent:
            sent = readings
            goal.publish_feedback(WaitForCondition.Feedback(states=[reading.message() for reading in readings]))
        if goal.is_cancel_requested:
            ended.set_result(ErrorCode.ERROR_CANCELED)
        elif all(reading.answer.truth is Truth.TRUE for reading in readings):
            ended.set_result(ErrorCode.OK)
        elif never := [one.answer.reason for one in readings if _can_only_be_refuted(one)]:
            ended.set_exception(InvalidRequestError(never[0]))
        elif time.monotonic() >= deadline:
            ended.set_result(ErrorCode.ERROR_TIMEOUT)
        if ended.done():
            session.watcher.remove(watch)

    timer = calls.node.create_timer(POLL, poll, clock=Clock(clock_type=ClockType.STEADY_TIME))
    session.watcher.add(watch)
    try:
        return await calls.result(ended)
    finally:
        calls.node.destroy_timer(timer)


def _can_only_be_refuted(reading: Reading) -> bool:
    """A model that knows only Open can tell that Closed(x) is false, and so that `not Closed(x)` is true."""
    return reading.answer.cause is Cause.UNKNOWN_PREDICATE and not parse_query(reading.answer.query).negated
