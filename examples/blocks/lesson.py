"""A few pictures of the blocks with the simulator's boxes and facts. Untaught, the model misses much there."""

from __future__ import annotations

import json
import re
from pathlib import Path

import numpy as np

from examples.labelled import saved
from phier.sim.blocks_world import BlocksWorld, random_towers

SCENES = 6  # each is seen by both cameras, and in every other one a block is held
TAUGHT = re.compile(r"(OnTop|Clear|Lifted)\(\w+ block(, \w+ block|, table)?\)")


def write_lesson(blocks: int, seed: int, dataset: Path) -> None:
    """The towers are drawn anew, and not taken from the episode."""
    world, rng = BlocksWorld(blocks, seed), np.random.default_rng([seed, 2])
    (dataset / "images").mkdir(parents=True)
    with (dataset / "labels.jsonl").open("w") as labels:
        for number in range(SCENES):
            world.towers, world.held = random_towers(world.blocks, rng), ""
            if number % 2:
                towers = [["table", *tower] for tower in world.towers if tower]
                *_, below, top = towers[rng.integers(len(towers))]
                world.pick(top, below)
            facts = {fact: holds for fact, holds in world.facts().items() if TAUGHT.match(fact)}
            for camera, (pixels, shown) in enumerate(world.labelled()):
                masks = {name: shown.get(name, np.zeros(0)) for name in (*world.blocks, "table", "gripper")}
                row = saved(pixels, masks, dataset, f"images/lesson-{number}-{camera}.png")
                print(json.dumps(row | {"facts": facts, "group": str(number)}), file=labels)
