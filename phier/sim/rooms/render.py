"""Render rooms into a folder of outlines: seeded, in parallel, and resumable."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from phier.core.errors import OutputExistsError
from phier.data.outlines import Outlines, shard_file
from phier.sim.kit.stage import require_pybullet
from phier.sim.render import worker_pool
from phier.sim.rooms.views import look_around
from phier.storage.dataset_folder import claim_folder, read_info

ROOMS_A_SHARD = 50
VERSION = 2  # raise it when a seed gives other rooms, so that no folder is continued with those


def render_rooms(out: Path, count: int, seed: int, workers: int, furniture: bool = False) -> int:
    """Bring `out` up to `count` rooms, in whole shards, and return how many that is."""
    require_pybullet()
    source: dict[str, object] = {"scene": "furniture" if furniture else "rooms", "seed": seed}
    if read_info(out).get("source") == source:  # it has no version
        raise OutputExistsError(out, "rooms of another release, which can be fitted on but not added to")
    claim_folder(out, source | {"version": VERSION})
    shards = math.ceil(count / ROOMS_A_SHARD)
    todo = [index for index in range(shards) if not shard_file(out, index).exists()]
    with worker_pool(workers) as pool:
        done = pool.map(partial(_render_shard, out, seed, furniture), todo)
        list(tqdm(done, "rendering", shards, initial=shards - len(todo), unit="shard", mininterval=1))
    return shards * ROOMS_A_SHARD


def _render_shard(out: Path, seed: int, furniture: bool, index: int) -> None:
    rooms = (look_around(np.random.default_rng([seed, index, room]), furniture) for room in range(ROOMS_A_SHARD))
    Outlines.join([view for views in rooms for view in views]).write(shard_file(out, index))
