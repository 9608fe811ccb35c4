"""A node and a thread that see each call through to a reply, whatever becomes of the phier node."""

from __future__ import annotations

import atexit
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile

from phier_ros.action import Adapt, WaitForCondition
from phier_ros.calling.goals import GoalClient
from phier_ros.calling.pulse import SILENCE, Pulse
from phier_ros.calling.reply import Reply, failure, read_reply
from phier_ros.inputs.topics import LATCHED
from phier_ros.msg import ErrorCode, PredicateStates
from phier_ros.srv import (
    CorrectAnswer,
    FindObjects,
    ListPredicates,
    QueryCamera,
    QueryPredicates,
    RecallPredicates,
    ReportAction,
    RestoreModel,
    SaveExample,
    WatchPredicates,
)

ASKING = {"find": FindObjects, "recall": RecallPredicates, "query_camera": QueryCamera, "query": QueryPredicates}
SERVICES = ASKING | {
    "watch": WatchPredicates,
    "list_predicates": ListPredicates,
    "save_example": SaveExample,
    "correct_answer": CorrectAnswer,
    "report_action": ReportAction,
    "restore_model": RestoreModel,
}
ACTIONS = {"wait_for": WaitForCondition, "adapt": Adapt}
POLL = 0.02  # seconds between looks for the service, while a call waits for it to appear
REST = 0.5  # seconds between looks at the deadlines; a reply wakes the thread by itself
LAST_REPLIES = 1.0  # seconds that closing waits for them: a request whose caller has left holds the node up
SLOW = 0.5  # seconds for which a call waits before the client checks that the node lives
WINDOW = 1000  # calls under way at once; more would overflow the queues of DDS, so they wait here


Value = TypeVar("Value")


@dataclass(eq=False)
class _Call:
    name: str  # of the service or action
    request: Any
    deadline: float  # of time.monotonic
    start: float = field(default_factory=time.monotonic)
    reply: Future[Reply] = field(default_factory=Future)
    client: Any = None  # rclpy's
    sent: Any = None  # rclpy's future

    def fail(self, cause: str, code: int = ErrorCode.ERROR_UNREACHABLE) -> None:
        self.reply.set_result(failure(getattr(self.request, "queries", ()), code, cause))


