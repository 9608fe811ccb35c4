"""What a vision-language model adds: the same test pictures, without it and with it.

python -m benchmarks.vlm DATASET --vlm NAME --vlm-url URL [--count N]

The result is written after each picture, since a server on a CPU is slow.
"""

from __future__ import annotations

import argparse
from dataclasses import asdict
from pathlib import Path

import numpy as np

import phier
from benchmarks.record import RESULTS, write_result
from phier.data.dataset import read_dataset
from phier.learning.evaluation import Outcome, answer_samples, measure

TIMEOUT = 3600.0  # seconds for a picture, so that a slow server's answers count too


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--vlm", required=True)
    parser.add_argument("--vlm-url", required=True)
    parser.add_argument("--count", type=int, help="test pictures, drawn with seed 0 (default: all)")
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()
    tests = [one for one in read_dataset(options.dataset) if one.split == "test"]
    model = phier.load(vlm=options.vlm, vlm_url=options.vlm_url, vlm_timeout=TIMEOUT)
    models, given = {"without": model.changed(), "with": model}, all(one.boxes for one in tests)
    outcomes: dict[str, list[Outcome]] = {name: [] for name in models}
    for count, row in enumerate(np.random.default_rng(0).permutation(len(tests))[: options.count], 1):
        content: dict[str, object] = {"vlm": options.vlm, "pictures": count, "of": len(tests), "given_boxes": given}
        for name, some in outcomes.items():
            some += answer_samples(models[name], [tests[row]], given_boxes=given)[0]
            answers = [[str(one.fact), one.label, one.answer.truth.name, one.answer.reason] for one in some]
            content[name] = asdict(measure(some)) | {"answers": answers}
        write_result(options.results / f"vlm_{options.dataset.name}.json", options.dataset, content)


if __name__ == "__main__":
    main()
