"""From frames to answers and objects. Only the worker's thread uses this, and no one else runs the model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

from phier.core.answer import Answer, Truth
from phier.core.instance import Instance
from phier.core.query import VISIBLE
from phier.predicates.decide.fuse import fuse, has_say, has_viewpoint, log_odds
from phier_ros.answering.answered import AnsweredFrames
from phier_ros.answering.reading import Reading
from phier_ros.answering.streams import Ids, Streams
from phier_ros.answering.worker import Sliced
from phier_ros.common.parameters import NodeSettings
from phier_ros.common.queries import object_names, slices, terms
from phier_ros.inputs.frames import Frame
from phier_ros.inputs.snapshot import Snapshot

if TYPE_CHECKING:
    from phier.runtime.model import Model
    from phier.runtime.view import View

WORDS_TO_ENCODE, NAMES_TO_FIND = 4, 32  # in one slice of work


class Found(NamedTuple):
    instances: dict[str, list[Instance]]  # by name, as the model spells it; an empty list if there is none in view
    doubts: list[Answer]  # for each other name, why it cannot be told whether there is one

    @property
    def distinct(self) -> list[Instance]:
        """One may have two names, as "cup" and "left cup"."""
        return list({(one.name, one.id): one for each in self.instances.values() for one in each}.values())


class Inference:
    def __init__(self, model: Callable[[], Model], settings: Callable[[], NodeSettings], ids: Ids) -> None:
        self.model, self._first_camera, self.streams = model, settings().cameras[0], Streams(model, settings, ids)
        self.last: tuple[list[tuple[Frame, list[Instance]]], list[Answer]] | None = None  # to be drawn
        self.answered = AnsweredFrames() if settings().teaching else None

    def prepare(self, queries: Sequence[str], names: Sequence[str] = ()) -> Iterator[None]:
        """Encode the new words, which is the slow part of a call and needs no frame."""
        for index, part in enumerate(slices(queries, WORDS_TO_ENCODE)):
            if index:
                yield
            self.model().prepare(part)
        for start in range(0, len(names), WORDS_TO_ENCODE):
            if start:
                yield
            self.model().prepare_names(names[start : start + WORDS_TO_ENCODE])

    def views(self, snapshot: Snapshot) -> dict[str, View]:
        return {camera: self.streams.view(camera, frame) for camera, frame in snapshot.frames.items()}

    def ask(
        self,
        snapshot: Snapshot,
        queries: Sequence[str],
        views: dict[str, View],
        recall: bool = False,
        watched: bool = False,
    ) -> Sliced[list[Reading]]:
        said: list[list[Answer]] = [[] for _ in views]
        for index, part in enumerate(slices(queries, NAMES_TO_FIND)):
            if index:
                yield
            for answers, view in zip(said, views.values(), strict=True):
                answers += view.recall(part) if recall else view.ask(part)
        readings = self.fused(snapshot, queries, views, said)
        shown = [list({one: None for answer in each for one in answer.objects}) for each in said]
        self.last = list(zip(snapshot.frames.values(), shown, strict=True)), [one.answer for one in readings]
        if self.answered:
            self.answered.keep(snapshot, watched)
        return readings

    def fused(
        self, snapshot: Snapshot, queries: Sequence[str], views: dict[str, View], said: list[list[Answer]]
    ) -> list[Reading]:
        """Of what each view said. An answer takes the header of the frame that said most. Any thread may call this."""
        lost = [
            [Answer(query, reason=f"{name}: {why}") for query in queries] for name, why in snapshot.left_out.items()
        ]
        answers, arrivals = fuse(said + lost) if len(said + lost) > 1 else list(said[0]), snapshot.arrivals
        sources = (
            [_loudest(*each) for each in zip(answers, *said, strict=True)] if len(said) > 1 else [0] * len(queries)
        )
        if len(views) + len(snapshot.left_out) > 1:
            phrase = next(iter(views.values())).phrase
            one_view = (
                has_viewpoint(query) or any(phrase(str(one)).is_of_one_view for one in terms(query))
                for query in queries
            )
            for row in compress(range(len(queries)), one_view):
                fault = snapshot.left_out.get(self._first_camera)  # an id or "left" holds in one camera's frame only
                answers[row], sources[row] = Answer(queries[row], reason=str(fault)) if fault else said[0][row], 0
        headers = [frame.message.header for frame in snapshot.frames.values()]
        return [Reading(answer, headers[source], arrivals) for answer, source in zip(answers, sources, strict=True)]

    def find(self, view: View, names: Sequence[str], queries: Sequence[str] = ()) -> Sliced[Found]:
        """What `names` mean, and all of the kinds that the queries name. With neither, all that is in view."""
        if not names and not queries:
            return _all_in_view(view)
        names = [*names, *(kind for name in object_names(queries) for kind in view.phrase(name).names)]
        found, spelt = Found({}, []), list(dict.fromkeys(self.model().info.vocabulary.spelt(names)))
        for start in range(0, len(spelt), NAMES_TO_FIND):
            if start:
                yield
            part = spelt[start : start + NAMES_TO_FIND]
            for name, visible in zip(part, view.ask([f"{VISIBLE}({name})" for name in part]), strict=True):
                if (instances := view.objects(name)) or visible.truth is Truth.FALSE:
                    found.instances[name] = instances
                else:
                    found.doubts.append(visible)
        return found


def _all_in_view(view: View) -> Found:
    found = Found({}, [Answer("", reason=reason)] if (reason := view.why_blind()) else [])
    for one in view.objects():
        found.instances.setdefault(one.name, []).append(one)
    return found


def _loudest(fused: Answer, *answers: Answer) -> int:
    def weight(view: int) -> tuple[bool, bool, float]:
        return has_say(answers[view]), answers[view].truth is fused.truth, abs(log_odds(answers[view]))

    return max(range(len(answers)), key=weight)
