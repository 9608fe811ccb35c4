"""Checking actions and learning from their log: in simulated kitchens, and in a real arm's videos."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from PIL import Image

import phier
from benchmarks.clips import read_clips
from benchmarks.record import RESULTS, write_result
from benchmarks.without_ros import PASSES, DirectRig, remember_passes
from examples.kitchen.episode import FILES, Episode
from examples.kitchen.robot import CONTAINERS, Robot, as_object
from examples.rig import Rig
from phier.cli import main as command
from phier.core.errors import DatasetError
from phier.learning.evaluation import Outcome, answer_samples, measure
from phier.runtime.model import Model

LOGGED = 10  # episodes in a kitchen's log
DOMAIN = """(define (domain clips) (:predicates (open ?x))
  (:action pull :parameters (?x) :precondition (not (open ?x)) :effect (open ?x))
  (:action push :parameters (?x) :precondition (open ?x) :effect (not (open ?x))))"""
PROBLEM = "(define (problem clip) (:domain clips) (:objects drawer cabinet) (:init))"
PLANS = {  # model-labelled: when each thing moves
    "close_cabinet": "1.63: (push cabinet) [0.34]",
    "drawer_1": "1.1: (pull drawer) [0.33]",
    "drawer_2": "2.23: (pull drawer) [0.8]",
}


def import_plan(folder: Path, recording: Path, domain: Path, *options: object) -> Path:
    """`folder` has plan.txt and problem.pddl."""
    files = folder / "plan.txt", recording, "--domain", domain, "--problem", folder / "problem.pddl"
    assert not command(["import", "plan", *map(str, (*files, *options, "--out", folder / "data"))])
    return folder / "data"


def taught(model: Model, dataset: Path) -> Model:
    """The same model, if `adapt` finds nothing that would better it."""
    out = dataset.parent / "model"
    try:
        print(phier.adapt(dataset, model, out=out))
    except DatasetError as error:
        print(error)
        return model
    return phier.load(out, "cpu")


def kitchen_log(seed: int, folder: Path) -> Path:
    """Each item goes into each container in turn, and back. All stand elsewhere than in the problem."""
    robot, plan, frames = Robot(seed), list[str](), folder / "frames"
    robot.rearrange()
    frames.mkdir()
    Image.fromarray(robot.picture().pixels).save(frames / "0.png")
    for item, box in islice(cycle(product(map(as_object, robot.world.items), CONTAINERS)), LOGGED):
        for move in ("put-away", "fetch"):
            for action in (f"(open-up {box})", f"({move} {item} {box})", f"(shut {box})"):
                robot.do(action)
                plan.append(f"{len(plan)}.25: {action} [0.5]")
                Image.fromarray(robot.picture().pixels).save(frames / f"{len(plan)}.png")
    assert all(robot.done)
    (folder / "plan.txt").write_text("\n".join(plan))
    (folder / "problem.pddl").write_text(robot.problem())
    return import_plan(folder, frames, FILES / "domain.pddl", "--bindings", FILES / "bindings.yaml", "--rate", 1)


def kitchen_episodes(model: Model, seed: int, pictures: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """One in which all goes well, and one in which every other action fails."""
    for botched in ((), range(0, sys.maxsize, 2)):
        outcome = Episode(cast(Rig, DirectRig(model)), Robot(seed, botched, pictures), lambda *_: None).run()
        print(seed, outcome, flush=True)
        yield {"seed": seed, "botched": bool(botched), **asdict(outcome)}


def kitchens(model: Model, seeds: range, to_teach: int) -> dict[str, list[dict[str, Any]]]:
    episodes: dict[str, list[dict[str, Any]]] = {"untaught": [], "log": []}
    for seed in seeds:
        PASSES.clear()
        pictures: dict[str, Any] = {}
        episodes["untaught"] += kitchen_episodes(model, seed, pictures)
        if seed in seeds[:to_teach]:
            with TemporaryDirectory() as folder:
                episodes["log"] += kitchen_episodes(taught(model, kitchen_log(seed, Path(folder))), seed, pictures)
    return episodes


def keep_first_halves(dataset: Path) -> None:
    """Of the pause before the action, and of that after it."""
    rows = [json.loads(line) for line in (dataset / "labels.jsonl").read_text().splitlines()]
    pauses = ([row for row in rows if label in row["facts"].values()] for label in (True, False))
    kept = (row for pause in pauses for row in pause[: len(pause) // 2])
    (dataset / "labels.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in kept))


def clips(model: Model, videos: Path) -> dict[str, object]:
    """Each clip teaches a model of its own, which is asked about the last third of each pause."""
    outcomes: dict[str, list[Outcome]] = {"Untaught": [], "Taught from the plan": []}
    for clip in (one for one in read_clips(videos) if one.name in PLANS):
        with TemporaryDirectory() as name:
            folder = Path(name)
            for file, text in {"plan.txt": PLANS[clip.name], "domain.pddl": DOMAIN, "problem.pddl": PROBLEM}.items():
                (folder / file).write_text(text)
            keep_first_halves(dataset := import_plan(folder, videos / f"{clip.name}.mp4", folder / "domain.pddl"))
            samples = clip.samples(folder)
            pauses = ([one for one in samples if label in one.facts.values()] for label in (True, False))
            far = [one for pause in pauses for one in pause[len(pause) * 2 // 3 :]]
            for found, asked in zip(outcomes.values(), (model, taught(model, dataset)), strict=True):
                found += (own := [one for image in answer_samples(asked, far) for one in image])
                print(clip.name, *(f"{one.label}:{one.answer.truth.name}" for one in own), flush=True)
    return {"rows": {name: asdict(measure(each)) for name, each in outcomes.items()}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("clips", type=Path, nargs="?", help="the folder of robot_clips; without it, the kitchens run")
    add("--model", default="household")
    add("--first-seed", type=int, default=100, help="designs were tried on other seeds")
    add("--problems", type=int, default=30, help="kitchens")
    add("--taught", type=int, default=30, help="how many of them are run again after learning from their log")
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()
    model = phier.load(options.model, "cpu")
    remember_passes(model)
    if options.clips:
        write_result(options.results / "actions_clips.json", options.clips, clips(model, options.clips))
    else:
        content = kitchens(model, range(options.first_seed, options.first_seed + options.problems), options.taught)
        write_result(options.results / "actions_kitchen.json", Path("simulated kitchens"), {"episodes": content})


if __name__ == "__main__":
    main()
