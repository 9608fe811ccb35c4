"""States of real things: by their words alone, taught from a few pictures, and taught from labels that mean nothing."""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Callable, Sequence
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
    """Pictures whose objects are found once, for all the models that are asked about them."""

    def __init__(self, model: Model, samples: Sequence[Sample]) -> None:
        frames = cached_frames(model, samples)
        self._scenes = [(one, model.view(frame).scene) for one, frame in zip(samples, frames, strict=True)]

    def outcomes(self, model: Model) -> list[Outcome]:
        return [one for sample, scene in self._scenes for one in ask_labelled(model.view_of(scene), sample)]


def label_of(sample: Sample) -> bool:
    return next(iter(sample.facts.values()))


def taught(model: Model, examples: Sequence[Sample]) -> Model:
    """From their facts alone, so that no object is taught."""
    bare = [Sample(one.image, one.facts, group=one.group) for one in examples]
    return adapt_model(model, bare, list(cached_frames(model, bare))).model


def draw(pool: Sequence[Sample], seed: int, shots: int = SHOTS) -> list[Sample]:
    shuffled = [pool[index] for index in np.random.default_rng(seed).permutation(len(pool))]
    return [one for label in (True, False) for one in [one for one in shuffled if label_of(one) == label][:shots]]


def with_slips(examples: Sequence[Sample]) -> list[Sample]:
    """Every tenth picture has its labels turned."""
    turned = [replace(one, facts={fact: not label for fact, label in one.facts.items()}) for one in examples]
    return [turned[index] if index % 10 == 0 else one for index, one in enumerate(examples)]


def summary(each: Sequence[Metrics]) -> dict[str, Any]:
    values = {key: [value for one in each if (value := getattr(one, key)) is not None] for key in MEASURES}
    return {"facts": each[0].facts} | {key: spread(some) for key, some in values.items() if some}


def photographs(model: Model, dataset: Path, split: str, draws: int) -> dict[str, Any]:
    samples = read_dataset(dataset)
    pool, scored = ([one for one in samples if one.split == wanted] for wanted in ("train", split))
    tests, seeds = Tests(model, scored), range(draws)
    rows = {"untaught": summary([measure(tests.outcomes(model))])}
    if any(one.boxes for one in scored):
        given = answer_samples(model, scored, given_boxes=True)
        rows["untaught, with boxes given"] = summary([measure([one for image in given for one in image])])
    lessons = {
        "taught from 5 true and 5 false": [draw(pool, seed) for seed in seeds],
        "taught from 10 and 10": [draw(pool, seed, 10) for seed in seeds],
        "the same, with two labels wrong": [with_slips(draw(pool, seed, 10)) for seed in seeds],
        f"taught from all {len(pool)}": [pool],
    }
    for name, each in lessons.items():
        rows[name] = summary([measure(tests.outcomes(taught(model, examples))) for examples in each])
    return {"split": split, "draws": draws, "rows": rows}


def seconds(model: Model, dataset: Path) -> dict[str, float]:
    """Of one core, for `adapt` on 20 photographs' facts: with nothing cached, and then once more."""
    examples, times = draw([one for one in read_dataset(dataset) if one.split == "train"], 0, 10), {}
    rows = ({"image": str(one.image), "facts": {str(fact): one.facts[fact] for fact in one.facts}} for one in examples)
    with TemporaryDirectory() as scratch:
        Path(scratch, "labels.jsonl").write_text("\n".join(map(json.dumps, rows)))
        for name in ("first", "second"):
            start = time.process_time()
            phier.adapt(scratch, model, out=Path(scratch, name), cache=Path(scratch, "cache"))
            times[name] = time.process_time() - start
    return times


def passes(model: Model, dataset: Path) -> dict[str, float]:
    """What a state adds to a frame in which its object was found, in bare passes."""
    examples = draw([one for one in read_dataset(dataset) if one.split == "train"], 0)
    adapted, bare, rows = taught(model, examples), Bare((), "cpu"), []
    for sample in examples[:TIMED]:
        one_pass, frame = bare.measure(Photograph(np.empty(0), ()), TYPICAL), model.frame(read_image(sample.image))
        rows.append(
            [_state_milliseconds(one.view(frame), sample) / one_pass[f"new {TYPICAL}"] for one in (model, adapted)]
        )
    return dict(zip(("by_words", "taught"), np.median(rows, 0).tolist(), strict=True))


def _state_milliseconds(view: View, sample: Sample) -> float:
    view.objects(next(iter(sample.facts)).arguments[0])
    return timed(lambda: ask_labelled(view, sample))


def clips(model: Model, folder: Path) -> dict[str, Any]:
    """A state of one object is taught from a clip's first frames of each label, and tested on the last third of each.

    One of two objects has too few frames for that. It is taught from the other clips, and tested on the whole clip.
    """
    rows = dict[str, list[Outcome]]()
    with TemporaryDirectory() as scratch:
        every = list(filter(None, (clip.samples(Path(scratch)) for clip in read_clips(folder))))
        for samples in every:
            fact, tests = next(iter(samples[0].facts)), Tests(model, samples)
            rows.setdefault(f"{fact.predicate}, untaught", []).extend(tests.outcomes(model))
            if len(fact.arguments) == 1:
                sides = [[one for one in samples if label_of(one) == label] for label in (True, False)]
                source, examples = f"{2 * SHOTS} frames of the clip", [one for side in sides for one in side[:SHOTS]]
                tests = Tests(model, [one for side in sides for one in side[max(len(side) * 2 // 3, SHOTS) :]])
            else:
                others = (one for clip in every if clip is not samples for one in clip)
                source, examples = (
                    "the other clips",
                    [one for one in others if next(iter(one.facts)).key[0] == fact.key[0]],
                )
            rows.setdefault(f"{fact.predicate}, taught from {source}", []).extend(
                tests.outcomes(taught(model, examples))
            )
    return {"rows": {name: asdict(measure(each)) for name, each in rows.items()}}


def random_labels(model: Model, dataset: Path, tries: int) -> dict[str, int]:
    """How often `adapt` lets a new predicate answer, though half of ten pictures were called true by lot."""
    pool, answering = [one for one in read_dataset(dataset) if one.split != "test"], 0
    for seed in range(tries):
        chosen = [pool[index] for index in np.random.default_rng(seed).permutation(len(pool))[: 2 * SHOTS]]
        fact = replace(next(iter(chosen[0].facts)), predicate="Zorp")
        examples = [Sample(one.image, {fact: index < SHOTS}) for index, one in enumerate(chosen)]
        answering += any(one.answers for one in taught(model, examples).readouts)
    return {"tries": tries, "answering": answering}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("part", choices=("photographs", "clips", "random", "seconds", "passes"))
    add("dataset", type=Path, help="pictures with one state each; or for clips, their folder")
    add("--model", default="household", help="a name or a folder")
    add("--split", default="test")
    add("--draws", type=int, default=5)
    add("--tries", type=int, default=40, help="with random labels")
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    model, dataset = phier.load(options.model, "cpu"), options.dataset
    parts: dict[str, Callable[[], dict[str, Any]]] = {
        "photographs": lambda: photographs(model, dataset, options.split, options.draws),
        "clips": lambda: clips(model, dataset),
        "random": lambda: random_labels(model, dataset, options.tries),
        "seconds": lambda: seconds(model, dataset),
        "passes": lambda: passes(model, dataset),
    }
    name = dataset.name if options.part == "photographs" else options.part
    write_result(options.results / f"states_{name}.json", dataset, parts[options.part]())


if __name__ == "__main__":
    main()
