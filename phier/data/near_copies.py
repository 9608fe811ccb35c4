"""Tell copies of a picture, also resized, compressed or exposed otherwise, from new views."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from phier.core.images import check_size, naming_faults, read_image, register_heic
from phier.data.dataset import Sample

SIDE, GREY, DARKEST = 16, 128, 48  # a thumbnail's mean is brought to GREY, as far as one of DARKEST would be
SAME = 10  # of 255. In a near copy no cell differs by more.


def shrink(image: Path, side: int, resampling: Image.Resampling) -> Image.Image:
    register_heic()
    with naming_faults(str(image)), Image.open(image) as opened:
        check_size(*opened.size)
        opened.draft("RGB", (128, 128))  # a JPEG is then decoded small, which is many times quicker
        return Image.fromarray(read_image(opened)).resize((side, side), resampling)


def thumbnails_of(images: Iterable[Path]) -> np.ndarray:
    """(n, 3 * SIDE * SIDE) uint8."""
    smooth = Image.Resampling.BILINEAR  # so that an edge which shifts by a pixel changes little
    cells = np.array([shrink(image, SIDE, smooth) for image in images], float).reshape(-1, 3 * SIDE * SIDE)
    exposed: np.ndarray = cells * GREY / cells.mean(1, keepdims=True).clip(DARKEST)
    return exposed.round().clip(0, 255).astype(np.uint8)


def have_copies(thumbnails: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each, whether it has a near copy among the others."""
    return np.asarray(KDTree(others).query_ball_point(thumbnails, SAME, p=np.inf, return_length=True) > 0)


def scenes_of(samples: Sequence[Sample], thumbnails: np.ndarray) -> np.ndarray:
    """A number for each sample, which it shares with its group, its near copies, and theirs."""
    last = {one.group: at for at, one in enumerate(samples)}
    grouped = [(at, last[one.group] if one.group else at) for at, one in enumerate(samples)]
    links = np.vstack([grouped, KDTree(thumbnails).query_pairs(SAME, p=np.inf, output_type="ndarray")])
    graph = coo_matrix((np.ones(len(links), bool), tuple(links.T)), (len(samples),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])
