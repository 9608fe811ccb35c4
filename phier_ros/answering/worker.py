"""The thread that runs the model, so that neither inference nor waiting for a frame holds up the executor."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from phier_ros.common.errors import BusyError, CallError, FrameError, InactiveError
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.snapshot import Cameras, Snapshot

MAX_WAITING_CALLS = 256
TURN = 0.25  # seconds after which a job stops at the end of its slice, and the next has its turn
SHARING = 2.0  # seconds at most, from the first reply out of a snapshot until the calls after it get a new one

Value = TypeVar("Value")
Sliced = Generator[None, None, Value]  # work that yields wherever other work may go ahead


@dataclass(eq=False)
class Job(Generic[Value]):
    """First the `preparation`, which needs no frame. Only then are the frames chosen, for `work`."""

    work: Callable[[Snapshot], Sliced[Value]]
    cameras: tuple[str, ...]
    not_before: int  # nanoseconds of ROS time; zero for any fresh frame
    deadline: float  # of time.monotonic, for finding a usable frame
    preparation: Iterator[None] | None = None  # None once it is done
    is_call: bool = True  # else the reading of a watch, which is never refused and goes ahead of the calls
    outcome: Future[Value] = field(default_factory=Future)  # cancel it to drop the job
    started: tuple[Snapshot, Sliced[Value]] | None = None
    paused: float = 0.0  # when its last turn ended with work left; zero if none has


@dataclass
class Statistics:
    calls: int = 0
    fault: str = ""  # the model's failure on the last job that reached it


class Worker:
    """Neither a job that waits for a later frame nor a long one holds up those behind it.

    In each round the new jobs are prepared, those that are prepared share a snapshot and so a pass of the model, and
    the long ones take turns for as long as all that took.
    """

    def __init__(self, cameras: Cameras, settings: Callable[[], NodeSettings], after_job: Callable[[], None]) -> None:
        self._cameras, self._settings, self._after_job = cameras, settings, after_job
        self._jobs: list[Job[Any]] = []  # replaced whole
        self._closed = False
        self._lock = threading.Lock()
        self._news = threading.Event()
        self.statistics = Statistics()
        self._thread = threading.Thread(target=self._run, name="phier-worker", daemon=True)
        self._thread.start()

    def submit(self, *jobs: Job[Any]) -> None:
        with self._lock:
            if self._closed:
                raise InactiveError
            joined = sorted([*self._jobs, *jobs], key=lambda job: job.is_call)
            if sum(job.is_call for job in joined) > MAX_WAITING_CALLS:
                raise BusyError(f"busy: {MAX_WAITING_CALLS} calls are waiting. Ask less often, or more in each call")
            self._jobs = joined
        self._news.set()

    def notify_frame(self) -> None:
        if self._jobs:
            self._news.set()

    def close(self) -> None:
        """Finish the slice in hand, and refuse the rest."""
        with self._lock:
            self._closed = True
        self._news.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._closed:
            soonest = min((job.deadline for job in self._jobs), default=None)
            self._news.wait(None if soonest is None else soonest - time.monotonic())
            self._news.clear()
            start = time.monotonic()
            self._take_turns([job for job in self._jobs if job.preparation and not job.paused], SHARING)
            self._start_prepared()
            long_jobs = sorted((job for job in self._jobs if job.paused), key=lambda job: job.paused)
            self._take_turns(long_jobs, min(time.monotonic() - start, SHARING))
        for job in self._jobs:
            self._finish(job, error=InactiveError())

    def _take_turns(self, jobs: Iterable[Job[Any]], seconds: float) -> None:
        end = time.monotonic() + seconds
        for index, job in enumerate(jobs):
            if self._closed or (index and time.monotonic() > end):
                return
            self._news.set()  # there is more to do after this round
            self._turn(job)

    def _start_prepared(self) -> None:
        """Each snapshot is taken after all these jobs arrived. It is not shared for long, so that it stays young."""
        shared: dict[tuple[str, ...], Snapshot] = {}
        end = math.inf
        for job in [job for job in self._jobs if not job.preparation and not job.started]:
            if self._closed or time.monotonic() > end:
                return
            try:
                snapshot = shared.get(job.cameras)
                if snapshot is None or not self._cameras.serves_too(snapshot, job.not_before):
                    hurry = time.monotonic() >= job.deadline
                    snapshot = shared[job.cameras] = self._cameras.snapshot(job.cameras, job.not_before, hurry)
                job.started = snapshot, job.work(snapshot)
            except Exception as error:
                self._fail(job, error)
                continue
            if self._turn(job):
                self._news.set()  # jobs may be passed over, or frames missed
                end = min(end, time.monotonic() + min(SHARING, self._settings().max_frame_age))

    def _turn(self, job: Job[Any]) -> bool:
        """False if the job now waits for another frame."""
        end = time.monotonic() + TURN
        try:
            if job.paused and job.started and (outage := self._cameras.outage(job.started[0].arrivals)):
                raise outage
            while not job.outcome.cancelled():
                next(job.started[1] if job.started else job.preparation or iter(()))
                if time.monotonic() > end:
                    job.paused = time.monotonic()
                    return True
            self._finish(job)
        except StopIteration as done:
            job.preparation, job.paused = None, 0.0
            if job.started:
                self.statistics.fault = ""
                self._finish(job, done.value)
                self._after_job()
        except Exception as error:
            return self._fail(job, error)
        return True

    def _fail(self, job: Job[Any], error: Exception) -> bool:
        """False if a later frame may still do."""
        job.started, job.paused = None, 0.0
        if isinstance(error, FrameError) and time.monotonic() < job.deadline and not job.outcome.cancelled():
            return False
        failure = CallError.of(error)
        self.statistics.fault = str(failure) if type(failure) is CallError else self.statistics.fault
        self._finish(job, error=failure)
        return True

    def _finish(self, job: Job[Any], value: object = None, error: CallError | None = None) -> None:
        with self._lock:
            self._jobs = [other for other in self._jobs if other is not job]
        self.statistics.calls += job.is_call
        if not job.outcome.set_running_or_notify_cancel():
            return
        if error:
            job.outcome.set_exception(error)
        else:
            job.outcome.set_result(value)


def at_once(work: Callable[[Snapshot], Value]) -> Callable[[Snapshot], Sliced[Value]]:
    """Work of one slice."""

    def sliced(snapshot: Snapshot) -> Sliced[Value]:
        yield from ()
        return work(snapshot)

    return sliced
