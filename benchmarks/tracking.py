"""A stream beside a fresh look at every frame, on a real robot's videos; and its memory, on rendered sequences."""

from __future__ import annotations

import argparse
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, combinations
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

import phier
from benchmarks.clips import Clip, read_clips
from benchmarks.record import RESULTS, write_result
from benchmarks.subjects import TYPICAL, Bare, OwlVit
from benchmarks.workload import Photograph
from phier import Answer, Truth
from phier.core.query import Fact
from phier.runtime.model import Model
from phier.runtime.view import View
from phier.sim.kitchen_world import CONTAINERS, COUNTER, KitchenWorld

PEER_EVERY = 40  # the peer is slow, and is timed on one frame in so many
STILL_FRAMES, NOISE = 30, 4  # of a still scene, after its first; a standard deviation in levels
SWEEP = np.linspace(-0.4, 0.4, 7)  # metres of the arm past an item
STEP, ACTION = 0.2, 2.0  # seconds between the frames of that, and between others

Value = TypeVar("Value")


def clocked(job: Callable[[], Value]) -> tuple[Value, float]:
    """With the processor's seconds, so run this with one thread."""
    start = time.process_time()
    return job(), time.process_time() - start


def facts_of(clip: Clip) -> list[Fact]:
    """Twenty, for five objects."""
    pairs = list(combinations(clip.objects, 2))
    return [Fact("LeftOf", pair) for pair in pairs] + [
        Fact(("OnTop", "Inside")[at % 2], pair) for at, pair in enumerate(pairs)
    ]


def flips(frames: Sequence[Sequence[Answer]]) -> int:
    """Changes of an answer from one frame to the next."""
    truths = np.array([[one.truth.value for one in answers] for answers in frames])
    return int((truths[1:] != truths[:-1]).sum())


def videos(model: Model, clips: Sequence[Clip]) -> dict[str, Any]:
    bare, peer, rng = Bare((), "cpu"), OwlVit((), "cpu"), np.random.default_rng(0)
    seconds, counts = {key: list[float]() for key in ("bare", "peer", "fresh", "stream", "still")}, Counter[str]()

    def note(key: str, job: Callable[[], Value]) -> Value:
        result, spent = clocked(job)
        seconds[key].append(spent)
        return result

    def follow(stream: Any, picture: np.ndarray, moment: float, queries: list[str]) -> list[Answer]:
        return list(stream.look(picture, time=moment).ask(queries))

    for clip in tqdm(clips, "following", unit="clip"):
        queries, stream, fresh, followed = list(map(str, facts_of(clip))), model.stream(), [], []
        model.prepare(queries)
        for index, (moment, picture) in enumerate(zip(clip.times, clip.pictures, strict=True)):
            fresh.append(note("fresh", partial(model.ask, picture, queries)))
            followed.append(note("stream", partial(follow, stream, picture, moment, queries)))
            if index % PEER_EVERY == 0:
                note("bare", partial(bare.measure, Photograph(picture, ()), TYPICAL))
                note("peer", partial(peer.ask, picture, clip.objects, facts_of(clip)))
        for ours, theirs in zip(chain(*followed), chain(*fresh), strict=True):
            same, sure = (ours.probability >= 0.5) == (theirs.probability >= 0.5), theirs.truth is not Truth.UNKNOWN
            counts.update(facts=1, same=same, sure=sure, same_where_sure=same and sure)
        counts.update(searches=stream.searches, stream_flips=flips(followed), fresh_flips=flips(fresh))
        for index in range(STILL_FRAMES + 1):
            noisy = (clip.pictures[-1] + rng.normal(0, NOISE, clip.pictures[-1].shape)).clip(0, 255).astype(np.uint8)
            job = partial(follow, stream, noisy, clip.times[-1] + 1 + index / 15, queries)
            note("still", job) if index else job()
    one_pass = float(np.median(seconds.pop("bare")))
    passes = {key: float(np.mean(each)) / one_pass for key, each in seconds.items()}
    return {"frames": len(seconds["stream"]), "bare_seconds": one_pass, "passes": passes, **counts}


class Film:
    """One rendered kitchen, through a stream."""

    def __init__(self, model: Model, seed: int) -> None:
        self.world, self._stream, self._time = KitchenWorld(3, seed), model.stream(), 0.0
        self._stream.follow([*self.world.items, *CONTAINERS, COUNTER])

    def look(self, after: float = ACTION) -> View:
        self._time += after
        return self._stream.look(self.world.render().pixels, time=self._time)


def sequences(model: Model, seeds: range) -> dict[str, Any]:
    """An arm passes before one item, which is then closed in, and another is taken away. Only what was seen counts."""
    trials: dict[str, list[bool]] = {}

    def note(key: str, outcome: bool) -> None:
        trials.setdefault(key, []).append(outcome)

    for seed in tqdm(seeds, "filming", unit="sequence"):
        film = Film(model, seed)
        world, view, (item, taken, _) = film.world, film.look(), film.world.items
        resting, container = f"OnTop({item}, {COUNTER})", CONTAINERS[seed % len(CONTAINERS)]
        first, before = view.objects(item), view.ask(resting)[0].truth
        for place in (*(world.spots[item][0] + SWEEP), None):
            world.arm = place
            view = film.look(STEP)
            if first and before is Truth.TRUE and not view.objects(item):
                note("recalled behind the arm", view.recall(resting)[0].truth is Truth.TRUE)
        if first:
            note("id kept", [one.id for one in view.scene.instances(item)[:1]] == [first[0].id])
        if view.ask(query := f"OnTop({taken}, {COUNTER})")[0].truth is Truth.TRUE:
            del world.places[taken]
            (answer,) = film.look().recall(query)
            note("removed, and still recalled", answer.truth is Truth.TRUE and answer.age > 0)
        world.swing(container, True)
        film.look()
        world.move(item, COUNTER, container)
        if film.look().ask(query := f"Inside({item}, {container})")[0].truth is Truth.TRUE:
            world.swing(container, False)
            note("recalled when closed in", film.look().recall(query)[0].truth is Truth.TRUE)
    rows = {key: {"share": float(np.mean(each)), "of": len(each)} for key, each in trials.items()}
    return {"first_seed": seeds.start, "sequences": len(seeds), "rows": rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("clips", type=Path, nargs="?", help="the folder of the videos; without it, sequences are rendered")
    add("--model", default="household", help="a name or a folder")
    add("--first-seed", type=int, default=100, help="of the sequences; designs were tried on other seeds")
    add("--sequences", type=int, default=30)
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    model = phier.load(options.model, "cpu", threads=1)
    if options.clips:
        write_result(
            options.results / "tracking_clips.json", options.clips, videos(model, list(read_clips(options.clips)))
        )
    else:
        content = sequences(model, range(options.first_seed, options.first_seed + options.sequences))
        write_result(options.results / "tracking_renders.json", Path("simulated kitchens"), content)


if __name__ == "__main__":
    main()
