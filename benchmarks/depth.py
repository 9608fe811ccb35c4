"""What depth does, with boxes given: answers, positions, turned cameras and time."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import cycle, pairwise, permutations
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

import phier
from benchmarks.record import RESULTS, write_result
from benchmarks.subjects import TYPICAL, Bare
from benchmarks.workload import Photograph
from phier.core.depth import Intrinsics, Vector, in_millimetres, read_depth, read_intrinsics, read_up
from phier.core.images import read_image
from phier.core.instance import Box
from phier.core.observation import Observation
from phier.core.turning import Turn
from phier.data.cache import cached_frames
from phier.data.dataset import Sample, read_dataset
from phier.learning.evaluation import Outcome, ask_labelled, measure
from phier.perception.cloud import Cloud, points_of
from phier.runtime.model import Model
from phier.runtime.view import View

TURNS = {"90": 1, "180": 2}  # by degrees, in quarters
TURNED_EVERY = 4  # one frame in so many is also turned
TIMED_OBJECTS, TIMED_SHIFT = 10, 0.03  # and the share of the width by which each further copy of a box is moved


@dataclass(frozen=True)
class Shot:
    """The arguments of `Model.look`."""

    picture: np.ndarray
    boxes: dict[str, Box]
    depth: np.ndarray
    intrinsics: Intrinsics
    up: Vector | None

    @staticmethod
    def of(sample: Sample) -> Shot:
        assert sample.depth
        assert sample.intrinsics
        picture = read_image(sample.image)
        size = picture.shape[1], picture.shape[0]
        depth, intrinsics = read_depth(sample.depth, *size), read_intrinsics(sample.intrinsics, *size)
        return Shot(picture, sample.boxes, depth, intrinsics, sample.up)

    def seen_by(self, model: Model) -> View:
        return model.look(self.picture, self.boxes, self.depth, self.intrinsics, self.up)

    def turned(self, quarters: int) -> Shot:
        """As a camera that is mounted so, and knows up, gives it. If the dataset has no up, the table tells."""
        turn = Turn(quarters, self.picture.shape[1], self.picture.shape[0])
        cloud = Cloud.of(self.depth, self.intrinsics, self.up)
        up = turn.vector(read_up(cloud.up) if cloud else (0, -1, 0))
        boxes = {name: turn.box(box) for name, box in self.boxes.items()}
        return Shot(turn.image(self.picture), boxes, turn.image(self.depth), turn.intrinsics(self.intrinsics), up)

    def crowded(self) -> Shot:
        """With as many boxes as are timed: its own, and then shifted copies."""
        width, boxes = self.picture.shape[1], {}
        for index, (x0, y0, x1, y1) in zip(range(TIMED_OBJECTS), cycle(self.boxes.values())):
            shift = min(index // len(self.boxes) * TIMED_SHIFT * width, width - x1)
            boxes[f"object {index}"] = x0 + shift, y0, x1 + shift, y1
        return replace(self, boxes=boxes)


def position_errors(sample: Sample, shot: Shot, view: View) -> Iterator[float]:
    """In metres, from the median of the true mask's points; infinite for an object that gets no position."""
    if not sample.mask_image:
        return
    values, points = np.asarray(Image.open(sample.mask_image)), points_of(shot.depth, shot.intrinsics)
    for name in (name for name in shot.boxes if name in sample.mask_values):
        if len(true := points[(values == sample.mask_values[name]) & np.isfinite(shot.depth)]):
            position = next((one.position for one in view.objects(name)), None)
            yield float(np.linalg.norm(position - np.median(true, axis=0))) if position else np.inf


