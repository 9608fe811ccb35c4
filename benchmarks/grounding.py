"""The time to ground a problem of many blocks, from reading its files to writing its text. No model runs."""

from __future__ import annotations

import argparse
import logging
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import phier.planning
from benchmarks.record import RESULTS, write_result
from examples.blocks.executive import BINDINGS, DOMAIN
from phier import Answer, Truth
from phier.core.cause import Cause
from phier.core.query import VISIBLE, parse_query
from phier.predicates.decide.fuse import judged

SEEDS = range(5)


class Scene(NamedTuple):
    blocks: int
    unseen: int = 0
    odds: float = 4.0  # the mean log odds of an answer, towards the truth; their deviation is 2
    alike: bool = False  # all are named cube, and the camera numbers them in a random order


SCENES = {
    "All seen": Scene(40),
    "20 not seen": Scene(40, 20),
    "None seen": Scene(40, 40),
    "All seen, with poor answers": Scene(40, odds=1.0),
    "All alike, all seen": Scene(40, alike=True),
    "All alike, 20 not seen": Scene(40, 20, alike=True),
}


class Trial(NamedTuple):
    seconds: float  # of processor time
    unknown: float  # the share of the facts
    right: float  # the share of the true facts that the written problem has


def trial(scene: Scene, seed: int) -> Trial:
    """Random towers, which :init describes. The blocks that are not seen stand in towers of their own."""
    rng, shown = np.random.default_rng(seed), scene.blocks - scene.unseen
    names = [f"{'cube' if scene.alike else 'b'}{number}" for number in range(scene.blocks)]
    below = {
        name: names[at - 1] if at not in (0, shown) and rng.random() < 0.7 else "table" for at, name in enumerate(names)
    }
    tops = [name for name in names if name not in below.values()]
    init = [f"(ontable {a})" if b == "table" else f"(on {a} {b})" for a, b in below.items()]
    init += [*(f"(clear {name})" for name in tops), "(handempty)"]
    terms = [f"cube#{number + 1}" for number in rng.permutation(shown)] if scene.alike else names
    seen = dict(zip(names[:shown], terms, strict=False)) | {"table": "table"}
    true = {f"OnTop({seen[a]}, {seen[b]})" for a, b in below.items() if a in seen}
    true |= {f"Clear({seen[name]})" for name in tops if name in seen}

    def answer(query: str) -> Answer:
        fact = parse_query(query).fact
        there = set(fact.arguments) <= set(seen.values())
        if fact.predicate == VISIBLE:
            return judged(query, 6 if there else -6)
        if not there:
            return Answer(query, Truth.UNKNOWN, 0.5, Cause.NOT_SEEN.value)
        return judged(query, rng.normal(scene.odds if query in true else -scene.odds, 2))

    with TemporaryDirectory() as folder:
        problem = Path(folder) / "problem.pddl"
        problem.write_text(
            f"(define (problem p) (:domain blocks) (:objects {' '.join(names)} - block) (:init {' '.join(init)}))"
        )
        start = time.process_time()
        grounder = phier.planning.grounder(DOMAIN, problem, BINDINGS)
    state = grounder.state(list(map(answer, grounder.queries)))
    text = grounder.problem(state, "best-guess")
    seconds = time.process_time() - start
    return Trial(seconds, len(state.unknown) / len(state.answers), sum(fact in text for fact in init) / len(init))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder to write to")
    options, rows = parser.parse_args(), {}
    logging.disable(logging.WARNING)
    for name, scene in SCENES.items():
        seconds, unknown, right = zip(*(trial(scene, seed) for seed in SEEDS), strict=True)
        rows[name] = {
            "median_s": median(seconds),
            "slowest_s": max(seconds),
            "unknown": float(np.mean(unknown)),
            "right": float(np.mean(right)),
        }
        print(name, rows[name], flush=True)
    write_result(options.results / "planning_many_objects.json", Path("made-up answers"), {"rows": rows})


if __name__ == "__main__":
    main()
