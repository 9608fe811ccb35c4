"""phier describe"""

from __future__ import annotations

import argparse
from dataclasses import asdict
from pathlib import Path

import phier
from phier.cli.common import Commands, add_command, at_least, show
from phier.core.text_table import table
from phier.storage.shipped import DEFAULT_ATTRIBUTES, DEFAULT_MODEL


def register(commands: Commands) -> None:
    parser = add_command(commands, "describe", run, "device")
    add = parser.add_argument
    add("image", metavar="IMAGE", type=Path)
    add("--model", default=DEFAULT_ATTRIBUTES, help="an attribute model's name or folder (default: %(default)s)")
    for kind in ("attributes", "objects"):
        add(
            f"--{kind}", nargs="+", metavar="WORD", help="to choose from, parted by spaces or commas; any words will do"
        )
    part = parser.add_mutually_exclusive_group().add_argument
    part("--region", nargs=4, type=float, metavar=("X0", "Y0", "X1", "Y1"), help="describe these pixels only")
    part("--target", metavar="NAME", help="find this object, and describe it")
    add("--finder", default=DEFAULT_MODEL, metavar="MODEL", help="the model that finds --target (default: %(default)s)")
    add("--top", type=at_least(1), default=5, help="how many pairs to show (default: %(default)s)")
    add("--branches", action="store_true", help="show each branch's own best pairs too")


def run(options: argparse.Namespace) -> None:
    """Name the object in an image, and its attribute."""
    from phier.core.images import read_image
    from phier.nn.lpr import BRANCHES
    from phier.runtime.attribute_model import AttributeView

    picture = read_image(options.image)
    view = (
        AttributeView(phier.load_attributes(options.model, options.device), lambda: picture)
        if options.target is None
        else phier.load(options.finder, options.device, attributes=options.model).look(picture)
    )
    attributes, objects = (
        given and [word.strip() for part in given for word in part.split(",") if word.strip()]
        for given in (options.attributes, options.objects)
    )
    rows = []
    for branch in (None, *BRANCHES) if options.branches else (None,):
        found = view.describe(attributes, objects, region=options.region, target=options.target, branch=branch)
        rows += [
            ({"branch": branch or "all"} if options.branches else {}) | asdict(one) for one in found[: options.top]
        ]
    show(options, rows, table([list(row.values()) for row in rows]))
