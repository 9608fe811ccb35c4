"""From a few labelled images to a new model folder."""

from __future__ import annotations

import hashlib
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from phier.core.errors import DatasetError
from phier.core.names import kind_of
from phier.core.query import Fact, Term, name_key
from phier.data.cache import cached_frames
from phier.data.dataset import Sample, read_dataset
from phier.learning.adaptation.detection import teach_detector
from phier.learning.adaptation.objects import add_objects
from phier.learning.adaptation.report import AdaptReport, Comparison, ObjectLesson
from phier.learning.adaptation.scopes import Scoping, Shown
from phier.learning.adaptation.teach import Taught, teach
from phier.learning.certification.taught_pictures import VOID, with_lessons
from phier.learning.evaluation import Outcome, ask_labelled, measure
from phier.perception.frame import Frame
from phier.predicates.bind import Route
from phier.predicates.vocabulary import check_learnable
from phier.runtime.model import Model
from phier.runtime.view import View
from phier.storage.model_folder import check_free
from phier.storage.models import save_model

CHECKED_OBJECTS = 8


def adapt_dataset(dataset: Path, load_source: Callable[[], Model], out: Path, cache: Path | None) -> AdaptReport:
    """Learn from the rows marked train or not marked. Val rows only feed the report; test rows are not opened."""
    check_free(out)
    labelled = [sample for sample in read_dataset(dataset) if sample.facts or sample.boxes_by_name()]
    examples = [sample for sample in labelled if sample.split in ("train", None)]
    samples = examples + [sample for sample in labelled if sample.split == "val"]
    if not examples:
        raise DatasetError(f"{dataset} has no labelled image that is marked train, or not marked. Add some")
    source = load_source()
    stream = cached_frames(source, samples, cache)
    frames = list(tqdm(stream, "features", len(samples), unit="image", mininterval=1))

    start = time.monotonic()
    model, taught, objects, warnings = adapt_model(source, examples, frames[: len(examples)])
    if not objects and all(one.leave_one_out is None for one in taught):
        causes = warnings or [
            "the model was trained on all these states, and adapt leaves those alone; use phier train"
        ]
        raise DatasetError(f"nothing to learn from {dataset}: {'. '.join(causes)}")
    before, after = ([one.view(frame) for frame in frames] for one in (source.changed(), model))
    old_answers, changed = _count_changes(source, model, samples, {one.name for one in objects}, before, after)
    comparisons = tuple(_compare(source, model, samples, before, after))
    check_free(out)
    save_model(model, out)
    return AdaptReport(
        str(out),
        time.monotonic() - start,
        tuple(taught),
        tuple(objects),
        comparisons,
        old_answers,
        changed,
        tuple(warnings),
    )


class Adapted(NamedTuple):
    model: Model
    taught: list[Taught]
    objects: list[ObjectLesson]
    warnings: list[str]


def adapt_model(source: Model, examples: Sequence[Sample], frames: Sequence[Frame], estimate: bool = True) -> Adapted:
    """`source` is not changed. For `estimate`, see `teach`."""
    facts = [fact for sample in examples for fact in sample.facts]
    check_learnable(facts)
    objects: list[ObjectLesson] = []
    unshown: list[str] = []
    unused: list[str] = []
    if source.info.finding.takes_any_name:
        model, objects, unused = teach_detector(source, examples, frames)
    else:
        names = {name_key(name): name for fact in facts for name in _spelt(source, fact).arguments}
        new_objects = [name for name in names.values() if not source.info.vocabulary.find_object(name)]
        model, unshown = add_objects(source, new_objects, examples, [frame.features for frame in frames])

    model, shown = _with_kinds(model, facts), []
    for sample, frame in zip(examples, frames, strict=True):
        scene, picture = model.view(frame).scene, hashlib.sha256(frame.features.pixels.cpu().numpy().tobytes()).digest()
        labels = {_spelt(model, fact): label != _as_taught(model, fact)[1] for fact, label in sample.facts.items()}
        shown += [Shown(fact, label, scene, picture) for fact, label in labels.items()]
    model, taught = teach(model, shown, estimate)
    model = model.changed(taught_from=with_lessons(source.info.taught_from, examples))
    warnings = [f"{one.name}: {one.warning}" for one in taught if one.warning]
    warnings += [VOID] if source.info.certificate else []
    warnings += [
        f"{name} is new and has no box, so it is found by its name alone. Add `boxes` for it" for name in unshown
    ]
    warnings += unused
    if spoilt := [(sample.image, frame.flaw) for sample, frame in zip(examples, frames, strict=True) if frame.flaw]:
        image, flaw = spoilt[0]
        warnings.append(f"{len(spoilt)} of the images are spoilt, such as {image} ({flaw}). Replace them")
    return Adapted(model, taught, objects, warnings + list(_unanswerable(model, shown)))


