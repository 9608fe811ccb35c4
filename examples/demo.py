"""A planner puts something away in a kitchen, and later fetches it from memory. With --blocks it builds a tower."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from examples.blocks import episode as blocks
from examples.blocks import lesson as blocks_lesson
from examples.kitchen import episode as kitchen
from examples.kitchen import lesson as kitchen_lesson
from examples.kitchen.robot import Robot
from examples.rig import taught_node
from phier import PhierError

LINES, LINE = 4, 20  # of the story, under the pictures; pixels a line
WIDTH, MILLISECONDS = 640, 1100
KITCHEN_SEED, TOWER_SEED = 2, 1002
BOTCHED = (1,)  # the numbers of the actions that fail in the kitchen


def draw(pictures: list[np.ndarray], story: list[str]) -> Image.Image:
    """The latest goal stays on the first line."""
    top, story = (
        Image.fromarray(np.hstack(pictures)),
        story[max(at for at, line in enumerate(story) if line.startswith("goal")) :],
    )
    top = top.resize((WIDTH, top.height * WIDTH // top.width))
    frame = Image.new("RGB", (top.width, top.height + LINES * LINE + 8), "#181818")
    frame.paste(top)
    lines = [story[0], *story[1:][1 - LINES :]]
    for row, line in enumerate(lines):
        ink = "#ffb347" if line.startswith(("**", "surprise")) else "white" if line is lines[-1] else "#999999"
        ImageDraw.Draw(frame).text((8, top.height + 4 + row * LINE), line, ink, ImageFont.load_default(LINE - 5))
    return frame


def put_away(seed: int, report: blocks.Report) -> bool:
    with taught_node("household", kitchen.TOPICS, partial(kitchen_lesson.write_lesson, seed)) as rig:
        return kitchen.Episode(rig, Robot(seed, BOTCHED), report).run().reached


def build_tower(height: int, seed: int, report: blocks.Report) -> bool:
    with taught_node("household", blocks.TOPICS, partial(blocks_lesson.write_lesson, height, seed)) as rig:
        return blocks.Episode(rig, height, seed, report).run().reached


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument(
        "--blocks", type=int, choices=range(3, 7), help="a tower of so many, of which one is knocked off"
    )
    parser.add_argument("--seed", type=int, default=argparse.SUPPRESS, help="of the scene and the goal")
    parser.add_argument("--animation", type=Path, default=Path("runs/demo.gif"), help="the file to write")
    options = parser.parse_args()
    seed = getattr(options, "seed", TOWER_SEED if options.blocks else KITCHEN_SEED)
    story: list[str] = []
    frames: list[Image.Image] = []

    def report(line: str, pictures: list[np.ndarray]) -> None:
        print(line, flush=True)
        story.append(line)
        frames.append(draw(pictures, story))

    try:
        reached = build_tower(options.blocks, seed, report) if options.blocks else put_away(seed, report)
    except PhierError as error:
        sys.exit(f"the demo cannot go on: {error}")
    options.animation.parent.mkdir(parents=True, exist_ok=True)
    durations = [MILLISECONDS * (2 if line.startswith(("goal", "**", "surprise", "the goal")) else 1) for line in story]
    frames[0].save(options.animation, save_all=True, append_images=frames[1:], duration=durations, loop=0)
    print(f"\nIn the simulator the goal is {'' if reached else 'NOT '}reached. Wrote {options.animation}.")
    sys.exit(0 if reached else 1)


if __name__ == "__main__":
    main()
