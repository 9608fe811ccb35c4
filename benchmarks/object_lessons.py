"""What a site's boxes buy: a model is taught from the training rows of one place, and asked about its test rows."""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import phier
from benchmarks.record import RESULTS, write_result
from phier import Truth
from phier.core.query import Term
from phier.data.cache import cached_frames
from phier.data.dataset import Sample, read_dataset
from phier.learning.adaptation.detection import teach_detector
from phier.learning.seeing import RIGHT
from phier.perception.boxes import overlap
from phier.perception.frame import Frame
from phier.runtime.model import Model

PRECISION = 0.9


def drawn(samples: Sequence[Sample], pictures: int, seed: int) -> list[Sample]:
    """Each name keeps its boxes in so many of the pictures that show it. No name is said to be absent."""
    rng, kept = np.random.default_rng(seed), [set[str]() for _ in samples]
    for name in sorted({name for one in samples for name in one.boxes_by_name()}):
        showing = [row for row, one in enumerate(samples) if one.boxes_by_name().get(name)]
        for row in rng.permutation(showing)[:pictures]:
            kept[row].add(name)
    return [
        replace(
            one,
            boxes={name: box for name, box in one.boxes.items() if name in names},
            numbered_boxes={name: box for name, box in one.numbered_boxes.items() if Term.of(name).name in names},
            absent=set(),
        )
        for one, names in zip(samples, kept, strict=True)
    ]


def claims(model: Model, samples: Sequence[Sample], frames: Sequence[Frame]) -> Iterator[tuple[float, ...]]:
    """Of every name in every picture: its best box's score, whether that is right, is present, and is Visible."""
    for sample, view in zip(samples, map(model.view, frames), strict=True):
        labelled = sample.boxes_by_name()
        for (name, boxes), visible in zip(labelled.items(), view.ask(map("Visible({})".format, labelled)), strict=True):
            best = view.scene.meant(Term(model.info.vocabulary.spelt([name])[0])).likeliest
            right = any(overlap(np.array(best.box), np.array(box)) >= RIGHT for box in boxes)
            yield best.score, right, bool(boxes), visible.truth is Truth.TRUE


def measure(
    model: Model, samples: Sequence[Sample], frames: Sequence[Frame], facts: Sequence[Sample]
) -> dict[str, float]:
    scores, right, present, visible = np.array(list(claims(model, samples, frames))).T
    hits = right[np.argsort(-scores, kind="stable")].cumsum()
    views = {sample.image: model.view(frame) for sample, frame in zip(samples, frames, strict=True)}
    asked = [(views[one.image].ask(str(fact))[0].truth, holds) for one in facts for fact, holds in one.facts.items()]
    said = [holds for truth, holds in asked if truth is Truth.TRUE]
    return {
        "best_box": right.sum() / present.sum(),
        "precise_recall": hits[hits >= PRECISION * np.arange(1, len(hits) + 1)].max(initial=0) / present.sum(),
        "visible_recall": visible @ present / present.sum(),
        "visible_right": visible @ present / visible.sum(),
        "fact_recall": sum(said) / sum(holds for _, holds in asked),
        "fact_wrong_true": said.count(False) / max(len(said), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("boxes", type=Path, help="a labels file with all the boxes. Its folder's labels.jsonl has the facts")
    add("--model", default="household", help="a name or a folder")
    add("--draws", type=int, default=5)
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    model, rows = phier.load(options.model), read_dataset(options.boxes)
    train, test = ([one for one in rows if one.split == split] for split in ("train", "test"))
    unshown = {one.image for one in test}
    facts = [one for one in read_dataset(options.boxes.parent) if one.split == "test" and one.image in unshown]
    shown, asked = (list(cached_frames(model, some)) for some in (train, test))

    def taught(examples: Sequence[Sample]) -> dict[str, float]:
        start = time.process_time()
        adapted, lessons, refused = teach_detector(model, examples, shown)
        cost = {"core_seconds": time.process_time() - start, "used": len(lessons), "refused": len(refused)}
        return measure(adapted, test, asked, facts) | cost

    few = [taught(drawn(train, 3, seed)) for seed in range(options.draws)]
    content = {
        "images": {"train": len(train), "test": len(test), "with_facts": len(facts)},
        "draws": options.draws,
        "untaught": measure(model, test, asked, facts),
        "three": {key: float(np.mean([one[key] for one in few])) for key in few[0]},
        "all": taught(train),
    }
    write_result(options.results / f"object_lessons_{options.boxes.parent.name}.json", options.boxes.parent, content)


if __name__ == "__main__":
    main()
