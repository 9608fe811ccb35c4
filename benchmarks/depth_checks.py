"""How often right depth, intrinsics and up are refused, and how often wrong ones are. No network runs."""

from __future__ import annotations

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks import depth as answered
from benchmarks.record import RESULTS, write_result
from phier.core.depth import Intrinsics, Vector, in_millimetres, read_up
from phier.core.depth_checks import check_geometry
from phier.core.errors import DepthError
from phier.core.observation import Observation
from phier.core.turning import Turn
from phier.data.dataset import Sample, read_dataset
from phier.perception.cloud import Cloud
from phier.sim.camera import PLAIN_LIGHT
from phier.sim.kit.paint import any_surface
from phier.sim.kit.sensor import expose
from phier.sim.kit.shading import shade
from phier.sim.kit.stage import Stage
from phier.sim.rooms.arrange import Arranger
from phier.sim.rooms.views import aim, sensed

RENDERED, LEAST_COVER = (320, 240), 0.1  # pixels; and the share of them that a room must have depth in


class Shot(NamedTuple):
    picture: np.ndarray
    depth: np.ndarray
    intrinsics: Intrinsics
    up: Vector

    @staticmethod
    def of(sample: Sample) -> Shot:
        """The table tells up."""
        read = answered.Shot.of(sample)
        cloud = Cloud.of(read.depth, read.intrinsics, read.up)
        assert cloud
        return Shot(read.picture, read.depth, read.intrinsics, read_up(cloud.up))

    def is_refused(self) -> bool:
        try:
            Observation.of(self.picture, depth=self.depth, intrinsics=self.intrinsics, up=self.up)
        except DepthError:
            return True
        return False


def rendered(seed: int) -> Shot:
    """A room from across it, a head, a wrist or above. Every other one has a depth camera's noise and holes."""
    rng = np.random.default_rng(seed)
    room, stage = Arranger(rng).arrange_furniture() if seed % 3 == 0 else Arranger(rng).arrange(), Stage()
    stage.show(room.things)
    camera = replace(aim(room, rng), size=RENDERED)
    shot = camera.shoot(stage.sim, PLAIN_LIGHT)
    paints = [paint for one in room.things for paint in [any_surface(rng)] * len(one.parts)]
    picture = expose(shade(stage.sim, camera, shot, [*paints, any_surface(rng, 20)], rng), rng)
    forward = (camera.target - camera.eye) / np.linalg.norm(camera.target - camera.eye)
    right = np.cross(forward, camera.up) / np.linalg.norm(np.cross(forward, camera.up))
    focal = RENDERED[1] / 2 / np.tan(np.radians(camera.fov / 2))
    depth = np.where(shot.body < 0, np.nan, (shot.points - camera.eye) @ forward).astype(np.float32)
    depth = sensed(depth, focal, rng)[..., 2] if seed % 2 else depth
    up = read_up([right[2], np.cross(forward, right)[2], forward[2]])
    return Shot(picture, depth, Intrinsics(focal, focal, *((np.array(RENDERED) - 1) / 2).tolist()), up)


def _turned(shot: Shot, quarters: int) -> Shot:
    turn = Turn(quarters, *shot.depth.shape[::-1])
    return Shot(
        turn.image(shot.picture), turn.image(shot.depth), turn.intrinsics(shot.intrinsics), turn.vector(shot.up)
    )


def _cropped(shot: Shot, rng: Generator) -> Shot:
    """To between half and nine tenths of each side."""
    size = np.array(shot.depth.shape)
    (height, width), (fx, fy, cx, cy) = (kept := (size * rng.uniform(0.5, 0.9, 2)).astype(int)), shot.intrinsics
    top, left = rng.integers(size - kept).tolist()
    window = np.s_[top : top + height, left : left + width]
    return Shot(shot.picture[window], shot.depth[window], Intrinsics(fx, fy, cx - left, cy - top), shot.up)


