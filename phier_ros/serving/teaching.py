"""The services ~/save_example and ~/restore_model, and the action ~/adapt."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from phier.predicates.vocabulary import check_learnable
from phier_ros.action import Adapt
from phier_ros.answering.worker import at_once
from phier_ros.common.errors import InactiveError, TeachingError
from phier_ros.msg import Comparison
from phier_ros.serving.calls import Calls, failed
from phier_ros.teaching import examples
from phier_ros.teaching.served_model import ServedModel, Successor


def _check_allowed(calls: Calls) -> ServedModel:
    served = calls.active().served
    if not calls.settings().teaching:
        raise TeachingError("teaching is off. Restart the node with teaching:=true, in a network that you trust")
    return served


async def save_example(calls: Calls, request: Any, response: Any) -> Any:
    try:
        served, labels = _check_allowed(calls), examples.read_labels(request.true_facts, request.false_facts)
        with served.teaching_errors():
            check_learnable(labels)
        frame = await calls.on_frames(request, at_once(examples.unspoilt_frame), request.camera)
        save = partial(examples.save, served, frame, labels)
        image, response.examples, response.message = await calls.aside(save, ends_with_session=False)
    except Exception as error:
        return failed(response, error)
    response.image = str(image)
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
