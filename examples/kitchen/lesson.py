"""A few pictures of a kitchen with the simulator's boxes and what is open. Untaught, the model misses much there."""

from __future__ import annotations

import json
from pathlib import Path

from examples.kitchen.robot import CONTAINERS, COUNTER, Robot
from examples.labelled import saved

DRAWER, MICROWAVE = "drawer", "microwave"
OPEN = 0.85  # of the way
SCENES = (  # what is open, and where the first two items are
    ((), (COUNTER, COUNTER)),
    ((DRAWER, MICROWAVE), (DRAWER, MICROWAVE)),
    ((DRAWER,), (MICROWAVE, DRAWER)),
    ((MICROWAVE,), (MICROWAVE, DRAWER)),
    ((), (DRAWER, COUNTER)),
    ((DRAWER, MICROWAVE), (COUNTER, MICROWAVE)),
)


def write_lesson(seed: int, dataset: Path) -> None:
    """The items stand elsewhere than in the episode."""
    robot = Robot(seed)
    robot.rearrange()
    world = robot.world
    (dataset / "images").mkdir(parents=True)
    with (dataset / "labels.jsonl").open("w") as labels:
        for number, (opened, places) in enumerate(SCENES):
            world.openings = {one: OPEN * (one in opened) for one in CONTAINERS}
            world.places |= zip(world.items, places, strict=False)
            facts = {f"Open({one})": one in opened for one in CONTAINERS}
            pixels, _, shown = world.render()
            row = saved(pixels, shown, dataset, f"images/lesson-{number}.png")
            print(json.dumps(row | {"facts": facts}), file=labels)
