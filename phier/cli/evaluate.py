"""phier eval"""

from __future__ import annotations

import argparse
from dataclasses import asdict, astuple
from pathlib import Path

import phier
from phier.cli.common import VLM, Commands, add_command, show, vlm_of
from phier.core.errors import DatasetError
from phier.core.text_table import table
from phier.storage.dataset_folder import SPLITS

HEADER = (
    "state",
    "facts",
    "true",
    "accuracy",
    "balanced",
    "unknown",
    "answered",
    "wrong TRUE",
    "ECE",
    "Brier",
    "recall",
)


def register(commands: Commands) -> None:
    parser = add_command(commands, "eval", run, "model", "detector", "device", "cache", *VLM)
    parser.add_argument("dataset", metavar="DATASET", type=Path, help="a folder with labels.jsonl or labels.csv")
    parser.add_argument("--split", choices=(*SPLITS, "all"), help="(default: test if any row is marked so, else all)")
    parser.add_argument(
        "--given-boxes", action="store_true", help="take objects from the dataset's boxes, where it has them"
    )


def run(options: argparse.Namespace) -> None:
    """Measure a model's accuracy, unknown rate and calibration on a dataset, state by state."""
    from phier.data.dataset import read_dataset
    from phier.learning.evaluation import answer_samples, report

    samples = read_dataset(options.dataset)
    split = options.split or ("test" if any(sample.split == "test" for sample in samples) else "all")
    samples = [sample for sample in samples if sample.facts and split in ("all", sample.split or "train")]
    if not samples:
        raise DatasetError(
            f"{options.dataset} has no labelled fact in the split {split}. Label some, or change --split"
        )
    if options.given_boxes and not any(
        sample.boxes or sample.numbered_boxes or sample.mask_values for sample in samples
    ):
        raise DatasetError(f"{options.dataset} has no boxes in the split {split}. Add some, or leave out --given-boxes")
    model = phier.load(options.model, options.device, detector=options.detector, **vlm_of(options))
    outcomes = answer_samples(model, samples, options.cache, options.given_boxes)
    result = report(outcome for image in outcomes for outcome in image)

    rows = [(state, *astuple(metrics)) for state, metrics in (result.states | {"all facts": result.overall}).items()]
    summary = [("split", split), ("images", len(samples)), ("mean balanced accuracy", result.mean_balanced_accuracy)]
    content = {"split": split, "images": len(samples), **asdict(result)}
    show(options, content, f"{table([HEADER, *rows])}\n\n{table(summary)}")
