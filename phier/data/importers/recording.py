"""Frames from a rosbag or a video, and a CSV for their labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phier.core.depth import MILLIMETRES, in_millimetres
from phier.core.errors import DatasetError, ImageError
from phier.core.images import read_image
from phier.data.importers.output import Imported, Output, blank_rows, plain, spelt
from phier.data.recordings.bag import read_bag
from phier.data.recordings.cameras import picture_topics, survey
from phier.data.recordings.frame import Damage, Frame, Shows
from phier.data.recordings.geometry import BagGeometry, Declared
from phier.data.recordings.video import read_video


class Picture(NamedTuple):
    file: str  # in the dataset
    topic: str
    time: int  # by the recorder's clock


def import_bag(
    source: Path,
    out: Path,
    count: int,
    every: float | None,
    topics: Sequence[str],
    queries: Sequence[str],
    declared: Declared | None = None,
) -> Imported:
    """From each topic, `count` frames spread over the recording, or else one `every` so many seconds."""
    settings = {"importer": "bag", "name": source.resolve().name, "count": count, "every": every, "topics": [*topics]}
    asked, output, declared = spelt(queries), Output(out, settings), declared or Declared()
    cameras, warnings = survey(read_bag(source))
    if not cameras and warnings:
        raise DatasetError(f"cannot read a frame of {source}: {'; '.join(warnings[:3])}. Use a whole copy of the bag")
    if not cameras:
        raise DatasetError(f"{source} holds no Image, CompressedImage or video message. Record the camera's topic")
    chosen, left_out = picture_topics(source, cameras, topics, declared.depth_topics)
    geometry = BagGeometry(source, cameras, chosen, declared)
    warnings += left_out.values()
    doubtful = [topic for topic in chosen if cameras[topic].shows == Shows.PERHAPS_DEPTH]
    warnings += [f"{topic} may be depth, and not a picture. Look at its frames" for topic in doubtful]
    wanted = {topic: _sample(cameras[topic].times, count, every) for topic in chosen}
    pictures = _save(source, read_bag, wanted, output, warnings)
    rows = _save_geometry(pictures, geometry, output)
    warnings = [one for one in warnings if one not in map(left_out.get, geometry.used_topics)]
    if rows:
        output.write_jsonl(rows)
    return _finish(pictures, output, asked, [*warnings, *geometry.warnings])


def import_video(source: Path, out: Path, count: int, every: float | None, queries: Sequence[str]) -> Imported:
    settings = {"importer": "video", "name": source.resolve().name, "count": count, "every": every}
    asked, output = spelt(queries), Output(out, settings)
    cameras, warnings = survey(read_video(source))
    if not cameras:
        raise DatasetError(f"cannot read a frame of {source}. Give a whole video")
    wanted = {name: _sample(camera.times, count, every) for name, camera in cameras.items()}
    return _finish(_save(source, read_video, wanted, output, warnings), output, asked, warnings)


def _sample(times: list[int], count: int, every: float | None) -> set[int]:
    """Indices into `times`."""
    order = np.argsort(times, kind="stable")
    if every is None:
        return set(order[np.linspace(0, len(order) - 1, min(count, len(order))).round().astype(int)].tolist())
    periods = (np.array(times)[order] - min(times)) // (every * 1e9)
    return set(order[np.unique(periods, return_index=True)[1]].tolist())


def _save(
    source: Path,
    read: Callable[[Path], Iterator[Frame | Damage]],
    wanted: dict[str, set[int]],
    output: Output,
    warnings: list[str],
) -> list[Picture]:
    saved: list[Picture] = []
    faults: Counter[tuple[str, str]] = Counter()
    passed: Counter[str] = Counter()
    for frame in (item for item in read(source) if isinstance(item, Frame)):
        camera, index = frame.camera, passed[frame.camera]
        passed[camera] += 1
        if index in wanted.get(camera, ()):
            try:
                picture = frame.picture()
            except ImageError as error:
                faults[camera, str(error)] += 1
            else:
                file = output.save_image(f"{list(wanted).index(camera)}-{plain(camera)}-{index:06d}", picture)
                saved.append(Picture(file, camera, frame.time))
    warnings += [f"left out {number} frames of {camera}: {fault}" for (camera, fault), number in faults.items()]
    if not saved:
        raise DatasetError(f"no frame of {source} is a picture: {'; '.join(warnings)}")
    return saved


def _save_geometry(pictures: Sequence[Picture], geometry: BagGeometry, output: Output) -> list[dict[str, Any]]:
    """Return a row of labels.jsonl for each picture that has depth or up."""
    rows: dict[str, dict[str, Any]] = {}
    for picture in pictures:
        depth, intrinsics, up = geometry.of(picture.topic, picture.time, read_image(output.folder / picture.file))
        rows[picture.file] = {} if up is None else {"up": up}
        if depth is not None:
            file = output.save_image(Path(picture.file).stem, in_millimetres(depth), "depth")
            rows[picture.file] |= {"depth": file, "depth_scale": 1 / MILLIMETRES, "intrinsics": intrinsics}
    return [{"image": file, "facts": {}, **row} for file, row in sorted(rows.items()) if row]


def _finish(pictures: Sequence[Picture], output: Output, queries: Sequence[str], warnings: Sequence[str]) -> Imported:
    rows = blank_rows(sorted(one.file for one in pictures), queries)
    return Imported(output.write_csv(rows), len(pictures), 0, tuple(warnings))
