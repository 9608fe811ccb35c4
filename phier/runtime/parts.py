"""The parts that a model is put together from, as its folder describes them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from phier.nn.network import Network, PictureNetwork
from phier.perception.chances import BoxDetector, ChanceDetector
from phier.perception.detect import Detector, TrainedMasks
from phier.perception.format_2 import HandSetDetector
from phier.perception.lexicon import Lexicon
from phier.perception.outliner import Outliner
from phier.perception.proposals import OwlProposer
from phier.perception.settings import DetectorKind
from phier.perception.taught import TaughtDetector
from phier.perception.things import ThingDetector
from phier.perception.zero_shot import ZeroShotProposer
from phier.predicates.heads.format_2 import TwoHeads
from phier.predicates.heads.head import Head
from phier.predicates.heads.pictures import PictureHead
from phier.predicates.heads.shapes import ShapeHead
from phier.predicates.heads.support import SupportHead
from phier.predicates.model_info import ModelInfo
from phier.predicates.states import Contrasts
from phier.pretrained.backbone import Backbone, Pretrained
from phier.pretrained.vit import ImageEncoder
from phier.pretrained.zero_shot import ZeroShotModel


@dataclass(frozen=True)
class PretrainedParts:
    """Frozen, and shared with the models that are adapted from this one."""

    backbone: Backbone
    contrasts: Contrasts
    lexicon: Lexicon | None = None  # with OWL-ViT, for the `proposals` detector
    zero_shot: ZeroShotModel | None = None
    outliner: Outliner | None = None
    learner: Callable[[Pretrained], ImageEncoder] | None = None  # loads the encoder that `adapt` learns with


def head_of(info: ModelInfo, network: Network) -> Head:
    if isinstance(network, PictureNetwork):
        return (TwoHeads if info.two_heads else PictureHead)(info, network)
    return (SupportHead if info.relations and info.relations.support else ShapeHead)(info, network)


def detectors_of(info: ModelInfo, network: Network, parts: PretrainedParts) -> dict[str, Detector]:
    finding, vocabulary, calibration = info.finding, info.vocabulary, info.calibration
    forms = info.relations.forms if info.relations else None
    texts = dict(zip(finding.chances.nouns if finding.chances else (), network.noun_texts, strict=True))
    texts |= zip(vocabulary.objects, network.search_texts, strict=True) if parts.lexicon else ()
    owl = parts.lexicon and OwlProposer(parts.lexicon, texts, finding)
    chosen = parts.zero_shot and ZeroShotProposer(parts.zero_shot, parts.backbone, texts, finding)

    def detector(kind: DetectorKind) -> Detector:
        if proposer := {"proposals": owl, "zero-shot": chosen}.get(kind):
            if finding.chances:
                return ChanceDetector(proposer, finding, forms, finding.chances)
            assert finding.scoring
            only = None if kind == finding.detectors[-1] else vocabulary.shown
            stored = only or vocabulary.objects
            return HandSetDetector(proposer, finding, forms, finding.scoring, calibration.leniency, stored, only)
        assert isinstance(network, PictureNetwork)
        # With no other detector, they give a best guess in any frame.
        own = (name for name in vocabulary.objects if name not in vocabulary.shown)
        limits = {name: calibration.limit([name]) if finding.takes_any_name else math.inf for name in own}
        return TrainedMasks(dict(zip(vocabulary.objects, network.object_texts, strict=True)), limits, finding.placing)

    named: dict[str, Detector] = {kind: detector(kind) for kind in finding.detectors}
    if lessons := finding.lessons:
        base, rows = detector(lessons.detector), dict(zip(lessons.names, network.lessons, strict=True))
        assert isinstance(base, BoxDetector)
        assert parts.learner
        taught = TaughtDetector(base, partial(parts.learner, lessons.learner), rows, lessons)
        named = {kind: one for kind, one in named.items() if kind == "trained-masks"} | {"taught": taught} | named
    if finding.things and forms and owl:
        return {"things": ThingDetector(owl, finding.things, forms)} | named
    return named
