"""phier find"""

from __future__ import annotations

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

import phier
from phier.cli.common import Commands, add_command, show
from phier.cli.depth import add_geometry, geometry
from phier.cli.objects import as_json, check_drawing, write_drawing
from phier.core.query import VISIBLE, parse_term
from phier.core.text_table import table

logger = logging.getLogger(__name__)


def register(commands: Commands) -> None:
    parser = add_command(commands, "find", run, "model", "detector", "device", "draw")
    parser.add_argument("image", metavar="IMAGE", type=Path)
    parser.add_argument("names", metavar="NAME", nargs="*", help='such as cup or "red block"; none lists all in view')
    add_geometry(parser)


def run(options: argparse.Namespace) -> None:
    """List the objects of each name in an image, best first, with their ids, scores, boxes and places."""
    from phier.core.images import read_image
    from phier.core.observation import Observation

    image, names = read_image(options.image), list(dict.fromkeys(map(parse_term, options.names)))
    Observation.of(image, **geometry(options))  # bad depth is refused before the model loads
    check_drawing(options.draw, options.image, options.depth)
    view = phier.load(options.model, options.device, detector=options.detector).look(image, **geometry(options))
    found = [] if names else view.objects()
    if not names and not found:
        logger.info("%s", view.why_blind() or "nothing that the model knows is seen. Name what to look for")
    for name, visible in zip(names, view.ask(f"{VISIBLE}({name})" for name in names), strict=True):
        instances = view.objects(name)
        found += [one for one in instances if one not in found]
        if not instances:
            logger.info("%s: %s", name, visible.reason or "not seen")
    rows: list[tuple[object, ...]] = [("object", "score", "x0,y0,x1,y1", "x,y,z (m)", "length,width,height (m)")]
    for one in found:
        place = _listed(one.position, 3), _listed(one.extent and one.extent.size, 3)
        rows.append((str(one), one.score, _listed(one.box, 0), *place))
    show(options, list(map(as_json, found)), table([row if options.depth else row[:3] for row in rows]))
    write_drawing(options.draw, image, found, ())


def _listed(numbers: Sequence[float] | None, digits: int) -> str | None:
    return ",".join(f"{one:.{digits}f}" for one in numbers) if numbers else None
