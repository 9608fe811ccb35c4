"""All that is in view, under no name: what may lie on an object, carry it or hold it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from phier.core.names import ANYTHING, COLOURS
from phier.perception.detect import Detection, Detector, Place
from phier.perception.forms import HOLDER, Forms
from phier.perception.frame import Frame
from phier.perception.places import nestings, overlaps
from phier.perception.proposals import OwlProposer
from phier.perception.runner import finite
from phier.perception.settings import Things

TOP = 0.03  # of the picture: how near to its upper edge an arm's box begins
MOST_ARMS = 8


@dataclass(frozen=True, eq=False)
class ThingDetector(Detector):
    """Its one name is ANYTHING. It chooses among the boxes that serve every other name, and so costs no pass."""

    proposer: OwlProposer
    settings: Things
    forms: Forms

    def takes(self, frame: Frame, name: str) -> bool:
        return name == ANYTHING

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]:
        settings, placing, sight = self.settings, self.proposer.finding.placing, self.proposer.sight(frame)
        logits, likeness = sight.read(self.proposer.embed(settings.nouns))
        ordinary = sight.candidates.semantic @ frame.network.ordinary_text
        fits = finite(logits + settings.backbone_weight * (likeness - ordinary))
        purities, boxes = finite(sight.candidates.hues), sight.candidates.boxes.float().cpu()
        arms = self._arms(fits, boxes)
        nouns, hues, bonus = fits.argmax(0), purities.argmax(0), settings.hue_weight * purities.max(0).clip(0)
        forms, fits = np.array([self.forms.of(noun) for noun in settings.nouns])[nouns], fits.max(0)
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1).numpy()
        places, left = list[Place](), np.ones(len(fits), bool)
        while left.any() and len(places) < settings.most:
            scores = fits + bonus
            best = int(np.where(left, scores, -np.inf).argmax())
            same = overlaps(boxes, boxes[best]).numpy() > placing.same_place
            same[best], nested = True, nestings(boxes, boxes[best]).numpy() > placing.nested
            hued, small = (bonus > 0) & (bonus[best] > 0), areas < settings.small * areas[best]
            # A nested box of the same hue, or else of the same form, is a part or a group. A small one may be another
            # thing, but has its hue from what lies around it.
            alike = np.where(hued, (hues == hues[best]) & (~small | (forms == forms[best])), forms == forms[best])
            left &= ~(same | (nested & alike))
            bonus[nested & small & hued & (hues == hues[best]) & ~same] = 0
            votes = torch.from_numpy(same * np.exp(np.minimum(scores - scores[best], 0)))
            noun = f"{COLOURS[hues[best]]} " * bool(bonus[best]) + settings.nouns[nouns[best]]
            chance = float(expit(settings.slope * (scores[best] - settings.even)))
            places.append(Place((votes @ boxes / votes.sum()).numpy(), chance, None, noun=noun))
        return [Detection(0.0, [*places, *arms])]

    def _arms(self, fits: np.ndarray, boxes: Tensor) -> list[Place]:
        """Boxes that may be an arm from above, by the nouns' (K, P) fits. They are too faint to count as things.

        The detector takes most grippers for something else, but they still fit a gripper better than other boxes do.
        """
        own = fits[[self.forms.name_of(noun) == HOLDER for noun in self.settings.nouns]].max(0, initial=-np.inf)
        rows = np.flatnonzero((own > own.max() - self.settings.arm_margin) & (boxes[:, 1] < TOP).numpy())
        return [Place(boxes[row].numpy(), 0.0, None, noun=HOLDER) for row in rows[np.argsort(-own[rows])][:MOST_ARMS]]
