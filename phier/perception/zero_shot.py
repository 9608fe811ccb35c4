"""Find any name with a zero-shot detector that the user chose."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch

from phier.core.tags import without_tag
from phier.perception.detect import Detection, Detector
from phier.perception.frame import Frame
from phier.perception.places import detections
from phier.perception.settings import Finding
from phier.pretrained.zero_shot import ZeroShotModel

FAINTEST = 0.1  # of the threshold: weaker boxes are not even a best guess
NO_BOX = -10.0  # the evidence of a name that has no box at all


@dataclass(frozen=True, eq=False)
class ZeroShotDetector(Detector):
    model: ZeroShotModel
    leniency: Mapping[str, float]
    finding: Finding

    def takes(self, frame: Frame, name: str) -> bool:
        return True

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]:
        threshold, found = self.finding.zero_shot_threshold or self.model.threshold, []
        answers = self.model.detect(frame.observation.pixels, list(map(without_tag, names)), FAINTEST * threshold)
        for name, (boxes, chances) in zip(names, answers, strict=True):
            scores = chances.logit(1e-6) - torch.tensor(threshold).logit() + self.leniency.get(name, 0.0)
            found += detections(boxes, scores[None], self.finding.placing) if len(boxes) else [Detection(NO_BOX, ())]
        return found
