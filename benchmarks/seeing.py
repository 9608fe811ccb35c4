"""Whether a model knows what is in view: `Visible`, the boxes' scores, and facts about objects that are absent."""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import phier
from benchmarks.record import RESULTS, write_result
from phier import Truth
from phier.data.cache import cached_frames
from phier.data.dataset import Sample, read_dataset
from phier.learning.seeing import RIGHT
from phier.perception.boxes import overlap
from phier.runtime.view import View

RELATIONS = ("OnTop", "Inside", "LeftOf", "NextTo", "Under")
BINS = (0.4, 0.5, 0.6, 0.7, 0.8)  # of the listed boxes' scores
ABSENT_NAMES = 6  # of each picture, that are put into a relation

Counted = Iterator[tuple[str, float]]


def visible(sample: Sample, view: View) -> Counted:
    for name, boxes in sample.boxes_by_name().items():
        truth = view.ask(f"Visible({name})")[0].truth
        if truth is not Truth.UNKNOWN:
            yield f"right_{truth.name.lower()}", bool(boxes) == bool(truth)
        for kind in ("present", "person")[: 1 + (name == "person")] if boxes else ("absent",):
            yield from ((f"{kind}_true", truth is Truth.TRUE), (f"{kind}_false", truth is Truth.FALSE))
        for rank, one in enumerate(view.objects(name)):
            right = any(overlap(np.array(one.box), np.array(box)) >= RIGHT for box in boxes)
            row = np.digitize(one.score, BINS)
            yield from ((f"score_{row}", one.score), (f"score_{row}_right", right))
            if boxes and not rank:
                yield "best_box", right


def with_absent(sample: Sample, view: View, rng: np.random.Generator) -> Counted:
    """An absent kind and a present one, in either order, in a random relation."""
    present = [name for name, boxes in sample.boxes_by_name().items() if boxes]
    for name in rng.permutation(sorted(sample.absent))[: ABSENT_NAMES * bool(present)]:
        pair = ", ".join(rng.permutation([name, rng.choice(present)]))
        truth = view.ask(f"{rng.choice(RELATIONS)}({pair})")[0].truth
        yield from (("absent_answered", truth is not Truth.UNKNOWN), ("absent_related", truth is Truth.TRUE))


def on_top(sample: Sample, view: View) -> Counted:
    for fact in (fact for fact, holds in sample.facts.items() if holds and fact.predicate == "OnTop"):
        truth = view.ask(str(fact))[0].truth
        yield from (("on_top_true", truth is Truth.TRUE), ("on_top_false", truth is Truth.FALSE))


def listed(sample: Sample, view: View) -> Counted:
    """Of all that is listed under no name, the labels can judge only the kinds that they have."""
    labelled = sample.boxes_by_name()
    yield "listed", len(found := view.objects())
    yield from (("listed_present", bool(labelled[one.name])) for one in found if one.name in labelled)


def shares(samples: Sequence[Sample], views: Iterator[View]) -> dict[str, list[float]]:
    found, rng = defaultdict(list), np.random.default_rng(0)
    for sample, view in zip(samples, views, strict=True):
        for counted in (
            visible(sample, view),
            with_absent(sample, view, rng),
            on_top(sample, view),
            listed(sample, view),
        ):
            for key, value in counted:
                found[key].append(value)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("datasets", type=Path, nargs="+", help="whose rows list each name's boxes, and the absent names")
    add("--model", default="household", help="a name or a folder")
    add("--split", default="test")
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    model = phier.load(options.model)
    for dataset in options.datasets:
        samples = [one for one in read_dataset(dataset) if one.split == options.split]
        found = shares(samples, map(model.view, cached_frames(model, samples)))
        means = {key: {"share": float(np.mean(each)), "of": len(each)} for key, each in sorted(found.items())}
        content = {"split": options.split, "images": len(samples), "shares": means}
        write_result(options.results / f"seeing_{Path(options.model).name}_{dataset.name}.json", dataset, content)


if __name__ == "__main__":
    main()
