"""The services ~/save_example, ~/correct_answer, ~/report_action and ~/restore_model, and the action ~/adapt."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from phier.core.query import Fact
from phier.predicates.vocabulary import check_learnable
from phier_ros.action import Adapt
from phier_ros.answering.worker import at_once
from phier_ros.common.errors import InactiveError, InvalidRequestError, TeachingError
from phier_ros.inputs.frames import SECOND, Frame, nanoseconds
from phier_ros.msg import Comparison
from phier_ros.serving.calls import Calls, failed
from phier_ros.srv import CorrectAnswer
from phier_ros.teaching import examples
from phier_ros.teaching.served_model import ServedModel, Successor

MAX_NAME = 200  # characters of an action that go into its group


def _check_allowed(calls: Calls) -> ServedModel:
    served = calls.active().served
    if not calls.settings().teaching:
        raise TeachingError("teaching is off. Restart the node with teaching:=true, in a network that you trust")
    return served


def _labels(served: ServedModel, true_facts: Sequence[str], false_facts: Sequence[str] = ()) -> dict[Fact, bool]:
    labels = examples.read_labels(true_facts, false_facts)
    with served.teaching_errors():
        check_learnable(labels)
    return labels


def _answered(calls: Calls, stamp: Any, camera: str) -> tuple[str, Frame]:
    session = calls.active()
    assert session.inference.answered
    return session.inference.answered.find(nanoseconds(stamp), session.cameras.named(camera or None))


async def save_example(calls: Calls, request: Any, response: Any) -> Any:
    """Of the present frame; or for ~/correct_answer, of an earlier one."""
    try:
        served = _check_allowed(calls)
        labels = _labels(served, request.true_facts, request.false_facts)
        if isinstance(request, CorrectAnswer.Request):
            frame = _answered(calls, request.stamp, request.camera)[1]
        else:
            frame = await calls.on_frames(request, at_once(examples.unspoilt_frame), request.camera)
        save = partial(examples.save, served, [(frame, labels)])
        images, response.examples, response.message = await calls.aside(save, ends_with_session=False)
    except Exception as error:
        return failed(response, error)
    response.image = images[0]
    return response


async def report_action(calls: Calls, request: Any, response: Any) -> Any:
    try:
        served, camera, shown = _check_allowed(calls), request.camera, []
        if not request.preconditions and not request.effects:
            raise InvalidRequestError("there is no label. Give preconditions or effects")
        if not nanoseconds(request.not_before):
            request.not_before = calls.node.get_clock().now().to_msg()
        before, after = (_labels(served, one) if one else {} for one in (request.preconditions, request.effects))
        if before:
            camera, frame = _answered(calls, request.before, camera)
            if frame.taken(calls.settings()) >= nanoseconds(request.not_before):
                raise InvalidRequestError("`before` is past the action's end. Give the stamp of an earlier answer")
            shown.append((frame, before))
        if after:
            shown.append((await calls.on_frames(request, at_once(examples.unspoilt_frame), camera), after))
        group = f"{nanoseconds(request.not_before) / SECOND:.3f}: {' '.join(request.action[:MAX_NAME].split())}"
        save = partial(examples.save, served, shown, group)
        response.images, response.examples, response.message = await calls.aside(save, ends_with_session=False)
    except Exception as error:
        return failed(response, error)
    return response


def _serve(calls: Calls, served: ServedModel, successor: Successor) -> None:
    """In the executor, just before the reply: so the model changes exactly if the caller is told that it has."""
    if calls.active().served is not served:
        raise InactiveError
    served.serve(successor)


async def restore_model(calls: Calls, request: Any, response: Any) -> Any:
    try:
        served = _check_allowed(calls)
        _serve(calls, served, await calls.aside(served.earlier))
    except Exception as error:
        return failed(response, error)
    response.model = served.name
    return response


async def adapt(calls: Calls, goal: Any) -> Any:
    def stage(name: str) -> None:
        if goal.is_active:
            goal.publish_feedback(Adapt.Feedback(stage=name))

    try:
        served = _check_allowed(calls)
        successor, report = await calls.aside(lambda: served.adapted(stage))
        _serve(calls, served, successor)
    except Exception as error:
        goal.abort()
        return failed(Adapt.Result(), error)
    comparisons = [
        Comparison(
            state=one.state,
            split=one.split,
            facts=one.facts,
            before=math.nan if one.before is None else one.before,
            after=math.nan if one.after is None else one.after,
        )
        for one in report.comparisons
    ]
    goal.succeed()
    return Adapt.Result(message=str(report), model=report.model, comparisons=comparisons)
