"""From a caller's labels and a frame to a saved example."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from phier.core.instance import Box
from phier.core.observation import Observation
from phier.core.quality import find_flaw
from phier.core.query import Fact, name_key, parse_query
from phier_ros.common.errors import BrokenFrameError, InvalidRequestError
from phier_ros.common.queries import check_size
from phier_ros.inputs.frames import Frame
from phier_ros.inputs.snapshot import Snapshot
from phier_ros.teaching.served_model import ServedModel


def read_labels(true_facts: Sequence[str], false_facts: Sequence[str]) -> dict[Fact, bool]:
    check_size([*true_facts, *false_facts])
    labels: dict[Fact, bool] = {}
    for texts, label in ((true_facts, True), (false_facts, False)):
        for query in map(parse_query, texts):
            if labels.setdefault(query.fact, label != query.negated) == (label == query.negated):
                raise InvalidRequestError(f"{query.fact} is given as both true and false. Keep one")
    if not labels:
        raise InvalidRequestError("there is no label. Give true_facts or false_facts")
    return labels


def unspoilt_frame(snapshot: Snapshot) -> Frame:
    (frame,) = snapshot.frames.values()
    _check_unspoilt(frame)
    return frame


def _check_unspoilt(frame: Frame) -> None:
    if flaw := find_flaw(frame.picture):
        raise BrokenFrameError(str(flaw))


def save(
    served: ServedModel, shown: Sequence[tuple[Frame, Mapping[Fact, bool]]], group: str | None = None
) -> tuple[list[str], int, str]:
    """Give the pictures' files, the number of examples, and what the caller should know."""
    for frame, _ in shown:
        _check_unspoilt(frame)
    with served.teaching_errors():
        new = _new_predicates(served, {fact: label for _, labels in shown for fact, label in labels.items()})
        lacks = {f"saved without depth: {frame.range.fault}": None for frame, _ in shown if frame.range.fault}
        saved = [
            served.folder.save_example(frame.picture, labels, _boxes(frame, labels), **frame.geometry, group=group)
            for frame, labels in shown
        ]
    return [str(image) for image, _ in saved], saved[-1][1], "; ".join(filter(None, (new, *lacks)))


def _boxes(frame: Frame, labels: Mapping[Fact, bool]) -> dict[str, Box]:
    named = {name_key(name) for fact in labels for name in fact.arguments}
    given = Observation.of(frame.picture, frame.objects).objects
    return {name: each[0].box for name, each in given.items() if len(each) == 1 and name_key(name) in named}


def _new_predicates(served: ServedModel, labels: Mapping[Fact, bool]) -> str:
    """A predicate that the model lacks is either new or misspelt, and only the caller knows which."""
    if not (reasons := served.refusals(map(str, labels))):
        return ""
    saved, given = served.folder.predicates(), {fact.key[0] for fact in labels}
    others = {name_key(name): name for name in saved if name_key(name) not in given}
    alike = {others[key]: None for one in given for key in get_close_matches(one, others)}
    earlier = f". Earlier examples have: {', '.join(alike)}" if alike else ""
    return f"saved, and adapt will teach it as new unless you remove it. {reasons}{earlier}"
