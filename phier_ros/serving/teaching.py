"""The services ~/save_example and ~/restore_model, and the action ~/adapt."""

from __future__ import annotations

import math
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from phier.core.observation import Observation
from phier.core.quality import find_flaw
from phier.core.query import Fact, name_key, parse_query
from phier.predicates.vocabulary import check_learnable
from phier_ros.action import Adapt
from phier_ros.answering.worker import at_once
from phier_ros.common.errors import BrokenFrameError, InactiveError, InvalidRequestError, TeachingError
from phier_ros.common.queries import check_size, refusals
from phier_ros.inputs.frames import Frame
from phier_ros.inputs.snapshot import Snapshot
from phier_ros.msg import Comparison
from phier_ros.serving.calls import Calls, failed
from phier_ros.teaching.served_model import ServedModel, Successor


def _check_allowed(calls: Calls) -> ServedModel:
    served = calls.active().served
    if not calls.settings().teaching:
        raise TeachingError("teaching is off. Start the node with teaching:=true")
    return served


def _labels(request: Any) -> dict[Fact, bool]:
    check_size([*request.true_facts, *request.false_facts])
    labels: dict[Fact, bool] = {}
    for texts, label in ((request.true_facts, True), (request.false_facts, False)):
        for query in map(parse_query, texts):
            if labels.setdefault(query.fact, label != query.negated) == (label == query.negated):
                raise InvalidRequestError(f"{query.fact} is given as both true and false. Keep one")
    if not labels:
        raise InvalidRequestError("there is no label. Give true_facts or false_facts")
    return labels


def _unspoilt_frame(snapshot: Snapshot) -> Frame:
    (frame,) = snapshot.frames.values()
    if flaw := find_flaw(frame.picture):
        raise BrokenFrameError(str(flaw))
    return frame


def _new_predicates(served: ServedModel, labels: Mapping[Fact, bool]) -> str:
    """A predicate that the model lacks is either new or misspelt, and only the caller knows which."""
    if not (reasons := refusals(served.model, map(str, labels))):
        return ""
    saved, given = served.folder.predicates(), {fact.key[0] for fact in labels}
    others = {name_key(name): name for name in saved if name_key(name) not in given}
    alike = {others[key]: None for one in given for key in get_close_matches(one, others)}
    earlier = f". Earlier examples have: {', '.join(alike)}" if alike else ""
    return f"saved, and adapt will teach it as new unless you remove it. {reasons}{earlier}"


async def save_example(calls: Calls, request: Any, response: Any) -> Any:
    def save() -> tuple[Path, int, str]:
        named = {name_key(name) for fact in labels for name in fact.arguments}
        given = Observation.of(frame.picture, frame.objects).objects
        boxes = {name: each[0].box for name, each in given.items() if len(each) == 1 and name_key(name) in named}
        with served.teaching_errors():
            lack = frame.range.fault and f"saved without depth: {frame.range.fault}"
            message = "; ".join(filter(None, (_new_predicates(served, labels), lack)))
            return *served.folder.save_example(frame.picture, labels, boxes, **frame.geometry), message

    try:
        served, labels = _check_allowed(calls), _labels(request)
        with served.teaching_errors():
            check_learnable(labels)
        frame = await calls.on_frames(request, at_once(_unspoilt_frame), request.camera)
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
