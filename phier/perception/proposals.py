"""Find any name among the boxes that OWL-ViT proposes. A frame pays for its pass once, and only if a name needs it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from phier.core.names import COLOURS, NO_COLOUR, colour_of
from phier.nn.encoder import cell_centres
from phier.nn.palette import PaletteMaps
from phier.perception.detect import Detection, Detector
from phier.perception.forms import OPENING, Forms
from phier.perception.frame import Frame
from phier.perception.lexicon import Lexicon
from phier.perception.places import detections
from phier.perception.settings import BoxScoring, Finding
from phier.pretrained.owl_vit import Proposals

FILLING = 0.3, 0.6  # of the frame: the areas between which a box gains from none to all of `filling_bonus`
GREYS = COLOURS.index("black")  # the colours from there on


class Search(NamedTuple):
    """What K names bring to the boxes."""

    texts: Tensor  # (K, D + C): the model's own embeddings of its objects, and the lexicon's of the rest
    colours: Tensor  # (K,)
    leniency: Tensor  # (K,)
    sizings: Tensor  # (K, 2): the size weight and the filling bonus


@dataclass(frozen=True)
class Candidates:
    """A frame's P boxes, with all that a name is compared with."""

    boxes: Tensor  # (P, 4)
    directions: Tensor  # (P, D + C): times a name's embeddings
    offsets: Tensor  # (P,)
    colours: Tensor  # (colours, P): what naming each colour adds
    sizes: Tensor  # (2, P): the log of each box's area, and how far it fills the frame

    @staticmethod
    def of(proposals: Proposals, maps: PaletteMaps, ordinary_text: Tensor, scoring: BoxScoring) -> Candidates:
        semantic = scoring.backbone_weight * _pool(proposals.boxes, maps.semantic[0], 1 / 3, 0.035)
        shares = _pool(proposals.boxes, maps.colours[0].exp().permute(1, 2, 0), 1 / 5, 0.005)
        shares = shares * (shares / shares.amax(1, keepdim=True)) ** scoring.runner_up  # a blue box is a little cyan
        greys = torch.arange(len(COLOURS), device=shares.device) >= GREYS
        pars = scoring.hue_par + (scoring.grey_par - scoring.hue_par) * greys
        areas = (proposals.boxes[:, 2:] - proposals.boxes[:, :2]).prod(1).clamp_min(1e-4)
        filling = ((areas - FILLING[0]) / (FILLING[1] - FILLING[0])).clamp(0, 1)
        return Candidates(
            boxes=proposals.boxes,
            directions=torch.cat([semantic, proposals.directions], -1),
            offsets=proposals.offsets - semantic @ ordinary_text - scoring.seen_score,
            colours=scoring.colour_weight * ((shares + scoring.colour_floor) / pars).log().T,
            sizes=torch.stack([areas.log(), filling]),
        )

    def fits(self, texts: Tensor) -> Tensor:
        """(K, P), by the names' embeddings alone."""
        return texts @ self.directions.T + self.offsets

    def scores(self, search: Search) -> Tensor:
        """(K, P), from 0 up for a box that counts as seen."""
        coloured = self.colours[search.colours] * (search.colours != NO_COLOUR)[:, None]
        preference, filling = search.sizings.T[:, :, None] * self.sizes[:, None]
        plain = self.fits(search.texts) + coloured + filling + search.leniency[:, None]
        preferred = plain + preference
        margins: Tensor = preferred + (plain.amax(1, keepdim=True) - preferred.amax(1, keepdim=True))
        return margins


def _pool(boxes: Tensor, grid: Tensor, spread: float, least: float) -> Tensor:
    """(P, C): the mean of `grid` (h, w, C) under a bell on each box, whose width is `spread` of the box's."""
    centres, widths = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) * spread + least
    across, down = (
        (-0.5 * ((cell_centres(cells, boxes) - centres[:, axis, None]) / widths[:, axis, None]) ** 2).softmax(-1)
        for axis, cells in ((0, grid.shape[1]), (1, grid.shape[0]))
    )
    return (down[:, :, None] * across[:, None]).flatten(1) @ grid.flatten(0, 1)


@dataclass(frozen=True, eq=False)
class ProposalDetector(Detector):
    lexicon: Lexicon
    texts: Mapping[str, Tensor]  # the embeddings that the model stores
    leniency: Mapping[str, float]
    finding: Finding
    only: Collection[str] | None = None  # the names that it takes, if not all
    forms: Forms | None = None

    def takes(self, frame: Frame, name: str) -> bool:
        return self.only is None or name in self.only

    def prepare(self, names: Sequence[str]) -> None:
        if self.only is None:
            self.lexicon.encode([name for name in names if name not in self.texts])

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]:
        candidates = self.candidates(frame)
        scores = candidates.scores(self.search(names))
        opens = [bool(self.forms and self.forms.name_of(name) in OPENING) for name in names]
        return detections(candidates.boxes, scores, self.finding.placing, self.finding.scoring.seen_slope, opens)

    def candidates(self, frame: Frame) -> Candidates:
        detector, scoring, ordinary = self.lexicon.detector, self.finding.scoring, frame.network.ordinary_text
        return frame.once(
            (detector, scoring),
            lambda: frame.run(Candidates.of, frame.proposals(detector), frame.maps, ordinary, scoring),
        )

    def search(self, names: Sequence[str]) -> Search:
        unknown, device = [name for name in names if name not in self.texts], self.lexicon.detector.device
        fresh = dict(zip(unknown, self.lexicon.encode(unknown), strict=True))
        forms = [self.forms.name_of(name) if self.forms else "" for name in names]
        return Search(
            torch.stack([fresh[name].to(device) if name in fresh else self.texts[name] for name in names]),
            torch.tensor([colour_of(name, self.finding.colours) for name in names], device=device),
            torch.tensor([self.leniency.get(name, 0.0) for name in names], device=device),
            torch.tensor([self.finding.scoring.sizing_of(form) for form in forms], device=device),
        )
