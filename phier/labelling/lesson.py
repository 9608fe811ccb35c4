"""The Teach button: adapt a model, and check it on pictures that it did not learn from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from phier.core.answer import Truth
from phier.core.errors import DatasetError
from phier.core.query import Fact
from phier.data.cache import cached_frames
from phier.labelling.store import Picture
from phier.labelling.thumbnails import SAME, Thumbnails
from phier.learning.adaptation.adapt import adapt_model
from phier.learning.evaluation import Outcome, ask_labelled
from phier.predicates.vocabulary import check_learnable
from phier.runtime.model import Model

ROUNDS = 5  # each leaves a fifth of the pictures out, so that five true and five false are still four and four


@dataclass
class Tally:
    right: int = 0
    unknown: int = 0
    wrong: int = 0
    wrong_true: int = 0  # among the wrong: those that would make a robot act

    def add(self, outcome: Outcome) -> None:
        truth = outcome.answer.truth
        self.unknown += truth is Truth.UNKNOWN
        self.right += truth is (Truth.TRUE if outcome.label else Truth.FALSE)
        self.wrong += truth is (Truth.FALSE if outcome.label else Truth.TRUE)
        self.wrong_true += truth is Truth.TRUE and not outcome.label


@dataclass(frozen=True)
class Miss:
    picture: int
    query: str
    label: bool
    answer: str  # TRUE, FALSE or UNKNOWN
    reason: str


@dataclass
class Lesson:
    model: Model
    learned_from: int  # pictures
    warnings: list[str]
    objects: list[tuple[str, int, int, int]]  # name, pictures, found before, found after
    on_val: bool  # whether the check is on the pictures that are marked val
    tallies: dict[Fact, tuple[Tally, Tally]] = field(default_factory=dict)  # before and after
    misses: list[Miss] = field(default_factory=list)


def teach(
    source: Model,
    pictures: Sequence[Picture],
    thumbnails: Thumbnails,
    cache: Path | None,
    progress: Callable[[str, float], None],
    serving: Model | None = None,
) -> Lesson:
    """As `phier adapt`, but without the lessons that the check finds worse. `progress` gets a stage and the share done.

    `serving` is the page's last model, whose lessons stay unless they are beaten or their labels have changed.
    """
    usable, warnings = _usable(pictures, thumbnails)
    examples = [one for one in usable if one.sample.split != "val"]
    val = [one for one in usable if one.sample.split == "val" and one.sample.facts]
    if not examples:
        raise DatasetError("no picture has a label or a box to learn from. Label five true and five false first")
    frames, before, uncertified = {}, {}, source.changed()
    for index, one in enumerate(usable):
        progress(f"Looking at picture {index + 1} of {len(usable)}", 0.5 * index / len(usable))
        (frames[one.number],) = cached_frames(source, [one.sample], cache)
        before[one.number] = ask_labelled(uncertified.view(frames[one.number]), one.sample)

    progress("Learning", 0.5)
    samples, seen = [one.sample for one in examples], [frames[one.number] for one in examples]
    adapted = adapt_model(source, samples, seen, serving, [one.sample for one in val])
    if causes := adapted.why_nothing():
        raise DatasetError(f"nothing could be learned: {causes}")
    if source.readouts:
        warnings.append("the starting model was taught before. If that was from these pictures, the check flatters it")
    objects = [(one.name, one.images, one.found_before, one.found_after) for one in adapted.objects]
    lesson = Lesson(adapted.model, len(examples), warnings, objects, bool(val))
    pairs: list[tuple[Outcome, Outcome]] = []

    parts = [val] if val else [part for part in _deal(examples, thumbnails) if any(one.sample.facts for one in part)]
    for index, part in enumerate(parts):
        progress(f"Checking, round {index + 1} of {len(parts)}", 0.5 + 0.5 * (index + 1) / (len(parts) + 1))
        left_out = {one.number for one in part}
        if not (rest := [one for one in examples if one.number not in left_out]):
            lesson.warnings.append("the pictures are all one group or near copies, so none was left to check on")
            continue
        samples, seen = [one.sample for one in rest], [frames[one.number] for one in rest]
        model = adapted.model if val else adapt_model(source, samples, seen).model
        for one in part:
            after = ask_labelled(model.view(frames[one.number]), one.sample)
            pairs += zip(before[one.number], after, strict=True)
            _record(lesson, one, before[one.number], after)
    adapted = adapted.checked(pairs)
    lesson.model, lesson.warnings = adapted.model, lesson.warnings + adapted.warnings
    lesson.misses.sort(key=lambda miss: (miss.answer == Truth.UNKNOWN.name, miss.picture))
    return lesson


def _usable(pictures: Sequence[Picture], thumbnails: Thumbnails) -> tuple[list[Picture], list[str]]:
    usable: list[Picture] = []
    warnings: dict[str, None] = {}
    for one in (one for one in pictures if one.sample.split != "test" and (one.sample.facts or one.boxes)):
        facts = {}
        for fact, label in one.sample.facts.items():
            try:
                check_learnable([fact])
                facts[fact] = label
            except DatasetError as error:
                warnings[str(error)] = None
        if not thumbnails.readable(one.sample.image):
            warnings[f"{one.name} cannot be read, and was left out"] = None
        elif facts or one.boxes:
            usable.append(replace(one, sample=replace(one.sample, facts=facts)))
    return usable, list(warnings)


def _deal(examples: Sequence[Picture], thumbnails: Thumbnails) -> list[list[Picture]]:
    """Into parts with about the same labels. A group stays in one part, and so do near copies."""
    groups: list[list[Picture]] = []
    for one in examples:
        kin = [
            group
            for group in groups
            if (one.sample.group and any(other.sample.group == one.sample.group for other in group))
            or thumbnails.differences([one.sample.image], [other.sample.image for other in group])[0] <= SAME
        ]
        groups = [group for group in groups if not any(group is other for other in kin)]
        groups.append([*(other for group in kin for other in group), one])
    groups.sort(key=lambda group: sorted((fact.key, label) for fact, label in group[0].sample.facts.items()))
    return [[one for group in groups[start::ROUNDS] for one in group] for start in range(ROUNDS)]


def _record(lesson: Lesson, picture: Picture, before: list[Outcome], after: list[Outcome]) -> None:
    for old, new in zip(before, after, strict=True):
        for tally, outcome in zip(lesson.tallies.setdefault(new.fact, (Tally(), Tally())), (old, new), strict=True):
            tally.add(outcome)
        if new.answer.truth is not (Truth.TRUE if new.label else Truth.FALSE):
            lesson.misses.append(
                Miss(picture.number, str(new.fact), new.label, new.answer.truth.name, new.answer.reason)
            )
