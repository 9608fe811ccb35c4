"""Ask the phier node from your own. Nothing here imports torch."""

from __future__ import annotations

import atexit
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.time import Time

from phier.core.answer import Answer, Truth
from phier.core.instance import Instance
from phier_ros.common.instances import from_message
from phier_ros.common.pulse import SILENCE, Pulse
from phier_ros.msg import ErrorCode
from phier_ros.srv import FindObjects, QueryCamera, QueryPredicates, RecallPredicates

__all__ = ["Client", "Reply"]

POLL = 0.02  # seconds between looks for the service, while a call waits for it to appear
REST = 0.5  # seconds between looks at the deadlines; a reply wakes the thread by itself
LAST_REPLIES = 1.0  # seconds that closing waits for them: a request whose caller has left holds the node up
SLOW = 0.5  # seconds for which a call waits before the client checks that the node lives
WINDOW = 1000  # calls under way at once; more would overflow the queues of DDS, so they wait here


@dataclass(frozen=True)
class Reply:
    """Iterating gives the answers. If the call failed, each is UNKNOWN with the cause."""

    answers: tuple[Answer, ...]
    error_code: int = ErrorCode.OK
    message: str = ""
    objects: tuple[Instance, ...] = ()  # from `find`: name by name, the best first

    def __iter__(self) -> Iterator[Answer]:
        return iter(self.answers)

    def __bool__(self) -> bool:
        raise TypeError("a reply is neither true nor false. Use its all_true, or its answers")

    @property
    def all_true(self) -> bool:
        return not self.error_code and all(answer.truth is Truth.TRUE for answer in self.answers)


@dataclass(eq=False)
class _Call:
    client: Any  # rclpy's
    request: Any
    deadline: float  # of time.monotonic
    start: float = field(default_factory=time.monotonic)
    reply: Future[Reply] = field(default_factory=Future)
    sent: Any = None  # rclpy's future

    def fail(self, cause: str, code: int = ErrorCode.ERROR_UNREACHABLE) -> None:
        answers = tuple(Answer(query, reason=cause) for query in self.request.queries)
        self.reply.set_result(Reply(answers, code, cause))


