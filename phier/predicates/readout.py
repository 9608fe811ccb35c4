"""A taught predicate: its lesson, and the examples behind that."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phier.core.answer import Truth
from phier.core.cause import Cause, Doubt
from phier.predicates.evidence import CROP, LOOKS, Evidence, Examples
from phier.predicates.lesson import Lesson, Spaces, columns_of
from phier.predicates.readout_info import ReadoutInfo
from phier.predicates.rules import Rules

# Of a vote that lacks its depth: to make an answer UNKNOWN, and to explain one that is.
BLIND_SHARE, BLAMED_SHARE = 0.5, 0.1
NO_DEPTH = Doubt(Cause.UNSURE, "it was taught in metres, and there is no depth on its objects, or up is not known")


@dataclass(frozen=True)
class Readout:
    info: ReadoutInfo
    lesson: Lesson | Rules
    examples: Examples

    @property
    def answers(self) -> bool:
        return self.info.used and not self.info.doubt

    @cached_property
    def used_cues(self) -> tuple[str, ...]:
        """The cues, with those that the lesson does not read left empty."""
        used = set(self.lesson.columns.ravel().tolist())
        for space in self.lesson.moved_in if isinstance(self.lesson, Lesson) else ():
            used.update(columns_of(space, self.info.cues))
        return tuple(cue if column in used else "" for column, cue in enumerate(self.info.cues))

    @cached_property
    def reads_crop(self) -> bool:
        if isinstance(self.lesson, Rules):
            return len(self.info.cues) + len(LOOKS) in self.lesson.columns
        return self.info.used and (CROP in self.lesson.moved_in or len(self.info.cues) in self.lesson.columns)

    def with_crop(self, evidence: Evidence, look: Callable[[], np.ndarray]) -> Evidence:
        """One fact's, as this readout takes it. The look is dear, and is made only if the lesson reads it."""
        if not self.info.crop:
            return evidence
        return evidence.with_look(look() if self.reads_crop else 0 * self.examples.evidence.looks[-1][0])

    def probability(self, evidence: Evidence, spaces: Spaces) -> np.ndarray:
        if isinstance(self.lesson, Rules):
            return self.lesson.probability(evidence, self.info.sharpness)
        return self.lesson.probability(evidence, spaces)

    def doubt(self, chance: float, cues: np.ndarray) -> Doubt | None:
        """Why one fact's probability does not count."""
        if self.info.doubt:
            return Doubt(Cause.UNSURE, self.info.doubt)
        weights, undecided = self.lesson.weights, self.info.band.truth(chance) is Truth.UNKNOWN
        blind = np.isin(self.lesson.columns, np.flatnonzero(np.isnan(cues))).reshape(len(weights), -1).any(1)
        return NO_DEPTH if weights[blind].sum() > (BLAMED_SHARE if undecided else BLIND_SHARE) else None

    def arrays(self) -> dict[str, np.ndarray]:
        own = ("rules", vars(self.lesson)) if isinstance(self.lesson, Rules) else ("vote", self.lesson.arrays())
        parts = own, ("lesson", self.examples.arrays())
        return {f"{part}.{name}": array for part, arrays in parts for name, array in arrays.items()}

    @staticmethod
    def from_arrays(info: ReadoutInfo, arrays: Mapping[str, np.ndarray]) -> Readout:
        def part(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

        lesson = Rules(**rules) if (rules := part("rules.")) else Lesson.from_arrays(part("vote."))
        return Readout(info, lesson, Examples.from_arrays(part("lesson."), info.crop))
