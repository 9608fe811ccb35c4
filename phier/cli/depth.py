"""The flags for depth, intrinsics and up."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phier.data.recordings.geometry import Declared


def numbers(example: str, *counts: int) -> Callable[[str], list[float]]:
    def parse(text: str) -> list[float]:
        try:
            values = [float(one) for one in text.translate(str.maketrans("[](),;", "      ")).split()]
        except ValueError:
            values = []
        if len(values) not in counts:
            raise argparse.ArgumentTypeError(f"{text!r} is not {counts[0]} numbers. Write {example}")
        return values

    return parse


def add_up(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--up",
        type=numbers("--up=0,-1,0", 3),
        metavar="X,Y,Z",
        help="away from gravity, with x right, y down and z forward: --up=0,1,0 for a camera that is upside down",
    )


def add_depth_scale(parser: argparse.ArgumentParser, default: str = "0.001") -> None:
    parser.add_argument(
        "--depth-scale",
        type=float,
        metavar="METRES",
        help=f"the metres in one unit of 16-bit depth (default: {default})",
    )


def add_geometry(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--depth", type=Path, metavar="FILE", help="a 16-bit PNG, registered to the image")
    add_depth_scale(parser)
    parser.add_argument(
        "--intrinsics",
        type=numbers("525,525,319.5,239.5", 4, 9),
        metavar="FX,FY,CX,CY",
        help="the image's focal lengths and centre in pixels, which --depth needs",
    )
    add_up(parser)


def add_bag_geometry(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--depth-topic",
        action="append",
        default=[],
        metavar="TOPIC",
        help="a bag's depth, where several topics may be it; may be repeated",
    )
    add_depth_scale(parser, "what a RealSense recording says, or else 0.001")
    add_up(parser)


def bag_geometry(options: argparse.Namespace) -> Declared:
    from phier.data.recordings.geometry import Declared

    return Declared(options.depth_topic, options.depth_scale, options.up)


def geometry(options: argparse.Namespace) -> dict[str, Any]:
    """As keywords of `Model.look`."""
    return {key: getattr(options, key) for key in ("depth", "depth_scale", "intrinsics", "up")}