class Client:
    """It has a node and a thread of its own, so it works from any callback of yours, and whether or not you spin."""

    def __init__(self, node: Node | None = None, name: str = "phier", patience: float = 30.0) -> None:
        """`name` is the phier node's, relative to `node`'s namespace. A call ends `patience` s after its timeout."""
        self._patience, self._calls, self._closed, self._lock = patience, list[_Call](), False, threading.Lock()
        self._node = rclpy.create_node(
            f"_phier_client_{uuid.uuid4().hex[:12]}",
            context=node.context if node else None,
            use_global_arguments=False,
            start_parameter_services=False,
        )
        self._clock = (node or self._node).get_clock()
        self._find, self._recall, self._query_camera, self._query = (
            self._node.create_client(
                kind, node.resolve_service_name(service) if node else service, qos_profile=QoSProfile(depth=WINDOW)
            )
            for kind, service in (
                (FindObjects, f"{name}/find"),
                (RecallPredicates, f"{name}/recall"),
                (QueryCamera, f"{name}/query_camera"),
                (QueryPredicates, f"{name}/query"),
            )
        )
        state = f"{name}/get_state"
        self._pulse = Pulse(self._node, node.resolve_service_name(state) if node else state)
        self._under_way = 0
        self._wake = self._node.create_guard_condition(lambda: None)  # the executor's own would not end a spin
        self._executor = SingleThreadedExecutor(context=self._node.context)
        self._executor.add_node(self._node)
        self._thread = threading.Thread(target=self._run, name="phier-client", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # Python would end the thread inside rclpy's C++, which aborts the program

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait_until_ready(self, timeout: float) -> bool:
        """The service appears once the model is warm."""
        return bool(self._query.wait_for_service(timeout))

    def now(self) -> Time:
        """By your node's clock; for `not_before`."""
        return self._clock.now()

    def ask(
        self,
        queries: Iterable[str] | str,
        not_before: Time | None = None,
        timeout: float = 0.0,
        camera: str | None = None,
    ) -> Reply:
        """Block until the reply. `timeout` is how long the node may wait for a frame; zero is its default.

        With a `camera`, which is one of the node's `cameras`, that one answers alone.
        """
        return self._ask(queries, not_before, timeout, camera).result()

    def ask_async(
        self,
        queries: Iterable[str] | str,
        not_before: Time | None = None,
        timeout: float = 0.0,
        camera: str | None = None,
    ) -> Future[Reply]:
        """Return at once. The future always gets a reply; its callbacks run in a thread of their own."""
        return _detached(self._ask(queries, not_before, timeout, camera))

    def recall(self, queries: Iterable[str] | str, not_before: Time | None = None, timeout: float = 0.0) -> Reply:
        """As `ask`, and also about hidden objects. An answer's `age` tells how old its evidence is."""
        return self._submit(self._recall, not_before, timeout, queries=_listed(queries)).result()

    def recall_async(
        self, queries: Iterable[str] | str, not_before: Time | None = None, timeout: float = 0.0
    ) -> Future[Reply]:
        return _detached(self._submit(self._recall, not_before, timeout, queries=_listed(queries)))

    def find(
        self,
        names: Iterable[str] | str = (),
        queries: Iterable[str] | str = (),
        not_before: Time | None = None,
        timeout: float = 0.0,
        camera: str = "",
    ) -> Reply:
        """As `ask`, on one camera. The reply has the `objects` of all the names, and each answer has its own."""
        fields = {"names": _listed(names), "queries": _listed(queries), "camera": camera}
        return self._submit(self._find, not_before, timeout, **fields).result()

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._lock:
            was_open, self._closed = not self._closed, True
        if was_open:
            self._wake.trigger()
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()

    def _ask(
        self, queries: Iterable[str] | str, not_before: Time | None, timeout: float, camera: str | None
    ) -> Future[Reply]:
        if camera is None:
            return self._submit(self._query, not_before, timeout, queries=_listed(queries))
        return self._submit(self._query_camera, not_before, timeout, queries=_listed(queries), camera=camera)

    def _submit(self, client: Any, not_before: Time | None, timeout: float, **fields: object) -> Future[Reply]:
        request = client.srv_type.Request(
            **fields,
            not_before=(Time() if not_before is None else not_before).to_msg(),
            timeout=Duration(nanoseconds=round(timeout * 1e9)).to_msg(),
        )
        call = _Call(client, request, time.monotonic() + max(timeout, 0) + self._patience)
        with self._lock:
            if self._closed:
                call.fail("the client is closed, or ROS has shut down. Make a new one")
            else:
                self._calls.append(call)
                self._wake.trigger()
        return call.reply

    def _run(self) -> None:
        try:
            while not self._closed and self._node.context.ok():
                self._executor.spin_once(timeout_sec=POLL if any(call.sent is None for call in self._calls) else REST)
                self._advance_all()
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
        if call.sent is None and not self._closed and self._under_way < WINDOW and call.client.service_is_ready():
            call.sent = call.client.call_async(call.request)
            self._under_way += 1
        if call.sent is not None and call.sent.done():
            call.reply.set_result(_reply(call.sent.result()))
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


def _detached(inner: Future[Reply]) -> Future[Reply]:
    """One whose callbacks may block, or call the client again."""
    outer: Future[Reply] = Future()
    outer.set_running_or_notify_cancel()
    inner.add_done_callback(
        lambda done: threading.Thread(target=outer.set_result, args=(done.result(),), daemon=True).start()
    )
    return outer


def _listed(texts: Iterable[str] | str) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _reply(response: Any) -> Reply:
    if isinstance(response, QueryPredicates.Response | QueryCamera.Response):
        return Reply(tuple(map(_answer, response.states)), response.error_code, response.message)
    if isinstance(response, RecallPredicates.Response):
        aged = (replace(_answer(state), age=age) for state, age in zip(response.states, response.ages, strict=True))
        return Reply(tuple(aged), response.error_code, response.message)
    found = response.objects
    objects = tuple(from_message(one, found.width, found.height) for one in found.instances)
    answers = tuple(_answer(one.state, tuple(objects[index] for index in one.instances)) for one in response.answers)
    return Reply(answers, response.error_code, response.message, objects)


def _answer(state: Any, objects: tuple[Instance, ...] = ()) -> Answer:
    return Answer(state.query, Truth(state.truth), state.probability, state.reason, objects)
