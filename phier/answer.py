"""What a query gets back."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass

from phier.errors import UnknownTruthError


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
    reason: str = ""  # why the truth is UNKNOWN; otherwise empty

    def __bool__(self) -> bool:
        return bool(self.truth)
