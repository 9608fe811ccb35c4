"""From labelled pictures that no lesson saw to a model whose wrong answers are bounded."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from phier.core.answer import Truth
from phier.core.errors import DatasetError
from phier.data.cache import cached_frames
from phier.data.dataset import Sample, read_dataset
from phier.data.near_copies import scenes_of, thumbnails_of
from phier.learning.certification.bounds import CONFIDENCE, Calls, bound, check_share, scenes_needed
from phier.learning.certification.guesses import Guess, Subject, by_people, calls_of, guesses_of, guessing, opinions_of
from phier.learning.certification.report import CertifyReport
from phier.learning.certification.taught_pictures import were_taught
from phier.learning.opinions import consulted
from phier.perception.frame import Frame
from phier.predicates.calibration import Band
from phier.predicates.certificate import Certificate, Looks, Promise, Side
from phier.predicates.vlm.scorer import VlmScorer
from phier.runtime.model import Model
from phier.storage.model_folder import check_free
from phier.storage.models import save_model

USUAL_FRAMES = 0.98  # the share of the certified frames that count as looking like them

Progress = Callable[[Iterator[Frame], int], Iterable[Frame]]  # of so many frames


class Measured(NamedTuple):
    guesses: dict[Subject, list[Guess]]
    scenes: np.ndarray  # of each picture that was used
    pooled: np.ndarray  # of each of those that is not spoilt
    warnings: list[str]
    samples: list[Sample]
    thumbnails: np.ndarray


def certify_dataset(
    dataset: Path, load_source: Callable[[], Model], out: Path, share: float, cache: Path | None
) -> CertifyReport:
    check_share(share)
    check_free(out)
    samples, source = read_dataset(dataset), load_source()
    bar = partial(tqdm, desc="answering", unit="image", mininterval=1)
    report = certify_samples(source, samples, share, cache, lambda frames, count: bar(frames, total=count))
    check_free(out)
    return write_certified(source, report, out)


def certify_samples(
    source: Model, samples: Sequence[Sample], share: float, cache: Path | None, progress: Progress
) -> CertifyReport:
    """Nothing is written yet."""
    measured = measure(source, samples, cache, progress)
    opinions = _opinions(source, source.vlm, measured, share, cache) if source.vlm else ()
    certificate, scenes, warnings = _certificate(measured, share, opinions), measured.scenes, measured.warnings
    if certificate.is_empty:
        warnings = [*warnings, "nothing is promised yet, so every answer would be UNKNOWN"]
    return CertifyReport("", certificate, len(scenes), len(set(scenes)), tuple(warnings))


def write_certified(source: Model, report: CertifyReport, out: Path) -> CertifyReport:
    save_model(source.changed(certificate=report.certificate), out)
    return replace(report, model=str(out))


def measure(source: Model, samples: Sequence[Sample], cache: Path | None, progress: Progress) -> Measured:
    samples, thumbnails, scenes, warnings = _unseen(source, samples)
    facts = {fact: None for one in samples for fact in one.facts}
    model, pooled, guesses = guessing(source, facts), [], dict[Subject, list[Guess]]()
    refusals = {fact.key[0]: one.reason for fact in facts if (one := model.refusal(str(fact))) is not None}
    if not source.vlm:
        warnings += [f"labels that the model cannot answer are left out: {reason}" for reason in refusals.values()]
    for at, frame in enumerate(progress(cached_frames(model, samples, cache), len(samples))):
        for guess in guesses_of(model, model.view(frame), samples[at], at, thumbnails[at]):
            guesses.setdefault(guess.subject, []).append(guess)
        pooled += [] if frame.flaw or frame.overview.blank else [frame.pooled]
    if not (guesses or source.vlm):
        raise DatasetError(f"nothing can be certified: {'. '.join(warnings)}. Teach the model first")
    return Measured(guesses, scenes, np.array(pooled, float), warnings, samples, thumbnails)


def _certificate(measured: Measured, share: float, opinions: Sequence[Promise] = ()) -> Certificate:
    own = (_promise(measured.guesses[subject], measured.scenes, share) for subject in sorted(measured.guesses))
    looks = looks_of(measured.pooled)
    return Certificate(wrong_true=share, confidence=CONFIDENCE, promises=(*own, *opinions), looks=looks)


def _opinions(source: Model, vlm: VlmScorer, measured: Measured, share: float, cache: Path | None) -> list[Promise]:
    """Of the facts that it will be asked: those that the model leaves UNKNOWN once it is certified."""
    model, guesses = source.changed(certificate=_certificate(measured, share)), dict[Subject, list[Guess]]()
    for at, said in enumerate(consulted(model, vlm, [(one, one.facts) for one in measured.samples], cache)):
        for guess in opinions_of(*said, measured.samples[at], at, measured.thumbnails[at]):
            guesses.setdefault(guess.subject, []).append(guess)
    return [_promise(guesses[subject], measured.scenes, share, vlm.name) for subject in sorted(guesses)]


def _unseen(model: Model, samples: Sequence[Sample]) -> tuple[list[Sample], np.ndarray, np.ndarray, list[str]]:
    """Those that may certify it, with their thumbnails and scenes; and what was left out."""
    warnings = []
    if count := sum(len(one.model_labelled) for one in samples):
        warnings.append(f"{count} labels are a model's, and are left out: only a person's can certify")
    samples = [by_people(one) for one in samples if one.facts or one.boxes_by_name()]
    if not any(one.facts for one in samples):
        raise DatasetError(f"{'. '.join(warnings) or 'no picture has a label'}. Label some, as with phier label")
    thumbnails = thumbnails_of(one.image for one in samples)
    scenes = scenes_of(samples, thumbnails)
    is_seen = np.isin(scenes, scenes[were_taught(model, samples, thumbnails)])
    if count := is_seen.sum():
        warnings.append(f"{count} pictures are left out: the model learned from them, a near copy, or their group")
    if model.info.taught_from.unrecorded or (model.readouts and not model.info.taught_from.thumbnails):
        warnings.append(
            "an earlier release taught this model, and kept too little to know every copy of its pictures. "
            "See that none is among these, or teach the starting model again"
        )
    if not (used := [at for at, one in enumerate(samples) if one.facts and not is_seen[at]]):
        raise DatasetError(f"no picture is left to certify on: {'. '.join(warnings)}. Label others")
    return [samples[at] for at in used], thumbnails[used], scenes[used], warnings


def _promise(guesses: Sequence[Guess], scenes: np.ndarray, share: float, vlm: str = "") -> Promise:
    true, false = (calls_of(guesses, scenes, truth) for truth in (Truth.TRUE, Truth.FALSE))
    (above, true_side), (below, false_side) = _side(true, share), _side(false, share)
    predicate, arguments = guesses[0].subject
    return Promise(
        predicate=predicate,
        arguments=arguments,
        vlm=vlm,
        band=Band(false_below=1 - below, true_above=above),
        true=true_side,
        false=false_side,
    )


def _side(calls: Calls, share: float) -> tuple[float, Side]:
    (threshold, answered, wrong), labelled = bound(calls, share), calls.labelled(True)
    if not answered:
        return threshold, Side(labelled=labelled, needs=scenes_needed(calls, share))
    recall = float(np.mean(calls.sureness[calls.right] > threshold))
    return threshold, Side(labelled=labelled, answered=answered, wrong=wrong, recall=recall)


def looks_of(pooled: np.ndarray) -> Looks | None:
    """Each frame is held against the centre of the others, as a new one will be."""
    if len(pooled) < 2:
        return None
    units = _unit(pooled)
    distances = 1 - (units * _unit(units.sum(0) - units)).sum(1)
    limit = np.quantile(distances, USUAL_FRAMES, method="higher")
    return Looks(centre=tuple(_unit(units.sum(0)).tolist()), limit=float(limit))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
