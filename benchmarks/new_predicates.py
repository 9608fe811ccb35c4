"""Teach the shipped model predicates that no shipped file names, from 5 true and 5 false frames.

Each is taught under a nonsense name, so only the examples can say what it means. Its labels come from replaying the
simulator to each frame's state. None in a definition is a state too close to call.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import phier
from benchmarks.lesson_parts import Task, ablate
from benchmarks.protocol import DRAWS, as_samples, draw_items
from benchmarks.record import RESULTS, spread, write_result
from phier.core.query import Fact
from phier.data.cache import cached_frames
from phier.data.dataset import Sample, read_dataset
from phier.learning.adaptation.examples import shown_in
from phier.learning.adaptation.teach import teach
from phier.learning.evaluation import ask_labelled, measure
from phier.sim.calvin.arrange import arrange
from phier.sim.calvin.facts import read_facts
from phier.sim.calvin.world import COLOURS, World
from phier.storage.dataset_folder import read_info

NAME = "Zorp"
TEST_EXAMPLES = 50  # at most, half of them true
MEASURES = ("balanced_accuracy", "unknown_rate", "answered_accuracy")


def _above(value: float | np.floating, surely_not: float, surely: float) -> bool | None:
    return True if value >= surely else False if value <= surely_not else None


class Replay:
    def __init__(self, world: World) -> None:
        self.world, self._facts = world, read_facts(world)

    def holds(self, predicate: str, *names: str) -> bool:
        return bool(self._facts.get(Fact(predicate, names)))

    def at(self, name: str) -> np.ndarray:
        return self.world.position(self.world.blocks[name.split()[0]])

    def across(self, name: str) -> float:
        """Metres towards the right of CALVIN's camera."""
        camera = self.world.camera
        right = np.cross(camera.target - camera.eye, camera.up)
        return float(self.at(name) @ right / np.linalg.norm(right))

    def length(self, name: str) -> float:
        return float(self.world.sim.getCollisionShapeData(self.world.blocks[name.split()[0]], -1)[0][3][0])


BLOCKS = [f"{colour} block" for colour in COLOURS]
RED, BLUE, PINK = BLOCKS
DEFINITIONS: dict[str, tuple[tuple[str, ...], Callable[..., bool | None]]] = {
    "a is put away, in the drawer or on the shelf": (
        (BLUE,),
        lambda s, a: s.holds("Inside", a, "drawer") or s.holds("Inside", a, "slider"),
    ),
    "another block rests on a": ((PINK,), lambda s, a: any(s.holds("Stacked", other, a) for other in BLOCKS)),
    "a is on the left half of the desk": ((RED,), lambda s, a: _above(-s.at(a)[0], -0.08, -0.02)),
    "a is well above the work surface": ((BLUE,), lambda s, a: _above(s.at(a)[2], 0.47, 0.53)),
    "the gripper is near a": ((RED,), lambda s, a: _above(-np.linalg.norm(s.world.grip()[0] - s.at(a)), -0.2, -0.1)),
    "a is a long block, not a cube": ((PINK,), lambda s, a: _above(s.length(a), 0.045, 0.07)),
    "a holds a block": (
        ("drawer",),
        lambda s, a: any(s.holds("Inside", block, a) for block in BLOCKS) if s.holds("Open", a) else None,
    ),
    "a is pushed up": (("switch",), lambda s, a: _above(s.world.joint(a), 0.3, 0.7)),
    "a is left of b": ((RED, BLUE), lambda s, a, b: _above(s.across(b) - s.across(a), -0.03, 0.03)),
    "a is near b": ((BLUE, PINK), lambda s, a, b: _above(-np.linalg.norm(s.at(a) - s.at(b)), -0.2, -0.12)),
    "a is nearer the desk's front than b": ((PINK, RED), lambda s, a, b: _above(s.at(b)[1] - s.at(a)[1], -0.05, 0.05)),
    "a is higher than b": ((RED, PINK), lambda s, a, b: _above(s.at(a)[2] - s.at(b)[2], -0.03, 0.03)),
    "one of a and b rests on the other": (
        (BLUE, RED),
        lambda s, a, b: s.holds("Stacked", a, b) or s.holds("Stacked", b, a),
    ),
    "a and b are both on the work surface": (
        (BLUE, PINK),
        lambda s, a, b: s.holds("OnTop", a, "table") and s.holds("OnTop", b, "table"),
    ),
}


def relabel(dataset: Path, assets: Path) -> dict[str, list[Sample]]:
    """For each definition, the frames that show its objects, labelled with it alone."""
    source = read_info(dataset)["source"]
    worlds = [World(assets, scene) for scene in source["scenes"]]
    labelled: dict[str, list[Sample]] = {meaning: [] for meaning in DEFINITIONS}
    for index, sample in enumerate(read_dataset(dataset)):
        world = worlds[index % len(worlds)]
        arrange(world, np.random.default_rng([source["seed"], index]))
        replay, hidden = Replay(world), {fact.arguments[0] for fact in sample.hidden_facts if len(fact.arguments) == 1}
        if any(replay.holds(fact.predicate, *fact.arguments) != label for fact, label in sample.facts.items()):
            raise SystemExit(f"replaying {sample.image} gives other labels. Render the dataset again")
        for meaning, (names, definition) in DEFINITIONS.items():
            visible = all(name in sample.boxes and name not in hidden for name in names)
            if visible and (label := definition(replay, *names)) is not None:
                labelled[meaning].append(replace(sample, facts={Fact(NAME, names): bool(label)}, hidden_facts={}))
    return labelled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="rendered frames to teach from")
    parser.add_argument("tests", type=Path, help="frames of another seed")
    parser.add_argument("--assets", type=Path, required=True, help="a clone of calvin_env")
    parser.add_argument("--model", default="calvin")
    parser.add_argument("--out", type=Path, default=RESULTS / "calvin_new_predicates.json")
    options = parser.parse_args()

    model, frames = phier.load(options.model), [*read_dataset(options.examples), *read_dataset(options.tests)]
    scenes = {
        one.image: model.view(frame).scene for one, frame in zip(frames, cached_frames(model, frames), strict=True)
    }
    pools, tests = (relabel(dataset, options.assets) for dataset in (options.examples, options.tests))
    rows, tasks = dict[str, dict[str, Any]](), []
    for meaning, (names, _) in DEFINITIONS.items():
        state, metrics = str(Fact(NAME, names)), []
        each = min(
            TEST_EXAMPLES // 2, *(sum(label in one.facts.values() for one in tests[meaning]) for label in (True, False))
        )
        scored = as_samples(draw_items(tests[meaning], state, each, each, None))
        draws = [as_samples(draw_items(pools[meaning], state, 5, 5, draw)) for draw in range(DRAWS)]
        for shots in draws:
            taught = teach(model, [row for one in shots for row in shown_in(model, one, scenes[one.image])], None, {})[
                0
            ]
            metrics.append(
                measure([row for one in scored for row in ask_labelled(taught.view_of(scenes[one.image]), one)])
            )
        tasks.append(Task(draws, scored))
        rows[meaning] = {"objects": names, "test_examples": len(scored)} | {
            name: spread(values)
            for name in MEASURES
            if (values := [getattr(one, name) for one in metrics if getattr(one, name) is not None])
        }
    rows["Mean"] = {
        name: float(np.mean([row[name]["mean"] for row in rows.values() if name in row])) for name in MEASURES
    }
    parts = ablate(model, tasks, scenes, read_dataset(options.examples))
    write_result(options.out, options.tests, {"draws": DRAWS, "rows": rows, "parts": parts})


if __name__ == "__main__":
    main()
