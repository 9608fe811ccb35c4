"""All that is in view, under no name: what may lie on an object, carry it or hold it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit

from phier.core.names import ANYTHING, COLOURS, HUES
from phier.perception.detect import Detection, Detector, Place
from phier.perception.forms import Forms
from phier.perception.frame import Frame
from phier.perception.places import nestings, overlaps
from phier.perception.proposals import ProposalDetector
from phier.perception.runner import finite
from phier.perception.settings import Things


@dataclass(frozen=True, eq=False)
class ThingDetector(Detector):
    """Its one name is ANYTHING. It chooses among the boxes that serve every other name, and so costs no pass."""

    proposals: ProposalDetector
    settings: Things
    forms: Forms

    def takes(self, frame: Frame, name: str) -> bool:
        return name == ANYTHING

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]:
        settings, placing, candidates = self.settings, self.proposals.finding.placing, self.proposals.candidates(frame)
        fits = finite(candidates.fits(self.proposals.search(settings.nouns).texts))
        purities, boxes = finite(candidates.colours[:HUES]), candidates.boxes.float().cpu()
        nouns, hues, has_hue = fits.argmax(0), purities.argmax(0), purities.max(0) > 0
        scores = fits.max(0) + settings.hue_weight * purities.max(0).clip(0)
        forms = np.array([self.forms.of(noun) for noun in settings.nouns])[nouns]
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1).clamp_min(1e-6).numpy()
        places, left = list[Place](), np.ones(len(scores), bool)
        while left.any() and len(places) < settings.most:
            best = int(np.where(left, scores, -np.inf).argmax())
            same = overlaps(boxes, boxes[best]).numpy() > placing.same_place
            like_size = np.abs(np.log(areas / areas[best])) < math.log(settings.hue_sizes)
            alike = np.where(
                has_hue & has_hue[best],
                (hues == hues[best]) & (like_size | (forms == forms[best])),
                forms == forms[best],
            )
            same[best] = True
            left &= ~(same | (alike & (nestings(boxes, boxes[best]).numpy() > placing.nested)))  # its parts
            votes = torch.from_numpy(same * np.exp(np.minimum(scores - scores[best], 0)))
            noun = f"{COLOURS[hues[best]]} " * bool(has_hue[best]) + settings.nouns[nouns[best]]
            chance = float(expit(settings.slope * (scores[best] - settings.even)))
            places.append(Place((votes @ boxes / votes.sum()).numpy(), chance, None, noun=noun))
        return [Detection(0.0, places)]
