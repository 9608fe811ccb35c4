"""What a query, or a request for a description, gets back."""

from __future__ import annotations

import enum
import math
from dataclasses import InitVar, dataclass
from typing import TYPE_CHECKING

from phier.core.cause import Cause
from phier.core.errors import UnknownTruthError
from phier.core.instance import Instance

# The probability from which a score counts as an answer, where no band was fitted. It was chosen on real photographs.
SURE = 0.85
WRONG_TRUE = 0.05  # the share of wrong answers that `certify` allows, unless it is told otherwise
MEMORY = 300.0  # seconds for which a stream remembers a hidden object, unless it is told otherwise
VLM_TIMEOUT = 20.0  # seconds for which a call waits for a vision-language model, likewise
ANSWERED_BY = "answered by "  # and that model's name: the reason of its TRUE or FALSE, which so travels in a message


class Truth(enum.Enum):
    """The values are those of phier_ros/msg/PredicateState."""

    UNKNOWN = 0
    TRUE = 1
    FALSE = 2

    def __bool__(self) -> bool:
        if self is Truth.UNKNOWN:
            raise UnknownTruthError
        return self is Truth.TRUE


@dataclass(frozen=True)
class Answer:
    query: str  # as it was asked
    truth: Truth = Truth.UNKNOWN
    probability: float = math.nan  # that the query holds; the best guess when UNKNOWN; NaN if there is none
    reason: str = ""  # why the truth is UNKNOWN; otherwise empty, unless it has a `source`
    # The instances that it is about, in the query's order; and the seconds since the evidence, which are 0 if this
    # frame shows it; and the probabilities between which it is UNKNOWN. They are not fields, so that
    # `asdict` still gives the four plain values.
    if TYPE_CHECKING:
        objects: tuple[Instance, ...] = ()
        age: float = 0.0
        limits: tuple[float, float] = (1 - SURE, SURE)
    else:
        objects: InitVar[tuple[Instance, ...]] = ()
        age: InitVar[float] = 0.0
        limits: InitVar[tuple[float, float]] = (1 - SURE, SURE)

        def __post_init__(self, objects: tuple[Instance, ...], age: float, limits: tuple[float, float]) -> None:
            object.__setattr__(self, "limits", limits)
            object.__setattr__(self, "age", age)
            object.__setattr__(self, "objects", objects)

    @property
    def cause(self) -> Cause | None:
        return Cause.of(self.reason)

    @property
    def leans_true(self) -> bool:
        """Whether it is TRUE, or more likely than not and kept from that by a threshold alone."""
        is_close = self.cause in (Cause.AMBIGUOUS, Cause.NOT_CERTIFIED) and self.probability >= 0.5
        return self.truth is Truth.TRUE or is_close

    @property
    def source(self) -> str:
        """The vision-language model that gave it; empty for an answer of our own."""
        return self.reason.removeprefix(ANSWERED_BY) if self.reason.startswith(ANSWERED_BY) else ""

    def __bool__(self) -> bool:
        return bool(self.truth)

    def negation(self) -> Answer:
        """What the same evidence says of the opposite claim. The query's text stays."""
        truth = {Truth.TRUE: Truth.FALSE, Truth.FALSE: Truth.TRUE}.get(self.truth, Truth.UNKNOWN)
        limits = 1 - self.limits[1], 1 - self.limits[0]
        return Answer(self.query, truth, 1 - self.probability, self.reason, self.objects, self.age, limits)


@dataclass(frozen=True)
class Description:
    attribute: str  # this and the object as the caller spelt them
    object: str
    probability: float  # among the pairs that were offered
