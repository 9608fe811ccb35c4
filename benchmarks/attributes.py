"""LPR: its study on a real set, and the shipped model on photographs, on renders, and against the clock."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import median

import numpy as np
import torch

import phier
from benchmarks.record import RESULTS, spread, write_result
from phier.core.images import read_image
from phier.core.query import HAS_ATTRIBUTE, Fact
from phier.data.cache import cached_frames, cached_pooled
from phier.data.dataset import read_dataset
from phier.learning.attributes.dataset import SMALLEST_BOX, Example, thinned
from phier.learning.attributes.evaluate import BACKBONE, LPR, Evaluation
from phier.learning.attributes.features import Encoded
from phier.learning.attributes.recipe import AttributeRecipe
from phier.learning.attributes.study import study
from phier.learning.attributes.train import gather, make_model, set_up
from phier.learning.evaluation import Outcome, measure
from phier.predicates.calibration import Judging
from phier.runtime.attribute_model import AttributeModel
from phier.storage.shipped import find_recipe

SEEDS, FEW, ASKED_PHOTOGRAPHS, REPEATS = 3, 8, 60, 15


def few_pictures(examples: Sequence[Example], split: str) -> dict[str, object]:
    """Eight training pictures a pair and no val rows; plain top-1 accuracy."""
    training = thinned([one for one in examples if one.split == "train"], {"train": FEW})
    runs: dict[str, dict[str, list[float]]] = {}
    for seed in range(SEEDS):
        start = time.monotonic()
        model = make_model(*set_up(training, AttributeRecipe(seed=seed), torch.device("cpu"), None))
        seconds, evaluation = time.monotonic() - start, Evaluation.of(model, examples, split, None)
        for name, worlds in (evaluation.of_model(model) | {BACKBONE: evaluation.of_backbone(model)}).items():
            for world, metrics in worlds.items():
                runs.setdefault(name, {}).setdefault(world, []).append(metrics.top1_harmonic_mean or 0)
    rows = {name: {world: spread(values) for world, values in worlds.items()} for name, worlds in runs.items()}
    return {"pictures": len(training), "training_seconds": round(seconds), "rows": rows}


def pair_accuracy(model: AttributeModel, examples: Sequence[Example], split: str) -> dict[str, object]:
    evaluation = Evaluation.of(model, examples, split, None)
    results = evaluation.of_model(model) | {BACKBONE: evaluation.of_backbone(model)}
    scores = {name: worlds["open"].top1_seen or worlds["open"].top1_unseen for name, worlds in results.items()}
    return {"count": len(evaluation.data.examples), **scores}


def object_accuracy(model: AttributeModel, dataset: Path, split: str) -> dict[str, object]:
    """Name each box, from the dataset's names, with any of the model's colours."""
    samples = read_dataset(dataset)
    names = sorted({name for sample in samples for name in sample.boxes})
    boxes = [
        (sample.image, box, name)
        for sample in samples
        for name, box in sample.boxes.items()
        if sample.split == split and min(box[2] - box[0], box[3] - box[1]) >= SMALLEST_BOX
    ]
    candidates = model.candidates(model.info.groups.contenders("red", model.info.attributes), names)
    prompts = model.backbone.encode_names(list(map(str, candidates.pairs)))
    right: dict[str, list[bool]] = {LPR: [], BACKBONE: []}
    for (*_, name), pooled in zip(boxes, cached_pooled(model.backbone, [one[:2] for one in boxes]), strict=True):
        for method, scores in ((LPR, model.probabilities(pooled[None], candidates)), (BACKBONE, prompts @ pooled)):
            right[method].append(candidates.pairs[int(scores.argmax())].object == name)
    return {"count": len(boxes), **{method: float(np.mean(each)) for method, each in right.items()}}


def facts_in_boxes(model: AttributeModel, examples: Sequence[Example]) -> dict[str, object]:
    """HasAttribute for each label and all its rivals, given the true box."""
    data, groups, outcomes = Encoded.of(examples, model.backbone, None), model.info.groups, dict[str, list[Outcome]]()
    for example, pooled in zip(data.examples, data.batches(1), strict=True):
        attribute, thing = example.pair
        contenders = groups.contenders(attribute, model.info.attributes)
        chances = model.probabilities(pooled, model.candidates(contenders, thing)).tolist()
        outcomes.setdefault(next(name for name, words in groups.groups.items() if attribute in words), []).extend(
            Outcome(Fact(HAS_ATTRIBUTE, (thing, word)), word == attribute, phier.Answer("", Judging().band.truth(p), p))
            for word, p in zip(contenders, chances, strict=True)
        )
    return {group: asdict(measure(each)) for group, each in sorted(outcomes.items())}


def facts_by_name(attributes: str, examples: Sequence[Example], thing: str) -> dict[str, object]:
    """HasAttribute(thing, each of the dataset's attributes), as a planner would ask it."""
    model, words = phier.load(attributes=attributes), sorted({example.pair.attribute for example in examples})
    chosen = [examples[row] for row in np.random.default_rng(0).permutation(len(examples))[:ASKED_PHOTOGRAPHS]]
    facts, outcomes = [Fact(HAS_ATTRIBUTE, (thing, word)) for word in words], list[Outcome]()
    for example, frame in zip(chosen, cached_frames(model, [one.image for one in chosen]), strict=True):
        answers = model.view(frame).ask(map(str, facts))
        outcomes += map(Outcome, facts, [word == example.pair.attribute for word in words], answers)
    return asdict(measure(outcomes))


def cost(attributes: str, image: Path) -> dict[str, float]:
    """Medians in ms: the backbone's pass, and describing that frame with the model's own pairs."""

    def timed(job: Callable[[], object]) -> float:
        start = time.perf_counter()
        job()
        return 1000 * (time.perf_counter() - start)

    model, picture = phier.load(device="cpu", attributes=attributes), read_image(image)
    frame = model.frame(picture)
    pairs = len(model.view(frame).describe())
    views = [model.view(frame) for _ in range(REPEATS)]
    passes = median(timed(model.frame(picture).encoded) for _ in views)
    return {
        "pairs": pairs,
        "backbone_ms": round(passes, 1),
        "describe_ms": round(median(timed(one.describe) for one in views), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("part", choices=("study", "few", "shipped", "cost"))
    add("dataset", type=Path, help="real photographs, with labels.csv")
    add("--boxes", type=Path, help="for `shipped`: real photographs with boxes")
    add("--renders", type=Path, nargs="+", help="for `shipped`: the folders that the model was trained from")
    add("--thing", default="shoe", help="for `shipped`: a name for whatever the dataset shows")
    add("--model", default="attributes")
    add("--split", default="test")
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    examples, split = gather([options.dataset], AttributeRecipe()), options.split
    content: dict[str, object] = {"split": split}
    if options.part == "study":
        content |= {"seeds": SEEDS, **study(examples, AttributeRecipe(), split, SEEDS, "cpu", None)}
    elif options.part == "few":
        content |= {"seeds": SEEDS, **few_pictures(examples, split)}
    elif options.part == "cost":
        content |= cost(options.model, examples[0].image)
    else:
        if not options.boxes or not options.renders:
            parser.error("shipped needs --boxes and --renders")
        model = phier.load_attributes(options.model)
        renders = gather(options.renders, AttributeRecipe.read(find_recipe("attributes", "attribute_recipes")))
        with torch.no_grad():
            content["accuracy"] = {
                "Real catalogue photographs: colour and type": pair_accuracy(model, examples, split),
                "Real rooms: the object in a box": object_accuracy(model, options.boxes, split),
                "Renders: attribute and object in a box": pair_accuracy(model, renders, split),
            }
        in_boxes = facts_in_boxes(model, [one for one in renders if one.split == split])
        by_name = facts_by_name(options.model, [one for one in examples if one.split == split], options.thing)
        content["facts"] = {f"Renders, {group}": row for group, row in in_boxes.items()} | {
            "Photographs, colour": by_name
        }
    write_result(options.results / f"attributes_{options.part}.json", options.dataset, content)


if __name__ == "__main__":
    main()
