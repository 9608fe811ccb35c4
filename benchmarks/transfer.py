"""The paper's Table 3: zero- and two-shot transfer from renders to real photographs, beside the baselines."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

import phier
from benchmarks import baselines
from benchmarks.fewshot import PROTOCOLS
from benchmarks.photographs import state_names
from benchmarks.protocol import Item, Protocol, all_items, at_most
from benchmarks.record import RESULTS, write_result
from benchmarks.runner import Examiner, adapted
from benchmarks.vision_language import Oracle
from phier.core.query import name_words
from phier.data.cache import cached_features
from phier.data.dataset import read_dataset
from phier.learning.training.recipe import Recipe
from phier.learning.training.train import choose_samples
from phier.pretrained.predicate_text import encode_predicates
from phier.runtime.model import Model
from phier.storage.shipped import find_recipe

SHOTS = 2  # true examples of each state, and as many false, where the photographs hold so many
RENDERED_EXAMPLES = 2000  # of each predicate and label, for the baselines
EPOCHS = 5

Scores = dict[str, float]


class RealSet:
    def __init__(self, folder: Path) -> None:
        samples = [sample for sample in read_dataset(folder) if sample.facts]
        self.names = state_names(samples)
        self.tests = all_items([sample for sample in samples if sample.split == "test"])
        self.shots = at_most(all_items([one for one in samples if one.split != "test"]), SHOTS, lambda item: item.fact)

    def balanced(self, items: Sequence[Item], said_true: Sequence[bool]) -> Scores:
        right: dict[str, tuple[list[bool], list[bool]]] = {}
        for item, said in zip(items, said_true, strict=True):
            right.setdefault(self.names[item.fact], ([], []))[item.label].append(said == item.label)
        return {state: float(np.mean(false) + np.mean(true)) / 2 for state, (false, true) in sorted(right.items())}


def phier_row(model: Model, real: RealSet) -> dict[str, Scores]:
    models = {"zero_shot": model, "two_shot": adapted(model, real.shots, masks=False)}
    outcomes = {name: Examiner().outcomes(one, real.tests) for name, one in models.items()}
    return {
        name: real.balanced(real.tests, [one.answer.probability >= 0.5 for one in each])
        for name, each in outcomes.items()
    }


def baseline_rows(model: Model, recipe: Recipe, sets: Sequence[RealSet]) -> dict[str, list[dict[str, Scores]]]:
    """Trained on the frames whose backbone features the model was trained on. A query is three embeddings."""
    real = [item for one in sets for item in one.tests + one.shots]
    predicates = {item.fact.predicate for item in real}
    rendered = [item for item in all_items(choose_samples(recipe)[0]) if item.fact.predicate in predicates]
    rendered = at_most(rendered, RENDERED_EXAMPLES, lambda item: item.fact.predicate)

    def words(item: Item) -> list[str]:
        return [name_words(item.fact.predicate), *item.fact.arguments, "nothing"][:3]

    vocabulary = {
        word: row for row, word in enumerate(sorted({word for item in rendered + real for word in words(item)}))
    }
    texts = model.backbone.encode_names([*vocabulary]), encode_predicates([*vocabulary], recipe.predicate_encoder)[0]
    aligned, bert = (baselines.standardised(one, one) for one in texts)
    paths = list(dict.fromkeys(item.sample.image for item in rendered + real))
    pooled = dict(zip(paths, (one.pooled[0].float() for one in cached_features(model.backbone, paths)), strict=True))
    reference = torch.stack([pooled[item.sample.image] for item in rendered])

    def tensors(items: Sequence[Item], table: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        images = baselines.standardised(torch.stack([pooled[item.sample.image] for item in items]), reference)
        queries = table[torch.tensor([[vocabulary[word] for word in words(item)] for item in items])].flatten(1)
        return images, queries, torch.tensor([item.label for item in items]).float()

    rows: dict[str, list[dict[str, Scores]]] = {}
    for name, (blank, own) in baselines.architectures(
        reference.shape[1], 3 * aligned.shape[1], 3 * bert.shape[1]
    ).items():
        table = aligned if own else bert
        trained = baselines.fitted(blank, *tensors(rendered, table), EPOCHS)
        for one in sets:
            tuned = baselines.fitted(trained, *tensors(one.shots, table), baselines.SHOT_EPOCHS)
            inputs = tensors(one.tests, table)[:2]
            stages = {"zero_shot": trained, "two_shot": tuned}
            rows.setdefault(name, []).append(
                {stage: one.balanced(one.tests, (net(*inputs) >= 0).tolist()) for stage, net in stages.items()}
            )
    return rows


def oracle_row(oracle: Oracle, real: RealSet, per_state: int) -> dict[str, Scores]:
    items = at_most(real.tests, per_state // 2, lambda item: real.names[item.fact])
    questions = Protocol.read(PROTOCOLS / "household.yaml").questions
    return {"zero_shot": real.balanced(items, [oracle.judges(item, questions) for item in items])}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("datasets", type=Path, nargs="+", help="real photographs, with test rows and others")
    add("--model", default="household", help="a name or a folder")
    add("--recipe", default="household", help="the model's, which says what the baselines are trained on")
    add("--data", type=Path, action="append", help="replaces the recipe's datasets; may be repeated")
    add("--vlm-examples", type=int, default=20, help="of each state, for the vision-language model; 0 leaves it out")
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args(arguments)

    model, recipe = phier.load(options.model), Recipe.read(find_recipe(options.recipe))
    recipe = recipe.model_copy(update={"dataset": tuple(options.data or recipe.datasets)})
    sets = [RealSet(folder) for folder in options.datasets]
    rows = {"PHIER": [phier_row(model, one) for one in sets]} | baseline_rows(model, recipe, sets)
    if options.vlm_examples:
        oracle = Oracle()
        rows["SmolVLM-256M"] = [oracle_row(oracle, one, options.vlm_examples) for one in sets]
    content = {
        "real_sets": [folder.name for folder in options.datasets],
        "shots": [len(one.shots) for one in sets],
        "vlm_examples": options.vlm_examples,
        "rows": {
            name: {
                stage: {state: score for part in parts for state, score in part[stage].items()} for stage in parts[0]
            }
            for name, parts in rows.items()
        },
    }
    write_result(options.results / "household_transfer.json", recipe.datasets[0], content)


if __name__ == "__main__":
    main()
