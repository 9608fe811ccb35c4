"""What `phier certify` promised of a model, and which pictures it may not use for that."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from pydantic import Field

from phier.core.answer import Answer, Truth
from phier.core.cause import Cause, Doubt
from phier.core.query import name_key
from phier.core.settings import Settings
from phier.predicates.calibration import Band

BEST_GUESS, NEVER = Band(false_below=0.5, true_above=0.5), Band(false_below=0, true_above=1)


class Side(Settings):
    """What came of a predicate's TRUEs, or of its FALSEs. A scene is a picture with its group and its near copies."""

    labelled: int = 0  # scenes with a fact of this label
    answered: int = 0  # scenes with such an answer under the promise; 0 if there is no promise
    wrong: int = 0  # of those
    recall: float = 0.0  # the share of the facts of this label that get this answer
    needs: int | None = 0  # about how many more labelled scenes; None if no number of them would do


class Promise(Settings):
    predicate: str
    arguments: int
    vlm: str = ""  # the vision-language model whose answers it is about; empty for our own
    band: Band = NEVER
    true: Side = Side()
    false: Side = Side()

    def applied(self, answer: Answer) -> Answer:
        """To a best guess. An answer that is UNKNOWN keeps its reason."""
        answer = replace(answer, limits=(self.band.false_below, self.band.true_above))
        if answer.truth in (Truth.UNKNOWN, self.band.truth(answer.probability)):
            return answer
        side = self.true if answer.truth is Truth.TRUE else self.false
        lack = "teach it" if side.needs is None else "label more pictures of it"
        detail = f"{self.predicate} has too few right answers on record to promise this one: {lack}, and certify again"
        doubt = Doubt(Cause.AMBIGUOUS) if side.answered else Doubt(Cause.NOT_CERTIFIED, detail)
        return replace(answer, truth=Truth.UNKNOWN, reason=str(doubt))

    @property
    def title(self) -> str:
        return f"{self.predicate}, by {self.vlm}" if self.vlm else self.predicate

    @property
    def answers(self) -> tuple[str, ...]:
        """Those that are promised."""
        return ("TRUE",) * (self.band.true_above < 1) + ("FALSE",) * (self.band.false_below > 0)


class Looks(Settings):
    """Of the certified frames, by the backbone's pooled feature."""

    centre: tuple[float, ...]  # of unit length
    limit: float  # the cosine distance from it within which nearly all of them lie

    def fit(self, pooled: np.ndarray) -> bool:
        return bool(1 - pooled @ self.centre / np.linalg.norm(pooled) <= self.limit)


class Certificate(Settings):
    wrong_true: float = Field(gt=0, lt=0.5)  # the most of a predicate's TRUEs that are wrong, and of its FALSEs
    confidence: float
    promises: tuple[Promise, ...]
    looks: Looks | None = None

    @property
    def is_empty(self) -> bool:
        return not any(one.answers for one in self.promises)

    def of(self, predicate: str, arguments: int, vlm: str = "") -> Promise:
        """One that promises nothing, if the predicate had no labels."""
        key = name_key(predicate), arguments, vlm
        own = (one for one in self.promises if (name_key(one.predicate), one.arguments, one.vlm) == key)
        return next(own, None) or Promise(predicate=predicate, arguments=arguments)

    def __str__(self) -> str:
        return f"at most {100 * self.wrong_true:g}% wrong, with {self.confidence:.0%} confidence"


class TaughtFrom(Settings):
    """The pictures that a model has learned from."""

    thumbnails: tuple[str, ...] = ()  # of `adapt`'s, in base 64
    files: str = ""  # the checksums of `train`'s, with spaces between
    unrecorded: tuple[str, ...] = ()  # objects whose boxes an earlier release taught, which kept no such record