def judge(model: Model, samples: Sequence[Sample]) -> dict[str, Any]:
    """From colour alone, with depth, and by a camera that has lost its depth."""
    outcomes: dict[str, dict[str, list[Outcome]]] = {}
    errors, frames = list[float](), zip(samples, cached_frames(model, samples), strict=True)
    for sample, frame in tqdm(frames, "answering", len(samples), unit="frame", mininterval=10):
        shot = Shot.of(sample)
        for way, depth in {"without_depth": None, "depth_lost": 0 * shot.depth, "with_depth": shot.depth}.items():
            seen = Observation.of(shot.picture, shot.boxes, depth=depth, intrinsics=shot.intrinsics, up=shot.up)
            for one in ask_labelled(view := model.view(frame, seen), sample):
                outcomes.setdefault(one.fact.predicate, {}).setdefault(way, []).append(one)
        errors += position_errors(sample, shot, view)
    placed = [error for error in errors if error < np.inf]
    return {
        "answers": {
            name: {way: asdict(measure(each)) for way, each in ways.items()} for name, ways in outcomes.items()
        },
        "positions": {
            "objects": len(errors),
            "placed": len(placed),
            "median_metres": float(np.median(errors)) if 2 * len(placed) > len(errors) else None,
        },
    }


def judge_turned(model: Model, samples: Sequence[Sample]) -> dict[str, Any]:
    same = {degrees: list[bool]() for degrees in TURNS}
    for sample in tqdm(samples, "turning", unit="frame", mininterval=10):
        shot = Shot.of(sample)
        sides = (f"LeftOf({a}, {b})" for pair in pairwise(shot.boxes) for a, b in permutations(pair))
        upright = shot.seen_by(model).ask(queries := [*map(str, sample.facts), *sides])
        for degrees, quarters in TURNS.items():
            turned = shot.turned(quarters).seen_by(model).ask(queries)
            same[degrees] += [one.truth is other.truth for one, other in zip(upright, turned, strict=True)]
    return {degrees: {"same": float(np.mean(each)), "of": len(each)} for degrees, each in same.items()}


def cpu_milliseconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return 1000 * (time.process_time() - start)


def time_depth(name: str, shots: Sequence[Shot]) -> dict[str, float]:
    """Medians of processor time with one thread, for all pairs and places."""

    def call(shot: Shot, **geometry: Any) -> None:
        view = model.view(model.frame(shot.picture), Observation.of(shot.picture, shot.boxes, **geometry))
        view.ask(f"OnTop({a}, {b})" for a, b in permutations(shot.boxes, 2))
        for one in shot.boxes:
            view.objects(one)

    model, bare, rows = phier.load(name, "cpu", threads=1), Bare((), "cpu"), []
    for shot in tqdm([shots[-1], *shots], "timing", unit="frame", mininterval=10):
        colour = partial(call, shot)
        both = partial(colour, depth=in_millimetres(shot.depth), intrinsics=shot.intrinsics, up=shot.up)
        one_pass = partial(bare.measure, Photograph(shot.picture, ()), TYPICAL)
        rows.append([cpu_milliseconds(job) for job in (one_pass, colour, both)])
    passes, without, with_depth = np.transpose(rows[1:])  # the first round warms up
    times = {"bare_ms": passes, "added_ms": with_depth - without, "added_passes": (with_depth - without) / passes}
    return {"frames": len(shots)} | {key: float(np.median(each)) for key, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("dataset", type=Path, help="frames with depth, intrinsics and boxes; positions also need masks")
    add("--model", default="household", help="a name or a folder")
    add("--every", type=int, default=1, help="take one frame in so many")
    add("--timed", type=int, default=8, help="how many frames are timed; 0 for none")
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    samples = [one for one in read_dataset(options.dataset) if one.depth and one.boxes][:: options.every]
    if not samples:
        raise SystemExit(f"{options.dataset} has no row with depth, intrinsics and boxes")
    model, name = phier.load(options.model), Path(options.model).name
    content = {"frames": len(samples), **judge(model, samples), "turned": judge_turned(model, samples[::TURNED_EVERY])}
    if options.timed:
        content["time"] = time_depth(options.model, [Shot.of(one).crowded() for one in samples[-options.timed :]])
    write_result(options.results / f"depth_{name}_{options.dataset.name}.json", options.dataset, content)


if __name__ == "__main__":
    main()
