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
from typing import TYPE_CHECKING, Any, Literal

from phier.core.answer import WRONG_TRUE, Answer
from phier.core.cause import Cause
from phier.core.errors import PhierError
from phier.core.instance import Box
from phier.core.query import Fact
from phier.labelling.certifying import certify, described, learned_by
from phier.labelling.order import rank
from phier.labelling.store import MODELS, Picture, Store, names_in
from phier.labelling.thumbnails import Thumbnails

if TYPE_CHECKING:
    from phier.predicates.vlm.scorer import VlmScorer
    from phier.runtime.model import Model
    from phier.runtime.view import View

logger = logging.getLogger(__name__)

AHEAD = 20  # of the pictures that are next in line, this many get a guess before they are shown
READ_AT_ONCE = 25  # thumbnails, between looks at what else there is to do
SHOWN_MISSES = 60

Job = Literal["teach", "certify"]


class _ClosedError(Exception):
    """The command is ending."""


class Worker:
    def __init__(self, store: Store, load: Callable[[], Model], vlm: VlmScorer | None = None) -> None:
        self.thumbnails = Thumbnails()
        self.answers: dict[int, dict[Fact, Answer]] = {}  # by picture. The inner ones are replaced, never changed.
        self.found: dict[int, dict[str, list[Box]]] = {}
        self.predicates: list[tuple[str, int]] = []  # that the model knows, with their numbers of objects
        self.loaded, self.fault = False, ""
        # Each is empty, or has a `stage`, an `error` or a `model`.
        self.jobs: dict[Job, dict[str, Any]] = {"teach": {}, "certify": {}}
        self.share = WRONG_TRUE  # of wrong answers, to certify
        self.learned, self.is_taught = frozenset[int](), False  # of the model that guesses; by the pictures' numbers
        self._made_from: dict[Job, object] = {}
        self._folder = ""  # of that model, unless it is the starting one
        self._store, self._load, self._vlm = store, load, vlm
        self._cache = store.home / "cache" if store.in_teaching_folder else None
        self._wanted: deque[int] = deque(maxlen=2)
        self._wake, self._closed = threading.Event(), False
        self._thread = threading.Thread(target=self._run, args=[store.pictures().values()], name="model", daemon=True)
        self._thread.start()

    def has_guessed(self, picture: Picture, queries: Sequence[Fact], objects: Sequence[str]) -> bool:
        answers, found = self.answers.get(picture.number), self.found.get(picture.number, {})
        facts = [*queries, *picture.marks]
        return answers is not None and {*facts} <= answers.keys() and {*names_in(facts, objects)} <= found.keys()

    def is_current(self, job: Job) -> bool:
        """Whether its last result had the labels and boxes that there are now."""
        return "model" in self.jobs[job] and self._made_from[job] == self._inputs(job, self._store.pictures().values())

    def want(self, picture: Picture) -> None:
        """Someone is looking at it."""
        self._wanted.append(picture.number)
        self._wake.set()

    def start(self, job: Job) -> None:
        if self.fault:
            self.jobs[job] = {"error": self.fault}
        elif "stage" not in self.jobs[job]:
            self.jobs[job] = {"stage": "Starting" if self.loaded else "Loading the model", "done": 0}
            self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        if self.loaded:  # a download is not waited for
            self._thread.join()

    def _run(self, pictures: Iterable[Picture]) -> None:
        try:
            self._source = self._load()
            self._take(self._source, pictures)
            self.loaded = True
        except Exception as error:
            self.fault = _told(error)
            self.jobs = {job: state and {"error": self.fault} for job, state in self.jobs.items()}
            return
        while not self._closed:
            self._wake.clear()
            with suppress(PhierError, OSError):  # someone damaged the labels' file, of which the page tells
                if self._step():
                    continue
            self._wake.wait()

    def _step(self) -> bool:
        """Do the most urgent thing, if there is any."""
        if job := next((job for job, state in self.jobs.items() if "stage" in state), None):
            self._do(job)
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
            if self._vlm:
                answers = view.referral(self._vlm, answers, bounded=False).answers(answers).result()
            found = {name: _offers(view, name) for name in names}
        except Exception as error:
            reason = _told(error)
            answers, found = [Answer(str(fact), reason=reason) for fact in facts], {name: [] for name in names}
        self.found[picture.number] = found
        # Without their objects, which hold on to the frame.
        plain = (Answer(one.query, one.truth, one.probability, one.reason) for one in answers)
        self.answers[picture.number] = dict(zip(facts, plain, strict=True))
        return True

    def _take(self, model: Model, pictures: Iterable[Picture]) -> None:
        """To guess with and to certify. An earlier promise would only hide its guesses."""
        self._model = model.changed() if model.info.certificate else model
        self.predicates, self.answers, self.found = _known_predicates(model), {}, {}
        self.learned = learned_by(model, pictures, self.thumbnails)
        self.is_taught = bool(model.readouts or model.info.taught_from.thumbnails)

    def _inputs(self, job: Job, pictures: Iterable[Picture]) -> object:
        if job == "certify":
            return _labels(pictures), self.share, self._folder
        return _labels(one for one in pictures if one.sample.split != "test")

    def _do(self, job: Job) -> None:
        def progress(stage: str, done: float) -> None:
            if self._closed:
                raise _ClosedError
            self.jobs[job] = {"stage": stage, "done": done}

        try:
            pictures = [*self._store.pictures(reread=True).values()]
            self._made_from[job] = self._inputs(job, pictures)
            self.jobs[job] = (self._teach if job == "teach" else self._certify)(pictures, progress)
        except _ClosedError:
            self.jobs[job] = {}
        except Exception as error:
            self.jobs[job] = {"error": _told(error)}

    def _certify(self, pictures: list[Picture], progress: Callable[[str, float], None]) -> dict[str, Any]:
        from phier.learning.certification.certify import write_certified

        report = certify(self._model, pictures, self.thumbnails, self.share, self._cache, progress)
        if not report.certificate.is_empty:
            logger.info("wrote %s", (report := write_certified(self._model, report, self._new_folder())).model)
        return described(report, self._store.queries()) | {"launch": _launch(report.model), "source": self._folder}

    def _teach(self, pictures: list[Picture], progress: Callable[[str, float], None]) -> dict[str, Any]:
        from phier.labelling.lesson import teach
        from phier.storage.models import save_model

        lesson = teach(self._source, pictures, self.thumbnails, self._cache, progress, self._model)
        save_model(lesson.model, folder := self._new_folder())
        logger.info("wrote %s", folder)
        self._folder = str(folder)
        self._take(lesson.model, pictures)
        return {
            "model": str(folder),
            "launch": _launch(self._folder),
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


def _offers(view: View, name: str) -> list[Box]:
    """Where none is surely seen, the best guess: that is the very object which needs teaching."""
    scene, phrase = view.scene, view.phrase(name)
    if not (found := view.objects(name)) and not phrase.chooses:
        guesses = scene.instances(phrase.term.name) or scene.doubtful(phrase.term.name)
        found = [*map(scene.reported, guesses[:1])]
    return [one.box for one in found]


def _launch(folder: str) -> str:
    return f"ros2 launch phier_ros classifier.launch.py {shlex.quote(f'model:={folder}')}"


def _labels(pictures: Iterable[Picture]) -> object:
    return {
        one.number: (one.sample.facts, {name: sorted(boxes) for name, boxes in one.boxes.items()})
        for one in pictures
        if one.is_told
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
