"""How often a certified limit is broken, and how well the certified frames are told from others."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import phier
from benchmarks.record import RESULTS, write_result
from phier.core.answer import Truth
from phier.data.dataset import read_dataset
from phier.learning.certification.bounds import Calls, bound
from phier.learning.certification.certify import Measured, looks_of, measure
from phier.learning.certification.guesses import calls_of

SHARES = (0.05, 0.1, 0.2)

Split = tuple[np.ndarray, np.ndarray]  # the scenes to certify on, and those to check on


def halves(scenes: np.ndarray, rng: np.random.Generator) -> Split:
    """The share that is measured on the other half has an error of its own."""
    shuffled = rng.permutation(scenes)
    return shuffled[::2], shuffled[1::2]


def draws(scenes: np.ndarray, rng: np.random.Generator) -> Split:
    """The dataset stands for the site, so the share that is promised is known exactly."""
    return rng.choice(scenes, len(scenes)), scenes


def taken(calls: Calls, scenes: np.ndarray, rng: np.random.Generator) -> Calls:
    """A scene that is drawn twice is two scenes."""
    numbers, rows = np.nonzero(scenes[:, None] == calls.scenes)
    return replace(calls[rows], scenes=numbers, lots=rng.random(len(rows)))


def tries(measured: Measured, splits: Sequence[Split], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """For each predicate, answer and share, (splits, 2): whether it was promised, and whether that was broken."""
    for guesses in measured.guesses.values():
        for calls in (calls_of(guesses, measured.scenes, truth) for truth in (Truth.TRUE, Truth.FALSE)):
            parts = [(taken(calls, ours, rng), calls[np.isin(calls.scenes, theirs)]) for ours, theirs in splits]
            for share in SHARES:
                yield np.array([outcome(*part, share) for part in parts])


def outcome(ours: Calls, theirs: Calls, share: float) -> tuple[bool, bool]:
    threshold = bound(ours, share).threshold if len(ours.right) else 1
    given = theirs[theirs.sureness > threshold]
    return threshold < 1, bool(given.weights[~given.right].sum() > share * given.weights.sum() + 1e-9)


def limits(measured: Measured, count: int) -> dict[str, object]:
    scenes, rng = np.unique(measured.scenes), np.random.default_rng(0)
    result: dict[str, object] = {"pictures": len(measured.scenes), "scenes": len(scenes)}
    for split in (halves, draws):
        outcomes = np.array([*tries(measured, [split(scenes, rng) for _ in range(count)], rng)])
        promised, broken = outcomes.sum((0, 1)).tolist()
        result[split.__name__] = {
            "promised": promised,
            "broken": broken,
            "worst": float(outcomes[..., 1].mean(1).max()),
        }
    return result


def strange(ours: np.ndarray, others: Sequence[np.ndarray]) -> dict[str, float]:
    """The share of frames that do not look like half of ours: among our other half, and among the other datasets."""
    shuffled = np.random.default_rng(0).permutation(ours)
    looks = looks_of(shuffled[::2])
    assert looks
    groups = {"own": [*shuffled[1::2]], "others": [one for some in others for one in some]}
    return {name: float(np.mean([not looks.fit(one) for one in some])) for name, some in groups.items() if len(some)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("data", type=Path, help="the folder of the datasets")
    add("sets", nargs="+", metavar="NAME[:SPLIT]")
    add("--model", default="household", help="a name or a folder")
    add("--splits", type=int, default=200)
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    model, scored = phier.load(options.model), {}
    for text in options.sets:
        name, _, split = text.partition(":")
        samples = [one for one in read_dataset(options.data / name) if split in ("", one.split)]
        scored[text] = measure(model, samples, None, lambda frames, _: frames)
    sets = {
        name: limits(one, options.splits)
        | {"strange": strange(one.pooled, [other.pooled for other in scored.values() if other is not one])}
        for name, one in scored.items()
    }
    content = {"model": options.model, "splits": options.splits, "shares": SHARES, "sets": sets}
    write_result(options.results / "certifying.json", options.data, content)


if __name__ == "__main__":
    main()
