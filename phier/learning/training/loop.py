"""The optimisation itself: losses, schedule, epochs."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from phier.core.errors import ConfigError, ModelError
from phier.learning.distributed import Gradients, Processes
from phier.learning.training import augment, losses
from phier.learning.training.checkpoint import Checkpoint
from phier.learning.training.examples import UNLABELLED, Batch, collate
from phier.learning.training.open_masks import ground_both_ways
from phier.learning.training.recipe import LossSettings, Recipe
from phier.learning.training.stream import Stream
from phier.nn.encoder import NO_ARGUMENT, Objects
from phier.nn.network import PictureNetwork
from phier.nn.open_encoder import OpenEncoder
from phier.predicates.model_info import ModelInfo
from phier.pretrained.backbone import Features

logger = logging.getLogger(__name__)

Log = Callable[[str, float, int], object]  # a scalar's name, its value, and the step


def warmup_cosine(step: int, steps: int, warmup: float) -> float:
    """The share of the peak learning rate at `step` of `steps`."""
    rising = int(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


def _features(network: PictureNetwork, batch: Batch) -> Features:
    """A backbone that is being trained cannot use the cached features."""
    return network.backbone.encode_images(batch.features.pixels) if network.backbone else batch.features


def _ground(network: PictureNetwork, batch: Batch) -> tuple[Objects, dict[str, Tensor]]:
    """The objects, and the losses of their masks."""
    features = _features(network, batch)
    if isinstance(network.encoder, OpenEncoder):
        return ground_both_ways(network.encoder, features, network.object_texts[batch.objects], batch)
    objects = network.ground(features, batch.objects)
    return objects, {"mask": losses.mask_loss(objects.mask_logits[batch.has_mask], batch.masks[batch.has_mask] / 255)}


def weighted_losses(
    network: PictureNetwork, batch: Batch, judge: losses.HierarchyJudge, weights: Tensor, settings: LossSettings
) -> dict[str, Tensor]:
    """The terms whose sum is minimised. `weights` has one entry a fact."""
    objects, mask_losses = _ground(network, batch)
    logits, points = network.classify(objects, batch.questions)
    triplets, steps = (points[rows.to(points.device)].unbind(1) for rows in judge.draw(batch.questions.predicates))
    return {
        "supervised": losses.supervised_loss(logits, batch.labels, weights),
        "triplet": settings.triplet_weight
        * losses.predicate_triplet_loss(
            triplets[0], triplets[1], triplets[2], settings.triplet_margin, network.head.hyperbolic
        ),
        "norm": settings.norm_weight * losses.norm_regularisation_loss(steps[0], steps[1], settings.norm_margin),
        **{name: settings.mask_weight * loss for name, loss in mask_losses.items()},
        "seen": losses.supervised_loss(
            objects.seen_logits, batch.seen.clamp_min(0).float(), (batch.seen != UNLABELLED).float()
        ),
    }


@torch.no_grad()
def score(
    network: PictureNetwork, examples: Stream, answerable: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The logits, labels and predicates of the visible facts; if `answerable`, only those with seen objects."""
    network.eval()
    logits, labels, predicates = [], [], []
    for rows in torch.arange(len(examples)).split(32):
        batch = collate(examples.take(rows), network.device)
        objects, questions = network.ground(_features(network, batch), batch.objects), batch.questions
        scored = ~batch.hidden
        if answerable:
            seen = (objects.seen_logits >= 0)[questions.frames[:, None], questions.arguments]
            scored &= (seen | (questions.arguments == NO_ARGUMENT)).all(1)
        logits.append(network.classify(objects, questions)[0][scored])
        labels.append(batch.labels[scored].bool())
        predicates.append(questions.predicates[scored])
    return (
        torch.cat(logits).double().cpu().numpy(),
        torch.cat(labels).cpu().numpy(),
        torch.cat(predicates).cpu().numpy(),
    )


@dataclass(frozen=True)
class Data:
    train: Stream
    validation: Stream
    counts: Tensor  # (P, 2): each predicate's false and true facts in `train`


