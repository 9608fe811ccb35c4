"""OWL-ViT as a proposer. A frame pays for its pass once, and only if a name needs it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from phier.nn.palette import PaletteMaps
from phier.perception.candidates import Candidates, Proposed, Proposer, rivals_of
from phier.perception.frame import Frame
from phier.perception.lexicon import Lexicon
from phier.perception.settings import Colouring, Finding
from phier.pretrained.owl_vit import Proposals


class Sight(NamedTuple):
    """One frame's boxes."""

    candidates: Candidates
    directions: Tensor  # (P, C): times a name's embedding, and with the offsets, its logits
    offsets: Tensor  # (P,)

    def read(self, texts: Tensor) -> tuple[Tensor, Tensor]:
        """For the lexicon's embeddings of K names: the detector's logits and the backbone's likeness, each (K, P)."""
        width = self.candidates.semantic.shape[1]
        return texts[:, width:] @ self.directions.T + self.offsets, texts[:, :width] @ self.candidates.semantic.T


@dataclass(frozen=True, eq=False)
class OwlProposer(Proposer):
    lexicon: Lexicon
    texts: Mapping[str, Tensor]  # the embeddings that the model stores
    finding: Finding

    def prepare(self, names: Sequence[str]) -> None:
        self.lexicon.encode([name for name in names if name not in self.texts])

    def propose(self, frame: Frame, names: Sequence[str]) -> Iterator[Proposed]:
        sight = self.sight(frame)
        rivals = frame.once((self.lexicon.detector, self.finding.chances), lambda: self._rivals(sight))
        for logits, likeness in zip(*sight.read(self.embed(names)), strict=True):
            yield Proposed(sight.candidates, logits, likeness, rivals, sight.directions)

    def sight(self, frame: Frame) -> Sight:
        def look() -> Sight:
            return Sight(*frame.run(_sight, frame.proposals(detector), frame.maps, frame.semantic, colouring))

        detector, colouring = self.lexicon.detector, self.finding.colouring
        return frame.once((detector, colouring), look)

    def embed(self, names: Sequence[str]) -> Tensor:
        """(K, D + C)."""
        unknown, device = [name for name in names if name not in self.texts], self.lexicon.detector.device
        fresh = dict(zip(unknown, self.lexicon.encode(unknown), strict=True))
        return torch.stack([fresh[name].to(device) if name in fresh else self.texts[name] for name in names])

    def _rivals(self, sight: Sight) -> Tensor:
        if not (chances := self.finding.chances):
            return torch.zeros_like(sight.offsets)
        return rivals_of(*sight.read(self.embed(chances.nouns)), chances.backbone_weight)


def _sight(
    proposals: Proposals, maps: PaletteMaps, semantic: Tensor, colouring: Colouring
) -> tuple[Candidates, Tensor, Tensor]:
    return Candidates.of(proposals.boxes, maps, semantic, colouring), proposals.directions, proposals.offsets
