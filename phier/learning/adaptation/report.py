"""What `adapt` did, measured by asking the model before and the model after."""

from __future__ import annotations

from dataclasses import astuple, dataclass

from phier.core.text_table import table
from phier.learning.adaptation.teach import Taught


@dataclass(frozen=True)
class Comparison:
    state: str
    new: bool  # whether this adaptation taught it
    split: str  # train: the examples themselves, so a new state's `after` flatters; val: rows that were held out
    facts: int
    before: float | None  # balanced accuracy, or plain if all labels are alike; None if the model had no guess at all
    after: float | None


@dataclass(frozen=True)
class ObjectLesson:
    """An object that a model with a detector was taught to find."""

    name: str
    how: str  # always "boxes"
    images: int  # that have its boxes, or say that it is absent
    found_before: int  # of those, where its best box is right, or none is listed
    found_after: int


@dataclass(frozen=True)
class AdaptReport:
    model: str  # the folder written
    seconds: float  # after the examples' backbone passes
    taught: tuple[Taught, ...]
    objects: tuple[ObjectLesson, ...]
    comparisons: tuple[Comparison, ...]
    old_answers: int  # every state that the source knew and this run left alone, asked on up to ten of the images
    old_answers_changed: int
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        taught = [
            (
                one.name,
                one.true_examples,
                one.false_examples,
                one.leave_one_out,
                "yes" if one.used else "no",
                _shares(one.relatives),
            )
            for one in self.taught
        ]
        comparisons = [
            (one.state, "new" if one.new else "old", one.split, one.facts, one.before, one.after)
            for one in self.comparisons
        ]
        tables: list[list[tuple[object, ...]]] = [
            [("object", "taught from", "images", "found before", "found after"), *map(astuple, self.objects)],
            [("taught", "true", "false", "leave-one-out", "used", "depends on"), *taught],
            [("state", "", "split", "facts", "before", "after"), *comparisons],
        ]
        return "\n\n".join(
            [
                *(table(rows) for rows in tables if len(rows) > 1),
                f"Old states: {self.old_answers_changed} of {self.old_answers} answers on these images changed.",
                *(
                    f"Check the labels of {one.name} in: {', '.join(one.doubted)}."
                    for one in self.taught
                    if one.doubted
                ),
                *(f"Warning: {warning}." for warning in self.warnings),
                f"Wrote {self.model} in {self.seconds:.1f} s.",
            ]
        )


def _shares(relatives: tuple[tuple[str, float], ...]) -> str:
    return ", ".join(f"{cue} {share:.0%}" for cue, share in relatives)
