"""phier certify"""

from __future__ import annotations

import argparse
from pathlib import Path

import phier
from phier.cli.common import VLM, Commands, add_command, show, vlm_of
from phier.core.answer import WRONG_TRUE


def register(commands: Commands) -> None:
    add = add_command(commands, "certify", run, "model", "detector", "out", "device", "cache", *VLM).add_argument
    add("dataset", metavar="DATASET", type=Path, help="labelled pictures of your site that no lesson saw")
    add(
        "--wrong-true",
        type=float,
        default=WRONG_TRUE,
        metavar="SHARE",
        help="the most of a predicate's TRUEs that may be wrong, and of its FALSEs (default: %(default)s)",
    )


def run(options: argparse.Namespace) -> None:
    """Set a model's thresholds so that at most a given share of its answers is wrong."""
    model = options.model
    if options.detector or options.vlm or options.vlm_url:
        model = phier.load(model, options.device, detector=options.detector, **vlm_of(options))
    settings = {"wrong_true": options.wrong_true, "device": options.device, "cache": options.cache}
    report = phier.certify(options.dataset, model, out=options.out, **settings)
    promises = report.certificate.model_dump(mode="json", exclude={"looks"})
    show(options, vars(report) | {"certificate": promises}, str(report))
