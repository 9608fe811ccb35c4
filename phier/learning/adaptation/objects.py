"""Add objects to a model with no detector. Each is one more name embedding, so the old masks do not change."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from phier.core.query import name_key
from phier.data.dataset import Sample
from phier.data.masks import read_masks
from phier.learning.training.losses import mask_loss
from phier.nn.encoder import MASK_SIZE
from phier.nn.grounding import Grounder
from phier.nn.network import PictureNetwork
from phier.nn.shared_encoder import SharedEncoder
from phier.pretrained.backbone import Features
from phier.runtime.model import Model

STEPS, LEARNING_RATE = 120, 0.01
MAX_FRAMES = 16  # of one object's masks; more would add time, and little else


def add_objects(
    model: Model, names: Sequence[str], samples: Sequence[Sample], features: Sequence[Features]
) -> tuple[Model, list[str]]:
    """Return the model with these objects, and those of them that no box or mask showed."""
    if not names or not isinstance(network := model.network, PictureNetwork):
        return model, []
    texts, unshown = model.backbone.encode_names(names).to(model.device), []
    drawn = [{name_key(name): mask for name, mask in read_masks(sample, MASK_SIZE).items()} for sample in samples]
    for row, name in enumerate(names):
        shown = [
            (one, masks[name_key(name)]) for one, masks in zip(features, drawn, strict=True) if name_key(name) in masks
        ]
        if shown and isinstance(network.encoder, SharedEncoder):
            frames, masks = zip(*shown[:MAX_FRAMES], strict=True)
            batch, targets = Features.join(frames).to(model.device), torch.stack(masks).to(model.device)
            texts[row] = _fit_name(network.encoder.grounder, texts[row], batch, targets)
        else:
            unshown.append(name)
    vocabulary = model.info.vocabulary.model_copy(update={"objects": (*model.info.vocabulary.objects, *names)})
    return model.changed(
        network.with_names(object_texts=torch.cat([network.object_texts, texts])), vocabulary=vocabulary
    ), unshown


@torch.enable_grad()
def _fit_name(grounder: Grounder, text: Tensor, features: Features, targets: Tensor) -> Tensor:
    """Move a text embedding, (D,), until the frozen grounder draws `targets`, (B, G, G), from it."""
    maps, name = grounder.frame_maps(features), text.clone().requires_grad_()
    optimiser = torch.optim.Adam([name], LEARNING_RATE)
    for _ in range(STEPS):
        optimiser.zero_grad()
        mask_loss(grounder.mask_logits(maps, name.expand(len(targets), 1, -1))[:, 0], targets).backward()
        optimiser.step()
    return name.detach()
