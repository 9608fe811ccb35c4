"""Fit a readout for each predicate or combination that the model's head was not trained on."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phier.adaptation.candidates import Candidates, list_candidates
from phier.adaptation.search import fit_rules, leave_one_out, relatives
from phier.model import Model
from phier.perception import Perception
from phier.query import Fact
from phier.readout.cues import Evidence, gather_evidence
from phier.readout.rules import Lesson, Readout, ReadoutInfo
from phier.vocabulary import Signature

ENOUGH = 5  # examples of each label that the published figures assume
FEWEST = 3  # of each label, below which answers stay UNKNOWN
WEAKEST = 0.7  # leave-one-out balanced accuracy, below which answers stay UNKNOWN


@dataclass(frozen=True)
class Shown:
    """One labelled fact in one picture."""

    fact: Fact  # with the objects spelt as the model spells them
    label: bool
    perception: Perception
    picture: bytes  # a digest of it


@dataclass(frozen=True)
class Taught:
    """What came of the examples of one predicate or combination."""

    name: str
    true_examples: int  # those of earlier adaptations included
    false_examples: int
    leave_one_out: float | None = None  # balanced accuracy; None if nothing was learned
    relatives: tuple[tuple[str, float], ...] = ()  # the cues that it mostly depends on, each with its share of the vote
    warning: str = ""


def is_trained(model: Model, fact: Fact) -> bool:
    signature = model.info.vocabulary.signature(fact)
    return signature is not None and signature.covers(fact.arguments)


def teach(model: Model, examples: Sequence[Shown]) -> tuple[Model, list[Taught]]:
    """A new predicate gets one readout for all its objects; a trained one gets one for each new combination."""
    groups: dict[tuple[object, ...], list[Shown]] = {}
    for shown in examples:
        if not is_trained(model, shown.fact):
            groups.setdefault(_scope(model, shown.fact), []).append(shown)
    readouts = {_scope(model, _a_fact_of(readout.info.signature)): readout for readout in model.readouts}
    results = []
    for scope, group in groups.items():
        readout, result = _teach_one(model, group, readouts.get(scope))
        results.append(result)
        if readout:
            readouts[scope] = readout
    info = model.info.model_copy(update={"readouts": tuple(readout.info for readout in readouts.values())})
    return Model(info, model.network, model.backbone, list(readouts.values())), results


def _a_fact_of(signature: Signature) -> Fact:
    return Fact(signature.predicate, tuple(names[0] for names in signature.arguments))


def _scope(model: Model, fact: Fact) -> tuple[object, ...]:
    return fact.key if model.info.vocabulary.signature(fact) else (fact.key[0], len(fact.arguments))


def _signature(model: Model, group: list[Shown], earlier: Readout | None) -> Signature:
    vocabulary, first = model.info.vocabulary, group[0].fact
    if trained := vocabulary.signature(first):
        return Signature(predicate=trained.predicate, arguments=tuple((name,) for name in first.arguments))
    slots = [
        {other for name in set(names) for other in vocabulary.alike(name)}
        for names in zip(*(shown.fact.arguments for shown in group), strict=True)
    ]
    if earlier:
        slots = [slot | set(names) for slot, names in zip(slots, earlier.info.signature.arguments, strict=True)]
    predicate = earlier.info.signature.predicate if earlier else first.predicate
    return Signature(predicate=predicate, arguments=tuple(tuple(sorted(slot)) for slot in slots))


def _teach_one(model: Model, group: list[Shown], earlier: Readout | None) -> tuple[Readout | None, Taught]:
    signature = _signature(model, group, earlier)
    candidates = list_candidates(model.info, signature)
    if earlier:  # its examples were measured on its own cues only
        candidates = candidates.keep(tuple(cue for cue in earlier.info.cues if cue in candidates.cues))
    lesson = _lesson(model, candidates, group, earlier)
    labels = lesson.labels
    counts = int(labels.sum()), int((~labels).sum())
    if not all(counts):
        had, lacks = ("true", "false") if counts[0] else ("false", "true")
        warning = f"not taught: its examples are all of one label, {had}. Add images in which it is {lacks}"
        return None, Taught(str(signature), *counts, warning=warning)

    rules = fit_rules(candidates, lesson.evidence, labels)
    right = (leave_one_out(candidates, lesson.evidence, labels) >= 0.5) == labels
    estimate = float(right[labels].mean() + right[~labels].mean()) / 2
    doubt = warning = ""
    if min(counts) < FEWEST:
        doubt = f"it was taught from too few examples, {counts[0]} true and {counts[1]} false"
    elif estimate < WEAKEST:
        doubt = f"no rule explains its examples well (leave-one-out {estimate:.2f})"
    if doubt:
        warning = f"answers stay UNKNOWN: {doubt}. Check the labels, and give {ENOUGH} or more of each"
    elif min(counts) < ENOUGH:
        warning = f"too few examples for a dependable estimate. Give {ENOUGH} or more of each label"
    info = ReadoutInfo(signature=signature, cues=candidates.cues, leave_one_out=estimate, doubt=doubt)
    return Readout(info, rules, lesson), Taught(
        str(signature), *counts, estimate, tuple(relatives(candidates, rules)), warning
    )


def _lesson(model: Model, candidates: Candidates, group: list[Shown], earlier: Readout | None) -> Lesson:
    """A picture that is shown again counts once, with its latest label."""
    vocabulary, temperature = model.info.vocabulary, model.info.calibration.temperature
    parts, labels, identities = [], [], []
    if earlier:
        old = earlier.lesson
        columns = [earlier.info.cues.index(cue) for cue in candidates.cues]
        parts, labels, identities = (
            [Evidence(old.evidence.cues[:, columns], old.evidence.looks)],
            [*old.labels],
            [*old.identities],
        )
    for shown in group:
        objects = tuple(map(vocabulary.objects.index, shown.fact.arguments))
        parts.append(gather_evidence(shown.perception, vocabulary, temperature, candidates.cues, objects))
        labels.append(shown.label)
        identities.append(int.from_bytes(hashlib.sha256(shown.picture + repr(objects).encode()).digest()[:7], "big"))
    latest = np.array(list({identity: row for row, identity in enumerate(identities)}.values()))
    return Lesson(Evidence.join(parts)[latest], np.array(labels, bool)[latest], np.array(identities, np.int64)[latest])
