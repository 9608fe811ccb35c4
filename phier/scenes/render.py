"""Render a scene into a dataset folder: seeded, in parallel, and resumable."""

from __future__ import annotations

import json
import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from phier.data.layout import FORMAT_VERSION, INFO_FILE, JSONL_FILE, read_info
from phier.errors import OutputExistsError
from phier.files import write_json
from phier.scenes.contact_sheet import draw_contact_sheet
from phier.scenes.frame import Scene

CONTACT_SHEET = "contact_sheet.png"
SPLIT_CYCLE = ("train",) * 4 + ("val", "test") + ("train",) * 4
SPLIT_RUN = 4  # neighbouring frames share a split, so that each split gets every variant of a scene

_scene: Scene  # of this worker process


def render_dataset(scene: Scene, out: Path, count: int, seed: int, workers: int, split: str | None = None) -> int:
    """Bring `out` up to `count` frames, and return how many it holds. Frame i depends on the seed and i alone.

    Frames go to train, val and test as 8:1:1, unless `split` names one for all of them.
    """
    done = _resume(out, {**scene.describe(), "seed": seed, "split": split})
    if done < count:
        pool = ProcessPoolExecutor(min(workers, count - done), multiprocessing.get_context("spawn"), _start, (scene,))
        try:
            rows = pool.map(partial(_render_row, out, seed, split), range(done, count))
            with (out / JSONL_FILE).open("a", encoding="utf-8") as labels:
                for row in tqdm(rows, "rendering", initial=done, total=count, unit="frame"):
                    print(json.dumps(row), file=labels, flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    draw_contact_sheet(out, out / CONTACT_SHEET)
    return max(done, count)


def _resume(out: Path, source: dict[str, object]) -> int:
    """Claim `out` for these settings, and count its finished frames."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        found = read_info(out).get("source")
        if found != source:
            raise OutputExistsError(out, f"frames rendered with other settings ({found})" if found else "other files")
    else:
        write_json(out / INFO_FILE, {"format_version": FORMAT_VERSION, "source": source})
    for folder in ("images", "masks"):
        (out / folder).mkdir(exist_ok=True)
    with (out / JSONL_FILE).open("a+b") as labels:
        labels.seek(0)
        content = labels.read()
        labels.truncate(content.rfind(b"\n") + 1)  # drop a line that a crash cut short
    return content.count(b"\n")


def _start(scene: Scene) -> None:
    global _scene
    _scene = scene
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    silence = os.open(os.devnull, os.O_WRONLY)  # PyBullet prints from C; errors still reach the parent
    os.dup2(silence, 1)
    os.dup2(silence, 2)


def _render_row(out: Path, seed: int, split: str | None, index: int) -> dict[str, object]:
    frame = _scene.render(index, np.random.default_rng([seed, index]))
    image, mask = f"images/{index:06d}.png", f"masks/{index:06d}.png"
    Image.fromarray(frame.image).save(out / image)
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
    }
