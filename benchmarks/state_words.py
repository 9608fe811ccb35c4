"""How sure untaught `Open` may be: its slope is fitted on one set of pictures, and tried on the others."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml
from scipy.optimize import minimize_scalar

import phier
from benchmarks.clips import PROTOCOL, read_clips
from benchmarks.record import RESULTS, write_result
from phier.core.answer import Truth
from phier.core.query import Fact, Term, parse_query
from phier.data.cache import cached_frames
from phier.data.dataset import Sample, read_dataset
from phier.learning.evaluation import Outcome, answer_samples, ask_labelled, measure
from phier.perception.scene import Scene
from phier.runtime.model import Model

OPEN, CLOSED = "Open", "Closed"
SETS = "real_doors, robot_clips, real_homes and real_things"
ROOMS = PROTOCOL.with_name("open_things.yaml")

Pictures = list[tuple[Sample, Scene]]


def fit_slope(leads: np.ndarray, labels: np.ndarray, scenes: Sequence[object]) -> float:
    """Platt's scaling with no bias. A scene's pictures of one label count as one, so a few clips can promise little."""
    keys = list(zip(scenes, labels, strict=True))
    counts = Counter(keys)
    weights, signs = np.array([1 / counts[key] for key in keys]), np.where(labels, 1, -1)
    alike = np.where(labels, weights[labels].sum(), weights[~labels].sum())
    targets = (alike + 1) / (alike + 2)

    def loss(slope: float) -> float:
        right = slope * leads * signs
        return float(weights @ (targets * np.logaddexp(0, -right) + (1 - targets) * np.logaddexp(0, right)))

    return round(float(minimize_scalar(loss, bounds=(0.01, 10)).x), 2)


def looked_at(model: Model, samples: Iterable[Sample]) -> Pictures:
    """Those with a fact of `Open`, each also with its `Closed`."""
    kept = []
    for sample in samples:
        if facts := {fact: label for fact, label in sample.facts.items() if fact.predicate == OPEN}:
            kept.append(replace(sample, facts=facts | {Fact(CLOSED, one.arguments): not facts[one] for one in facts}))
    return [(one, model.view(frame).scene) for one, frame in zip(kept, cached_frames(model, kept), strict=True)]


def fitted(model: Model, pictures: Pictures) -> float:
    rows = []
    for sample, scene in pictures:
        for fact, label in ((fact, label) for fact, label in sample.facts.items() if fact.predicate == OPEN):
            wording, thing = model.binder.wordings.of(fact), scene.meant(Term(fact.arguments[0]))
            assert wording
            rows.append((model.binder.words.lead(scene, (thing,), wording), label, sample.group or sample.image))
    leads, labels, scenes = zip(*rows, strict=True)
    return fit_slope(np.array(leads), np.array(labels), scenes)


def with_slope(model: Model, slope: float) -> Model:
    states = model.binder.words.states
    sureness = states.sureness.model_copy(update={"slope": slope})
    return model.changed(states=states.model_copy(update={"sureness": sureness}))


def answered(model: Model, pictures: Pictures) -> list[Outcome]:
    return [one for sample, scene in pictures for one in ask_labelled(model.view_of(scene), sample)]


def room_samples(data: Path) -> Iterator[Sample]:
    for name, queries in yaml.safe_load(ROOMS.read_bytes()).items():
        samples = {one.image.stem: Sample(one.image) for one in read_dataset(data / name)}
        for query, sides in queries.items():
            for label, stem in ((label, stem) for label, stems in sides.items() for stem in stems.split()):
                samples[stem].facts[parse_query(query).fact] = label
        yield from samples.values()


def as_if_seen(outcome: Outcome) -> Outcome:
    """By the thresholds alone. Else a set whose objects are seldom found would say nothing of the words."""
    (low, high), chance = outcome.answer.limits, outcome.answer.probability
    truth = Truth.TRUE if chance > high else Truth.FALSE if chance < low else Truth.UNKNOWN
    return replace(outcome, answer=replace(outcome.answer, truth=truth))


def row(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    def counts(predicate: str) -> dict[str, int]:
        own = [one for one in outcomes if one.fact.predicate == predicate]
        said = [one.label for one in own if one.answer.truth is Truth.TRUE]
        return {"true_facts": sum(one.label for one in own), "right": said.count(True), "wrong": said.count(False)}

    return asdict(measure(outcomes)) | {name: counts(name) for name in (OPEN, CLOSED)}


def run(model: Model, exact: Model, data: Path, scratch: Path) -> dict[str, Any]:
    """`exact` is the model in float32. The slopes are fitted with it, since in 8 bits they differ by processor."""
    doors = read_dataset(data / "real_doors")
    train, test = ([one for one in doors if one.split == split] for split in ("train", "test"))
    frames = [one for clip in read_clips(data / "robot_clips") for one in clip.samples(scratch)]
    sources = {"doors": train, "clips": frames, "rooms": list(room_samples(data))}
    slopes = {name: fitted(exact, looked_at(exact, samples)) for name, samples in sources.items()}
    clips, rooms, scored = (looked_at(model, some) for some in (frames, sources["rooms"], test))
    models = {name: with_slope(model, slope) for name, slope in slopes.items()}

    rows: dict[str, dict[str, Any]] = {}
    for name, pictures, other in (("doors", scored, "clips"), ("clips", clips, "doors"), ("rooms", rooms, "doors")):
        outcomes = {source: answered(models[source], pictures) for source in ("rooms", other)}
        rows[name] = {source: row(each) for source, each in outcomes.items()}
        if pictures is clips:
            rows["clips, found or not"] = {source: row([*map(as_if_seen, each)]) for source, each in outcomes.items()}
    given = answer_samples(models["rooms"], test, given_boxes=True)
    rows["doors, with boxes given"] = {"rooms": row([one for image in given for one in image])}
    return {"slopes": slopes, "rows": rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("data", type=Path, help=f"the folder with {SETS}")
    parser.add_argument("--model", default="household", help="a name or a folder")
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        model, exact = phier.load(options.model, "cpu"), phier.load(options.model, "cpu", runtime="torch")
        content = run(model, exact, options.data, Path(scratch))
    write_result(options.results / "states_words.json", options.data, {"data": SETS} | content)


if __name__ == "__main__":
    main()
