"""The closed loop on random block problems, and whole states from several real views."""

from __future__ import annotations

import argparse
from dataclasses import asdict
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import phier
import phier.planning
from benchmarks.record import RESULTS, write_result
from examples.blocks.episode import TOPICS, Episode
from examples.blocks.executive import BINDINGS, DOMAIN
from examples.blocks.lesson import write_lesson
from examples.rig import Rig, running_node, taught_node
from phier.core.query import Fact
from phier.data.cache import cached_frames
from phier.data.dataset import Sample, read_dataset
from phier.predicates.decide.fuse import fuse

PROBLEMS = 10


def closed_loop(model: str, first_seed: int, count: int) -> dict[str, object]:
    """Problem i has 3 + i % 3 blocks."""

    def episode(rig: Rig, blocks: int, seed: int) -> dict[str, object]:
        outcome = Episode(rig, blocks, seed, lambda *_: None).run()
        print(seed, outcome, flush=True)
        return {"seed": seed, "blocks": blocks, **asdict(outcome)}

    episodes: dict[str, list[dict[str, object]]] = {"untaught": [], "taught": []}
    for seed in range(first_seed, first_seed + count):
        blocks = 3 + seed % 3
        with running_node(model, TOPICS) as rig:
            episodes["untaught"].append(episode(rig, blocks, seed))
        with taught_node(model, TOPICS, partial(write_lesson, blocks, seed)) as rig:
            episodes["taught"].append(episode(rig, blocks, seed))
    return {"episodes": episodes}


def _true_facts(sample: Sample, blocks: list[str]) -> set[str]:
    """Nothing is held in these scenes."""
    names = {block: block.replace(" ", "_") for block in blocks}
    meanings = {Fact("OnTop", (a, b)): f"(on {names[a]} {names[b]})" for a in blocks for b in blocks}
    meanings |= {Fact("OnTop", (a, "table")): f"(ontable {names[a]})" for a in blocks}
    meanings |= {Fact("Clear", (a,)): f"(clear {names[a]})" for a in blocks}
    return {"(handempty)", *(meanings[fact] for fact, label in sample.facts.items() if label)}


def whole_states(model_name: str, dataset: Path, split: str) -> dict[str, object]:
    """By the number of views, over every choice of that many."""
    model, scenes = phier.load(model_name), dict[str | None, list[Sample]]()
    for sample in read_dataset(dataset):
        if sample.split == split:
            scenes.setdefault(sample.group, []).append(sample)
    trials: dict[int, list[tuple[bool, bool, bool]]] = {}
    for samples in scenes.values():
        blocks = sorted({name for fact in samples[0].facts for name in fact.arguments} - {"table"})
        with TemporaryDirectory() as folder:
            problem, objects = Path(folder) / "problem.pddl", " ".join(block.replace(" ", "_") for block in blocks)
            problem.write_text(
                f"(define (problem p) (:domain blocks) (:objects {objects} - block) (:init) (:goal (and)))"
            )
            grounder = phier.planning.grounder(DOMAIN, problem, BINDINGS)
        features = cached_frames(model, [sample.image for sample in samples])
        views, truth = (
            [model.view(one).ask(grounder.queries) for one in features],
            _true_facts(samples[0], blocks),
        )
        labels = {str(fact): label for fact, label in samples[0].facts.items()}
        for count in range(1, len(views) + 1):
            for chosen in combinations(views, count):
                answers = fuse(chosen)
                state = grounder.state(answers)
                right = {fact for fact, holds in state.best_guess.items() if holds} == truth
                alone = all((one.probability >= 0.5) == labels.get(one.query, False) for one in answers)
                trials.setdefault(count, []).append((alone, right, not state.unknown))
    rows = {}
    for count, found in trials.items():
        alone_right, exact, sure = np.array(found).T
        rows[str(count)] = {
            "trials": len(found),
            "without_constraints": float(alone_right.mean()),
            "exact": float(exact.mean()),
            "no_unknown": float(sure.mean()),
            "exact_when_no_unknown": float(exact[sure].mean()) if sure.any() else None,
        }
    return {"split": split, "scenes": len(scenes), "views": rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("dataset", type=Path, nargs="?", help="real scenes of blocks, a group each; without it, the closed loop runs")
    add("--split", default="test")
    add("--model", default="household")
    add("--first-seed", type=int, default=100, help="of the closed loop; designs were tried on other seeds")
    add("--problems", type=int, default=PROBLEMS)
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()
    if options.dataset:
        content = whole_states(options.model, options.dataset, options.split)
        write_result(options.results / "planning_real_states.json", options.dataset, content)
    else:
        content = closed_loop(options.model, options.first_seed, options.problems)
        write_result(options.results / "planning_closed_loop.json", Path("simulated blocks"), content)


if __name__ == "__main__":
    main()
