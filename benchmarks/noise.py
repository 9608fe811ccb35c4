"""Whether still things stay listed under sensor noise: a stream's searches beside fresh looks at the same frames."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

import phier
from benchmarks.record import RESULTS, write_result
from phier import Instance, Truth
from phier.core.images import read_image
from phier.data.dataset import read_dataset
from phier.perception.boxes import overlap
from phier.runtime.model import Model
from phier.runtime.stream import STILL

NOISE, SEARCHES = 3, 4  # a standard deviation in levels; and the frames of a film, each of which is searched
OPPOSITE = {Truth.TRUE, Truth.FALSE}


def is_among(instance: Instance, others: Sequence[Instance]) -> bool:
    boxes = (np.array(one.box) for one in others if one.name == instance.name)
    return any(overlap(np.array(instance.box), box) >= 0.5 for box in boxes)


def film(model: Model, picture: np.ndarray, names: Sequence[str], rng: np.random.Generator) -> Counter[str]:
    stream, followed, fresh, counts = model.stream(), [], [], Counter[str]()
    queries = [f"Visible({name})" for name in names]
    stream.follow(names)
    for step in range(SEARCHES):
        noisy = (picture + rng.normal(0, NOISE, picture.shape)).clip(0, 255).astype(np.uint8)
        ours = stream.look(noisy, time=step * (STILL + 1))
        theirs = model.view(ours.scene.frame)
        followed.append([one for name in names for one in ours.objects(name)])
        fresh.append([one for name in names for one in theirs.objects(name)])
        for ours_says, theirs_says in zip(ours.ask(queries), theirs.ask(queries), strict=True):
            truths = {ours_says.truth, theirs_says.truth}
            counts.update(answers=1, same=len(truths) == 1, opposite=truths == OPPOSITE)
    for one in followed[0]:
        counts.update(
            objects=1,
            stream_drops=any(one.term not in {other.term for other in later} for later in followed),
            fresh_drops=not all(is_among(one, later) for later in fresh),
        )
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("dataset", type=Path, help="photographs with boxes; each is asked about the kinds that it has")
    add("--split", default="test")
    add("--photographs", type=int, default=10)
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    model, rng, counts = phier.load("household", "cpu", threads=1), np.random.default_rng(0), Counter[str]()
    samples = [one for one in read_dataset(options.dataset) if one.split == options.split]
    for row in tqdm(rng.permutation(len(samples))[: options.photographs], unit="film"):
        names = [name for name, boxes in samples[row].boxes_by_name().items() if boxes]
        counts.update(film(model, read_image(samples[row].image), names, rng))
    content = {"split": options.split, "films": options.photographs, **{key: int(one) for key, one in counts.items()}}
    write_result(options.results / "tracking_noise.json", options.dataset, content)


if __name__ == "__main__":
    main()
