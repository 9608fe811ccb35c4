"""phier plot"""

from __future__ import annotations

import argparse
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import phier
from phier.cli.common import Commands, add_command, at_least, show
from phier.core.errors import ConfigError, MissingExtraError, OutputExistsError
from phier.core.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".pdf", ".jpg")


def register(commands: Commands) -> None:
    plots = commands.add_parser("plot", help="Draw the Poincare disk, a shot curve, or a query's masks.")
    kinds = plots.add_subparsers(required=True, metavar="PLOT")
    disk = add_command(kinds, "disk", run_disk, "model", "device", "cache")
    disk.add_argument("dataset", metavar="DATASET", type=Path)
    disk.add_argument("--images", type=at_least(1), default=100, help="use the first so many (default: %(default)s)")
    shots = add_command(kinds, "shots", run_shots)
    shots.add_argument("results", metavar="RESULTS", type=Path, help="the JSON file of the shots experiment")
    masks = add_command(kinds, "masks", run_masks, "model", "device")
    masks.add_argument("image", metavar="IMAGE", type=Path)
    masks.add_argument("query", metavar="QUERY")
    for parser in (disk, shots, masks):
        parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=f"one of {', '.join(FORMATS)}")


def run_disk(options: argparse.Namespace) -> None:
    """Draw a dataset's facts on the Poincare disk, coloured by predicate."""
    _check(options.out)
    from phier.data.dataset import read_dataset
    from phier.learning.plots import ball_points, draw_disk

    samples = read_dataset(options.dataset)[: options.images]
    _save(draw_disk(ball_points(phier.load(options.model, options.device), samples, options.cache)), options)


def run_shots(options: argparse.Namespace) -> None:
    """Draw accuracy against the number of examples."""
    _check(options.out)
    from phier.learning.plots import draw_shot_curve

    _save(draw_shot_curve(options.results), options)


def run_masks(options: argparse.Namespace) -> None:
    """Draw an image with the mask of each of a query's arguments."""
    _check(options.out)
    from phier.core.images import read_image
    from phier.core.query import parse_query
    from phier.learning.plots import draw_masks

    image, fact = read_image(options.image), parse_query(options.query).fact
    _save(draw_masks(phier.load(options.model, options.device), image, fact, options.query), options)


def _check(out: Path) -> None:
    if not find_spec("matplotlib"):
        raise MissingExtraError("matplotlib", "train")
    if out.suffix.lower() not in FORMATS:
        raise ConfigError(f"cannot tell a picture format from {out}. End it with one of {', '.join(FORMATS)}")
    if out.exists():
        raise OutputExistsError(out, "a file")


def _save(figure: Figure, options: argparse.Namespace) -> None:
    with replacing(options.out) as scratch:
        figure.savefig(scratch)
    show(options, {"plot": str(options.out)}, str(options.out))
