"""The one thread that runs the model, so that the page never waits for it."""

from __future__ import annotations

import logging
import shlex
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from phier.core.answer import Answer
from phier.core.cause import Cause
from phier.core.errors import PhierError
from phier.core.instance import Box
from phier.core.query import Fact
from phier.labelling.order import rank
from phier.labelling.store import MODELS, Picture, Store, names_in
from phier.labelling.thumbnails import Thumbnails

if TYPE_CHECKING:
    from phier.runtime.model import Model

logger = logging.getLogger(__name__)

AHEAD = 20  # of the pictures that are next in line, this many get a guess before they are shown
READ_AT_ONCE = 25  # thumbnails, between looks at what else there is to do
SHOWN_MISSES = 60


class _ClosedError(Exception):
    """The command is ending."""


class Worker:
    def __init__(self, store: Store, load: Callable[[], Model]) -> None:
        self.thumbnails = Thumbnails()
        self.answers: dict[int, dict[Fact, Answer]] = {}  # by picture. The inner ones are replaced, never changed.
        self.found: dict[int, dict[str, list[Box]]] = {}
        self.predicates: list[tuple[str, int]] = []  # that the model knows, with their numbers of objects
        self.loaded, self.fault = False, ""
        self.teaching: dict[str, Any] = {}  # empty, or with a `stage`, an `error` or a `model`
        self._taught_from: object = None
        self._store, self._load = store, load
        self._cache = store.home / "cache" if store.in_teaching_folder else None
        self._wanted: deque[int] = deque(maxlen=2)
        self._wake, self._closed = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="model", daemon=True)
        self._thread.start()

    def has_guessed(self, picture: Picture, queries: Sequence[Fact], objects: Sequence[str]) -> bool:
        answers, found = self.answers.get(picture.number), self.found.get(picture.number, {})
        facts = [*queries, *picture.marks]
        return answers is not None and {*facts} <= answers.keys() and {*names_in(facts, objects)} <= found.keys()

    def has_taught_all(self) -> bool:
        """Whether the last lesson had the labels and boxes that there are now."""
        return "model" in self.teaching and self._taught_from == _labels(self._store.pictures().values())

    def want(self, picture: Picture) -> None:
        """Someone is looking at it."""
        self._wanted.append(picture.number)
        self._wake.set()

    def start_teaching(self) -> None:
        if self.fault:
            self.teaching = {"error": self.fault}
        elif "stage" not in self.teaching:
            self.teaching = {"stage": "Starting" if self.loaded else "Loading the model", "done": 0}
            self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        if self.loaded:  # a download is not waited for
            self._thread.join()

    def _run(self) -> None:
        try:
            self._source = self._model = self._load()
            self.predicates, self.loaded = _known_predicates(self._model), True
        except Exception as error:
            self.fault = _told(error)
            self.teaching = self.teaching and {"error": self.fault}
            return
        while not self._closed:
            self._wake.clear()
            with suppress(PhierError, OSError):  # someone damaged the labels' file, of which the page tells
                if self._step():
                    continue
            self._wake.wait()

    def _step(self) -> bool:
        """Do the most urgent thing, if there is any."""
        if "stage" in self.teaching:
            try:
                self.teaching = self._teach()
            except _ClosedError:
                self.teaching = {}
            except Exception as error:
                self.teaching = {"error": _told(error)}
            return True
        pictures, queries, objects = self._store.pictures(), self._store.queries(), self._store.objects()
        wanted = [pictures[number] for number in reversed(self._wanted.copy()) if number in pictures]
        if self._guess_one(wanted, queries, objects):
            return True
        ranked = rank(pictures.values(), queries, self.answers, self.thumbnails).best
        ahead = sum(self.has_guessed(one, queries, objects) for one in ranked)
        if ahead < AHEAD and self._guess_one(ranked, queries, objects):
            return True
        unread = (one.sample.image for one in pictures.values() if one.sample.image not in self.thumbnails)
        return bool([self.thumbnails.readable(image) for image in islice(unread, READ_AT_ONCE)])

    def _guess_one(self, pictures: Sequence[Picture], queries: Sequence[Fact], objects: Sequence[str]) -> bool:
        from phier.data.cache import cached_frames

        if not (picture := next((one for one in pictures if not self.has_guessed(one, queries, objects)), None)):
            return False
        facts = list(dict.fromkeys([*queries, *picture.marks]))
        names = names_in(facts, objects)
        try:
            view = self._model.view(next(cached_frames(self._model, [picture.sample], self._cache)))
            answers = view.ask(map(str, facts))
            found = {name: [one.box for one in view.objects(name)] for name in names}
        except Exception as error:
            reason = _told(error)
            answers, found = [Answer(str(fact), reason=reason) for fact in facts], {name: [] for name in names}
        self.found[picture.number] = found
        # Without their objects, which hold on to the frame.
        plain = (Answer(one.query, one.truth, one.probability, one.reason) for one in answers)
        self.answers[picture.number] = dict(zip(facts, plain, strict=True))
        return True

    def _teach(self) -> dict[str, Any]:
        from phier.labelling.lesson import teach
        from phier.storage.models import save_model

        def progress(stage: str, done: float) -> None:
            if self._closed:
                raise _ClosedError
            self.teaching = {"stage": stage, "done": done}

        pictures = [*self._store.pictures(reread=True).values()]
        lesson = teach(self._source, pictures, self.thumbnails, self._cache, progress)
        save_model(lesson.model, folder := self._new_folder())
        logger.info("wrote %s", folder)
        self._taught_from = _labels(pictures)
        self._model, self.predicates, self.answers, self.found = lesson.model, _known_predicates(lesson.model), {}, {}
        return {
            "model": str(folder),
            "launch": f"ros2 launch phier_ros classifier.launch.py {shlex.quote(f'model:={folder}')}",
            "learned_from": lesson.learned_from,
            "on_val": lesson.on_val,
            "queries": [(str(fact), *map(asdict, tallies)) for fact, tallies in lesson.tallies.items()],
            "objects": lesson.objects,
            "misses": [*map(asdict, lesson.misses[:SHOWN_MISSES])],
            "more_misses": max(len(lesson.misses) - SHOWN_MISSES, 0),
            "warnings": lesson.warnings,
        }

    def _new_folder(self) -> Path:
        """Numbered as a node numbers its own, and under the same lock."""
        with self._store.locked():
            models = self._store.home / MODELS
            last = max((int(path.name) for path in models.glob("*") if path.name.isdecimal()), default=0)
            (folder := models / f"{last + 1:04d}").mkdir(parents=True)
        return folder


def _labels(pictures: Iterable[Picture]) -> object:
    return {
        one.number: (one.sample.facts, {name: sorted(boxes) for name, boxes in one.boxes.items()})
        for one in pictures
        if one.sample.facts or one.boxes
    }


def _known_predicates(model: Model) -> list[tuple[str, int]]:
    info = model.info
    taught = (one.signature.predicate for one in info.readouts)
    return [
        (name, arity)
        for name in sorted({*info.vocabulary.predicates, *info.hierarchy.predicates, *taught})
        for arity in (1, 2)
        if (refusal := model.refusal(str(Fact(name, ("cup", "table")[:arity])))) is None
        or refusal.cause is not Cause.UNKNOWN_PREDICATE
    ]


def _told(error: Exception) -> str:
    """For the page. What we did not foresee goes to the terminal too."""
    if not isinstance(error, PhierError | OSError):
        logger.error("the model failed", exc_info=error)
    return str(error) or type(error).__name__
