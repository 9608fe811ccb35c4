"""A few pictures of the blocks with the simulator's boxes and facts. Untaught, the model misses the gripper there."""

from __future__ import annotations

import json
import re
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

from examples.labelled import saved
from phier.sim.blocks_world import BlocksWorld

SCENES = 6  # each is seen by both cameras
MOVES = 7  # from one to the next. The number is odd, so that a block is held in every other scene
TAUGHT = re.compile(r"(OnTop|Clear|Lifted)\(\w+ block(, \w+ block|, table)?\)")


def write_lesson(blocks: int, seed: int, dataset: Path) -> None:
    """The scenes come from random moves, and not from the episode."""
    world, rng = BlocksWorld(blocks, seed), np.random.default_rng([seed, 2])
    places = (*world.blocks, "table")
    moves, pairs = cycle((world.pick, world.put)), list(product(world.blocks, places))
    (dataset / "images").mkdir(parents=True)
    with (dataset / "labels.jsonl").open("w") as labels:
        for number in range(SCENES):
            for move in islice(moves, MOVES):
                any(move(*pair) for pair in rng.permutation(pairs).tolist())  # the first that the scene allows
            facts = {fact: holds for fact, holds in world.facts().items() if TAUGHT.match(fact)}
            for camera, (pixels, shown) in enumerate(world.labelled()):
                masks = {name: shown.get(name, np.zeros(0)) for name in (*places, "gripper")}
                row = saved(pixels, masks, dataset, f"images/lesson-{number}-{camera}.png")
                print(json.dumps(row | {"facts": facts, "group": str(number)}), file=labels)
