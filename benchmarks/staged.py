"""Films that are staged on photographs: a thing is pasted in, and is then covered, taken away or swapped."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from phier.core.images import read_image
from phier.data.dataset import read_dataset

WIDTH, HEIGHT, NOISE = 400, 300, 2  # the noise is a standard deviation in levels
THINGS, LEAST_SIDE = ("cup", "bowl", "apple", "orange", "donut", "vase", "mouse", "bottle"), 40
BROWN, GREY, STEPS = (150, 110, 70), (110, 110, 115), 7

Box = tuple[int, int, int, int]
Paint = tuple[int, int, int] | np.ndarray  # a colour or a picture


class Shot(NamedTuple):
    pixels: np.ndarray
    mask: np.ndarray | None  # of what shows of the thing, if that is half of it


@dataclass(frozen=True)
class Stage:
    backdrop: np.ndarray
    thing: np.ndarray  # the oval within a labelled box of another photograph
    corner: tuple[int, int]
    other: np.ndarray  # a third photograph, for what has a texture
    rival: np.ndarray  # another thing of the same size

    @property
    def box(self) -> Box:
        (x, y), (height, width) = self.corner, self.thing.shape[:2]
        return x, y, x + width, y + height

    def around(self, margin: int, across: int = 0, down: int = 0) -> np.ndarray:
        """The mask of the thing's box, grown and moved."""
        x0, y0, x1, y1 = np.add(self.box, (across - margin, down - margin, across + margin, down + margin)).clip(0)
        mask = np.zeros((HEIGHT, WIDTH), bool)
        mask[y0:y1, x0:x1] = True
        return mask

    def shot(
        self,
        has_thing: bool = True,
        over: tuple[np.ndarray, Paint] | None = None,
        under: tuple[np.ndarray, Paint] | None = None,
    ) -> Shot:
        """`over` and `under` are a mask and its paint. The thing casts a shadow."""
        pixels, oval, (x0, y0, x1, y1) = self.backdrop.astype(np.float32), np.zeros((HEIGHT, WIDTH), np.uint8), self.box
        if under:
            np.copyto(pixels, np.asarray(under[1]), where=under[0][..., None])
        if has_thing:
            cv2.ellipse(oval, (((x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2), (x1 - x0 - 1, y1 - y0 - 1), 0), 1, -1)
            pixels *= 1 - 0.35 * cv2.blur(np.roll(oval, (4, 5), (0, 1)).astype(np.float32), (5, 5))[..., None]
            np.copyto(pixels[y0:y1, x0:x1], self.thing, where=oval[y0:y1, x0:x1, None] > 0)
        whole = oval.sum()
        if over:
            np.copyto(pixels, np.asarray(over[1]), where=over[0][..., None])
            oval[over[0]] = 0
        return Shot(pixels, oval > 0 if oval.sum() > whole / 2 else None)

    def lowered(self, paint: Paint) -> list[Shot]:
        """A board comes down before the thing."""
        drops = np.linspace(-self.thing.shape[0] - 50, 0, STEPS).astype(int)
        return [self.shot(), *(self.shot(over=(self.around(35, down=one), _moved(paint, 0, one))) for one in drops)]

    def swept(self) -> list[Shot]:
        """A shaded arm comes from the side, and stops before the thing."""
        shading = np.array(GREY) * (0.85 + 0.3 * np.cos((np.arange(WIDTH) - self.box[0]) / 25))[:, None]
        shots, paint = [self.shot()], np.broadcast_to(shading, (HEIGHT, WIDTH, 3))
        for across in np.linspace(-self.thing.shape[1] - 25, 0, STEPS - 2).astype(int):
            arm = np.logical_or.accumulate(self.around(12, across)[::-1])[::-1]
            shots.append(self.shot(over=(arm, _moved(paint, across, 0))))
        return shots

    def lit(self, shot: Shot, gain: float) -> Shot:
        """The part of the picture around the thing."""
        return shot._replace(pixels=shot.pixels * np.where(self.around(45), gain, 1)[..., None])


def _moved(paint: Paint, across: int, down: int) -> Paint:
    return np.roll(paint, (down, across), (0, 1)) if np.ndim(paint) == 3 else paint


def _warmed(shot: Shot) -> Shot:
    return shot._replace(pixels=shot.pixels * (1.18, 1, 0.8))


def _shaken(shot: Shot) -> Shot:
    """With a shear, which a stream's model of the camera lacks."""
    motion = np.array([[1, 0.02, 3], [0, 0.985, -2]])
    return shot._replace(pixels=cv2.warpAffine(shot.pixels, motion, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE))


def _own_colour(stage: Stage) -> np.ndarray:
    return np.asarray(np.median(stage.backdrop[stage.around(10)], 0))


def _fingers(stage: Stage) -> np.ndarray:
    return np.asarray(np.logical_or.accumulate(stage.around(10, down=-stage.thing.shape[0] // 2)[::-1])[::-1])


def _rival(stage: Stage) -> Stage:
    return replace(stage, thing=stage.rival)


def _elsewhere(stage: Stage) -> Stage:
    return replace(stage, backdrop=stage.other)


def _aside(stage: Stage) -> Stage:
    return replace(stage, corner=(stage.corner[0] - 75, stage.corner[1] - 60))


Story = Callable[[Stage], Sequence[Shot]]
COVERED: dict[str, Story] = {
    "A brown board comes down": lambda stage: stage.lowered(BROWN),
    "A board of its surroundings' colour comes down": lambda stage: stage.lowered(_own_colour(stage)),
    "A patterned board comes down": lambda stage: stage.lowered(stage.other),
    "An arm comes, and the white balance shifts": lambda stage: [*(shots := stage.swept()), _warmed(shots[-1])],
    "A brown board is there in the next frame": lambda stage: [
        stage.shot(),
        stage.shot(over=(stage.around(35), BROWN)),
    ],
}
REMOVED: dict[str, Story] = {
    "Nothing else changes": lambda stage: [stage.shot(), stage.shot(False)],
    "The white balance shifts": lambda stage: [stage.shot(), _warmed(stage.shot(False))],
    "That part gets 30% brighter": lambda stage: [stage.shot(), stage.lit(stage.shot(False), 1.3)],
    "A hard shadow falls there": lambda stage: [stage.shot(), stage.lit(stage.shot(False), 0.55)],
    "The camera is jolted": lambda stage: [stage.shot(), _shaken(stage.shot(False))],
    "It goes behind an arm, and that part gets brighter": lambda stage: [
        *stage.swept(),
        stage.lit(stage.shot(False), 1.3),
    ],
    "It goes with its tray": lambda stage: [stage.shot(under=(stage.around(18), BROWN)), stage.shot(False)],
    "It goes with the gripper": lambda stage: [stage.shot(under=(_fingers(stage), GREY)), stage.shot(False)],
}
SAME: dict[str, Story] = {
    "An arm passes before it": lambda stage: [*stage.swept(), stage.shot()],
    "That part gets 30% brighter": lambda stage: [stage.shot(), stage.lit(stage.shot(), 1.3)],
    "It is lifted out, and put back": lambda stage: [stage.shot(), stage.shot(False), stage.shot()],
    "It is put down elsewhere": lambda stage: [stage.shot(), _aside(stage).shot()],
}
SWAPPED: dict[str, Story] = {
    "Another is there in the next frame": lambda stage: [stage.shot(), _rival(stage).shot()],
    "Another is there once an arm has passed": lambda stage: [*stage.swept(), _rival(stage).shot()],
    "It goes, and another comes elsewhere": lambda stage: [stage.shot(), _aside(_rival(stage)).shot()],
    "The picture cuts to another scene": lambda stage: [stage.shot(), _elsewhere(_rival(stage)).shot()],
}


def stages(folder: Path, split: str, count: int, seed: int = 0) -> Iterator[Stage]:
    rng = np.random.default_rng(seed)
    samples = [one for one in read_dataset(folder) if one.split == split]
    boxes = [
        (sample.image, np.rint(box).astype(int))
        for sample in samples
        for name in THINGS
        for box in sample.boxes_by_name().get(name, ())
        if min(box[2] - box[0], box[3] - box[1]) >= LEAST_SIDE
    ]
    for row in rng.permutation(len(samples))[:count]:
        others = (row + rng.integers(1, len(samples))) % len(samples)
        backdrop, other = _resized(samples[row].image), _resized(samples[others].image)
        size, first = rng.integers(30, 60, 2), boxes[rng.integers(len(boxes))]
        second = (rest := [one for one in boxes if one[0] != first[0]])[rng.integers(len(rest))]
        thing, rival = (
            cv2.resize(read_image(source)[y0:y1, x0:x1], size, interpolation=cv2.INTER_AREA)
            for source, (x0, y0, x1, y1) in (first, second)
        )
        yield Stage(backdrop, thing, (int(rng.integers(90, 240)), int(rng.integers(115, 210))), other, rival)


def _resized(file: Path) -> np.ndarray:
    return np.asarray(cv2.resize(read_image(file), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA))
