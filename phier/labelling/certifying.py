"""The Certify button: the model that `phier certify` makes of these pictures, and what that still needs."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

from phier.core.query import VISIBLE, Fact, name_key
from phier.data.near_copies import thumbnails_of
from phier.labelling.store import Picture
from phier.labelling.thumbnails import Thumbnails

if TYPE_CHECKING:
    from phier.learning.certification.report import CertifyReport
    from phier.perception.frame import Frame
    from phier.runtime.model import Model


def certify(
    source: Model,
    pictures: Iterable[Picture],
    thumbnails: Thumbnails,
    share: float,
    cache: Path | None,
    progress: Callable[[str, float], None],
) -> CertifyReport:
    """Nothing is written. `progress` gets a stage, and the share done."""
    from phier.learning.certification.certify import certify_samples

    def counted(frames: Iterator[Frame], count: int) -> Iterator[Frame]:
        for index in range(count):
            progress(f"Looking at picture {index + 1} of {count}", index / count)
            yield next(frames)

    told = [one for one in pictures if one.is_told]
    lost = [one.name for one in told if not thumbnails.readable(one.sample.image)]
    report = certify_samples(source, [one.sample for one in told if one.name not in lost], share, cache, counted)
    return replace(report, warnings=(*report.warnings, *(f"{name} cannot be read, and was left out" for name in lost)))


def described(report: CertifyReport, queries: Sequence[Fact]) -> dict[str, object]:
    """For the page. `lacking` is the predicate that is furthest from a promise, with the labels that it needs."""
    from phier.learning.certification.report import COLUMNS

    promises = report.certificate.promises
    if name_key(VISIBLE) not in (fact.key[0] for fact in queries):  # which any box labels in passing
        promises = tuple(one for one in promises if one.predicate != VISIBLE) or promises
    lacking = ((one.title, side.needs) for one in promises for side in (one.true, one.false) if not side.answered)
    return {
        "model": report.model,
        "rows": [COLUMNS, *report.rows()],
        "summary": report.summary(),
        "warnings": report.warnings,
        "lacking": max(lacking, key=lambda one: one[1] or math.inf, default=None),
    }


def learned_by(model: Model, pictures: Iterable[Picture], thumbnails: Thumbnails) -> frozenset[int]:
    """The numbers of those that the model has learned from."""
    from phier.learning.certification.taught_pictures import has_lessons, were_taught

    if not has_lessons(model):
        return frozenset()
    told = [one for one in pictures if one.is_told and thumbnails.readable(one.sample.image)]
    samples = [one.sample for one in told]
    taught = were_taught(model, samples, thumbnails_of(one.image for one in samples))
    return frozenset(one.number for one in compress(told, taught))


def count_unseen(
    pictures: Iterable[Picture], queries: Sequence[Fact], learned: Collection[int]
) -> list[tuple[str, int, int]]:
    """For each predicate, the other pictures in which a person has marked it true, and false."""
    marked: dict[tuple[str, bool], set[int]] = {}
    for one in (one for one in pictures if one.number not in learned):
        for fact, label in one.sample.facts.items():
            if fact not in one.sample.model_labelled:
                marked.setdefault((fact.key[0], label), set()).add(one.number)
    names = {fact.key[0]: fact.predicate for fact in queries}
    return [(name, len(marked.get((key, True), ())), len(marked.get((key, False), ()))) for key, name in names.items()]
