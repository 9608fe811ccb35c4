"""What services and actions share: checking a request, and awaiting other threads without blocking the executor."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from rclpy.node import Node
from rclpy.task import Future as RosFuture

from phier_ros.answering.worker import Job, Sliced
from phier_ros.common.errors import BusyError, CallError, InactiveError, InvalidRequestError
from phier_ros.common.parameters import MAX_WAIT, NodeSettings
from phier_ros.inputs.frames import SECOND, nanoseconds
from phier_ros.inputs.snapshot import Snapshot
from phier_ros.serving.session import Session

MAX_THREADS = 8  # for slow jobs beside the worker

Value = TypeVar("Value")


def checked_timeout(request: Any, default: float) -> float:
    timeout = nanoseconds(request.timeout) / SECOND or default
    if not 0 <= timeout <= MAX_WAIT:
        raise InvalidRequestError(f"the timeout is {timeout:g} s. Give one from 0 to {MAX_WAIT:g} s")
    return timeout


class _Signal(RosFuture):
    def __await__(self) -> Iterator[_Signal]:
        while not self.done():
            yield self


class Calls:
    def __init__(self, node: Node, settings: Callable[[], NodeSettings]) -> None:
        self.node, self.settings = node, settings
        self.session: Session | None = None
        self._wake = node.create_guard_condition(self._resume_one)
        self._parked: dict[_Signal, Callable[[], None]] = {}  # how each waiting service call goes on
        self._waiting: dict[RosFuture, bool] = {}  # each with whether it ends with the session
        self._lock = threading.Lock()
        self._threads = threading.BoundedSemaphore(MAX_THREADS)

    def detach(self, service: Any) -> None:
        """Run the coroutines that this service's callback returns, and send their replies.

        rclpy would poll every waiting coroutine at each event. With a full queue and a 30 Hz camera, that leaves
        the worker next to no time.
        """
        send = service.send_response
        service.send_response = lambda call, header: self._run(call, lambda response: send(response, header))

    def _run(self, call: Coroutine[_Signal, None, Any], reply: Callable[[Any], None]) -> None:
        try:
            self._parked[call.send(None)] = partial(self._run, call, reply)
        except StopIteration as done:
            reply(done.value)

    def _resume_one(self) -> None:
        if signal := next((signal for signal in self._parked if signal.done()), None):
            self._wake.trigger()  # for the next, after the executor has seen to the frames
            self._parked.pop(signal)()

    @property
    def is_replying(self) -> bool:
        return bool(self._parked)

    def active(self) -> Session:
        if session := self.session:
            return session
        raise InactiveError

    def close(self, on_blind: Callable[[], None]) -> None:
        """End the session, and with it every open call. `on_blind` is called as soon as nothing is watched."""
        session, self.session = self.session, None
        session.close(on_blind) if session else on_blind()
        for waiting, ends in list(self._waiting.items()):
            if ends:
                self._release(waiting)

    async def result(self, outcome: Future[Value], ends_with_session: bool = True) -> Value:
        """Raises a CallError, also if the session ends first."""
        waiting = _Signal()
        self._waiting[waiting] = ends_with_session
        outcome.add_done_callback(lambda _: self._release(waiting))
        if ends_with_session and not self.session:
            self._release(waiting)
        await waiting
        if not outcome.done():
            raise InactiveError
        if error := outcome.exception():
            raise CallError.of(error)
        return outcome.result()

    async def on_frames(
        self,
        request: Any,
        work: Callable[[Snapshot], Sliced[Value]],
        camera: str | None = None,
        preparation: Iterator[None] | None = None,
    ) -> Value:
        """Run `work` in the worker, on the frames that the request's `not_before` and `timeout` ask for."""
        deadline = time.monotonic() + checked_timeout(request, self.settings().default_timeout)
        if request.not_before.sec < 0:
            raise InvalidRequestError("not_before is negative. Give a time of the node's clock, or zero")
        session = self.active()
        job = Job(work, session.cameras.named(camera), nanoseconds(request.not_before), deadline, preparation)
        session.worker.submit(job)
        return await self.result(job.outcome)

    async def aside(self, job: Callable[[], Value], ends_with_session: bool = True) -> Value:
        """Run a slow job in a thread of its own, so that queries go on.

        The thread cannot be stopped. So a job that changes anything must not end with the session, or its caller
        would be told of a failure although the change is made.
        """
        if not self._threads.acquire(blocking=False):
            raise BusyError(f"busy: {MAX_THREADS} slow calls are under way. Try again when they have ended")
        outcome: Future[Value] = Future()

        def run() -> None:
            try:
                outcome.set_result(job())
            except Exception as error:
                outcome.set_exception(error)
            finally:
                self._threads.release()

        threading.Thread(target=run, name="phier-aside", daemon=True).start()
        return await self.result(outcome, ends_with_session)

    def _release(self, waiting: RosFuture) -> None:
        with self._lock:
            if waiting in self._waiting:
                del self._waiting[waiting]
                waiting.set_result(None)
                self._wake.trigger()


def failed(reply: Any, error: Exception) -> Any:
    failure = CallError.of(error)
    reply.error_code, reply.message = failure.code, str(failure)
    return reply
