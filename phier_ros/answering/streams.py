"""The model's stream of each camera. Only the worker's thread looks through them, but any may `forget`."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from phier.runtime.heap import return_holes, trim_heap
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.frames import SECOND, Frame

if TYPE_CHECKING:
    from phier.perception.tracking.register import Register
    from phier.runtime.model import Model
    from phier.runtime.stream import Stream
    from phier.runtime.view import View

COMPARED = 3  # of a camera's searched frames, the last so many are held against the certified ones
TIDY_EVERY = 20  # searches

Ids = dict[str, "Register"]  # by camera. They outlast the models and the node's activations


class Streams:
    def __init__(self, model: Callable[[], Model], settings: Callable[[], NodeSettings], ids: Ids) -> None:
        self._model, self._settings, self._ids = model, settings, ids
        self._streams: dict[str, Stream] = {}
        self._arrivals: dict[str, int] = {}  # of the last frame that each stream saw
        self._views = WeakKeyDictionary[Frame, "View"]()
        self._seen_by: Model | None = None
        self.searches, self.search_seconds = 0, 0.0  # frames on which the networks ran, and the time of the last
        self.alike: dict[str, tuple[bool, ...]] = {}  # by camera. It is replaced, never changed.

    def view(self, camera: str, frame: Frame) -> View:
        model = self._model()
        swapped, self._seen_by = self._seen_by not in (None, model), model
        if swapped:
            self.hand_over()
            self._streams, self._views, self.alike = {}, WeakKeyDictionary(), {}
            trim_heap()  # a model's caches refer back to it, and Python seldom looks for cycles among old objects
        if (view := self._views.get(frame)) is None:
            is_overtaken = frame.arrival.steady < self._arrivals.get(camera, 0)  # which is no jump back in time
            view = self._views[frame] = (
                self._start(model, camera).look(frame.picture, frame.objects, **frame.geometry)
                if is_overtaken
                else self._next(model, camera, frame)
            )
        return view

    def forget(self) -> int:
        """How many hidden objects were dropped."""
        self._views = WeakKeyDictionary()
        return sum(stream.forget() for stream in list(self._streams.values()))

    def hand_over(self) -> None:
        """Leave the ids for the streams that come after these."""
        self._ids |= {camera: stream.hand_over() for camera, stream in list(self._streams.items())}

    def _start(self, model: Model, camera: str) -> Stream:
        self.hand_over()
        stream = model.stream(self._settings().memory)
        if register := self._ids.get(camera):
            stream.take_over(register)
        return stream

    def _next(self, model: Model, camera: str, frame: Frame) -> View:
        settings, start = self._settings(), time.monotonic()
        stream = self._streams[camera] = self._streams.get(camera) or self._start(model, camera)
        stream.memory, searches, self._arrivals[camera] = settings.memory, stream.searches, frame.arrival.steady
        taken = (frame.taken(settings) or frame.arrival.ros) / SECOND
        view = stream.look(frame.picture, frame.objects, **frame.geometry, time=taken)
        if stream.searches > searches:
            self.searches, self.search_seconds = self.searches + 1, time.monotonic() - start
            if self.searches % TIDY_EVERY == 0:
                return_holes()
            if (certificate := model.info.certificate) and certificate.looks:
                last = (*self.alike.get(camera, ()), certificate.looks.fit(view.scene.frame.pooled))
                self.alike = self.alike | {camera: last[-COMPARED:]}
        return view
