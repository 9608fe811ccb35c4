"""phier fit"""

from __future__ import annotations

import argparse
from pathlib import Path

import phier
from phier.cli.common import Commands, add_command, at_least, show
from phier.core.errors import ConfigError
from phier.storage.shipped import FORMS, HIERARCHY, NOUNS


def register(commands: Commands) -> None:
    parser = commands.add_parser("fit", help="Fit one part of a model anew, and keep the rest.")
    parts = parser.add_subparsers(required=True, metavar="PART")
    add = add_command(parts, "relations", run_relations, "model", "out").add_argument
    add("datasets", metavar="OUTLINES", type=Path, nargs="+", help="from `phier render rooms`")
    add("--forms", type=Path, default=FORMS, metavar="FILE", help="the nouns of each form (default: the shipped list)")
    add("--steps", type=at_least(20), help="of training (default: 12,000)")
    add("--depth-share", type=float, metavar="SHARE", help="of the examples, that have depth (default: a quarter)")
    add("--learning-rate", type=float, metavar="RATE", help="at its peak; lower it to go on training (default: 0.003)")
    add("--seed", type=at_least(0), default=0, help="(default: %(default)s)")

    add = add_command(parts, "states", run_states, "model", "out").add_argument
    add("file", metavar="FILE", type=Path, help="a YAML file of predicates, with `words` and `opposite_words`")

    add = add_command(parts, "seeing", run_seeing, "model", "detector", "out", "cache").add_argument
    add("datasets", metavar="DATASET", type=Path, nargs="+", help="with boxes; test rows are not opened")
    add("--nouns", type=Path, default=NOUNS, metavar="FILE", help="that names compete with (default: the shipped list)")


def run_relations(options: argparse.Namespace) -> None:
    """Train the head that tells on, in and beside from objects' boxes, outlines and depth."""
    from phier.core.settings import validate
    from phier.learning.relations.fit import fit_relations
    from phier.learning.relations.train import RelationRecipe
    from phier.perception.forms import Forms
    from phier.predicates.hierarchy import Hierarchy
    from phier.storage.model_folder import check_free
    from phier.storage.models import save_model

    check_free(options.out)
    keys = "seed", "steps", "depth_share", "learning_rate"
    given = {key: value for key in keys if (value := getattr(options, key)) is not None}
    forms, recipe = Forms.read(options.forms), validate(RelationRecipe, given, "the options", ConfigError)
    model = fit_relations(phier.load(options.model, "cpu"), options.datasets, forms, Hierarchy.read(HIERARCHY), recipe)
    save_model(model, options.out)
    show(options, {"model": str(options.out), **model.info.training["relations"]}, f"Wrote {options.out}.")


def run_states(options: argparse.Namespace) -> None:
    """Add states such as Dirty by their words alone, with no pictures."""
    from phier.learning.states import add_states
    from phier.predicates.hierarchy import Hierarchy
    from phier.storage.model_folder import check_free
    from phier.storage.models import save_model

    check_free(options.out)
    hierarchy = Hierarchy.read(options.file)
    model = add_states(phier.load(options.model, "cpu"), hierarchy)
    save_model(model, options.out)
    states = [one.predicate for one in model.binder.wordings.states.values()]
    show(options, {"model": str(options.out), "states": states}, f"Wrote {options.out}, with {', '.join(states)}.")


def run_seeing(options: argparse.Namespace) -> None:
    """Fit the chances that a name is in view, and that a box is the named thing."""
    from phier.data.dataset import read_dataset
    from phier.learning.seeing import fit_seeing
    from phier.perception.nouns import read_nouns
    from phier.storage.model_folder import check_free
    from phier.storage.models import save_model

    check_free(options.out)
    datasets = [[one for one in read_dataset(path) if one.split != "test"] for path in options.datasets]
    nouns = read_nouns(options.nouns)
    model = fit_seeing(phier.load(options.model, "cpu", detector=options.detector), datasets, nouns, options.cache)
    save_model(model, options.out)
    record = model.info.training["seeing"]
    words = "{present_seen:.1%} of the present objects are seen, and {absent_seen:.1%} of absent ones".format_map(
        record
    )
    show(options, {"model": str(options.out), **record}, f"Wrote {options.out}: {words}.")
