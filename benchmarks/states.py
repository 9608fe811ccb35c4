"""States of real things: by their words alone, taught from a few pictures, and taught from labels that mean nothing."""

from __future__ import annotations

import argparse
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import phier
from benchmarks.clips import read_clips
from benchmarks.record import RESULTS, spread, write_result
from benchmarks.subjects import TYPICAL, Bare, timed
from benchmarks.workload import Photograph
from phier.core.images import read_image
from phier.data.cache import cached_frames
from phier.data.dataset import Sample, read_dataset
from phier.learning.adaptation.adapt import adapt_model
from phier.learning.evaluation import Metrics, Outcome, answer_samples, ask_labelled, measure
from phier.runtime.model import Model
from phier.runtime.view import View

SHOTS, TIMED = 5, 5
MEASURES = ("balanced_accuracy", "recall", "wrong_true_rate", "unknown_rate")


class Tests:
    """Pictures whose crops are encoded once, for all the models that are asked about them."""

    def __init__(self, model: Model, samples: Sequence[Sample]) -> None:
        self._pictures = [
            (one, frame, model.perceiver.crops())
            for one, frame in zip(samples, cached_frames(model, samples), strict=True)
        ]

    def outcomes(self, model: Model) -> list[Outcome]:
        return [
            one
            for sample, frame, crops in self._pictures
            for one in ask_labelled(model.view(frame, crops=crops), sample)
        ]


def label_of(sample: Sample) -> bool:
    return next(iter(sample.facts.values()))


def taught(model: Model, examples: Sequence[Sample]) -> Model:
    return adapt_model(model, examples, list(cached_frames(model, examples))).model


def draw(pool: Sequence[Sample], seed: int) -> list[Sample]:
    shuffled = [pool[index] for index in np.random.default_rng(seed).permutation(len(pool))]
    return [one for label in (True, False) for one in [one for one in shuffled if label_of(one) == label][:SHOTS]]


def summary(each: Sequence[Metrics]) -> dict[str, Any]:
    values = {key: [value for one in each if (value := getattr(one, key)) is not None] for key in MEASURES}
    return {"facts": each[0].facts} | {key: spread(some) for key, some in values.items() if some}


def photographs(model: Model, dataset: Path, split: str, draws: int) -> dict[str, Any]:
    samples = read_dataset(dataset)
    pool, scored = ([one for one in samples if one.split == wanted] for wanted in ("train", split))
    tests, given = Tests(model, scored), answer_samples(model, scored, given_boxes=True)
    rows = {
        "by its words": summary([measure(tests.outcomes(model))]),
        "by its words, with boxes given": summary([measure([one for image in given for one in image])]),
        f"taught from {SHOTS} true and {SHOTS} false": summary(
            [measure(tests.outcomes(taught(model, draw(pool, seed)))) for seed in range(draws)]
        ),
        f"taught from all {len(pool)}": summary([measure(tests.outcomes(taught(model, pool)))]),
    }
    return {"split": split, "draws": draws, "rows": rows, "cost": cost(model, draw(pool, 0))}


def cost(model: Model, examples: Sequence[Sample]) -> dict[str, float]:
    """`adapt` with nothing cached; and what a state adds to a frame in which its object was found, in bare passes."""
    start = time.monotonic()
    adapted = adapt_model(model, examples, [model.encode(read_image(one.image)) for one in examples]).model
    seconds, bare, rows = time.monotonic() - start, Bare((), "cpu"), []
    for sample, frame in zip(examples[:TIMED], cached_frames(model, examples[:TIMED]), strict=True):
        one_pass = bare.measure(Photograph(np.empty(0), ()), TYPICAL)[f"new {TYPICAL}"]
        rows.append([_state_milliseconds(one.view(frame), sample) / one_pass for one in (model, adapted)])
    by_words, when_taught = np.median(rows, 0).tolist()
    return {"adapt_seconds": seconds, "passes_by_words": by_words, "passes_taught": when_taught}


def _state_milliseconds(view: View, sample: Sample) -> float:
    view.objects(next(iter(sample.facts)).arguments[0])
    return timed(lambda: ask_labelled(view, sample))


def clips(model: Model, folder: Path) -> dict[str, Any]:
    """A clip is taught from the first frames of each label, and tested on the last third of each."""
    untaught, after = dict[str, list[Outcome]](), list[Outcome]()
    with TemporaryDirectory() as scratch:
        for samples in filter(None, (clip.samples(Path(scratch)) for clip in read_clips(folder))):
            fact = next(iter(samples[0].facts))
            untaught.setdefault(fact.predicate, []).extend(Tests(model, samples).outcomes(model))
            if len(fact.arguments) == 1:
                sides = [[one for one in samples if label_of(one) == label] for label in (True, False)]
                adapted = taught(model, [one for side in sides for one in side[:SHOTS]])
                far = [one for side in sides for one in side[max(len(side) * 2 // 3, SHOTS) :]]
                after += Tests(model, far).outcomes(adapted)
    rows = {f"{name}, untaught": asdict(measure(each)) for name, each in untaught.items()}
    return {"rows": rows | {f"Open, taught from {2 * SHOTS} frames of the clip": asdict(measure(after))}}


def random_labels(model: Model, dataset: Path, tries: int) -> dict[str, int]:
    """How often `adapt` lets a new predicate answer, though half of ten pictures were called true by lot."""
    pool, answering = [one for one in read_dataset(dataset) if one.split != "test"], 0
    for seed in range(tries):
        chosen = [pool[index] for index in np.random.default_rng(seed).permutation(len(pool))[: 2 * SHOTS]]
        fact = replace(next(iter(chosen[0].facts)), predicate="Zorp")
        examples = [Sample(one.image, {fact: index < SHOTS}) for index, one in enumerate(chosen)]
        answering += taught(model, examples).readouts[-1].answers
    return {"tries": tries, "answering": answering}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("part", choices=("photographs", "clips", "random"))
    add("dataset", type=Path, help="pictures with one state each; or for clips, their folder")
    add("--model", default="household", help="a name or a folder")
    add("--split", default="test")
    add("--draws", type=int, default=5)
    add("--tries", type=int, default=40, help="with random labels")
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    model, content = phier.load(options.model, "cpu"), dict[str, Any]()
    if options.part == "photographs":
        content |= photographs(model, options.dataset, options.split, options.draws)
    elif options.part == "clips":
        content |= clips(model, options.dataset)
    else:
        content |= random_labels(model, options.dataset, options.tries)
    write_result(options.results / f"states_{options.part}.json", options.dataset, content)


if __name__ == "__main__":
    main()
