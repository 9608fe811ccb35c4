"""Why an answer is UNKNOWN."""

from __future__ import annotations

import enum
from typing import NamedTuple


class Cause(enum.Enum):
    """A reason begins with its cause's text. That is how a cause travels in a ROS message, so no text may change."""

    AMBIGUOUS = "unsure: the picture fits both true and false"  # and nothing else is in doubt
    UNSURE = "unsure"
    NOT_SEEN = "object not seen"
    NOT_CERTIFIED = "not certified"  # and nothing else is in doubt
    SPOILT = "frame spoilt"
    UNKNOWN_COMBINATION = "combination not known"
    UNKNOWN_PREDICATE = "predicate not known"
    MALFORMED = "malformed query"

    @staticmethod
    def of(reason: str) -> Cause | None:
        """None for no reason, and for one that is not a model's, such as a camera's fault."""
        return next((cause for cause in Cause if reason.startswith(cause.value)), None)


class Doubt(NamedTuple):
    """Why a score, however confident, must not count as an answer. As text it is the answer's reason."""

    cause: Cause
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.cause.value}: {self.detail}" if self.detail else self.cause.value


FOLLOWED = "The stream follows"  # in the reason for an id that is not seen, before the ids that there are
BLANK = Doubt(Cause.NOT_SEEN, "the picture is blank (black, saturated or covered). Check lens and exposure")
