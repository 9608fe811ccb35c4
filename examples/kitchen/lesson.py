"""A few pictures of a kitchen with the simulator's boxes and what is open. Untaught, the model misses much there."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from PIL import Image

from examples.kitchen.robot import CONTAINERS, COUNTER, Robot
from phier.sim.kitchen_world import KitchenWorld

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
            print(json.dumps(saved(world, dataset, f"images/lesson-{number}.png") | {"facts": facts}), file=labels)


def saved(world: KitchenWorld, dataset: Path, image: str) -> dict[str, Any]:
    """Write its picture, and return the dataset's row, with all the boxes."""
    picture = world.render()
    Image.fromarray(picture.pixels).save(dataset / image)
    boxes = {name: [Image.fromarray(mask).getbbox()] if mask.any() else [] for name, mask in picture.shown.items()}
    return {"image": image, "boxes": boxes}
