"""Label the kitchen of kitchen.mp4 from the simulator, as the tutorial's reader would on the page of `phier label`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import numpy as np

from examples.kitchen.film import SEED
from examples.kitchen.lesson import DRAWER, MICROWAVE
from examples.kitchen.robot import COUNTER, ITEMS
from examples.labelled import saved
from phier.sim.kitchen_world import KitchenWorld

# Whether the drawer is open, and the mug's place.
SHUT, OPEN, STOWED, HIDDEN = (False, COUNTER), (True, COUNTER), (True, DRAWER), (False, DRAWER)
SPLITS = {"train": [SHUT] * 3 + [OPEN] * 2 + [STOWED] * 5 + [HIDDEN] * 2, "test": [SHUT] * 14 + [STOWED] * 14}
FACTS = (f"Open({DRAWER})", f"Inside(mug, {DRAWER})", f"OnTop(mug, {COUNTER})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder")
    dataset, world, rng = parser.parse_args().out, KitchenWorld(ITEMS, SEED), np.random.default_rng(0)
    (dataset / "images").mkdir(parents=True)
    spots = np.array(list(world.spots.values()))
    with (dataset / "labels.jsonl").open("w") as labels:
        for split, scenes in SPLITS.items():
            for number, (is_open, place) in enumerate(scenes):
                shaken = rng.permutation(spots) + rng.uniform(-0.02, 0.02, spots.shape)
                world.spots, world.places["mug"] = dict(zip(world.items, shaken.tolist(), strict=True)), place
                world.openings = {DRAWER: is_open * rng.uniform(0.75, 0.95), MICROWAVE: rng.uniform(0, 0.9)}
                world.arm = rng.uniform(0.1, 1) if (is_open, place) == HIDDEN else None  # which passes for a mug
                pixels, _, shown = world.render()
                row, facts = saved(pixels, shown, dataset, f"images/{split}-{number}.png"), world.facts()
                row["facts"] = {fact: facts[fact] for fact in FACTS if row["boxes"]["mug"] or "mug" not in fact}
                print(json.dumps(row | {"split": split}), file=labels)


if __name__ == "__main__":
    main()
