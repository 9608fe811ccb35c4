"""phier ask"""

from __future__ import annotations

import argparse
import math
from pathlib import Path

import phier
from phier.cli.common import VLM, Commands, add_command, show, vlm_of
from phier.cli.depth import add_geometry, geometry
from phier.cli.objects import as_json, check_drawing, write_drawing
from phier.core.text_table import table


def register(commands: Commands) -> None:
    parser = add_command(commands, "ask", run, "model", "detector", "device", "draw", *VLM)
    parser.add_argument("image", metavar="IMAGE", type=Path)
    parser.add_argument("queries", metavar="QUERY", nargs="+", help='such as "Open(drawer)" or "(not (open drawer))"')
    parser.add_argument(
        "--box",
        type=_named_box,
        action="append",
        default=[],
        metavar="NAME=X0,Y0,X1,Y1",
        help="an object that you have found, in pixels; repeat it for more, also of one name",
    )
    add_geometry(parser)


def _named_box(text: str) -> tuple[str, list[float]]:
    name, _, corners = text.partition("=")
    try:
        x0, y0, x1, y1 = map(float, corners.strip(" []()").replace(",", " ").split())
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a name and four numbers. Write cup=10,20,110,140") from None
    return name, [x0, y0, x1, y1]


def run(options: argparse.Namespace) -> None:
    """Answer queries about an image with TRUE, FALSE or UNKNOWN."""
    from phier.core.images import read_image
    from phier.core.observation import Observation

    image, given = read_image(options.image), dict[str, list[list[float]]]()
    for name, box in options.box:
        given.setdefault(name, []).append(box)
    Observation.of(image, given, **geometry(options))  # bad input is refused before the model loads
    check_drawing(options.draw, options.image, options.depth)
    model = phier.load(options.model, options.device, detector=options.detector, **vlm_of(options))
    answers = model.ask(image, options.queries, given, **geometry(options))
    rows = [
        {
            "query": answer.query,
            "truth": answer.truth.name,
            "probability": None if math.isnan(answer.probability) else answer.probability,
            "reason": answer.reason,
        }
        for answer in answers
    ]
    content = [row | {"objects": list(map(as_json, one.objects))} for row, one in zip(rows, answers, strict=True)]
    show(options, content, table([list(row.values()) for row in rows]))
    write_drawing(options.draw, image, [one for answer in answers for one in answer.objects], answers)
