"""One camera's pictures in order, from a video, a bag or a folder."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from phier.core.errors import DatasetError, ImageError
from phier.core.images import PICTURES, read_image
from phier.data.recordings.bag import read_bag
from phier.data.recordings.cameras import picture_topics, survey
from phier.data.recordings.frame import Damage, Frame
from phier.data.recordings.geometry import BagGeometry, Declared, Geometry
from phier.data.recordings.video import read_video

logger = logging.getLogger(__name__)

BAGS = (".bag", ".mcap", ".db3", ".zstd")
SECOND = 1e9


@dataclass(frozen=True)
class Footage:
    source: Path
    read: Callable[[], Iterator[Frame | Damage]]
    camera: str
    times: list[int]  # of its frames
    declared: Declared
    geometry: BagGeometry | None

    @staticmethod
    def open(source: Path, topic: str | None, rate: float | None, declared: Declared | None = None) -> Footage:
        """`rate` is the frames a second of a folder of pictures. A bag with several cameras needs a `topic`."""
        if not source.exists():
            raise DatasetError(f"there is nothing at {source}. Give a video, a bag or a folder of pictures")
        files = sorted(source.iterdir(), key=_natural_order) if source.is_dir() else [source]
        declared = declared or Declared()
        if is_bag := any(one.suffix.lower() in BAGS for one in files):
            read: Callable[[], Iterator[Frame | Damage]] = partial(read_bag, source)
        elif topic or declared.depth_topics or declared.depth_scale:
            raise DatasetError(f"{source} is no bag. Leave out --topic, --depth-topic and --depth-scale")
        elif source.is_dir():
            if rate is None:
                raise DatasetError(f"the pictures in {source} have no times. Give their frames a second with --rate")
            pictures = [one for one in files if one.suffix.lower() in PICTURES and not one.name.startswith(".")]
            read = partial(_read_pictures, pictures, source.name, rate)
        else:
            read = partial(read_video, source)
        cameras, warnings = survey(read())
        if not cameras:
            cause = "; ".join(warnings[:3]) or "it holds no picture"
            raise DatasetError(f"cannot read a frame of {source}: {cause}. Give a video, a bag or a folder of pictures")
        chosen = picture_topics(source, cameras, [topic] if topic else [], declared.depth_topics)[0]
        if len(chosen) != 1:
            raise DatasetError(f"{source} has {len(chosen)} cameras. Choose one with --topic: {', '.join(cameras)}")
        geometry = BagGeometry(source, cameras, chosen, declared) if is_bag else None
        return Footage(source, read, chosen[0], cameras[chosen[0]].times, declared, geometry)

    @property
    def rate(self) -> float:
        """The usual frames a second."""
        steps = np.diff(self.times)
        return SECOND / float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0

    def pictures(self) -> Iterator[tuple[float, np.ndarray | None, Geometry]]:
        """Each with its seconds since the first; None for one that is broken. Losses are logged at the end."""
        faults: Counter[str] = Counter()
        damages: dict[str, None] = {}
        for item in self.read():
            if isinstance(item, Damage):
                damages[item.warning] = None
            elif item.camera == self.camera:
                geometry = Geometry(up=self.declared.up)
                try:
                    picture = item.picture()
                except ImageError as error:
                    picture, faults[str(error)] = None, faults[str(error)] + 1
                if self.geometry and picture is not None:
                    geometry = self.geometry.of(self.camera, item.time, picture)
                yield (item.time - self.times[0]) / SECOND, picture, geometry
        if faults.total() == len(self.times):
            raise DatasetError(f"no frame of {self.source} is a picture: {next(iter(faults))}")
        for warning in (*damages, *(self.geometry.warnings if self.geometry else ())):
            logger.warning("warning: %s", warning)
        if faults:
            logger.warning("warning: left out %d frames; the first because %s", faults.total(), next(iter(faults)))


def _read_pictures(files: list[Path], camera: str, rate: float) -> Iterator[Frame]:
    return (Frame(camera, round(index * SECOND / rate), partial(read_image, one)) for index, one in enumerate(files))


def _natural_order(path: Path) -> list[int | str]:
    """9.png comes before 10.png."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", path.name))]
