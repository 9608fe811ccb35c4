"""The numbers that a lesson is fitted to and applied to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

# Long vectors: the backbone's features under the masks, the paper's E_img(I, O), and the frame's pooled feature.
OBJECTS, SURROUNDINGS, FRAME = LOOKS = ("#looks of the objects", "#looks of their surroundings", "#looks of the frame")
CROP = "#looks of the crop"  # follows them in some lessons. Its last number is the lead of a state's words


@dataclass(frozen=True)
class Evidence:
    """One row a fact."""

    cues: np.ndarray  # (n, C)
    looks: tuple[np.ndarray, ...]  # (n, width) for each of LOOKS, and perhaps for CROP

    def __getitem__(self, rows: np.ndarray) -> Evidence:
        return Evidence(self.cues[rows], tuple(look[rows] for look in self.looks))

    def with_look(self, look: np.ndarray) -> Evidence:
        """For one fact."""
        return Evidence(self.cues, (*self.looks, look[None]))

    @staticmethod
    def join(parts: Sequence[Evidence]) -> Evidence:
        looks = zip(*(part.looks for part in parts), strict=True)
        return Evidence(np.concatenate([part.cues for part in parts]), tuple(map(np.concatenate, looks)))


@dataclass(frozen=True)
class Examples:
    """Those behind a lesson, kept so that later ones add to them. The pictures themselves are not kept."""

    evidence: Evidence
    labels: np.ndarray  # (n,) bool
    identities: np.ndarray  # (n,) int64: a digest of the picture and the objects
    pictures: np.ndarray  # of the picture alone
    groups: np.ndarray  # of its group, or else of the picture
    subjects: np.ndarray  # of the objects alone
    answerable: np.ndarray  # (n,) bool: false where no lesson could answer, as about an object that is not seen
    # Of the model that answers now, from when it had not learned these pictures: 1 for TRUE, -1 for FALSE,
    # 0 for UNKNOWN and NaN if there is no record. And its probabilities.
    answers: np.ndarray
    chances: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Examples:
        return Examples(self.evidence[rows], *(column[rows] for column in self._columns().values()))

    @staticmethod
    def join(parts: Sequence[Examples]) -> Examples:
        columns = zip(*(part._columns().values() for part in parts), strict=True)
        return Examples(Evidence.join([part.evidence for part in parts]), *map(np.concatenate, columns))

    def arrays(self) -> dict[str, np.ndarray]:
        looks = {f"looks.{index}": look for index, look in enumerate(self.evidence.looks)}
        return looks | {"cues": self.evidence.cues} | self._columns()

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], crop: bool) -> Examples:
        """Formats 1 and 2 lack the last five columns."""
        looks, count = tuple(arrays[f"looks.{index}"] for index in range(len(LOOKS) + crop)), len(arrays["labels"])
        columns = {"groups": arrays["pictures"], "subjects": arrays["identities"]}
        columns |= {
            "answerable": np.ones(count, bool),
            **dict.fromkeys(("answers", "chances"), np.full(count, np.nan)),
            **arrays,
        }
        return Examples(Evidence(arrays["cues"], looks), *(columns[one.name] for one in fields(Examples)[1:]))

    def _columns(self) -> dict[str, np.ndarray]:
        return {one.name: getattr(self, one.name) for one in fields(self)[1:]}
