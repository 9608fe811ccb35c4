"""The cost of 1 to 1,000 facts: our models through the library and the service, beside their peers.

Each subject lives in a process of its own, so that it has its own peak memory. They take turns call by call, so that
a drift of the machine touches all alike.
"""

from __future__ import annotations

import argparse
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle, product
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from benchmarks.record import RESULTS, write_result
from benchmarks.subjects import COUNTS, Bare, Library, OwlVit, Pixel, Service, SmolVlm, Subject
from benchmarks.workload import photographs
from phier.runtime.devices import choose_device

PEERS = {"bare": Bare, "owlvit": OwlVit, "pixel": Pixel, "smolvlm": SmolVlm}

_subject: Subject  # of this worker process


def _start(make: Callable[..., Subject], *arguments: Any) -> int:
    global _subject
    _subject = make(*arguments)
    return _subject.every


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_subject, method)(*arguments)


def _summary(times: list[float]) -> dict[str, float]:
    median, worst = np.quantile(times, [0.5, 0.99]).round(2).tolist()
    return {"median": median, "p99": worst, "calls": len(times)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("dataset", type=Path, help="photographs with boxes")
    add("--models", nargs="+", default=["household", "household-fast"])
    add("--device", default="cpu")
    add("--rounds", type=int, default=40, help="calls for each count of facts")
    add("--skip", nargs="+", default=[], choices=("service", *PEERS))
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    ways = [Library] if "service" in options.skip else [Library, Service]
    makers: dict[str, Callable[..., Subject]] = {
        f"{name}, {way.__name__.lower()}": partial(way, name) for name in options.models for way in ways
    }
    makers[f"{options.models[0]}, in float32"] = partial(Library, options.models[0], runtime="torch")
    makers |= {name: peer for name, peer in PEERS.items() if name not in options.skip}
    photos, times = photographs(options.dataset), {name: dict[str, list[float]]() for name in makers}
    with ExitStack() as stack:
        pools = {
            name: stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))) for name in makers
        }
        every = {
            name: pools[name].submit(_start, make, photos, options.device).result() for name, make in makers.items()
        }
        turns = list(zip(product(range(options.rounds), COUNTS), cycle(photos)))
        for (turn, count), photo in tqdm(turns, "timing", mininterval=10):
            for name in (name for name in makers if turn % every[name] == 0):
                for key, milliseconds in pools[name].submit(_call, "measure", photo, count).result().items():
                    times[name].setdefault(key, []).append(milliseconds)
        rows = {
            name: {key: _summary(each) for key, each in times[name].items()} | pool.submit(_call, "finish").result()
            for name, pool in pools.items()
        }
    kind = choose_device(options.device).type
    write_result(options.results / f"speed_{kind}.json", options.dataset, {"rows": rows})


if __name__ == "__main__":
    main()
