"""The thread that answers calls, so that neither inference nor waiting for a frame holds up the executor."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from phier.answer import Answer
from phier_ros.errors import CallError, FrameError, InactiveError
from phier_ros.frames import Frame

if TYPE_CHECKING:
    from phier.model import Model
    from phier.view import View

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    answers: list[Answer]
    header: Any  # of the frame


@dataclass(frozen=True, eq=False)
class Call:
    queries: list[str]
    not_before: int  # nanoseconds of ROS time; zero for any fresh frame
    deadline: float  # of time.monotonic, for finding a usable frame
    reply: Callable[[Result | CallError], None]  # called exactly once


@dataclass
class Statistics:
    calls: int = 0
    backbone_passes: int = 0
    backbone_seconds: float = 0.0  # of the last pass
    fault: str = ""  # the model's failure on the last call that reached it


class Worker:
    """A call that waits for a later frame does not hold up those behind it."""

    def __init__(self, model: Model, fresh_frame: Callable[[int], Frame]) -> None:
        self._model, self._fresh_frame = model, fresh_frame
        self._seen: tuple[np.ndarray, View] | None = None
        self._calls: list[Call] = []
        self._closed = False
        self._lock = threading.Lock()
        self._news = threading.Event()
        self.statistics = Statistics()
        self._thread = threading.Thread(target=self._run, name="phier-worker", daemon=True)
        self._thread.start()

    def submit(self, call: Call) -> None:
        with self._lock:
            if self._closed:
                call.reply(InactiveError())
            else:
                self._calls.append(call)
                self._news.set()

    def notify_frame(self) -> None:
        if self._calls:
            self._news.set()

    def close(self) -> None:
        """Finish the call in hand, and refuse the rest."""
        with self._lock:
            self._closed = True
            self._news.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._closed:
            deadline = min((call.deadline for call in self._calls), default=None)
            self._news.wait(None if deadline is None else deadline - time.monotonic())
            self._news.clear()
            for call in self._calls.copy():
                if not self._closed and (outcome := self._attempt(call)):
                    self._calls.remove(call)
                    self.statistics.calls += 1
                    call.reply(outcome)
        for call in self._calls:
            call.reply(InactiveError())

    def _attempt(self, call: Call) -> Result | CallError | None:
        """None if the call should wait for another frame."""
        try:
            frame = self._fresh_frame(call.not_before)
            answers = self._view(frame.picture).ask(call.queries)
        except FrameError as error:
            return error if time.monotonic() >= call.deadline else None
        except Exception as error:  # whatever went wrong, the caller gets a reply and the node goes on
            logger.exception("the model failed")
            self.statistics.fault = f"the model failed: {error}"
            return CallError(self.statistics.fault)
        self.statistics.fault = ""
        return Result(answers, frame.message.header)

    def _view(self, picture: np.ndarray) -> View:
        if self._seen is None or not (self._seen[0] is picture or np.array_equal(self._seen[0], picture)):
            start = time.monotonic()
            self._seen = picture, self._model.look(picture)
            self.statistics.backbone_passes += 1
            self.statistics.backbone_seconds = time.monotonic() - start
        return self._seen[1]
