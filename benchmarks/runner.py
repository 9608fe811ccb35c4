"""Train variants of PHIER under the protocol, adapt them, and score them."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import phier
from benchmarks.protocol import DRAWS, Examples, Item, Protocol, as_samples
from benchmarks.record import spread
from phier.data.cache import cached_frames
from phier.learning.adaptation.adapt import adapt_model
from phier.learning.evaluation import Outcome
from phier.learning.training.recipe import Recipe
from phier.learning.training.train import train
from phier.perception.frame import Frame
from phier.predicates.hierarchy import Hierarchy
from phier.runtime.model import Model
from phier.storage.dataset_folder import JSONL_FILE
from phier.storage.shipped import MODEL_FILE


def vary(recipe: Recipe, changes: dict[str, Any]) -> Recipe:
    content = recipe.model_dump()
    return Recipe.model_validate(content | changes | {"loss": content["loss"] | changes.get("loss", {})})


def without_pairings(model: Model) -> Model:
    """The same weights, with a hierarchy that knows no opposite and no converse."""
    entries = model.info.hierarchy.predicates.items()
    bare = {name: entry.model_copy(update={"opposite": None, "converse": None}) for name, entry in entries}
    return model.changed(hierarchy=Hierarchy(predicates=bare))


class Examiner:
    """Keeps each frame for as long as the network's layers stay as they are."""

    def __init__(self) -> None:
        self._encoder: object = None
        self._frames: dict[Path, Frame] = {}

    def outcomes(self, model: Model, items: Sequence[Item]) -> list[Outcome]:
        if model.network.encoder is not self._encoder:
            self._encoder, self._frames = model.network.encoder, {}
        new = list({item.sample.image for item in items} - self._frames.keys())
        self._frames.update(zip(new, cached_frames(model, new), strict=True))
        views = (model.view(self._frames[item.sample.image]) for item in items)
        return [
            Outcome(item.fact, item.label, view.ask(str(item.fact))[0]) for item, view in zip(items, views, strict=True)
        ]

    def accuracy(self, model: Model, items: Sequence[Item]) -> float:
        return float(np.mean([outcome.correct for outcome in self.outcomes(model, items)]))


def adapted(model: Model, shots: Sequence[Item], masks: bool = True) -> Model:
    if not shots:
        return model
    samples = [sample if masks else replace(sample, boxes={}, mask_values={}) for sample in as_samples(shots)]
    frames = list(cached_frames(model, [sample.image for sample in samples]))
    return adapt_model(model, samples, frames).model


class Runner:
    def __init__(self, examples: Examples, work: Path) -> None:
        self.examples, self.protocol, self._work = examples, examples.protocol, work
        self._examiner = Examiner()

    def trained(self, recipe: Recipe) -> Model:
        """Trained once for each recipe and training set, and kept in the work folder."""
        labels = self.examples.training_labels(recipe.loss.mask_weight > 0, recipe.unlabelled_masks)
        run = self._work / hashlib.sha256((recipe.model_dump_json() + labels).encode()).hexdigest()[:12]
        if not (run / "model" / MODEL_FILE).exists():
            run.mkdir(parents=True, exist_ok=True)
            (run / JSONL_FILE).write_text(labels, encoding="utf-8")
            train(recipe.model_copy(update={"dataset": run}), run / "model")
        return phier.load(run / "model")

    def by_state(self, model: Model, states: Sequence[str]) -> dict[str, float]:
        return {state: self._examiner.accuracy(model, self.examples.test(state)) for state in states}

    def few_shot(
        self, model: Model, states: Sequence[str], true: int, false: int, also: Sequence[str] = (), masks: bool = True
    ) -> list[dict[str, float]]:
        """For each draw of the shots of `states`, the accuracy on each of `states` and `also`."""
        draws = range(DRAWS if true else 1)
        models = (adapted(model, self.examples.shots(states, true, false, draw), masks) for draw in draws)
        return [self.by_state(one, [*states, *also]) for one in models]

    def summary(self, model: Model) -> dict[str, Any]:
        protocol = self.protocol
        zero = [self.by_state(model, protocol.unseen + protocol.seen)]
        return summarise(protocol, zero, self.few_shot(model, protocol.unseen, 5, 5, also=protocol.seen))


def summarise(protocol: Protocol, zero: list[dict[str, float]], five: list[dict[str, float]]) -> dict[str, Any]:
    """The columns of the paper's Tables 1 and 2, from accuracies with no shot and with 5 true and 5 false."""
    return {
        "seen": mean_over(zero, protocol.seen),
        "seen_after_adapt": mean_over(five, protocol.seen),
        "unseen_zero_shot": mean_over(zero, protocol.unseen),
        "unseen": mean_over(five, protocol.unseen),
        "unseen_combinations": mean_over(five, protocol.unseen_combinations),
        "novel_predicates": mean_over(five, protocol.novel_predicates),
        "states": {state: {"zero_shot": zero[0][state], "five_shot": mean_over(five, [state])} for state in zero[0]},
    }


def mean_over(draws: Sequence[dict[str, float]], states: Sequence[str]) -> dict[str, float]:
    """Mean and spread, over the draws, of the mean over the states."""
    return spread([float(np.mean([draw[state] for state in states])) for draw in draws])
