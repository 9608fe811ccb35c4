"""How models of formats 1 and 2 find objects: by hand-set terms, to which their lessons were fitted."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from phier.core.instance import MAX_INSTANCES
from phier.core.names import NO_COLOUR, colour_of
from phier.perception.candidates import Proposed
from phier.perception.chances import BoxDetector
from phier.perception.detect import Detection, Place
from phier.perception.frame import Frame
from phier.perception.places import distinct, nestings, overlaps
from phier.perception.runner import finite
from phier.perception.settings import BoxScoring, Placing
from phier.perception.zero_shot import OWL_THRESHOLD, ZeroShotProposer

FILLING = 0.3, 0.6  # of the frame: the areas between which a box gains from none to all of `filling_bonus`


@dataclass(frozen=True, eq=False)
class HandSetDetector(BoxDetector):
    """A box counts as seen from a score of 0 up."""

    scoring: BoxScoring
    leniency: Mapping[str, float]
    names: Sequence[str]  # that the model stores
    only: Collection[str] | None  # the names that it takes, if not all

    def takes(self, frame: Frame, name: str) -> bool:
        return self.only is None or name in self.only

    def prepare(self, names: Sequence[str]) -> None:
        if self.only is None:
            self.proposer.prepare(names)

    def in_view(self, frame: Frame) -> Sequence[str]:
        return self.names

    def scored(self, frame: Frame, names: Sequence[str]) -> Iterator[tuple[Proposed, Tensor]]:
        for name, proposed in zip(names, self.proposer.propose(frame, names), strict=True):
            own = proposed.logits - logit(OWL_THRESHOLD) if self._is_chosen else self._scores(frame, name, proposed)
            yield proposed, own + self.leniency.get(name, 0.0)

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]:
        slope, found = 1.0 if self._is_chosen else self.scoring.seen_slope, self.scored(frame, names)
        return [self._detection(one.candidates.boxes.cpu(), finite(scores), slope) for one, scores in found]

    @property
    def _is_chosen(self) -> bool:
        return isinstance(self.proposer, ZeroShotProposer)

    def _scores(self, frame: Frame, name: str, proposed: Proposed) -> Tensor:
        scoring, candidates, colour = self.scoring, proposed.candidates, colour_of(name, self.finding.colours)
        size_weight, filling_bonus = scoring.sizing_of(self.forms.name_of(name) if self.forms else "")
        likeness = proposed.likeness - candidates.semantic @ frame.network.ordinary_text
        plain = proposed.logits + scoring.backbone_weight * likeness - scoring.seen_score
        plain = plain + scoring.colour_weight * candidates.colours[colour] * (colour != NO_COLOUR)
        plain = plain + filling_bonus * ((candidates.areas - FILLING[0]) / (FILLING[1] - FILLING[0])).clamp(0, 1)
        preferred = plain + size_weight * candidates.areas.log()
        return preferred + (plain.max() - preferred.max())

    def _detection(self, boxes: Tensor, scores: np.ndarray, slope: float) -> Detection:
        placing, scoring = self.finding.placing, self.scoring
        places, chances, leaders = _gather(boxes, torch.from_numpy(scores), placing)
        chances[placing.places :] = 0
        chances[1:] *= chances[1:] >= placing.negligible * placing.same_object * chances.max()
        behind = leaders[0] - leaders
        strong = (leaders >= 0) & ((behind <= scoring.tie) | ((leaders >= scoring.strong) & (behind <= scoring.margin)))
        nested = (nestings(places[:, None], places) > placing.nested).numpy()
        instances, levels = distinct(strong.nonzero()[:, 0].tolist(), nested), (slope * leaders).tolist()
        own = [
            Place(places[row].numpy(), share, levels[row] if row in instances else None)
            for row, share in enumerate(chances.tolist())
            if share or row in instances
        ]
        return Detection(levels[0], own)


def _gather(boxes: Tensor, scores: Tensor, placing: Placing) -> tuple[Tensor, Tensor, Tensor]:
    """From (P, 4) and (P,): S places, best first, (S, 4); and their chances and best scores, (S,)."""
    rivals, seen = min(placing.boxes, len(scores)), int((scores >= 0).sum())
    best, rows = scores.topk(max(rivals, seen))
    odds = (placing.sharpness * functional.pad(best[:rivals], (0, 1), value=placing.nowhere_score)).softmax(0)
    odds = functional.pad(odds[:-1], (0, len(best) - rivals)).clamp_min(1e-12)
    boxes, left, found = boxes[rows], torch.ones_like(best), list[tuple[Tensor, Tensor, Tensor]]()
    while left.any() and len(found) < 2 * MAX_INSTANCES and (len(found) < placing.places or left[best >= 0].any()):
        first = int(left.argmax())
        joined = left * (overlaps(boxes, boxes[first]) > placing.same_place)
        joined[first] = 1
        chance = (odds * joined).sum()
        found.append(((odds * joined / chance) @ boxes, chance, best[first]))
        left = left - joined
    places, chances, leaders = map(torch.stack, zip(*found, strict=True))
    return places, chances, leaders
