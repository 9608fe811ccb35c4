"""Teach a model with a detector to find objects from their boxes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from phier.data.dataset import Sample
from phier.data.masks import located
from phier.learning.adaptation.box_fit import Contest, Contests, choices
from phier.learning.adaptation.report import ObjectLesson
from phier.learning.seeing import RIGHT
from phier.nn.network import PictureNetwork
from phier.perception.boxes import overlap
from phier.perception.frame import Frame
from phier.perception.settings import Lessons
from phier.perception.taught import TaughtDetector
from phier.runtime.model import Model

FOLDS = 3
SAME = 0.8  # the overlap from which two names' boxes are one

Labels = Mapping[str, np.ndarray]  # one picture's boxes by name, (n, 4). An absent name has none


def teach_detector(
    model: Model, samples: Sequence[Sample], frames: Sequence[Frame]
) -> tuple[Model, list[ObjectLesson], list[str]]:
    """The new model, the lessons that it uses, and why it uses no others."""
    labels = [_labels(model, sample, frame) for sample, frame in zip(samples, frames, strict=True)]
    settings, named = _settings(model, labels), sorted(set().union(*labels))
    names = [name for name in named if name in settings.names or _showing(name, labels)]
    if not names:
        return model, [], []
    detector = _with_lessons(model, settings, {}).perceiver.detectors["taught"]
    assert isinstance(detector, TaughtDetector)
    contests = list(_contests(detector, names, labels, frames))
    blank = contests[0].looks.new_zeros(2 + contests[0].looks.shape[1])
    start = torch.stack([detector.lessons.get(name, blank) for name in names])
    lessons = dict(zip(names, Contests(contests).fit(start), strict=True))

    groups = [sample.group or str(sample.image) for sample in samples]
    gains = _held_out_gains(contests, start, _folds(names, labels, groups))
    before, after = (_found(one, names, labels, frames) for one in (model, _with_lessons(model, settings, lessons)))
    warnings = []
    for name, own in zip(names, gains, strict=True):
        # With one picture, none is left to check on. A lesson is then used only for what the model gets wrong.
        is_checked = len({groups[row] for row in _showing(name, labels)}) > 1
        if _balanced(own, name, labels) <= 0 if is_checked else after[name] <= before[name]:
            del lessons[name]
            remedy = "Check its boxes, and box it in more pictures, from other sides"
            warnings.append(f"the lesson of {name} is not used, since it finds that no better than before. {remedy}")
    report = [
        ObjectLesson(name, "boxes", sum(name in own for own in labels), before[name], after[name]) for name in lessons
    ]
    return _with_lessons(model, settings, lessons) if lessons else model, report, warnings


def _labels(model: Model, sample: Sample, frame: Frame) -> Labels:
    """In frames like its training frames, a model's own masks are better than any that a few boxes could teach."""
    masks, every = model.perceiver.detectors.get("trained-masks"), located(sample, model.info.vocabulary.spelt)
    return {name: own for name, own in every.items() if own is not None and not (masks and masks.takes(frame, name))}


def _showing(name: str, labels: Sequence[Labels]) -> list[int]:
    return [row for row, own in enumerate(labels) if len(own.get(name, ()))]


def _contests(
    detector: TaughtDetector, names: Sequence[str], labels: Sequence[Labels], frames: Sequence[Frame]
) -> Iterator[Contest]:
    for picture, (own, frame) in enumerate(zip(labels, frames, strict=True)):
        for lesson, (boxes, scores, looks) in enumerate(detector.inputs(frame, names) if own else ()):
            name = names[lesson]
            rivals = [box for other, some in own.items() if detector.settings.are_rivals(name, other) for box in some]
            labelled = boxes.new_tensor(own[name]) if name in own else None
            for choice in choices(boxes, labelled, boxes.new_tensor(np.reshape(rivals, (-1, 4)))):
                yield Contest(lesson, picture, looks, scores, *choice)


