"""The thread that answers calls, so that neither inference nor waiting for a frame holds up the executor."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from phier_ros.errors import BusyError, CallError, FrameError, InactiveError
from phier_ros.frames import Frame
from phier_ros.sight import Glance, Sight

MAX_WAITING_CALLS = 256
PATIENCE = 2.0  # seconds that background work gives way to calls, before it takes one turn

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Call(Generic[Value]):
    work: Callable[[Glance], Value]
    not_before: int  # nanoseconds of ROS time; zero for any fresh frame
    deadline: float  # of time.monotonic, for finding a usable frame
    camera: str | None = None  # None for all of them
    outcome: Future[Value] = field(default_factory=Future)


class Background(Protocol):
    @property
    def due(self) -> float:
        """When it next has work, by time.monotonic; infinite if never."""

    def step(self) -> None:
        """Do a piece of that work, of at most one frame's cost."""


@dataclass
class Statistics:
    calls: int = 0
    fault: str = ""  # the model's failure on the last call that reached it


class Worker:
    """A call that waits for a later frame does not hold up those behind it."""

    def __init__(self, sight: Sight, background: Background, after_call: Callable[[], None]) -> None:
        self._sight, self._background, self._after_call = sight, background, after_call
        self._calls: list[Call[Any]] = []
        self._closed = False
        self._lock = threading.Lock()
        self._news = threading.Event()
        self.statistics = Statistics()
        self._thread = threading.Thread(target=self._run, name="phier-worker", daemon=True)
        self._thread.start()

    def submit(self, call: Call[Value]) -> Future[Value]:
        with self._lock:
            if self._closed:
                raise InactiveError
            if len(self._calls) >= MAX_WAITING_CALLS:
                raise BusyError(f"busy: {MAX_WAITING_CALLS} calls are waiting. Ask less often, or more in each call")
            self._calls.append(call)
        self.wake()
        return call.outcome

    def wake(self) -> None:
        self._news.set()

    def notify_frame(self) -> None:
        if self._calls:
            self.wake()

    def close(self) -> None:
        """Finish the call in hand, and refuse the rest."""
        with self._lock:
            self._closed = True
        self.wake()
        self._thread.join()

    def _run(self) -> None:
        stepped = 0.0
        while not self._closed:
            soonest = min([self._background.due, *(call.deadline for call in self._calls)])
            self._news.wait(None if math.isinf(soonest) else soonest - time.monotonic())
            self._news.clear()
            if served := self._serve_round():
                self.wake()  # calls may have been passed over, or frames missed
            now, due = time.monotonic(), self._background.due
            if not self._closed and now > (max(due, stepped) + PATIENCE if served else due):
                self._background.step()
                stepped = time.monotonic()
        for call in self._calls:
            call.outcome.set_exception(InactiveError())

    def _serve_round(self) -> bool:
        """Whether any waiting call was served.

        The calls share frames, and so passes. Each frame was the newest after they had all arrived. The round ends
        soon after its first reply, so that no answer is much older than that one.
        """
        held: dict[str, Frame] = {}
        end = math.inf
        for call in self._calls.copy():
            if self._closed or time.monotonic() > end:
                break
            if self._attempt(call, held):
                end = min(end, time.monotonic() + min(PATIENCE, self._sight.settings().max_frame_age))
        return end < math.inf

    def _attempt(self, call: Call[Any], held: dict[str, Frame]) -> bool:
        """Whether the call was served. If not, it waits for another frame."""
        hurry = time.monotonic() >= call.deadline
        try:
            glance = self._sight.glance(call.not_before, call.camera, hurry, held)
            held |= glance.frames
            value = call.work(glance)
        except Exception as error:
            if isinstance(error, FrameError) and not hurry:
                return False
            failure = CallError.of(error)
            self.statistics.fault = str(failure) if type(failure) is CallError else self.statistics.fault
            self._finish(call).set_exception(failure)
        else:
            self.statistics.fault = ""
            self._finish(call).set_result(value)
            self._after_call()
        return True

    def _finish(self, call: Call[Value]) -> Future[Value]:
        self._calls.remove(call)
        self.statistics.calls += 1
        return call.outcome
