"""Whether a stream recalls a covered thing, lets go of a removed one, and keeps an id to its thing, on photographs.

The detector is told the thing's box, and in every other photograph its outline. So this measures the stream alone.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

import phier
from benchmarks.record import RESULTS, write_result
from benchmarks.staged import COVERED, HEIGHT, NOISE, REMOVED, SAME, SWAPPED, WIDTH, Shot, Story, stages
from phier.core.images import probe_picture
from phier.core.observation import box_around
from phier.perception.detect import Detection, Detector, Place
from phier.perception.frame import Frame
from phier.perception.segment import coarse_mask
from phier.runtime.model import Model
from phier.runtime.view import View

QUERY, WALL, RATE = "LeftOf(cup, wall)", (360, 20, 395, 280), 10  # frames a second


class Told(Detector):
    mask: np.ndarray | None = None
    outlines = False

    def takes(self, frame: Frame, name: str) -> bool:
        return True

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]:
        size = np.tile([WIDTH, HEIGHT], 2)
        places = {"wall": Place(WALL / size, 1.0, 4.0)}
        if self.mask is not None:
            outline = coarse_mask(self.mask) if self.outlines else None
            places["cup"] = Place(box_around(self.mask) / size, 1.0, 4.0, outline)
        return [Detection(4.0, [places[name]]) if name in places else Detection(-6.0, []) for name in names]


class Projector:
    def __init__(self, model: Model) -> None:
        features, self._model, self._told = model.frame(probe_picture()).features, model.changed(), Told()
        self._model.perceiver.detectors = {"proposals": self._told}
        self._model.perceiver.features = lambda resized: features  # type: ignore[method-assign]
        self._noise = np.random.default_rng(0).normal(0, NOISE, (16, HEIGHT, WIDTH, 3)).astype(np.float32)

    def last_view(self, shots: Sequence[Shot], outlines: bool) -> View | None:
        """The last shot is shown again two seconds later, and so is searched. None if a frame counts as spoilt."""
        stream, times = self._model.stream(), [*np.arange(len(shots)) / RATE, len(shots) / RATE + 2]
        stream.follow(["cup", "wall"])
        for shot, time, noise in zip([*shots, shots[-1]], times, self._noise, strict=False):
            self._told.mask, self._told.outlines = shot.mask, outlines
            view = stream.look((shot.pixels + noise).clip(0, 255).astype(np.uint8), time=time)
            if view.scene.frame.flaw:
                return None
        return view


def is_recalled(view: View) -> bool:
    return view.recall(QUERY)[0].age > 0


def has_first_id(view: View) -> bool:
    return bool(view.objects("cup#1"))


PARTS: dict[str, tuple[dict[str, Story], Callable[[View], bool]]] = {
    "covered": (COVERED, is_recalled),
    "removed": (REMOVED, is_recalled),
    "same": (SAME, has_first_id),
    "swapped": (SWAPPED, has_first_id),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("dataset", type=Path, help="photographs with the boxes of tableware or fruit")
    add("--split", default="test")
    add("--photographs", type=int, default=20)
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    projector, rows = Projector(phier.load("household", "cpu", threads=1)), dict[str, dict[str, dict[str, int]]]()
    sets = list(stages(options.dataset, options.split, options.photographs))
    for part, (stories, outcome) in PARTS.items():
        for title, story in tqdm(stories.items(), part):
            views = (projector.last_view(story(stage), outlines=row % 2 == 1) for row, stage in enumerate(sets))
            outcomes = [outcome(view) for view in views if view]
            rows.setdefault(part, {})[title] = {"count": sum(outcomes), "of": len(outcomes)}
    write_result(options.results / "tracking_memory.json", options.dataset, {"split": options.split, **rows})


if __name__ == "__main__":
    main()
