"""The boxes that a detector proposes in a frame, and all that speaks for each being a named thing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional

from phier.core.names import COLOURS, HUES, NO_COLOUR
from phier.nn.encoder import cell_centres
from phier.nn.palette import PaletteMaps
from phier.perception.frame import Frame
from phier.perception.places import shared_area
from phier.perception.settings import Colouring

GREYS = COLOURS.index("black")  # the colours from there on
ENCLOSED, LARGER = 0.8, 1.5  # a box encloses one that is this far within it, if it is so many times as large
FAINTEST = -7.0  # the logit that stands for no enclosing box
EDGE = 0.02  # of the picture: how near a box comes to an edge that it touches


@dataclass(frozen=True)
class Candidates:
    """P boxes, with what holds of them under any name."""

    boxes: Tensor  # (P, 4): x0, y0, x1, y1 as shares of the picture
    semantic: Tensor  # (P, D): the backbone's patches in each
    colours: Tensor  # (colours, P): the log of each colour's share, against the share that says nothing

    @staticmethod
    def of(boxes: Tensor, maps: PaletteMaps, semantic: Tensor, colouring: Colouring) -> Candidates:
        shares = pool(boxes, maps.colours[0].exp().permute(1, 2, 0), 1 / 5, 0.005)
        shares = shares * (shares / shares.amax(1, keepdim=True)) ** colouring.runner_up  # a blue box is a little cyan
        greys = torch.arange(len(COLOURS), device=shares.device) >= GREYS
        pars = colouring.hue_par + (colouring.grey_par - colouring.hue_par) * greys
        colours = ((shares + colouring.colour_floor) / pars).log().T
        return Candidates(boxes, pool(boxes, semantic, 1 / 3, 0.035), colours)

    @cached_property
    def areas(self) -> Tensor:
        return (self.boxes[:, 2:] - self.boxes[:, :2]).prod(1).clamp_min(1e-4)

    @property
    def hues(self) -> Tensor:
        return self.colours[:HUES]

    @cached_property
    def enclosing(self) -> Tensor:
        """(P, P): 0 where the column's box encloses the row's, and far below any logit elsewhere."""
        boxes, areas = self.boxes, self.areas
        within = shared_area(boxes[:, None], boxes) > ENCLOSED * areas[:, None]
        return torch.where(within & (areas > LARGER * areas[:, None]), 0.0, -1e3)


def pool(boxes: Tensor, grid: Tensor, spread: float, least: float) -> Tensor:
    """(P, C): the mean of `grid` (h, w, C) under a bell on each box, whose width is `spread` of the box's."""
    centres, widths = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) * spread + least
    across, down = (
        (-0.5 * ((cell_centres(cells, boxes) - centres[:, axis, None]) / widths[:, axis, None]) ** 2).softmax(-1)
        for axis, cells in ((0, grid.shape[1]), (1, grid.shape[0]))
    )
    return (down[:, :, None] * across[:, None]).flatten(1) @ grid.flatten(0, 1)


class Proposed(NamedTuple):
    """What a detector says of one name."""

    candidates: Candidates
    logits: Tensor  # (P,), on OWL-ViT's scale
    likeness: Tensor  # (P,): the backbone's cosine
    rivals: Tensor  # (P,): the log of the summed odds of all the nouns; see `rivals_of`
    features: Tensor | None = None  # (P, C): the detector's own, if they do not depend on the name

    def inputs(self, colour: int, is_surface: bool, backbone_weight: float) -> Tensor:
        """(P, I), in the order of `Weights`' fields."""
        candidates, logits = self.candidates, self.logits
        coloured = torch.full_like(logits, colour != NO_COLOUR)
        edges = (candidates.boxes[:, :2] < EDGE).sum(1) + (candidates.boxes[:, 2:] > 1 - EDGE).sum(1)
        columns = (
            logits,
            functional.logsigmoid(logits + backbone_weight * self.likeness - self.rivals),
            ((candidates.enclosing + logits).amax(1).clamp_min(FAINTEST) - logits) * (1 - coloured),
            candidates.colours[colour] * coloured,
            coloured,
            candidates.areas,
            candidates.areas * is_surface,
            edges.to(logits),
            torch.ones_like(logits),
        )
        return torch.stack(columns, 1)


def rivals_of(logits: Tensor, likeness: Tensor, backbone_weight: float) -> Tensor:
    """(P,), from the detector's logits and the backbone's cosines of R nouns, each (R, P)."""
    return (logits + backbone_weight * likeness).logsumexp(0)


class Proposer(Protocol):
    """A pretrained detector."""

    shares_boxes: bool = True  # between all the names in a frame

    def prepare(self, names: Sequence[str]) -> None:
        """Do now the slow work on these names that needs no frame."""

    def propose(self, frame: Frame, names: Sequence[str]) -> Iterator[Proposed]: ...

    def worth_seeking(self, frame: Frame, nouns: Sequence[str]) -> Sequence[str]:
        """Those to look for when all that is in view is wanted."""
        return nouns