def _holed(shot: Shot, rng: Generator) -> Shot:
    """About half of it, in blotches and in single pixels."""
    blotches = cv2.resize(rng.standard_normal((12, 16)), shot.depth.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return shot._replace(depth=np.where((blotches > 0.4) | (rng.random(blotches.shape) < 0.2), np.nan, shot.depth))


def _at(shot: Shot, metres: float) -> Shot:
    """The same scene so small or so large that it is typically this far away, in millimetres."""
    return shot._replace(depth=in_millimetres(shot.depth * (metres / np.nanmedian(shot.depth))))


def _shifted(shot: Shot, share: float, rng: Generator) -> Shot:
    """By this share of the width, in any direction."""
    (height, width), angle = shot.depth.shape, rng.uniform(0, 2 * np.pi)
    move = np.column_stack([np.eye(2), share * width * np.array([np.cos(angle), np.sin(angle)])])
    moved = cv2.warpAffine(shot.depth, move, (width, height), flags=cv2.INTER_NEAREST, borderValue=(0,))
    return shot._replace(depth=moved)


def _in_units(shot: Shot, metres: float) -> Shot:
    return shot._replace(depth=np.rint(np.nan_to_num(shot.depth) / metres).astype(np.uint16))


def _with_lens(shot: Shot, scale: float) -> Shot:
    return shot._replace(intrinsics=Intrinsics(*(one * scale for one in shot.intrinsics)))


def _with_gravity(shot: Shot) -> Shot:
    return shot._replace(up=read_up(np.negative(shot.up)))


Changes = dict[str, Callable[[Shot, Generator], Shot]]
RIGHT: Changes = {
    "as it is": lambda shot, _: _in_units(shot, 0.001),
    "sideways": lambda shot, rng: _turned(shot, int(rng.choice([1, 3]))),
    "upside down": lambda shot, _: _turned(shot, 2),
    "up only roughly given": lambda shot, _: shot._replace(up=(0.0, -1.0, 0.0)),
    "15 cm away": lambda shot, _: _at(shot, 0.15),
    "6 m away": lambda shot, _: _at(shot, 6),
    "cropped": _cropped,
    "half holes": _holed,
    "shifted by 0.8% of the width": lambda shot, rng: _shifted(shot, 0.008, rng),
}
WRONG: Changes = {
    "gravity as up": lambda shot, _: _with_gravity(shot),
    "gravity as up, sideways": lambda shot, _: _with_gravity(_turned(shot, 1)),
    "gravity as up, roughly": lambda shot, _: shot._replace(up=(0.0, 1.0, 0.0)),
    "metres in uint16": lambda shot, _: _in_units(shot, 1),
    "centimetres in uint16": lambda shot, _: _in_units(shot, 0.01),
    "centimetres in floats": lambda shot, _: shot._replace(depth=shot.depth * 100),
    "shifted by 4% of the width": lambda shot, rng: _shifted(shot, 0.04, rng),
    "shifted by 8% of the width": lambda shot, rng: _shifted(shot, 0.08, rng),
    "intrinsics of half the resolution": lambda shot, _: _with_lens(shot, 0.5),
    "intrinsics of 1.5 times": lambda shot, _: _with_lens(shot, 1.5),
    "intrinsics of twice": lambda shot, _: _with_lens(shot, 2),
}


def rates(shots: Iterator[Shot], seed: int) -> dict[str, Any]:
    """How many frames were refused after each change; and the median processor time of checking an unchanged one."""
    refused, times, rng = defaultdict[str, int](int), [], np.random.default_rng(seed)
    for shot in shots:
        for name, change in (RIGHT | WRONG).items():
            refused[name] += change(shot, rng).is_refused()
        start = time.process_time()
        check_geometry(*shot)
        times.append(1000 * (time.process_time() - start))
    counts = {kind: {name: refused[name] for name in names} for kind, names in (("right", RIGHT), ("wrong", WRONG))}
    return {"frames": len(times), "median_ms": float(np.median(times)), **counts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("dataset", type=Path, help="frames with depth and intrinsics")
    add("--renders", type=int, default=60, help="how many rooms are rendered")
    add("--seed", type=int, default=1000, help="of the first room, and of the changes")
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    cv2.setNumThreads(1)
    real = (Shot.of(one) for one in read_dataset(options.dataset) if one.depth)
    rooms = (one for one in map(rendered, count(options.seed)) if np.isfinite(one.depth).mean() > LEAST_COVER)
    content = {
        "seed": options.seed,
        "real": rates(real, options.seed),
        "rendered": rates(islice(rooms, options.renders), options.seed),
    }
    write_result(options.results / f"depth_checks_{options.dataset.name}.json", options.dataset, content)


if __name__ == "__main__":
    main()
