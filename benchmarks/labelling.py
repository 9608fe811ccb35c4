"""What the page of `phier label` waits for in a large dataset, in processor time and without the model."""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import NoReturn

import numpy as np
from PIL import Image

from benchmarks.record import RESULTS, write_result
from phier.core.errors import ModelError
from phier.core.query import Fact
from phier.labelling.server import make_app
from phier.labelling.sources import dataset_of
from phier.labelling.store import Store
from phier.labelling.worker import Worker

QUERY = Fact("Open", ("drawer",))
LABELLED = 30


def no_model() -> NoReturn:
    raise ModelError("this benchmark runs no model")


def milliseconds(work: Callable[..., object], *arguments: object, **keywords: object) -> float:
    start = time.process_time()
    work(*arguments, **keywords)
    return 1000 * (time.process_time() - start)


def measure(folder: Path) -> dict[str, float]:
    start = time.process_time()
    store = Store(dataset_of(folder, None, 0, (), ()))
    store.add_query(QUERY)
    opening = 1000 * (time.process_time() - start)
    times: dict[str, list[float]] = {"choose": [], "show": [], "save": []}
    with closing(Worker(store, no_model)) as worker:
        client = make_app(store, worker, token="").test_client()
        for index in range(LABELLED):
            start = time.process_time()
            path = f"/pictures/{client.post('/next', json={'order': 'useful'}).get_json()['number']}"
            times["choose"].append(1000 * (time.process_time() - start))
            times["show"].append(milliseconds(client.get, path) + milliseconds(client.get, f"{path}.jpg"))
            change = {"query": str(QUERY), "mark": ("true", "false")[index % 2], "was": None}
            times["save"].append(milliseconds(client.post, f"{path}/mark", json=change))
    assert sum(bool(one.sample.facts) for one in Store(folder).pictures().values()) == LABELLED
    return {"open": round(opening)} | {name: round(median(values)) for name, values in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=5000)
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()
    count, rng = options.pictures, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for index in range(count):
            squares = Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8))
            squares.resize((640, 480), Image.Resampling.NEAREST).save(Path(folder, f"{index}.jpg"))
        result = {"pictures": count, "milliseconds": measure(Path(folder))}
    write_result(options.results / "labelling.json", Path("coloured squares"), result)


if __name__ == "__main__":
    main()