def fit(
    network: PictureNetwork,
    data: Data,
    info: ModelInfo,
    recipe: Recipe,
    checkpoint: Checkpoint,
    log: Log,
    processes: Processes,
) -> None:
    """Each epoch is seeded by its number, so a resumed run draws what an unbroken one does.

    It may round differently, since geoopt's TorchScript is optimised only after its first calls in a process.
    """
    matrices, others = (
        [p for p in network.parameters() if p.requires_grad and (p.ndim > 1) is wanted] for wanted in (True, False)
    )
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "weight_decay": 0.0}]
    optimiser = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
    if done := checkpoint.restore(network, optimiser):
        logger.info("resuming after epoch %d", done)
    if len(set(processes.gather(done))) > 1:
        raise ConfigError(f"not every process sees {checkpoint.path}. Put --out on a disk that the machines share")
    by_label = losses.label_weights(data.counts, recipe.loss.balance, recipe.loss.predicate_balance).to(network.device)
    judge = losses.HierarchyJudge(info.hierarchy, info.vocabulary.predicates)
    handed = torch.tensor([info.hierarchy.is_handed(name) for name in info.vocabulary.predicates])
    batches, parts = (
        math.ceil(len(data.train) / recipe.batch_size),
        processes.parts(recipe.batch_parts, recipe.batch_size),
    )
    if len(data.train) // batches < parts:
        raise ConfigError(f"there are too few frames to cut each batch into {parts} parts. Use fewer, or more frames")

    def terms(rows: Tensor) -> dict[str, Tensor]:
        batch, weights = _prepare(collate(data.train.take(rows), network.device), by_label, handed, recipe)
        return weighted_losses(network, batch, judge, weights, recipe.loss)

    steps, gradients = batches * recipe.epochs, Gradients(network, terms, processes)
    bar = tqdm(
        desc="training", total=steps, initial=done * batches, unit="step", mininterval=1, disable=not processes.leads
    )
    with bar as progress:
        for epoch in range(done, recipe.epochs):
            torch.manual_seed(int(np.random.SeedSequence([recipe.seed, epoch]).generate_state(1)[0]))
            network.train()
            for step, rows in enumerate(torch.randperm(len(data.train)).tensor_split(batches), epoch * batches):
                rate = recipe.learning_rate * warmup_cosine(step, steps, recipe.warmup)
                for name, term in gradients.compute(rows.tensor_split(parts)).items():
                    log(f"loss/{name}", term, step)
                _descend(optimiser, network, rate)
                log("learning_rate", rate, step)
                progress.update()
            if processes.leads:
                logits, labels, _ = score(network, data.validation)
                accuracy = float(np.mean((logits >= 0) == labels))
                log("validation/accuracy", accuracy, (epoch + 1) * batches)
                progress.set_postfix(validation_accuracy=f"{accuracy:.4f}")
                checkpoint.write(epoch + 1, network, optimiser)


def _prepare(batch: Batch, by_label: Tensor, handed: Tensor, recipe: Recipe) -> tuple[Batch, Tensor]:
    """The augmented batch, and each fact's weight."""
    if recipe.mirror and torch.rand(()) < 0.5:
        batch = augment.mirror(batch, handed)
    if recipe.zoom and torch.rand(()) < augment.ZOOMED_SHARE:
        batch = augment.zoom(batch, recipe.zoom)
    batch = augment.jitter(batch, recipe.colour_jitter)
    weights = by_label[batch.questions.predicates, batch.labels.long()]
    weights = weights * torch.where(batch.hidden, recipe.loss.hidden_weight, 1.0)
    return augment.thin(batch, weights, recipe.facts_per_frame) if recipe.facts_per_frame else (batch, weights)


def _descend(optimiser: torch.optim.Optimizer, network: PictureNetwork, rate: float) -> None:
    if not torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
        raise ModelError("training diverged: the gradient is not a number. Lower the recipe's learning_rate")
    for group in optimiser.param_groups:
        group["lr"] = rate
    optimiser.step()
