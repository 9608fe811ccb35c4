"""The services ~/query, ~/query_camera, ~/recall, ~/forget, ~/find, ~/describe and ~/list_predicates."""

from __future__ import annotations

from typing import Any

from phier.core.answer import Description
from phier.core.cause import Cause
from phier.core.query import MAX_QUERY_LENGTH, Term, is_name, name_words
from phier_ros import msg
from phier_ros.answering.reading import Reading
from phier_ros.answering.worker import Sliced, at_once
from phier_ros.common.errors import BrokenFrameError, CallError, InvalidRequestError
from phier_ros.common.queries import check_size
from phier_ros.inputs.snapshot import Snapshot
from phier_ros.outputs.object_topics import objects_message
from phier_ros.serving.calls import Calls, failed
from phier_ros.serving.consulting import Consultation
from phier_ros.srv import RecallPredicates

DEFAULT_RESULTS = 10


async def query(calls: Calls, request: Any, response: Any) -> Any:
    def work(snapshot: Snapshot) -> Sliced[list[Reading]]:
        readings = yield from inference.ask(snapshot, queries, views := inference.views(snapshot), recall)
        yield from consultation.refer(snapshot, views, readings, recall)
        response.message = snapshot.remarks
        return readings

    queries, recall = list(request.queries), isinstance(response, RecallPredicates.Response)
    try:
        check_size(queries)
        inference, consultation = calls.active().inference, Consultation(calls, request)
        readings = await calls.on_frames(request, work, getattr(request, "camera", None), inference.prepare(queries))
        readings = await consultation.readings(readings)
    except Exception as error:
        failed(response, error)
        readings = [Reading.unknown(one, response.message) for one in queries]
    response.states = [reading.message() for reading in readings]
    if recall:
        response.ages = [float(reading.answer.age) for reading in readings]
    return response


async def forget(calls: Calls, request: Any, response: Any) -> Any:
    try:
        count = await calls.aside(calls.active().inference.streams.forget)
        response.success, response.message = True, f"forgot {count} hidden objects"
    except Exception as error:
        response.message = str(CallError.of(error))
    return response


async def find(calls: Calls, request: Any, response: Any) -> Any:
    def work(snapshot: Snapshot) -> Sliced[tuple[Any, list[Reading]]]:
        ((camera, frame),) = snapshot.frames.items()
        views = inference.views(snapshot)
        readings = yield from inference.ask(snapshot, queries, views)
        yield from consultation.refer(snapshot, views, readings)
        found = yield from inference.find(views[camera], names, queries)
        if spoilt := [doubt.reason for doubt in found.doubts if doubt.cause is Cause.SPOILT]:
            raise BrokenFrameError(spoilt[0])
        for one in (one for reading in readings for one in reading.answer.objects):  # which may be in doubt
            own = found.instances.get(one.name) or views[camera].objects(one.name)
            found.instances[one.name] = own if one.id in (other.id for other in own) else [*own, one]
        objects = yield from objects_message(camera, frame, found, not request.omit_masks)
        inference.last = [(frame, found.distinct)], [reading.answer for reading in readings]
        response.message = "; ".join(filter(None, (objects.reason, snapshot.remarks)))
        return objects, readings

    queries = list(request.queries)
    try:
        check_size(queries, request.names)
        if wrong := [name for name in request.names if len(name) > MAX_QUERY_LENGTH or not is_name(name)]:
            raise InvalidRequestError(f"{wrong[0]!r:.40} is not an object's name. Use plain words, such as red cup")
        names, inference = [Term.of(name_words(name)).name for name in request.names], calls.active().inference
        preparation, consultation = inference.prepare(queries, names), Consultation(calls, request)
        response.objects, readings = await calls.on_frames(request, work, request.camera, preparation)
        readings = await consultation.readings(readings)
    except Exception as error:
        response.objects.reason = failed(response, error).message
        readings = [Reading.unknown(one, response.message) for one in queries]
    index = {(one.name, one.id): place for place, one in enumerate(response.objects.instances)}
    response.answers = [
        msg.Answer(state=reading.message(), instances=[index[one.name, one.id] for one in reading.answer.objects])
        for reading in readings
    ]
    return response


async def describe(calls: Calls, request: Any, response: Any) -> Any:
    words = list(request.attributes) or None, list(request.objects) or None
    x, y, width, height = (getattr(request.region, side) for side in ("x_offset", "y_offset", "width", "height"))
    region = (x, y, x + width, y + height) if x or y or width or height else None

    def work(snapshot: Snapshot) -> tuple[list[Description], Any]:
        ((camera, frame),) = snapshot.frames.items()
        options: dict[str, Any] = {"region": region, "target": request.target or None, "branch": request.branch or None}
        return inference.streams.view(camera, frame).describe(*words, **options), frame.message.header

    try:
        inference = calls.active().inference
        await calls.aside(lambda: inference.model().attribute_model().candidates(*words))  # new words take a while
        found, response.header = await calls.on_frames(request, at_once(work), request.camera)
    except Exception as error:
        return failed(response, error)
    response.results = [msg.Description(**vars(one)) for one in found[: request.max_results or DEFAULT_RESULTS]]
    return response


async def list_predicates(calls: Calls, request: Any, response: Any) -> Any:
    try:
        served = calls.active().served
        response.model, model = served.name, served.model
        response.predicates = [
            msg.Predicate(**one._asdict(), taught=bool(one.taught_for), certified=model.is_certified(one.name))
            for one in model.predicates()
        ]
    except Exception as error:
        return failed(response, error)
    return response
