"""A model on real photographs: as it is, and after `adapt` on ten of them."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

import phier
from benchmarks.box_rule import box_rule
from benchmarks.fewshot import PROTOCOLS
from benchmarks.protocol import Protocol, all_items, at_most
from benchmarks.record import RESULTS, measure_by, spread, write_result
from phier.core.names import COLOURS, NO_COLOUR, kind_of, split_colour
from phier.core.query import Fact, Term
from phier.data.cache import cached_frames
from phier.data.dataset import Sample, read_dataset
from phier.learning.adaptation.adapt import adapt_model
from phier.learning.evaluation import Outcome, answer_samples, ask_labelled, measure
from phier.runtime.model import Model
from phier.runtime.view import View

PHOTOGRAPHS = 10
FEW_KINDS = 3  # of object in a dataset, up to which states are told apart by their kinds


def state_names(samples: Sequence[Sample]) -> dict[Fact, str]:
    """OnTop(block, block) for all of a dataset's blocks; just the predicate where it has objects of many kinds."""
    facts = {fact for sample in samples for fact in sample.facts}
    few = len({kind_of(name) for fact in facts for name in fact.arguments}) <= FEW_KINDS
    return {
        fact: str(Fact(fact.predicate, tuple(map(kind_of, fact.arguments)))) if few else fact.predicate
        for fact in facts
    }


def by_box_rule(samples: Sequence[Sample], views: Sequence[View]) -> list[Outcome]:
    """On the model's own likeliest boxes, seen or not. It always answers."""
    outcomes = []
    for sample, view in zip(samples, views, strict=True):
        for fact, label in sample.facts.items():
            boxes = [view.scene.box(view.scene.meant(Term(name)).likeliest).tolist() for name in fact.arguments]
            if len(boxes) == 2 and (holds := box_rule(fact.predicate, *boxes)) is not None:
                outcomes.append(_certain(fact, label, holds))
    return outcomes


def by_vision_language_model(samples: Sequence[Sample], per_state: int) -> list[Outcome]:
    """On a random few facts of each predicate, half of them true, since each takes seconds."""
    from benchmarks.vision_language import Oracle

    oracle, questions = Oracle(), Protocol.read(PROTOCOLS / "household.yaml").questions
    items = at_most(all_items(samples), per_state // 2, lambda item: item.fact.predicate)
    return [_certain(item.fact, item.label, oracle.judges(item, questions)) for item in items]


def _certain(fact: Fact, label: bool, holds: bool) -> Outcome:
    return Outcome(fact, label, phier.Answer(str(fact), phier.Truth.TRUE if holds else phier.Truth.FALSE, float(holds)))


def renamed(sample: Sample, kind: str, other: str) -> Sample:
    def name(old: str) -> str:
        return old.removesuffix(kind) + other if kind_of(old) == kind else old

    return replace(
        sample,
        facts={Fact(one.predicate, tuple(map(name, one.arguments))): is_so for one, is_so in sample.facts.items()},
    )


def clear_though_laden(samples: Sequence[Sample], views: Sequence[View]) -> dict[str, int]:
    """How often Clear is TRUE of something that, by the labels, has a thing on it."""
    answers = [
        view.ask(f"Clear({fact.arguments[1]})")[0]
        for sample, view in zip(samples, views, strict=True)
        for fact, label in sample.facts.items()
        if label and fact.predicate == "OnTop"
    ]
    return {"facts": len(answers), "true": sum(one.truth is phier.Truth.TRUE for one in answers)}


def other_colours(samples: Sequence[Sample], views: Sequence[View]) -> dict[str, int]:
    """A thing in a colour that the dataset lacks takes the place of an argument in one of a picture's own facts."""
    every = {name for sample in samples for fact in sample.facts for name in fact.arguments}
    kinds = {kind for colour, kind in map(split_colour, every) if colour != NO_COLOUR}
    recoloured = sorted({f"{colour} {kind}" for colour in COLOURS for kind in kinds} - every)
    rng, answers = np.random.default_rng(0), []
    for sample, view in zip(samples, views, strict=True):
        facts = list(sample.facts)
        for name in recoloured:
            fact = facts[rng.integers(len(facts))]
            slot = rng.integers(len(fact.arguments))
            answers += view.ask(str(Fact(fact.predicate, (*fact.arguments[:slot], name, *fact.arguments[slot + 1 :]))))
    return {truth.name.lower(): sum(one.truth is truth for one in answers) for truth in phier.Truth}


def after_adapt(model: Model, pool: Sequence[Sample], tests: Sequence[Sample], draws: int) -> dict[str, Any]:
    """Each draw takes its photographs from as many groups as it can."""
    results, names = [], state_names(tests)
    for draw in range(draws):
        shuffled = [pool[index] for index in np.random.default_rng(draw).permutation(len(pool))]
        firsts = {id(one) for one in {sample.group or sample.image: sample for sample in shuffled}.values()}
        chosen = sorted(shuffled, key=lambda sample: id(sample) not in firsts)[:PHOTOGRAPHS]
        adapted = adapt_model(model, chosen, list(cached_frames(model, [sample.image for sample in chosen]))).model
        results.append(
            measure_by([one for image in answer_samples(adapted, tests) for one in image], names.__getitem__)
        )
    measures = ("balanced_accuracy", "recall", "unknown_rate", "answered_accuracy", "wrong_true_rate")
    return {
        state: {
            key: spread(values)
            for key in measures
            if (values := [v for one in results if (v := one[state][key]) is not None])
        }
        for state in results[0]
    }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("dataset", type=Path)
    add("--model", default="household", help="a name or a folder")
    add("--split", default="test", help="the rows to score; the others, but for test, are what `adapt` draws from")
    add("--draws", type=int, default=5, help="of ten photographs; 0 leaves `adapt` out")
    add("--vlm-examples", type=int, default=0, help="of each predicate, that SmolVLM is asked about")
    add("--rename", nargs=2, metavar=("KIND", "OTHER"), help="also ask of this kind of thing by another noun")
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args(arguments)

    samples = [sample for sample in read_dataset(options.dataset) if sample.facts]
    tests = [sample for sample in samples if sample.split == options.split]
    pool = [sample for sample in samples if sample.split not in (options.split, "test")]
    model = phier.load(options.model)
    views = [model.view(one) for one in cached_frames(model, [sample.image for sample in tests])]
    outcomes = [one for view, sample in zip(views, tests, strict=True) for one in ask_labelled(view, sample)]
    content = {
        "split": options.split,
        "images": len(tests),
        "overall": asdict(measure(outcomes)),
        "states": measure_by(outcomes, state_names(tests).__getitem__),
        "box_rule": measure_by(by_box_rule(tests, views), state_names(tests).__getitem__),
        "other_colours": other_colours(tests, views),
        "clear_though_laden": clear_though_laden(tests, views),
        "draws": options.draws,
        "adapted": after_adapt(model, pool, tests, options.draws) if options.draws and pool else {},
    }
    if options.rename:
        others = [renamed(sample, *options.rename) for sample in tests]
        outcomes = [one for view, sample in zip(views, others, strict=True) for one in ask_labelled(view, sample)]
        content["renamed"] = measure_by(outcomes, state_names(others).__getitem__)
    if options.vlm_examples:
        outcomes = by_vision_language_model(tests, options.vlm_examples)
        content["vlm"] = measure_by(outcomes, state_names(tests).__getitem__)
    write_result(options.results / f"{Path(options.model).name}_{options.dataset.name}.json", options.dataset, content)


if __name__ == "__main__":
    main()
