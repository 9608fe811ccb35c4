"""What the page is told of one picture."""

from __future__ import annotations

import io
import math
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from phier.core.answer import Answer
from phier.core.errors import ImageError
from phier.core.images import read_image
from phier.core.query import name_key
from phier.labelling.certifying import count_unseen
from phier.labelling.order import ENOUGH, ENOUGH_BOXED, count_boxed, count_labels
from phier.labelling.store import Picture, Store, names_in
from phier.labelling.worker import Worker
from phier.learning.certification.bounds import fewest

LONGEST_SIDE = 1600  # in pixels, as a picture is sent until the user zooms in

Json = dict[str, Any]


class Sent(NamedTuple):
    width: int  # of the picture itself
    height: int
    jpeg: bytes


def describe(store: Store, worker: Worker, number: int) -> Json:
    picture, pictures = store.picture(number), store.pictures().values()
    asked, listed = store.queries(), store.objects()
    try:
        size, fault = as_sent(picture)[:2], ""
    except ImageError as error:
        size, fault = (0, 0), str(error)
    worker.want(picture)
    guessing = not (fault or worker.fault or worker.has_guessed(picture, asked, listed))
    answers, found = {} if fault else worker.answers.get(number, {}), worker.found.get(number, {})
    labelled, boxed = [one for one in pictures if one.sample.facts], [one for one in pictures if one.boxes]
    counts, box_counts = count_labels(labelled), count_boxed(boxed)
    facts = list(dict.fromkeys([*asked, *picture.marks]))
    return {
        "number": number,
        "name": picture.name,
        "split": picture.sample.split,
        "size": size,
        "unreadable": fault,
        "queries": [
            {
                "query": str(fact),
                "mark": picture.mark(fact),
                "by_model": fact in picture.sample.model_labelled,
                "guess": _guess(answers[fact]) if fact in answers else None,
                "counts": [counts[fact, True], counts[fact, False]],
                "labels": sum(fact in one.sample.facts for one in labelled),
            }
            for fact in facts
        ],
        "objects": [
            {
                "name": name,
                "boxes": picture.boxes_of(name),
                "found": found.get(name, []),
                "nearby": _nearby(picture, name, boxed) if store.is_recording else [],
                "in_query": name in names_in(facts),
                "count": box_counts[name_key(name)],
                "labels": sum(one.boxes_of(name) is not None for one in boxed),
            }
            for name in names_in(facts, [*listed, *picture.boxes])
        ],
        "guessing": guessing,
        "model": {
            "loaded": worker.loaded,
            "fault": worker.fault,
            "predicates": worker.predicates,
            "taught": worker.is_taught,
        },
        "dataset": {
            "path": str(store.path),
            "pictures": len(pictures),
            "labelled": len(labelled),
            "enough": ENOUGH,
            "enough_boxed": ENOUGH_BOXED,
            "unseen": count_unseen(labelled, asked, worker.learned),
            "least": fewest(0, worker.share),
            "certified": worker.is_current("certify"),
        },
    }


def _guess(answer: Answer) -> Json:
    probability = None if math.isnan(answer.probability) else answer.probability
    return {"truth": answer.truth.name, "probability": probability, "reason": answer.reason, "source": answer.source}


def _nearby(frame: Picture, thing: str, boxed: Collection[Picture]) -> object:
    """The thing's boxes in the nearest other frame of the same camera that tells of it."""
    others = (one for one in boxed if one.number != frame.number and _camera(one) == _camera(frame))
    telling = (one for one in others if one.boxes_of(thing) is not None)
    nearest = min(telling, key=lambda one: abs(one.number - frame.number), default=None)
    return nearest.boxes_of(thing) if nearest else []


def _camera(frame: Picture) -> str:
    """An import names a frame by its camera and then its number."""
    return frame.name.rpartition("-")[0]


def as_sent(picture: Picture, whole: bool = False) -> Sent:
    image = picture.sample.image
    return _encode(image, image.stat().st_mtime_ns if image.exists() else 0, whole)


@lru_cache(maxsize=8)
def _encode(image: Path, changed: int, whole: bool) -> Sent:
    """Never the file itself: so it is upright as the model sees it, and a row cannot have another kind of file sent."""
    picture = Image.fromarray(read_image(image))
    size = picture.size
    if not whole:
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    return Sent(*size, jpeg.getvalue())
