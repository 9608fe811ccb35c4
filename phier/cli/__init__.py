"""The `phier` command. Results go to standard output, progress and errors to standard error.

Each subcommand imports what it needs when it runs, so `--help` does not wait for torch.
"""

from __future__ import annotations

import argparse
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import phier
from phier.cli import (
    adapt,
    ask,
    attributes,
    certify,
    describe,
    doctor,
    evaluate,
    export,
    find,
    fit,
    ground,
    hierarchy,
    importing,
    label,
    plot,
    render,
    train,
    watch,
)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="phier", description="Ask what is true in a picture, and train models to say."
    )
    parser.add_argument("--version", action="version", version=phier.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    serving, learning = (
        (ask, find, watch, describe, ground),
        (render, importing, label, train, fit, evaluate, adapt, certify, attributes, hierarchy),
    )
    for command in (*serving, *learning, plot, export, doctor):
        command.register(commands)
    options, rest = parser.parse_known_args(arguments)
    if rest and ("images" not in options or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # before Python 3.12, argparse cannot take an optional list of files that follows an option
        options.images = [*options.images, *map(Path, rest)]
    logging.basicConfig(format="%(message)s")
    logging.getLogger("phier").setLevel(logging.INFO)
    try:
        options.run(options)
    except (phier.PhierError, OSError) as error:
        print(f"phier: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("phier: interrupted. Run the same command again to go on", file=sys.stderr)
        return 130
    return 0
