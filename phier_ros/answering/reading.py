"""An answer, and the frames that it was read from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from std_msgs.msg import Header

from phier.core.answer import Answer
from phier_ros.inputs.frames import Moment
from phier_ros.msg import PredicateState


class Reading(NamedTuple):
    answer: Answer
    header: Any  # of the frame that said most
    arrivals: Mapping[str, Moment] = {}  # of all the frames, by camera

    @staticmethod
    def unknown(query: str, cause: object) -> Reading:
        return Reading(Answer(query, reason=str(cause)), Header())

    def message(self) -> Any:
        answer = self.answer
        return PredicateState(
            header=self.header,
            query=answer.query,
            truth=answer.truth.value,
            probability=answer.probability,
            reason=answer.reason,
        )
