"""Frozen image encoders whose features live in the space of a text encoder."""

from __future__ import annotations

from pathlib import Path
from weakref import WeakValueDictionary

import torch

from phier.backbones.base import Backbone, Preprocessing, Pretrained
from phier.errors import ModelError, PhierError

OPEN_CLIP_PREFIX = "open_clip:"

_in_use: WeakValueDictionary[tuple[str, str, torch.device, bool], Backbone] = WeakValueDictionary()


def backbone_for(
    model: Path, source: Pretrained, preprocessing: Preprocessing, device: torch.device, fast: bool, shared: bool = True
) -> Backbone:
    """The backbone of a stored model. Models that leave it frozen share one copy."""
    key = source.name, source.revision, device, fast
    if (earlier := _in_use.get(key)) and not earlier.folder.is_dir():  # its text tower could no longer be loaded
        del _in_use[key]
    backbone = (shared and _in_use.get(key)) or load_backbone(*key)
    if backbone.preprocessing != preprocessing:
        raise ModelError(
            f"{model} was trained with {preprocessing}, but {source.name} now asks for {backbone.preprocessing}. "
            "Restore the backbone's configuration"
        )
    return _in_use.setdefault(key, backbone) if shared else backbone


def load_backbone(name: str, revision: str | None, device: torch.device, fast: bool = False) -> Backbone:
    """Load a SigLIP or CLIP model of transformers, or, after "open_clip:", any model of open_clip.

    `name` is a Hugging Face id or a folder; for open_clip it may also be ARCHITECTURE:TAG.
    A `fast` backbone cannot be trained.
    """
    backbone: Backbone
    try:
        if name.startswith(OPEN_CLIP_PREFIX):
            from phier.backbones.from_open_clip import OpenClipBackbone

            backbone = OpenClipBackbone(name.removeprefix(OPEN_CLIP_PREFIX), revision)
            backbone.name = OPEN_CLIP_PREFIX + backbone.name
        else:
            from phier.backbones.from_transformers import TransformersBackbone

            backbone = TransformersBackbone(name, revision)
    except PhierError:
        raise
    except Exception as error:  # each library and file format has error types of its own
        raise ModelError(f"cannot load the backbone {name}: {error}. Check that its files are whole") from error
    backbone.requires_grad_(False).eval().to(device)
    if fast:
        backbone.accelerate()
    return backbone
