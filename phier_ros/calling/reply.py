"""What a call gets back, from whichever service or action."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from rclpy.time import Time

from phier.core.answer import Answer, Truth
from phier.core.instance import Instance
from phier.planning.expectations import Check
from phier_ros.common.instances import from_message
from phier_ros.msg import ErrorCode
from phier_ros.srv import FindObjects


@dataclass(frozen=True)
class Reply:
    """Iterating gives the answers. If the call failed, each is UNKNOWN with the cause."""

    answers: tuple[Answer, ...]
    error_code: int = ErrorCode.OK
    message: str = ""
    objects: tuple[Instance, ...] = ()  # from `find`: name by name, the best first
    stamps: tuple[Time, ...] = field(default=(), compare=False)  # of each answer's frame; zero if it had none
    predicates: tuple[Any, ...] = ()  # from `predicates`: Predicate messages
    examples: int = 0  # after saving some: how many frames the node has now
    model: str = ""  # from `adapt`, `restore_model` and `predicates`: the one that serves

    def __iter__(self) -> Iterator[Answer]:
        return iter(self.answers)

    def __bool__(self) -> bool:
        raise TypeError("a reply is neither true nor false. Use its all_true, or its answers")

    @property
    def all_true(self) -> bool:
        return not self.error_code and all(answer.truth is Truth.TRUE for answer in self.answers)


@dataclass(frozen=True)
class StampedCheck(Check):
    stamp: Time  # of the frame that was checked; zero if there was none


def failure(queries: Iterable[str], code: int, cause: str) -> Reply:
    answers = tuple(Answer(query, reason=cause) for query in queries)
    return Reply(answers, code, cause, stamps=(Time(),) * len(answers))


def read_reply(response: Any) -> Reply:
    """Our interfaces call like things alike."""
    if isinstance(response, FindObjects.Response):
        found, states = response.objects, [one.state for one in response.answers]
        objects = tuple(from_message(one, found.width, found.height) for one in found.instances)
        answers = [_answer(one.state, tuple(objects[index] for index in one.instances)) for one in response.answers]
    else:
        states, objects = list(getattr(response, "states", ())), ()
        answers = list(map(_answer, states))
    if hasattr(response, "ages"):
        answers = [replace(answer, age=age) for answer, age in zip(answers, response.ages, strict=True)]
    return Reply(
        tuple(answers),
        getattr(response, "error_code", ErrorCode.OK),
        getattr(response, "message", ""),
        objects,
        tuple(Time.from_msg(one.header.stamp) for one in states),
        tuple(getattr(response, "predicates", ())),
        getattr(response, "examples", 0),
        getattr(response, "model", ""),
    )


def _answer(state: Any, objects: tuple[Instance, ...] = ()) -> Answer:
    return Answer(state.query, Truth(state.truth), state.probability, state.reason, objects)
