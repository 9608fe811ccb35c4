"""From a detector's boxes to the fitted chances that a name is in view, and that each of its places is right."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scipy.special import expit
from torch import Tensor

from phier.core.names import colour_of
from phier.perception.candidates import Proposed, Proposer
from phier.perception.detect import Detection, Detector
from phier.perception.forms import SURFACES, Forms
from phier.perception.frame import Frame
from phier.perception.places import Gathered
from phier.perception.settings import Chances, Finding


@dataclass(frozen=True, eq=False)
class BoxDetector(Detector, ABC):
    """It chooses among a proposer's boxes, and so can be taught."""

    proposer: Proposer
    finding: Finding
    forms: Forms | None

    @abstractmethod
    def scored(self, frame: Frame, names: Sequence[str]) -> Iterator[tuple[Proposed, Tensor]]:
        """For each name, its P boxes and their scores."""


@dataclass(frozen=True, eq=False)
class ChanceDetector(BoxDetector):
    chances: Chances

    def takes(self, frame: Frame, name: str) -> bool:
        return True

    def prepare(self, names: Sequence[str]) -> None:
        self.proposer.prepare(names)

    def in_view(self, frame: Frame) -> Sequence[str]:
        nouns = self.proposer.worth_seeking(frame, self.chances.nouns)
        found = zip(nouns, self.detect(frame, nouns), strict=True)
        return [noun for noun, one in found if expit(one.evidence) > self.chances.odds.present_above]

    def inputs(self, frame: Frame, names: Sequence[str]) -> Iterator[tuple[Proposed, Tensor]]:
        for name, proposed in zip(names, self.proposer.propose(frame, names), strict=True):
            is_surface = bool(self.forms and self.forms.name_of(name) in SURFACES)
            colour = colour_of(name, self.finding.colours)
            yield proposed, proposed.inputs(colour, is_surface, self.chances.backbone_weight)

    def scored(self, frame: Frame, names: Sequence[str]) -> Iterator[tuple[Proposed, Tensor]]:
        weights = list(self.chances.weights.model_dump().values())
        return ((proposed, inputs @ inputs.new_tensor(weights)) for proposed, inputs in self.inputs(frame, names))

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]:
        odds, placing, found = self.chances.odds, self.finding.placing, self.scored(frame, names)
        return [Gathered.of(one.candidates.boxes, scores, placing).detection(odds, placing) for one, scores in found]