class Caller:
    def __init__(self, node: Node | None, name: str, patience: float) -> None:
        self._patience, self._calls, self._closed, self._lock = patience, list[_Call](), False, threading.Lock()
        self._node = rclpy.create_node(
            f"_phier_client_{uuid.uuid4().hex[:12]}",
            context=node.context if node else None,
            use_global_arguments=False,
            start_parameter_services=False,
        )
        self.clock = (node or self._node).get_clock()
        self._names = {
            one: node.resolve_service_name(f"{name}/{one}") if node else f"{name}/{one}"
            for one in (*SERVICES, *ACTIONS, "get_state")
        }
        self._facts = node.resolve_topic_name(f"{name}/facts") if node else f"{name}/facts"
        self._clients = {one: self._connect(one) for one in ASKING}  # the others are made when they are first called
        self._pulse = Pulse(self._node, self._names["get_state"])
        self._under_way = 0
        self._wake = self._node.create_guard_condition(lambda: None)  # the executor's own would not end a spin
        self._executor = SingleThreadedExecutor(context=self._node.context)
        self._executor.add_node(self._node)
        self._thread = threading.Thread(target=self._run, name="phier-client", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # Python would end the thread inside rclpy's C++, which aborts the program

    def wait_until_ready(self, timeout: float) -> bool:
        return bool(self._clients["query"].wait_for_service(timeout))

    def call(self, name: str, seconds: float = 0.0, /, **fields: object) -> Future[Reply]:
        """`seconds` are what the node may rightly take. The future's callbacks run in this caller's thread."""
        request = ACTIONS[name].Goal(**fields) if name in ACTIONS else SERVICES[name].Request(**fields)
        call = _Call(name, request, time.monotonic() + max(seconds, 0) + self._patience)
        with self._lock:
            if self._closed:
                call.fail("the client is closed, or ROS has shut down. Make a new one")
            else:
                self._calls.append(call)
                self._wake.trigger()
        return call.reply

    def listen_to_facts(self, callback: Callable[[Any], None]) -> None:
        with self._lock:
            if not self._closed:
                self._node.create_subscription(PredicateStates, self._facts, callback, LATCHED)

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._lock:
            was_open, self._closed = not self._closed, True
        if was_open:
            self._wake.trigger()
        self._thread.join()
        self._executor.shutdown()
        for name in self._clients.keys() & ACTIONS:
            self._clients.pop(name).destroy()
        self._node.destroy_node()

    def _connect(self, name: str) -> Any:
        if name in ACTIONS:
            return GoalClient(self._node, ACTIONS[name], self._names[name])
        return self._node.create_client(SERVICES[name], self._names[name], qos_profile=QoSProfile(depth=WINDOW))

    def _run(self) -> None:
        try:
            while not self._closed and self._node.context.ok():
                self._executor.spin_once(timeout_sec=POLL if any(call.sent is None for call in self._calls) else REST)
                self._advance_all()
            for name in self._clients.keys() & ACTIONS:
                self._clients[name].cancel_all()
            end = time.monotonic() + LAST_REPLIES
            while self._under_way and self._node.context.ok() and time.monotonic() < end:
                self._executor.spin_once(timeout_sec=POLL)
                self._advance_all()
        except Exception:
            if self._node.context.ok():  # else ROS shut down under the executor
                raise
        finally:
            with self._lock:
                self._closed = True
            for call in self._calls:
                call.fail("the client was closed, or ROS shut down, before the reply came")

    def _advance_all(self) -> None:
        if self._calls and not self._closed and time.monotonic() > self._calls[0].start + SLOW:
            self._pulse.feel()
        for call in self._calls.copy():
            self._advance(call)
            if call.reply.done():
                self._calls.remove(call)
                self._under_way -= call.sent is not None

    def _advance(self, call: _Call) -> None:
        call.client = self._clients[call.name] = self._clients.get(call.name) or self._connect(call.name)
        if call.sent is None and not self._closed and self._under_way < WINDOW and call.client.service_is_ready():
            call.sent = call.client.call_async(call.request)
            self._under_way += 1
        if call.sent is not None and call.sent.done():
            call.reply.set_result(read_reply(call.sent.result()))
        elif time.monotonic() > call.deadline or self._has_left(call):
            if call.sent is not None:
                call.client.remove_pending_request(call.sent)
            self._give_up(call)

    def _has_left(self, call: _Call) -> bool:
        """Then no reply can come, however patient the caller is."""
        if call.sent is None or time.monotonic() < call.start + SILENCE or self._pulse.beats_since(call.start):
            return False
        return not call.client.service_is_ready()

    def _give_up(self, call: _Call) -> None:
        service, seconds = call.client.srv_name, time.monotonic() - call.start
        is_served = call.client.service_is_ready()
        if is_served and self._pulse.beats_since(call.start):
            remedy = "Ask less at once, lighten the computer's load, or give the Client more patience"
            call.fail(f"busy: the node runs, but has not answered in {seconds:.0f} s. {remedy}", ErrorCode.ERROR_BUSY)
        elif is_served:
            call.fail(f"{service} did not reply in {seconds:.0f} s. The node has just died, or its computer is stalled")
        elif call.sent is None and self._pulse.is_listed:
            call.fail(f"{service} is not there yet: the node is loading its model, or is not activated. Wait for it")
        else:
            call.fail(f"the service {service} is not there. Check that the node runs, in this ROS_DOMAIN_ID")


def detached(inner: Future[Reply], read: Callable[[Reply], Value]) -> Future[Value]:
    """One whose callbacks may block, or call again."""
    outer: Future[Value] = Future()
    outer.set_running_or_notify_cancel()
    inner.add_done_callback(
        lambda done: threading.Thread(target=lambda: outer.set_result(read(done.result())), daemon=True).start()
    )
    return outer
