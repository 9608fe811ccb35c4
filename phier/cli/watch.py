"""phier watch"""

from __future__ import annotations

import argparse
import json
import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import phier
from phier.cli.common import Commands, add_command, positive
from phier.cli.depth import add_bag_geometry, bag_geometry
from phier.cli.objects import as_json
from phier.core.answer import MEMORY, Answer
from phier.core.errors import ConfigError
from phier.core.query import parse_query

if TYPE_CHECKING:
    from phier.data.recordings.footage import Footage

HEIGHT = 480  # of the drawn picture, in pixels


def register(commands: Commands) -> None:
    parser = add_command(commands, "watch", run, "model", "detector", "device")
    add = parser.add_argument
    add("source", metavar="VIDEO|BAG|FOLDER", type=Path)
    add("queries", metavar="QUERY", nargs="+", help='such as "Inside(cup, drawer)"')
    add("--recall", action="store_true", help="also answer about hidden objects, from memory")
    add("--memory", type=positive, default=MEMORY, metavar="SECONDS", help="how long they are remembered (%(default)g)")
    add("--draw", type=Path, metavar="OUT.mp4", help="write a video with the objects and the answers drawn on it")
    add("--topic", help="a bag's camera, if it has several")
    add("--rate", type=positive, default=10.0, help="frames a second of a folder of pictures (%(default)g)")
    add_bag_geometry(parser)


def run(options: argparse.Namespace) -> None:
    """Follow facts through a video, a bag or a folder of pictures, and list each change."""
    from tqdm import tqdm

    from phier.data.recordings.footage import Footage

    for query in options.queries:
        parse_query(query)
    _check_drawing(options.draw, options.source)
    changes = _changes(Footage.open(options.source, options.topic, options.rate, bag_geometry(options)), options)
    if options.json:
        print(json.dumps(list(changes), indent=2, allow_nan=False))
        return
    for change in changes:
        remark = change["reason"] or (f"remembered, {change['age']:.1f} s old" if change["age"] else "")
        tqdm.write(f"{change['time']:8.2f} s  {change['truth']:7}  {change['query']}  {remark}".rstrip())
        sys.stdout.flush()


def _check_drawing(out: Path | None, source: Path) -> None:
    from phier.data.recordings.video_writer import CODECS

    if out and (out.suffix.lower() not in CODECS or out.is_dir()):
        raise ConfigError(f"cannot draw to {out}. Give a file that ends with one of {', '.join(CODECS)}")
    if out and out.exists() and source.exists() and out.samefile(source):
        raise ConfigError(f"drawing to {out} would replace the video itself. Choose another file")


def _changes(footage: Footage, options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Each query's first answer, and each whose truth differs from the last, or that begins or ends as a memory."""
    from tqdm import tqdm

    from phier.core.drawing import draw
    from phier.data.recordings.video_writer import writing_video

    with ExitStack() as stack:
        add_picture = options.draw and stack.enter_context(writing_video(options.draw, footage.rate))
        stream = phier.load(options.model, options.device, detector=options.detector).stream(options.memory)
        queries, last = list(dict.fromkeys(options.queries)), dict[str, object]()
        frames = tqdm(footage.pictures(), "watching", len(footage.times), unit="frame", disable=None, delay=2)
        for index, (time, picture, geometry) in enumerate(frames):
            if picture is None:
                continue
            view = stream.look(picture, time=time, **geometry._asdict())
            answers = view.recall(queries) if options.recall else view.ask(queries)
            for answer in answers:
                if last.get(answer.query) != (state := (answer.truth, answer.age > 0)):
                    last[answer.query] = state
                    yield {"time": time, "frame": index, **_as_json(answer)}
            if add_picture:
                shown = [one for answer in answers for one in answer.objects]
                add_picture(draw([(picture, shown)], answers, HEIGHT, len(answers)))


def _as_json(answer: Answer) -> dict[str, object]:
    return {
        "query": answer.query,
        "truth": answer.truth.name,
        "probability": None if math.isnan(answer.probability) else answer.probability,
        "reason": answer.reason,
        "age": answer.age,
        "objects": list(map(as_json, answer.objects)),
    }
