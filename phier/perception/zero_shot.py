"""A zero-shot detector that the user chose, as a proposer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import torch
from scipy.special import logit
from torch import Tensor

from phier.core.memo import Memo
from phier.core.tags import without_tag
from phier.perception.candidates import Candidates, Proposed, Proposer, rivals_of
from phier.perception.frame import Frame
from phier.perception.lexicon import KEPT_NAMES
from phier.perception.settings import Finding
from phier.pretrained.backbone import Backbone
from phier.pretrained.zero_shot import ZeroShotModel

OWL_THRESHOLD = 0.1  # another detector's logits are shifted so that its own threshold falls here
PROMPTED = 32  # of the nouns, that go into a prompt beside the name: those that the backbone sees most of


class ZeroShotProposer(Proposer):
    def __init__(self, model: ZeroShotModel, backbone: Backbone, texts: Mapping[str, Tensor], finding: Finding) -> None:
        """`texts` begin with the backbone's embeddings of the names that the model stores."""
        self._model, self._texts, self._finding = model, texts, finding
        self.shares_boxes = model.shares_boxes
        self._encoded = Memo(lambda names: list(backbone.encode_names(names)), KEPT_NAMES)
        self._shift = float(logit(OWL_THRESHOLD) - logit(finding.zero_shot_threshold or model.threshold))

    def prepare(self, names: Sequence[str]) -> None:
        names = list(map(without_tag, names))
        self._encoded.get([name for name in names if name not in self._texts])
        self._model.prepare([*names, *(self._finding.chances.nouns if self._finding.chances else ())])

    def propose(self, frame: Frame, names: Sequence[str]) -> Iterator[Proposed]:
        chances, picture, names = self._finding.chances, frame.observation.pixels, list(map(without_tag, names))
        nouns = self.worth_seeking(frame, chances.nouns) if chances else ()
        if self.shares_boxes:
            look = frame.once(self._model, lambda: self._model.look(picture))
            logits = self._model.logits(look, [*names, *nouns])
            yield from self._proposed(frame, names, nouns, look.boxes, logits, look.features)
            return
        for name in names:
            others = [noun for noun in nouns if noun != name]
            yield from self._proposed(frame, [name], others, *self._model.ground(picture, [name, *others]), None)

    def worth_seeking(self, frame: Frame, nouns: Sequence[str]) -> Sequence[str]:
        if self.shares_boxes:
            return nouns
        texts = self._embed(frame, nouns)
        likeness = ((texts - texts.mean(0)) @ frame.semantic.flatten(0, 1).T).amax(1)
        return [nouns[row] for row in sorted(likeness.argsort(descending=True)[:PROMPTED].tolist())]

    def _proposed(
        self,
        frame: Frame,
        names: Sequence[str],
        nouns: Sequence[str],
        boxes: Tensor,
        logits: Tensor,
        own: Tensor | None,
    ) -> Iterator[Proposed]:
        """`logits` are the names' and then the nouns'."""
        candidates = Candidates.of(boxes, frame.maps, frame.semantic, self._finding.colouring)
        chances = self._finding.chances
        likeness = self._embed(frame, [*names, *nouns]) @ candidates.semantic.T
        logits, count = logits + self._shift, len(names)
        rivals = rivals_of(logits[count:], likeness[count:], chances.backbone_weight if chances else 0.0)
        for row in range(count):
            yield Proposed(candidates, logits[row], likeness[row], rivals, own)

    def _embed(self, frame: Frame, names: Sequence[str]) -> Tensor:
        unknown, semantic = [name for name in names if name not in self._texts], frame.semantic
        texts = {**self._texts, **dict(zip(unknown, self._encoded.get(unknown), strict=True))}
        return torch.stack([texts[name][: semantic.shape[-1]].to(semantic) for name in names])
