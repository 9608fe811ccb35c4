"""Changes to a batch that leave its labels true."""

from __future__ import annotations

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from phier.learning.training.examples import Batch
from phier.nn.encoder import Questions
from phier.pretrained.backbone import Features

ZOOMED_SHARE = 0.75  # of the batches. Resampling blurs, so some stay as sharp as a camera's frames


def jitter(batch: Batch, strength: float) -> Batch:
    """Vary brightness and white balance. The cached backbone features stay as they are."""
    pixels = batch.features.pixels
    brightness, balance = (2 * torch.rand(len(pixels), channels, 1, 1) - 1 for channels in (1, 3))
    gain = (1 + strength * brightness) * (1 + strength / 3 * balance)
    return replace(batch, features=replace(batch.features, pixels=(pixels * gain.to(pixels.device)).clamp_(max=255)))


def mirror(batch: Batch, handed: Tensor) -> Batch:
    """`handed` is (P,) bool. The cached patches change places, which is close to encoding the mirrored frame."""
    features, questions = batch.features, batch.questions
    swap = handed.to(questions.predicates.device)[questions.predicates, None]
    return replace(
        batch,
        features=Features(features.pixels.flip(3), features.patches.flip(2), features.pooled),
        masks=batch.masks.flip(3),
        questions=replace(questions, arguments=torch.where(swap, questions.arguments.flip(1), questions.arguments)),
    )


def zoom(batch: Batch, strength: float) -> Batch:
    """Enlarge or shrink each frame a little, and shift it. Its patches and masks move with it."""
    features, draws = batch.features, strength * (2 * torch.rand(3, len(batch.masks)) - 1)
    motions = torch.cat([draws[0].exp()[:, None, None] * torch.eye(2), draws[1:].T[..., None]], 2)

    def moved(maps: Tensor) -> Tensor:
        grid = functional.affine_grid(motions.to(maps.device), list(maps.shape), align_corners=False)
        return functional.grid_sample(maps.float(), grid, padding_mode="border", align_corners=False)

    patches = moved(features.patches.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
    masks = moved(batch.masks).round().byte()
    return replace(batch, features=Features(moved(features.pixels), patches, features.pooled), masks=masks)


def thin(batch: Batch, weights: Tensor, per_frame: int) -> tuple[Batch, Tensor]:
    """Keep about `per_frame` facts a frame, the weightier ones more often, and reweigh them to make up for the rest."""
    chance = (weights * per_frame * len(batch.objects) / weights.sum().clamp_min(1e-6)).clamp(max=1)
    kept = torch.rand(len(chance)).to(chance.device) < chance
    old = batch.questions
    encoded = None if old.encoded is None else old.encoded[kept]
    questions = Questions(old.frames[kept], old.arguments[kept], old.predicates[kept], encoded)
    thinned = replace(batch, questions=questions, labels=batch.labels[kept], hidden=batch.hidden[kept])
    return thinned, weights[kept] / chance[kept]
