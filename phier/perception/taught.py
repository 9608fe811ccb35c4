"""Find the objects that `adapt` was shown. A lesson is one vector, which corrects a detector's score of every box."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import torch
from torch import Tensor
from torch.nn import functional

from phier.perception.candidates import Proposed, pool
from phier.perception.chances import BoxDetector
from phier.perception.detect import Detection, Detector
from phier.perception.frame import Frame
from phier.perception.places import Gathered, overlaps
from phier.perception.settings import Lessons
from phier.pretrained.vit import ImageEncoder

PATCHES = 768  # into which the learner cuts a picture: 448 by 336 pixels
COLOUR_SCALE = 0.06  # of the log shares of a box's colours, beside its two unit vectors


@dataclass(frozen=True, eq=False)
class TaughtDetector(Detector):
    comes_first = True

    base: BoxDetector
    learner: Callable[[], ImageEncoder]
    lessons: Mapping[str, Tensor]  # each (2 + C,): a change to the base score's slope, a bias, and the looks' weights
    settings: Lessons

    def takes(self, frame: Frame, name: str) -> bool:
        return name in self.lessons

    def prepare(self, names: Sequence[str]) -> None:
        self.base.proposer.prepare([name for name in names if name in self.lessons])

    def in_view(self, frame: Frame) -> Sequence[str]:
        return list(self.lessons)

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]:
        if self.base.proposer.shares_boxes:
            scored = frame.once(self, lambda: self._contested(self._scored(frame, list(self.lessons))))
        else:
            scored = self._scored(frame, names)
        placing = self.base.finding.placing
        return [Gathered.of(*scored[name], placing).detection(self.settings.odds, placing) for name in names]

    def _contested(self, scored: dict[str, tuple[Tensor, Tensor]]) -> dict[str, tuple[Tensor, Tensor]]:
        """The names compete for each thing, so that a later lesson tells a look-alike from one taught before."""
        boxes, first = next(iter(scored.values()))
        apart = overlaps(boxes[:, None], boxes) < self.base.finding.placing.same_thing
        claims = {name: scores.masked_fill(apart, -math.inf).amax(1) for name, (_, scores) in scored.items()}

        def against(name: str) -> Tensor:
            rivals = (claims[other] for other in claims if self.settings.are_rivals(name, other))
            return torch.stack([torch.zeros_like(first), *rivals]).logsumexp(0)

        return {name: (boxes, scores - against(name)) for name, (_, scores) in scored.items()}

    def _scored(self, frame: Frame, names: Sequence[str]) -> dict[str, tuple[Tensor, Tensor]]:
        return {
            name: (boxes, taught_scores(self.lessons[name], scores, looks @ self.lessons[name][2:]))
            for name, (boxes, scores, looks) in zip(names, self.inputs(frame, names), strict=True)
        }

    def inputs(self, frame: Frame, names: Sequence[str]) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each name: boxes (P, 4), base scores (P,) and looks (P, C). Names that share boxes share those looks."""
        last: tuple[Tensor, Tensor] | None = None
        for proposed, scores in self.base.scored(frame, names):
            if last is None or last[0] is not proposed.candidates.boxes:
                last = proposed.candidates.boxes, _looks(proposed, self._patches(frame))
            yield last[0], scores, last[1]

    def _patches(self, frame: Frame) -> Tensor:
        """(h, w, V)."""

        def encode() -> Tensor:
            picture = frame.observation.pixels
            scale = math.sqrt(PATCHES / (picture.shape[0] * picture.shape[1]))
            size = [max(round(side * scale), 1) * learner.patch for side in picture.shape[1::-1]]
            pixels = torch.from_numpy(cv2.resize(picture, size, interpolation=cv2.INTER_AREA)).permute(2, 0, 1)[None]
            pixels, stored = pixels.to(frame.network.device), frame.stored_crops
            grid = stored(learner, learner.patch_grid, pixels) if stored else learner.patch_grid(pixels)
            return grid[0].float().to(frame.network.device)

        learner = self.learner()
        return frame.once((learner, PATCHES), encode)


def taught_scores(lessons: Tensor, base: Tensor, likeness: Tensor) -> Tensor:
    """(..., P), for lessons (..., 2 + C). `likeness` is the product of the boxes' looks and the lessons' weights."""
    return (1 + lessons[..., :1]) * base + lessons[..., 1:2] + likeness


def _looks(proposed: Proposed, patches: Tensor) -> Tensor:
    """Each is taken against the frame's mean box, which a change of light or of room moves too."""
    candidates = proposed.candidates
    parts = [pool(candidates.boxes, patches, 1 / 4, 0.01), *([] if proposed.features is None else [proposed.features])]
    colours = COLOUR_SCALE * (candidates.colours.T - candidates.colours.mean(1))
    return torch.cat([*(functional.normalize(one - one.mean(0), dim=1) for one in parts), colours], 1)
