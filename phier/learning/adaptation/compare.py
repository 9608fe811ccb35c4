"""Ask the model before and the model after, for the report and to withdraw a lesson that does worse."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from phier.core.query import Fact
from phier.data.dataset import Sample
from phier.learning.adaptation.check import comparison, worth
from phier.learning.adaptation.examples import SIGNS, spelt
from phier.learning.adaptation.report import Comparison
from phier.learning.adaptation.scopes import Scoping
from phier.learning.evaluation import Outcome, ask_labelled, measure
from phier.predicates.bind import Route
from phier.runtime.model import Model
from phier.runtime.view import View

CHECKED_OBJECTS, CHECKED_IMAGES = 8, 10


def worse_lessons(source: Model, model: Model, pairs: Sequence[tuple[Outcome, Outcome]]) -> dict[str, str]:
    """By signature, how a new lesson does worse. `pairs` are the two models' answers on pictures that neither saw."""
    rows: dict[str, list[tuple[float, float, bool]]] = {}
    for old, new in pairs:
        if (route := _route(model, old.fact)) and _was_taught(source, model, old.fact):
            rows.setdefault(str(route.signature), []).append(
                (SIGNS[old.answer.truth], SIGNS[new.answer.truth], old.label)
            )
    columns = {name: [*map(np.array, zip(*some, strict=True))] for name, some in rows.items()}
    return {
        name: comparison(old, new, labels)
        for name, (old, new, labels) in columns.items()
        if worth(new, labels) < worth(old, labels)
    }


def _route(model: Model, fact: Fact) -> Route | None:
    fact = spelt(model, fact)[0]
    return model.binder.route(fact.predicate, fact.arguments)


def _was_taught(source: Model, model: Model, fact: Fact) -> bool:
    """Whether the fact now goes to a readout that the source does not have."""
    route = _route(model, fact)
    return bool(route and route.readout and not any(route.readout is old for old in source.readouts))


def count_changes(
    source: Model,
    model: Model,
    samples: list[Sample],
    taught_objects: set[str],
    before: list[View],
    after: list[View],
) -> tuple[int, int]:
    """A head that takes any object is asked about those that the examples name most."""
    signatures = (
        *source.info.vocabulary.signatures,
        *(readout.signature for readout in source.info.readouts if readout.used),
    )
    if not samples:
        return 0, 0
    counts = Counter(name for sample in samples for fact in sample.facts for name in spelt(model, fact)[0].arguments)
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
        for then, now in list(zip(before, after, strict=True))[:: math.ceil(len(before) / CHECKED_IMAGES)]
        for old, new in zip(then.ask(queries), now.ask(queries), strict=True)
    ]
    return len(changed), sum(changed)


def compare(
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
