"""The optimisation itself: losses, schedule, epochs."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from phier.errors import ModelError
from phier.nn.encoder import Objects
from phier.nn.network import Network
from phier.training import losses
from phier.training.checkpoint import Checkpoint
from phier.training.examples import UNLABELLED, Batch, Example, collate
from phier.training.recipe import LossSettings, Recipe

logger = logging.getLogger(__name__)

Log = Callable[[str, float, int], object]  # a scalar's name, its value, and the step


def warmup_cosine(step: int, steps: int, warmup: float) -> float:
    """The share of the peak learning rate at `step` of `steps`."""
    rising = int(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


def _ground(network: Network, batch: Batch) -> Objects:
    """A backbone that is being trained cannot use the cached features."""
    features = network.backbone.encode_images(batch.features.pixels) if network.backbone else batch.features
    return network.ground(features, batch.objects)


def weighted_losses(
    network: Network, batch: Batch, judge: losses.HierarchyJudge, by_label: Tensor, settings: LossSettings
) -> dict[str, Tensor]:
    """The terms whose sum is minimised."""
    objects = _ground(network, batch)
    logits, points = network.classify(objects, batch.questions)
    triplets, steps = (points[rows.to(points.device)].unbind(1) for rows in judge.draw(batch.questions.predicates))
    masks = losses.mask_loss(objects.mask_logits[batch.has_mask], batch.masks[batch.has_mask] / 255)
    weights = by_label[batch.questions.predicates, batch.labels.long()] * torch.where(
        batch.hidden, settings.hidden_weight, 1.0
    )
    return {
        "supervised": losses.supervised_loss(logits, batch.labels, weights),
        "triplet": settings.triplet_weight
        * losses.predicate_triplet_loss(
            triplets[0], triplets[1], triplets[2], settings.triplet_margin, network.head.hyperbolic
        ),
        "norm": settings.norm_weight * losses.norm_regularisation_loss(steps[0], steps[1], settings.norm_margin),
        "mask": settings.mask_weight * masks,
        "seen": losses.supervised_loss(
            objects.seen_logits, batch.seen.clamp_min(0).float(), (batch.seen != UNLABELLED).float()
        ),
    }


@torch.no_grad()
def score(network: Network, examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The logits, labels and predicates of the visible facts."""
    network.eval()
    logits, labels, predicates = [], [], []
    for start in range(0, len(examples), 32):
        batch = collate(examples[start : start + 32], network.frame_mean.device)
        objects = _ground(network, batch)
        logits.append(network.classify(objects, batch.questions)[0][~batch.hidden])
        labels.append(batch.labels[~batch.hidden].bool())
        predicates.append(batch.questions.predicates[~batch.hidden])
    return (
        torch.cat(logits).double().cpu().numpy(),
        torch.cat(labels).cpu().numpy(),
        torch.cat(predicates).cpu().numpy(),
    )


def fit(
    network: Network,
    train: Sequence[Example],
    validation: Sequence[Example],
    judge: losses.HierarchyJudge,
    recipe: Recipe,
    checkpoint: Checkpoint,
    log: Log,
) -> None:
    """Each epoch is seeded by its number, so on the CPU a resumed run ends where an unbroken one does."""
    matrices, others = (
        [p for p in network.parameters() if p.requires_grad and (p.ndim > 1) is wanted] for wanted in (True, False)
    )
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "weight_decay": 0.0}]
    optimiser = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
    if done := checkpoint.restore(network, optimiser):
        logger.info("resuming after epoch %d", done)
    facts = torch.cat([example.facts for example in train])
    counts = torch.bincount(2 * facts[:, 0] + facts[:, 3], minlength=2 * len(network.predicate_texts)).view(-1, 2)
    by_label = losses.label_weights(counts, recipe.loss.balance).to(network.frame_mean.device)
    batches = math.ceil(len(train) / recipe.batch_size)
    steps = batches * recipe.epochs
    with tqdm(desc="training", total=steps, initial=done * batches, unit="step", mininterval=1) as progress:
        for epoch in range(done, recipe.epochs):
            torch.manual_seed(int(np.random.SeedSequence([recipe.seed, epoch]).generate_state(1)[0]))
            network.train()
            for step, rows in enumerate(torch.randperm(len(train)).tensor_split(batches), epoch * batches):
                rate = recipe.learning_rate * warmup_cosine(step, steps, recipe.warmup)
                batch = _jitter(collate([train[row] for row in rows], network.frame_mean.device), recipe.colour_jitter)
                terms = weighted_losses(network, batch, judge, by_label, recipe.loss)
                _descend(optimiser, network, torch.stack(list(terms.values())).sum(), rate)
                log("learning_rate", rate, step)
                for name, term in terms.items():
                    log(f"loss/{name}", term.item(), step)
                progress.update()
            logits, labels, _ = score(network, validation)
            accuracy = float(np.mean((logits >= 0) == labels))
            log("validation/accuracy", accuracy, (epoch + 1) * batches)
            progress.set_postfix(validation_accuracy=f"{accuracy:.4f}")
            checkpoint.write(epoch + 1, network, optimiser)


def _descend(optimiser: torch.optim.Optimizer, network: Network, loss: Tensor, rate: float) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    if not torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
        raise ModelError("training diverged: the gradient is not a number. Lower the recipe's learning_rate")
    for group in optimiser.param_groups:
        group["lr"] = rate
    optimiser.step()


def _jitter(batch: Batch, strength: float) -> Batch:
    """Vary brightness and white balance. The cached backbone features stay as they are."""
    pixels = batch.features.pixels
    brightness, balance = (2 * torch.rand(len(pixels), channels, 1, 1) - 1 for channels in (1, 3))
    gain = (1 + strength * brightness) * (1 + strength / 3 * balance)
    return replace(batch, features=replace(batch.features, pixels=(pixels * gain.to(pixels.device)).clamp_(max=255)))
