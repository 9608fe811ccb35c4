"""phier import"""

from __future__ import annotations

import argparse
import logging
import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from phier.cli.common import Commands, add_command, at_least, positive, show
from phier.cli.depth import add_bag_geometry, bag_geometry

if TYPE_CHECKING:
    from phier.data.importers.output import Imported

logger = logging.getLogger(__name__)

_TO_LABEL = "{0.images} frames. Fill in {0.labels}, then run: phier adapt"


def register(commands: Commands) -> None:
    parser = commands.add_parser("import", help="Make a dataset from a recording, photographs or other labels.")
    kinds = parser.add_subparsers(required=True, metavar="KIND")

    add_bag_geometry(bag_parser := add_command(kinds, "bag", run_bag, "out"))
    bag = bag_parser.add_argument
    bag("source", metavar="BAG", type=Path, help="a rosbag2 folder, or an .mcap, .db3 or .bag file")
    bag("--topic", action="append", default=[], help="may be repeated (default: every image topic)")
    video = add_command(kinds, "video", run_video, "out").add_argument
    video("source", metavar="VIDEO", type=Path, help="a file that FFmpeg reads, such as an .mp4 or .mkv")
    for add in (bag, video):
        add("--query", action="append", default=[], help="a fact to label in each frame; may be repeated")
        add("--count", type=at_least(1), default=20, help="frames from each camera, evenly spread (default: 20)")
        add("--every", type=_seconds, metavar="SECONDS", help="take a frame this often, in place of --count")

    add = (plan := add_command(kinds, "plan", run_plan, "out", "model")).add_argument
    add("plan", metavar="PLAN", type=Path, help='lines such as "4.5: (pull drawer) [10]"; add "; failed" to a failure')
    add("source", metavar="RECORDING", type=Path, help="a bag, a video or a folder of pictures")
    add("--domain", type=Path, required=True)
    add("--problem", type=Path, required=True)
    add("--bindings", type=Path)
    add("--rate", type=positive, help="frames a second: those of a folder, or the most to take from a bag or a video")
    add("--count", type=at_least(1), default=10, help="the most frames of each action and each pause (default: 10)")
    add("--topic", help="a bag's camera, if it has several")
    add_bag_geometry(plan)

    add = add_command(kinds, "folders", run_folders, "out").add_argument
    add("source", metavar="DIR", type=Path, help='holds folders such as "Open(drawer)/true" and "Open(drawer)/false"')
    add("--query", help="the one fact, if DIR itself holds the true and false folders")

    add = (labels := add_command(kinds, "labels", run_labels, "out")).add_argument
    add("source", metavar="EXPORT", type=Path, help="an export's .zip, its folder, or one of its files")
    add("--complete", action="store_true", help="every object has a box, so a name that has none in an image is absent")
    add(
        "--unticked-false", action="store_true", help="every checkbox was looked at, so one that is not ticked is false"
    )
    add("--images", type=Path, metavar="DIR", help="where the images are, if not in the export")
    add(
        "--category",
        type=_meaning,
        action="append",
        default=[],
        metavar="NAME=MEANING",
        help='what a category stands for: an object, or a fact, as in "door_open=Open(door)"; may be repeated',
    )
    add("--query", action="append", default=[], help="a further fact to label in each image; may be repeated")
    kinds.add_parser("coco", parents=[labels], add_help=False, help="Another name for labels.")

    add = add_command(kinds, "calvin", run_calvin, "out").add_argument
    add("source", metavar="DIR", type=Path, help="a folder of episode_*.npz, or one with training/ and validation/")
    add("--scene", required=True, help="the desk, A to D, which decides the blocks' order in scene_obs")
    add("--stride", type=at_least(1), default=1, help="take every so many time steps; 30 is one a second (default: 1)")
    add(
        "--steps",
        type=at_least(0),
        nargs=2,
        metavar=("FIRST", "LAST"),
        help="only these, for a folder of several desks",
    )

    add = add_command(kinds, "phier", run_authors, "out").add_argument
    add("source", metavar="DIR", type=Path, help="calvin/, behavior/ or real_behavior/")


def _seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is no length of time; give a number above 0")
    return float(text)


def _meaning(text: str) -> tuple[str, str]:
    name, _, meaning = (part.strip() for part in text.rpartition("="))
    if not name or not meaning:
        raise argparse.ArgumentTypeError(f'{text} is not NAME=MEANING, as in "door_open=Open(door)"')
    return name, meaning


def run_bag(options: argparse.Namespace) -> None:
    """Sample a rosbag's frames with their depth, and write a CSV for their labels. Needs no ROS."""
    from phier.data.importers.recording import import_bag

    result = import_bag(
        options.source, options.out, options.count, options.every, options.topic, options.query, bag_geometry(options)
    )
    _show(options, result, _TO_LABEL.format(result))


def run_video(options: argparse.Namespace) -> None:
    """Sample a video's frames, and write a CSV for their labels."""
    from phier.data.importers.recording import import_video

    result = import_video(options.source, options.out, options.count, options.every, options.query)
    _show(options, result, _TO_LABEL.format(result))


def run_plan(options: argparse.Namespace) -> None:
    """Label a recording with the preconditions and effects of the actions that the robot did in it."""
    from phier.data.recordings.footage import Footage
    from phier.planning.bindings import Bindings
    from phier.planning.logs.importer import import_plan
    from phier.planning.model_terms import ModelTerms
    from phier.planning.pddl.task import Task

    task, bindings = Task.read(options.domain, options.problem), Bindings.read(options.bindings)
    footage = Footage.open(options.source, options.topic, options.rate, bag_geometry(options))
    given = task, bindings, ModelTerms.of(options.model), options.out, options.count, options.rate
    _show(options, import_plan(options.plan, footage, *given))


def run_folders(options: argparse.Namespace) -> None:
    """Read photographs that are sorted into true and false folders."""
    from phier.data.importers.folders import import_folders

    _show(options, import_folders(options.source, options.out, options.query))


def run_labels(options: argparse.Namespace) -> None:
    """Read boxes and labels in the formats COCO, YOLO, Pascal VOC and LabelMe."""
    from phier.data.importers.labels.importer import import_labels

    given = options.images, options.category, options.query, options.complete, options.unticked_false
    _show(options, import_labels(options.source, options.out, *given))


def run_calvin(options: argparse.Namespace) -> None:
    """Read CALVIN's episode files, and label them from their scene_obs."""
    from phier.sim.calvin.importer import import_calvin

    _show(options, import_calvin(options.source, options.out, options.scene, options.stride, options.steps))


def run_authors(options: argparse.Namespace) -> None:
    """Read one of the PHIER authors' sets."""
    from phier.data.importers.authors import import_authors

    _show(options, import_authors(options.source, options.out))


def _show(options: argparse.Namespace, result: Imported, text: str = "") -> None:
    for warning in result.warnings:
        logger.warning("warning: %s", warning)
    show(options, asdict(result), text or f"{result.images} images and {result.facts} facts in {result.labels}")
