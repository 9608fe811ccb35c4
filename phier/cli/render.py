"""phier render"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from phier.cli.common import Commands, add_command, at_least, show
from phier.data.layout import SPLITS


def register(commands: Commands) -> None:
    scenes = commands.add_parser("render", help="Render a labelled dataset from a simulator.")
    parser = add_command(scenes.add_subparsers(required=True, metavar="SCENE"), "calvin", run)
    add = parser.add_argument
    add("--assets", type=Path, required=True, metavar="DIR", help="a clone of github.com/mees/calvin_env")
    add(
        "--out", type=Path, default=Path("data/calvin"), metavar="DIR", help="the dataset folder (default: %(default)s)"
    )
    add("--count", type=at_least(1), default=6000, help="frames in all (default: %(default)s)")
    add("--scenes", default="ABCD", help="which desks (default: %(default)s)")
    add("--seed", type=at_least(0), default=0, help="(default: %(default)s)")
    add("--split", choices=SPLITS, help="mark every frame so (default: train, val and test as 8:1:1)")
    add("--workers", type=at_least(1), default=min(os.cpu_count() or 1, 8), help="processes (default: %(default)s)")


def run(options: argparse.Namespace) -> None:
    """Render CALVIN's desks A to D, with labels and masks. Run it again to resume, or to add frames."""
    from phier.scenes.calvin.scene import CalvinScene
    from phier.scenes.render import CONTACT_SHEET, render_dataset

    scene = CalvinScene(options.assets, options.scenes)
    frames = render_dataset(scene, options.out, options.count, options.seed, options.workers, options.split)
    sheet = options.out / CONTACT_SHEET
    content = {"dataset": str(options.out), "frames": frames, "contact_sheet": str(sheet)}
    show(options, content, f"{frames} frames in {options.out}; see {sheet}")
