"""Render a scene into a dataset folder: seeded, in parallel or in shards, and resumable."""

from __future__ import annotations

import json
import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from tqdm import tqdm

from phier.data.layout import FORMAT_VERSION, INFO_FILE, JSONL_FILE, read_info
from phier.errors import OutputExistsError
from phier.files import PARTIAL, write_json
from phier.scenes.contact_sheet import draw_contact_sheet
from phier.scenes.frame import Scene

CONTACT_SHEET = "contact_sheet.png"
SPLIT_CYCLE = ("train",) * 4 + ("val", "test") + ("train",) * 4
SPLIT_RUN = 4  # neighbouring frames share a split, so that each split gets every variant of a scene

_scene: Scene  # of this worker process


@dataclass(frozen=True)
class Shard:
    """Every `total`th frame, from frame `index`."""

    index: int = 0
    total: int = 1

    @property
    def labels_file(self) -> str:
        return JSONL_FILE if self.total == 1 else f"shard-{self.index}-of-{self.total}.jsonl"


def render_dataset(
    scene: Scene, out: Path, count: int, seed: int, workers: int, split: str | None = None, shard: Shard | None = None
) -> int:
    """Bring `out`, or one shard of it, up to `count` frames, and return how many that holds.

    Frame i depends on the seed and i alone. Frames go to train, val and test as 8:1:1, unless `split` names one for
    all of them. A run without a shard takes over the frames of any shards in `out`, and renders only the rest.
    """
    _claim(out, {**scene.describe(), "seed": seed, "split": split})
    shard = shard or Shard()
    done = len(_whole_lines(out / shard.labels_file, mend=True))
    todo = range(shard.index, count, shard.total)[done:]
    ready = _rows_of_shards(out) if shard.total == 1 else {}
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start, (scene,))
    try:
        rows = pool.map(partial(_render_row, out, seed, split), [index for index in todo if index not in ready])
        with (out / shard.labels_file).open("a", encoding="utf-8") as labels:
            for index in tqdm(todo, "rendering", initial=done, total=done + len(todo), unit="frame", mininterval=1):
                print(json.dumps(ready.get(index) or next(rows)), file=labels, flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    if shard.total == 1:
        draw_contact_sheet(out, out / CONTACT_SHEET)
    return done + len(todo)


def _claim(out: Path, source: dict[str, object]) -> None:
    """Several shards may claim one folder at once."""
    if out.is_file() or any(not path.name.startswith(PARTIAL) for path in out.glob("*")):
        found = read_info(out).get("source")
        if found != source:
            raise OutputExistsError(out, f"frames rendered with other settings ({found})" if found else "other files")
    else:
        write_json(out / INFO_FILE, {"format_version": FORMAT_VERSION, "source": source})
    for folder in ("images", "masks"):
        (out / folder).mkdir(exist_ok=True)


def _whole_lines(file: Path, mend: bool = False) -> list[bytes]:
    """Without a last line that a crash cut short, which `mend` also removes from the file."""
    content = file.read_bytes() if file.exists() else b""
    end = content.rfind(b"\n") + 1
    if mend and end < len(content):
        os.truncate(file, end)
    return content[:end].splitlines()


def _rows_of_shards(out: Path) -> dict[int, object]:
    """By frame, for the frames whose pictures are here too."""
    rows = (json.loads(line) for file in sorted(out.glob("shard-*-of-*.jsonl")) for line in _whole_lines(file))
    return {
        int(Path(row["image"]).stem): row
        for row in rows
        if (out / row["image"]).is_file() and (out / row["masks"]["image"]).is_file()
    }


def _start(scene: Scene) -> None:
    global _scene
    _scene = scene
    cv2.setNumThreads(1)  # the processes already fill the cores
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    silence = os.open(os.devnull, os.O_WRONLY)  # PyBullet prints from C; errors still reach the parent
    os.dup2(silence, 1)
    os.dup2(silence, 2)


def _render_row(out: Path, seed: int, split: str | None, index: int) -> dict[str, object]:
    frame = _scene.render(index, np.random.default_rng([seed, index]))
    image, mask = f"images/{index:06d}.png", f"masks/{index:06d}.png"
    Image.fromarray(frame.image).save(out / image, compress_level=1)
    Image.fromarray(frame.segments).save(out / mask)
    values = {name: value for value, name in enumerate(frame.objects, 1)}
    boxes = {name: Image.fromarray(frame.segments == value).getbbox() for name, value in values.items()}
    return {
        "image": image,
        "facts": frame.facts,
        "hidden_facts": frame.hidden_facts,
        "split": split or SPLIT_CYCLE[index // SPLIT_RUN % len(SPLIT_CYCLE)],
        "scene": frame.scene,
        "boxes": {name: box for name, box in boxes.items() if box},
        "masks": {"image": mask, "values": values},
        **({"attributes": frame.attributes} if frame.attributes else {}),
    }
