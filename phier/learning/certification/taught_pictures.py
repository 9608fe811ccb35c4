"""Record the pictures that a model learns from, and know them again."""

from __future__ import annotations

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from phier.core.query import name_key
from phier.data.cache import read_pixels
from phier.data.dataset import Sample
from phier.data.near_copies import have_copies, thumbnails_of
from phier.learning.digests import digest, picture_key
from phier.predicates.certificate import TaughtFrom
from phier.runtime.model import Model

VOID = "the model was certified, and teaching it voids that promise. Run phier certify on the new model"


def with_lessons(record: TaughtFrom, samples: Iterable[Sample]) -> TaughtFrom:
    new = (b64encode(one.tobytes()).decode() for one in thumbnails_of(sample.image for sample in samples))
    return record.model_copy(update={"thumbnails": tuple(dict.fromkeys([*record.thumbnails, *new]))})


def trained_on(samples: Iterable[Sample]) -> TaughtFrom:
    """There are too many for thumbnails."""
    return TaughtFrom(files=" ".join(sorted({_checksum(one.image) for one in samples})))


def has_lessons(model: Model) -> bool:
    return bool(model.readouts) or model.info.taught_from != TaughtFrom()


def were_taught(model: Model, samples: Sequence[Sample], thumbnails: np.ndarray) -> np.ndarray:
    """For each sample, whether the model learned from it or from a near copy, or may have."""
    record = model.info.taught_from
    stored = np.frombuffer(b"".join(map(b64decode, record.thumbnails)), np.uint8).reshape(-1, thumbnails.shape[1])
    files, unrecorded = set(record.files.split()), set(map(name_key, record.unrecorded))
    digests = {one for readout in model.readouts for one in readout.examples.pictures.tolist()}

    def is_known(sample: Sample) -> bool:
        boxed = not unrecorded.isdisjoint(map(name_key, sample.boxes))
        return (
            (boxed and sample.split in ("train", None))
            or bool(files and _checksum(sample.image) in files)
            or bool(digests and _lesson_digest(model, sample) in digests)
        )

    return np.asarray(have_copies(thumbnails, stored) | np.array(list(map(is_known, samples)), bool))


def _checksum(image: Path) -> str:
    return f"{zlib.crc32(image.read_bytes()):08x}"


def _lesson_digest(model: Model, sample: Sample) -> int:
    """All that releases 0.1 and 0.2 kept of the picture of a fact."""
    return digest(picture_key(read_pixels(sample, model.backbone.preprocessing.size)))
