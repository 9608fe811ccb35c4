"""A dataset with no pictures: each object's box, outline and points, and labels for pairs. It is a folder of shards."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from phier.core.errors import DatasetError
from phier.core.files import check_version, replacing

FORMAT_VERSION = 1
UNLABELLED = -1
PREDICATES = ("Beneath", "InFrontOf", "Inside", "LeftOf", "NextTo", "OnLeft", "OnTop", "Stacked", "Touching")
# The standard deviation of a box's edge, in its sizes, is drawn between these. They match OWL-ViT's errors.
JITTER = 0.015, 0.11


class Outlines(NamedTuple):
    """K objects and N pairs, of any number of frames. Boxes are x0, y0, x1, y1 as shares of the picture."""

    forms: np.ndarray  # (K,) text
    aspects: np.ndarray  # (K,): its picture's width over its height
    detected: np.ndarray  # (K, 4): as a detector would draw it, but for its jitter
    boxes: np.ndarray  # (K, 4): around its outline
    outlines: np.ndarray  # (K, G, G) uint8, within that box, with a segmenter's faults
    points: np.ndarray  # (K, P, 3) float16: right, ahead and up from the camera, in metres; all 0 if it has no depth
    pairs: np.ndarray  # (N, 2) into K
    labels: np.ndarray  # (N, PREDICATES) int8: 1, 0 or UNLABELLED

    @staticmethod
    def join(parts: Sequence[Outlines]) -> Outlines:
        starts = np.cumsum([0, *(len(part.forms) for part in parts)])
        shifted = (part._replace(pairs=part.pairs + start) for part, start in zip(parts, starts, strict=False))
        return Outlines(*map(np.concatenate, zip(*shifted, strict=True)))

    def write(self, file: Path) -> None:
        with replacing(file) as scratch, scratch.open("wb") as stream:
            np.savez(stream, allow_pickle=False, format_version=FORMAT_VERSION, **self._asdict())

    @staticmethod
    def read(file: Path) -> Outlines:
        try:
            with np.load(file, allow_pickle=False) as stored:
                check_version(int(stored["format_version"]), FORMAT_VERSION, file, DatasetError)
                return Outlines(*(stored[name] for name in Outlines._fields))
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            raise DatasetError(f"{file} is damaged ({error}). Delete it, and run `phier render rooms` again") from error


def shard_file(folder: Path, index: int) -> Path:
    return folder / f"outlines-{index:05}.npz"


def shard_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("outlines-*.npz"))