def _settings(model: Model, labels: Sequence[Labels]) -> Lessons:
    settings = model.info.finding.lessons or Lessons(detector=model.info.finding.detectors[-1])
    shared = {
        (first, second)
        for own in labels
        for first, second in combinations(sorted(own), 2)
        if any(overlap(a, b) > SAME for a in own[first] for b in own[second])
    }
    return settings.model_copy(update={"shared": tuple(sorted(shared.union(settings.shared)))})


def _folds(names: Sequence[str], labels: Sequence[Labels], groups: Sequence[str]) -> np.ndarray:
    """(K, pictures). A name's groups are dealt out in turn, those that show it first."""
    folds = []
    for name in names:
        order = dict.fromkeys([*(groups[row] for row in _showing(name, labels)), *groups])
        dealt = {group: place % FOLDS for place, group in enumerate(order)}
        folds.append([dealt[group] for group in groups])
    return np.array(folds)


def _held_out_gains(contests: Sequence[Contest], start: Tensor, folds: np.ndarray) -> np.ndarray:
    """(K, pictures): how much likelier a lesson that did not learn from it is to get the whole picture right."""
    losses = np.zeros((2, *folds.shape))  # before and after
    for fold in range(FOLDS):
        kept, held = ([one for one in contests if (folds[one[:2]] == fold) == side] for side in (False, True))
        if kept and held:
            check = Contests(held)
            pairs = torch.stack([check.losses(start), check.losses(Contests(kept).fit(start))], 1).tolist()
            for one, pair in zip(held, pairs, strict=True):
                losses[:, one.lesson, one.picture] += pair
    return np.asarray(np.exp(-losses[1]) - np.exp(-losses[0]))


def _balanced(gains: np.ndarray, name: str, labels: Sequence[Labels]) -> float:
    """Pictures with the object count as much as those without, or else never finding it would be hard to beat."""
    absent = [row for row, own in enumerate(labels) if name in own and not len(own[name])]
    return float(sum(gains[rows].mean() for rows in (_showing(name, labels), absent) if rows))


def _found(model: Model, names: Sequence[str], labels: Sequence[Labels], frames: Sequence[Frame]) -> dict[str, int]:
    """In how many of its pictures each name's best box is right, or none is listed where it is absent."""
    counts = dict.fromkeys(names, 0)
    for own, frame in zip(labels, frames, strict=True):
        scene, asked = model.view(frame).scene, [name for name in names if name in own]
        scene.look_for(asked)
        for name in asked:
            best = [scene.box(one) for one in scene.instances(name)[:1] if scene.is_visible(one)]
            is_right = any(overlap(a, b) >= RIGHT for a in best for b in own[name])
            counts[name] += is_right or not (best or len(own[name]))
    return counts


def _with_lessons(model: Model, lessons: Lessons, new: Mapping[str, Tensor]) -> Model:
    info, network = model.info, model.network
    rows = dict(zip(lessons.names, network.lessons, strict=True)) | dict(new)
    tables = {"lessons": torch.stack(list(rows.values()))} if rows else {}
    vocabulary, unknown = info.vocabulary, [name for name in new if name not in info.vocabulary.objects]
    if unknown and info.architecture.detector:
        tables["search_texts"] = torch.cat([network.search_texts, model.stored_texts(unknown)])
    if isinstance(network, PictureNetwork):  # its trained masks never look for a shown object
        tables["object_texts"] = functional.pad(network.object_texts, (0, 0, 0, len(unknown)))
    network = network.with_names(**tables)
    grown = {"objects": (*vocabulary.objects, *unknown), "shown": (*vocabulary.shown, *unknown)}
    return model.changed(
        network,
        vocabulary=vocabulary.model_copy(update=grown),
        architecture=info.architecture.model_copy(update={"lessons": tuple(network.lessons.shape)}),
        finding=info.finding.model_copy(update={"lessons": lessons.model_copy(update={"names": tuple(rows)})}),
    )
