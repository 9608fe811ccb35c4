"""phier train"""

from __future__ import annotations

import argparse
from importlib.util import find_spec
from pathlib import Path

from phier.cli.common import Commands, add_command, at_least, show
from phier.core.errors import MissingExtraError
from phier.core.text_table import table
from phier.storage.shipped import DEFAULT_GIGABYTES, find_recipe


def register(commands: Commands) -> None:
    parser = add_command(commands, "train", run, "out", "device", "cache")
    parser.add_argument("recipe", metavar="RECIPE", help="a YAML file, or a shipped recipe's name such as household")
    parser.add_argument(
        "--data", type=Path, action="append", metavar="DATASET", help="replaces the recipe's; may be repeated"
    )
    parser.add_argument("--seed", type=at_least(0), help="use this seed, not the recipe's")
    parser.add_argument(
        "--memory",
        type=float,
        default=DEFAULT_GIGABYTES,
        metavar="GB",
        help="keep so much of the examples in memory, and stream the rest (default: %(default)s)",
    )


def run(options: argparse.Namespace) -> None:
    """Train a model from a recipe. Run it again to resume from the last finished epoch."""
    if not find_spec("tensorboard"):
        raise MissingExtraError("tensorboard", "train")
    from phier.learning.training.recipe import Recipe

    overrides = {"dataset": options.data and tuple(options.data), "seed": options.seed}
    recipe = Recipe.read(find_recipe(options.recipe))
    recipe = recipe.model_copy(update={key: value for key, value in overrides.items() if value is not None})

    from phier.learning.training.train import train

    if not (info := train(recipe, options.out, options.device, options.cache, options.memory)):
        return
    bands = [(name, band.false_below, band.true_above) for name, band in info.calibration.bands.items()]
    content = {
        "model": str(options.out),
        "predicates": info.vocabulary.predicates,
        "calibration": info.calibration.model_dump(),
    }
    show(options, content, f"{table([('predicate', 'FALSE below', 'TRUE above'), *bands])}\n\nWrote {options.out}.")
