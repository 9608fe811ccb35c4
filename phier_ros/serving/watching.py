"""The thread that has the watches read, and lets their truths expire whatever the worker is doing."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from phier_ros.answering.inference import Inference
from phier_ros.answering.reading import Reading
from phier_ros.answering.worker import Job, Sliced, Worker
from phier_ros.common.errors import BrokenFrameError
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.frames import Moment
from phier_ros.inputs.snapshot import Cameras, Snapshot
from phier_ros.msg import Objects
from phier_ros.outputs.object_topics import ObjectTopics, objects_message
from phier_ros.serving.watch import Watch

logger = logging.getLogger("phier.ros")

POLL = 0.1  # seconds between checks for expiry
OVERDUE = "stale frame: the node is too busy to read a newer one. Ask less of it, or raise max_frame_age"


class _Result(NamedTuple):
    readings: list[Reading]
    objects: list[Any]  # an Objects message for each camera, if anyone listens
    seconds: float  # that the reading took


@dataclass(eq=False)
class _Entry:
    watch: Watch
    on_update: Callable[[list[Reading]], None]
    topics: ObjectTopics | None
    job: Job[_Result | None] | None = None  # the reading that is under way
    idle_since: float = -math.inf  # by time.monotonic, as the times below
    used: Mapping[str, Moment] = field(default_factory=dict)  # the frames that were read last
    read_at: float = -math.inf  # when the last reading that had a frame ended
    seconds: float = 0.0  # that it took


class Watcher:
    """A truth lasts while its cameras work, and until the reading that should replace it is overdue."""

    def __init__(
        self, worker: Worker, inference: Inference, cameras: Cameras, settings: Callable[[], NodeSettings]
    ) -> None:
        self._worker, self._inference, self._cameras, self._settings = worker, inference, cameras, settings
        self._entries: dict[Watch, _Entry] = {}
        self._closed = False
        self._lock, self._news = threading.RLock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="phier-watcher", daemon=True)
        self._thread.start()

    @property
    def count(self) -> int:
        return len(self._entries)

    def add(
        self,
        watch: Watch,
        on_update: Callable[[list[Reading]], None] = lambda _: None,
        topics: ObjectTopics | None = None,
        replacing: Watch | None = None,
    ) -> None:
        """It inherits the truths of the watch that it replaces, if those were read just now."""
        with self._lock:
            entry, old = _Entry(watch, on_update, topics), self._entries.get(replacing) if replacing else None
            if old and time.monotonic() - old.read_at <= self._settings().max_frame_age:
                watch.inherit(old.watch)
                watch.expire(self._cameras.outage)
                entry.read_at, entry.seconds = old.read_at, old.seconds
            self.remove(replacing)
            self._entries[watch] = entry
            on_update(watch.readings)
        self._news.set()

    def remove(self, watch: Watch | None) -> None:
        with self._lock:
            if watch and (entry := self._entries.pop(watch, None)) and entry.job:
                entry.job.outcome.cancel()

    def close(self) -> None:
        self._closed = True
        self._news.set()
        self._thread.join()

    def _run(self) -> None:
        rest = 0.0
        while not self._closed:
            watched = any(watch.queries for watch in list(self._entries))
            self._news.wait(min(POLL, rest) if watched else None)
            self._news.clear()
            with self._lock:
                try:
                    for entry in self._entries.values():
                        self._update(entry)
                    rest = self._start_readings()
                except Exception:  # nothing else would let the truths expire
                    logger.exception("cannot update the watched facts")
                    rest = POLL

    def _start_readings(self) -> float:
        """Return the seconds until one is due. Those that are nearly due go along, so that they share a pass."""
        now, period = time.monotonic(), self._settings().watch_period
        idle = [entry for entry in self._entries.values() if entry.watch.queries and not entry.job]
        if (rest := min((entry.idle_since + period - now for entry in idle), default=math.inf)) > 0:
            return rest
        jobs = []
        for entry in (entry for entry in idle if now - entry.idle_since >= period / 2):
            preparation = self._inference.prepare(entry.watch.queries)
            entry.job = Job(partial(self._read, entry), self._cameras.named(), 0, 0.0, preparation, is_call=False)
            entry.job.outcome.add_done_callback(lambda _: self._news.set())
            jobs.append(entry.job)
        self._worker.submit(*jobs)
        return 0.0

    def _update(self, entry: _Entry) -> None:
        watch, before, settings = entry.watch, entry.watch.readings, self._settings()
        if entry.job and entry.job.outcome.done():
            outcome, entry.job, entry.idle_since = entry.job.outcome, None, time.monotonic()
            if error := outcome.exception():
                self._fail(entry, error)
            else:
                self._take(entry, outcome.result())
        watch.expire(self._cameras.outage)
        patience = settings.watch_period + settings.max_frame_age + 2 * entry.seconds
        if time.monotonic() > entry.read_at + patience and watch.settled:
            watch.suspend(OVERDUE)
        if watch.readings is not before:
            entry.on_update(watch.readings)

    def _take(self, entry: _Entry, result: _Result | None) -> None:
        entry.read_at = time.monotonic()
        if result is None:
            return
        entry.seconds = result.seconds
        if outage := self._cameras.outage(entry.used):  # while it was read
            self._fail(entry, outage)
            return
        entry.watch.observe(result.readings, self._settings().watch_confirmations)
        if entry.topics:
            entry.topics.publish(result.objects)

    def _fail(self, entry: _Entry, error: BaseException) -> None:
        """Broken frames count as no frames, and so flip nothing until max_frame_age has gone by."""
        if not (isinstance(error, BrokenFrameError) and entry.watch.settled):
            entry.watch.lose(error)
        if entry.topics:
            entry.topics.publish(Objects(camera=camera, reason=str(error)) for camera in self._cameras.named())

    def _read(self, entry: _Entry, snapshot: Snapshot) -> Sliced[_Result | None]:
        """In the worker. None if a frame is too early for this watch, or has counted already."""
        start, queries, settings = time.monotonic(), entry.watch.queries, self._settings()
        for camera, frame in snapshot.frames.items():
            taken = frame.taken(settings) or frame.arrival.ros
            if frame.arrival == entry.used.get(camera) or taken < entry.watch.not_before:
                return None
        entry.used, views, objects = snapshot.arrivals, self._inference.views(snapshot), []
        readings = yield from self._inference.ask(snapshot, queries, views, watched=True)
        if entry.topics and entry.topics.wanted:
            objects = [Objects(camera=camera, reason=str(error)) for camera, error in snapshot.left_out.items()]
            for camera, frame in snapshot.frames.items():
                found = yield from self._inference.find(views[camera], (), queries)
                objects.append((yield from objects_message(camera, frame, found, entry.topics.masks_wanted)))
        return _Result(readings, objects, time.monotonic() - start)
