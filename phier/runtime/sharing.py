"""Models with the same pretrained parts share one copy of each, as an adapted model does with its source."""

from __future__ import annotations

from pathlib import Path
from weakref import WeakValueDictionary

import torch

from phier.core.errors import ModelError
from phier.perception.lexicon import Lexicon
from phier.perception.outliner import Outliner
from phier.perception.settings import Outlining
from phier.pretrained.backbone import Backbone, Preprocessing, Pretrained
from phier.pretrained.from_transformers import WEIGHTS
from phier.pretrained.hub import bundled_with, locate
from phier.pretrained.loading import load_backbone
from phier.pretrained.owl_vit import OwlVit
from phier.pretrained.vit import ImageEncoder
from phier.pretrained.zero_shot import ZeroShotModel
from phier.runtime.acceleration import accelerate

_backbones: WeakValueDictionary[tuple[str, str, torch.device, bool], Backbone] = WeakValueDictionary()
_lexicons: WeakValueDictionary[tuple[Backbone, Pretrained, int | None, int | None], Lexicon] = WeakValueDictionary()
_outliners: WeakValueDictionary[tuple[Pretrained, int, torch.device], Outliner] = WeakValueDictionary()
_learners: WeakValueDictionary[tuple[Pretrained, torch.device, bool], ImageEncoder] = WeakValueDictionary()
_zero_shots: WeakValueDictionary[tuple[str, str, torch.device], ZeroShotModel] = WeakValueDictionary()


def backbone_for(
    model: Path, source: Pretrained, preprocessing: Preprocessing, device: torch.device, fast: bool, shared: bool = True
) -> Backbone:
    """The backbone of a stored model. Models that leave it frozen share one copy."""
    key = source.name, source.revision, device, fast
    if (earlier := _backbones.get(key)) and not earlier.folder.is_dir():  # its text tower could no longer be loaded
        del _backbones[key]
    backbone = (shared and _backbones.get(key)) or _load_backbone(*key)
    if backbone.preprocessing != preprocessing:
        raise ModelError(
            f"{model} was trained with {preprocessing}, but {source.name} now asks for {backbone.preprocessing}. "
            "Restore the backbone's configuration"
        )
    return _backbones.setdefault(key, backbone) if shared else backbone


def _load_backbone(name: str, revision: str, device: torch.device, fast: bool) -> Backbone:
    backbone = load_backbone(name, revision, device)
    return accelerate(backbone) if fast else backbone


def lexicon_for(backbone: Backbone, source: Pretrained, size: int | None, patches: int | None, fast: bool) -> Lexicon:
    if lexicon := _lexicons.get(key := (backbone, source, size, patches)):
        return lexicon
    detector = OwlVit(source.name, source.revision, size, patches).to(backbone.device)
    return _lexicons.setdefault(key, Lexicon(backbone, accelerate(detector) if fast else detector))


def outliner_for(outlining: Outlining, device: torch.device) -> Outliner:
    """Its files are fetched now, while there may be a network, and are read when an outline is first needed."""
    key, source = (outlining.model, outlining.size, device), outlining.model
    if (earlier := _outliners.get(key)) and earlier.folder.is_dir():
        return earlier
    outliner = _outliners[key] = Outliner(locate(source.name, source.revision, WEIGHTS)[1], outlining.size, device)
    return outliner


def learner_for(model: Path, device: torch.device, fast: bool, source: Pretrained) -> ImageEncoder:
    if (learner := _learners.get(key := (source, device, fast))) is None:
        with bundled_with(model):
            learner = ImageEncoder(source.name, source.revision).to(device)
        _learners[key] = accelerate(learner) if fast else learner
    return learner


def zero_shot_for(source: Pretrained, device: torch.device) -> ZeroShotModel:
    key = source.name, source.revision, device
    return _zero_shots.get(key) or _zero_shots.setdefault(key, ZeroShotModel(*key))