def _with_kinds(model: Model, facts: Sequence[Fact]) -> Model:
    """A label of a state says that its object is a kind of thing that can have it."""
    entries = dict(model.info.hierarchy.predicates)
    for fact in dict.fromkeys(_spelt(model, fact) for fact in facts):
        if (state := model.binder.wordings.of(fact)) and not model.binder.can_have(state, fact.arguments[0]):
            entry = entries[state.predicate]
            entries[state.predicate] = entry.model_copy(update={"of": (*entry.of, kind_of(fact.arguments[0]))})
    return model.changed(hierarchy=model.info.hierarchy.model_copy(update={"predicates": entries}))


def _as_taught(model: Model, fact: Fact) -> tuple[Fact, bool]:
    """`Closed(door)` teaches Open, denied. `Near` teaches a predicate of its own, and leaves NextTo as it is."""
    state, denied = model.binder.restated(fact)
    return (state, denied) if model.binder.wordings.of(state) else (fact, False)


def _spelt(model: Model, fact: Fact) -> Fact:
    fact = _as_taught(model, fact)[0]
    return Fact(fact.predicate, model.info.vocabulary.spelt(fact.arguments))


def _route(model: Model, fact: Fact) -> Route | None:
    spelt = _spelt(model, fact)
    return model.binder.route(spelt.predicate, spelt.arguments)


def _unanswerable(model: Model, shown: list[Shown]) -> Iterator[str]:
    """Examples on which even the adapted model will say UNKNOWN."""
    strange = {one.picture for one in shown if not model.binder.head.is_familiar(one.scene)}
    if strange and not model.info.judging.answers_unfamiliar_frames:
        yield (
            f"{len(strange)} images are unlike any that the model was trained on, and it answers UNKNOWN on "
            "such. Use phier train for a new scene"
        )
    named = ((name, one) for one in shown for name in one.fact.arguments)
    missed = {(name, one.picture) for name, one in named if not one.scene.meant(Term(name)).seen}
    for name, count in sorted(Counter(name for name, _ in missed).items()):
        yield f"the model does not see {name} in {count} of its images. Use images that show it clearly, or add its box"


def _was_taught(source: Model, model: Model, fact: Fact) -> bool:
    """Whether the fact now goes to a readout that the source does not have."""
    route = _route(model, fact)
    return bool(route and route.readout and not any(route.readout is old for old in source.readouts))


def _count_changes(
    source: Model,
    model: Model,
    samples: list[Sample],
    taught_objects: set[str],
    before: list[View],
    after: list[View],
) -> tuple[int, int]:
    """A head that takes any object is asked about those that the examples name most."""
    signatures = (*source.info.vocabulary.signatures, *(readout.signature for readout in source.info.readouts))
    counts = Counter(name for sample in samples for fact in sample.facts for name in _spelt(model, fact).arguments)
    common = [name for name, _ in counts.most_common() if name not in taught_objects][:CHECKED_OBJECTS]
    known = {
        Fact(entry.predicate, names): None
        for entry in signatures
        for names in product(*Scoping.of(source.binder).checked_objects(entry, common))
    }
    queries = [
        str(fact)
        for fact in known
        if len(set(fact.arguments)) == len(fact.arguments) and not _was_taught(source, model, fact)
    ]
    changed = [
        old.truth is not new.truth or abs(old.probability - new.probability) > 1e-3
        for then, now in zip(before, after, strict=True)
        for old, new in zip(then.ask(queries), now.ask(queries), strict=True)
    ]
    return len(changed), sum(changed)


def _compare(
    source: Model, model: Model, samples: list[Sample], before: list[View], after: list[View]
) -> Iterator[Comparison]:
    def accuracy(outcomes: list[Outcome]) -> float | None:
        if all(math.isnan(one.answer.probability) for one in outcomes):
            return None
        metrics = measure(outcomes)
        return metrics.accuracy if metrics.balanced_accuracy is None else metrics.balanced_accuracy

    def state(fact: Fact) -> Fact:
        route = _route(model, fact)
        taught = route.signature.arguments[:: -1 if route.swapped else 1] if route and route.readout else None
        return Scoping.of(model.binder).reported_as(fact, taught)

    pairs: dict[tuple[Fact, str], tuple[list[Outcome], list[Outcome]]] = {}
    for sample, then, now in zip(samples, before, after, strict=True):
        for old, new in zip(ask_labelled(then, sample), ask_labelled(now, sample), strict=True):
            olds, news = pairs.setdefault((state(old.fact), sample.split or "train"), ([], []))
            olds.append(old)
            news.append(new)
    for (fact, split), (olds, news) in pairs.items():
        yield Comparison(
            str(fact), _was_taught(source, model, olds[0].fact), split, len(olds), accuracy(olds), accuracy(news)
        )
