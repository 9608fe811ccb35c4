"""One frame as a model sees it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from phier.core.answer import Answer, Description
from phier.core.errors import BlankFrameError, RequestError
from phier.core.images import crop
from phier.core.instance import Box, Instance
from phier.core.phrases import Phrase
from phier.core.query import ANY, MAX_NAMES, Term, parse_term
from phier.perception.frame import Frame
from phier.perception.scene import Scene
from phier.perception.tracking.remembered import Remembered
from phier.predicates.bind import Binder, Claim
from phier.predicates.decide.chosen import Chosen
from phier.predicates.decide.judge import Judge
from phier.predicates.decide.recall import recalled
from phier.predicates.vlm.cases import Cases
from phier.predicates.vlm.referral import Referral
from phier.predicates.vlm.scorer import VlmScorer
from phier.runtime.attribute_model import AttributeView, Words
from phier.runtime.devices import minding_memory


@dataclass(frozen=True, eq=False)
class View:
    """Made by `Model.look` and `Stream.look`. Threads take turns at it."""

    scene: Scene
    _binder: Binder
    _attributes: Callable[[Frame], AttributeView]
    _vlm: VlmScorer | None = None
    _lock: AbstractContextManager[Any] = field(default_factory=threading.RLock)
    _memory: Remembered | None = None
    _follow: Callable[[Iterable[str]], None] | None = None  # tells a stream which names are wanted

    def ask(self, queries: Iterable[str] | str) -> list[Answer]:
        """What this frame shows: one answer for each query, in order."""
        return self._with_opinion(queries, False)

    def recall(self, queries: Iterable[str] | str) -> list[Answer]:
        """As `ask`; and in a stream, also about hidden objects. An answer's `age` tells how old its evidence is."""
        return self._with_opinion(queries, True)

    def objects(self, name: str | None = None) -> list[Instance]:
        """The objects of this name that are seen, best first. `cup#2` and `left cup` give that one alone.

        With no name: all that is in view, of the model's nouns and the names that it was taught or given.
        """
        phrase = None if name is None else self.phrase(parse_term(name))
        with self._judge() as judge:
            if phrase is None:
                found = [one for one in self.scene.everything() if not judge.sight_doubt([one.name])]
            else:
                found = list(filter(self.scene.is_visible, self._chosen(judge, None).objects(phrase)))
            return list(map(self.scene.reported, found))

    def why_blind(self) -> str:
        """Why nothing at all can be seen in this frame, such as that it is spoilt. Empty if something can."""
        with self._judge() as judge:
            return str(judge.sight_doubt([]) or "")

    def phrase(self, argument: str) -> Phrase:
        """How a parsed fact's argument is read, with the objects that were given."""
        return self._binder.naming.reader(frozenset(self.scene.given))(argument)

    def describe(
        self,
        attributes: Words = None,
        objects: Words = None,
        *,
        region: Sequence[float] | None = None,
        target: str | None = None,
        branch: str | None = None,
    ) -> list[Description]:
        """As an attribute model's `describe`. For the whole frame it costs no further backbone pass."""
        with self._judge():
            if self.scene.frame.overview.blank:
                raise BlankFrameError
            if region is not None and (turn := self.scene.frame.observation.turn).quarters:
                crop(np.empty((turn.height, turn.width, 0)), region)  # a bad one is refused in the caller's pixels
                x0, y0, x1, y1 = map(float, region)
                region = turn.box((x0, y0, x1, y1))
            return self._attributes(self.scene.frame).describe(
                attributes, objects, region=region, target=target, branch=branch, locate=self.locate
            )

    def locate(self, name: str) -> Box | None:
        """The region from which an object's attributes are read, in the upright picture; None if it is not seen."""
        binder, scene, phrase = self._binder, self.scene, self.phrase(name)
        if phrase.chooses:
            if len(found := self._chosen(Judge(binder, scene), None).objects(phrase)) != 1:
                return None
            phrase = Phrase(name, found[0].term)
        instance = scene.meant(phrase.term._replace(quantifier=""))
        findable = binder.info.judging.answers_unfamiliar_frames or binder.head.is_familiar(scene)
        return scene.region(instance) if findable and instance.seen else None

    def referral(
        self, vlm: VlmScorer, answers: Iterable[Answer] = (), recall: bool = False, bounded: bool = True
    ) -> Referral:
        """Of those of its own answers that can be put to `vlm`, which a certificate binds. Nothing is sent yet."""
        with self._lock:
            referral = Referral(vlm, self.scene, self._binder.info.certificate if bounded else None)
            self.refer(referral, answers, recall)
        return referral

    def refer(self, referral: Referral, answers: Iterable[Answer], recall: bool = False) -> None:
        hidden = self._memory.names if recall and self._memory else set()
        with self._judge() as judge:
            referral.add(Cases(self._binder, self.scene, judge, self._chosen(judge, None), hidden), answers)

    def _with_opinion(self, queries: Iterable[str] | str, recall: bool) -> list[Answer]:
        own = self.own_answers(queries, recall)
        return self.referral(self._vlm, own, recall).answers(own).result() if self._vlm else own

    def own_answers(self, queries: Iterable[str] | str, recall: bool = False) -> list[Answer]:
        """With no second opinion."""
        memory = self._memory if recall else None
        texts = [queries] if isinstance(queries, str) else list(queries)
        given = frozenset(self.scene.given).union(memory.names if memory else ())
        bound = [self._binder.bind(text, given) for text in texts]
        claims = {text: one for text, one in zip(texts, bound, strict=True) if isinstance(one, Claim)}
        check_names({name for claim in claims.values() for name in claim.names})
        with self._judge() as judge:
            answers = dict(zip(claims, self._chosen(judge, memory).answers(claims), strict=True))
        return [one if isinstance(one, Answer) else answers[text] for text, one in zip(texts, bound, strict=True)]

    def _chosen(self, judge: Judge, memory: Remembered | None) -> Chosen:
        def judged(claims: Mapping[str, Claim]) -> list[Answer]:
            pairs = zip(claims.values(), judge.answers(claims), strict=True)
            return [recalled(self._binder, self.scene, memory, *pair) if memory else pair[1] for pair in pairs]

        def hidden(name: str) -> list[Instance]:
            return [one for one in memory.meant(Term(name, ANY)) if one.age] if memory and name in memory.names else []

        return Chosen(self._binder, self.scene, judge, judged, hidden)

    @contextmanager
    def _judge(self) -> Iterator[Judge]:
        with self._lock, minding_memory():
            self.scene.tidy()
            yield Judge(self._binder, self.scene)
            if self._follow:
                self._follow(self.scene.names)


def check_names(names: set[str]) -> None:
    if len(names) > MAX_NAMES:
        raise RequestError(f"the queries name {len(names)} objects, and the limit is {MAX_NAMES}. Ask fewer at once")
