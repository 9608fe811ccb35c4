"""Fit a readout for each predicate, combination or kind of frame that the model's head was not trained on."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phier.core.answer import SURE, Truth
from phier.core.query import Fact, Term
from phier.learning.adaptation.candidates import OTHER_CROP, Candidates, list_candidates
from phier.learning.adaptation.scopes import FEWEST, Scoping, Shown
from phier.learning.adaptation.search import could_be_chance, fit_rules, fit_sharpness, leave_one_out, relatives
from phier.learning.training.calibrate import fit_band
from phier.learning.training.recipe import CalibrationSettings
from phier.predicates.cues import BoundCues
from phier.predicates.evidence import LOOKS, Evidence
from phier.predicates.rules import Lesson, Readout, ReadoutInfo, sharpened
from phier.predicates.states import Wording
from phier.predicates.vocabulary import Signature
from phier.runtime.model import Model

ENOUGH = 5  # examples of each label that the published figures assume
WEAKEST = 0.7  # leave-one-out balanced accuracy, below which answers stay UNKNOWN
LEAST_CROP_SHARE = 0.1  # of the vote, below which the crop's look is not worth its passes
LANDMARKS = 8  # the most objects of the labels that cues may name
WRONG_ANSWERS = CalibrationSettings(min_confidence=SURE, max_error=0.05)  # a few examples cannot show a smaller share


@dataclass(frozen=True)
class Taught:
    """What came of the examples of one predicate or combination."""

    name: str
    true_examples: int  # those of earlier adaptations included
    false_examples: int
    leave_one_out: float | None = None  # balanced accuracy; None if nothing was learned
    relatives: tuple[tuple[str, float], ...] = ()  # the cues that it mostly depends on, each with its share of the vote
    warning: str = ""


def teach(model: Model, examples: Sequence[Shown], estimate: bool = True) -> tuple[Model, list[Taught]]:
    """Without `estimate` nothing is left out or shuffled to check a lesson. The best guesses are the same."""
    scoping, results = Scoping.of(model.binder), []
    readouts = {scoping.scope(_a_fact_of(readout.info.signature)): readout for readout in model.readouts}
    new = [one for one in examples if model.binder.wordings.of(one.fact) or not scoping.is_trained(one)]
    for scope, group in scoping.groups(new, readouts).items():
        earlier = readouts.get(scope)
        signature = scoping.signature(scope, group, earlier.info.signature if earlier else None)
        wording = model.binder.wordings.of(group[0].fact)
        metric = 2 * sum(one.scene.frame.cloud is not None for one in group) > len(group)
        candidates = list_candidates(scoping, signature, _landmarks(group, examples), metric, wording)
        if earlier and not set(earlier.lesson.identities.tolist()) <= set(map(_identity, group)):
            candidates = candidates.with_cues(earlier.info.cues)  # its examples were measured on those only
            crop, wording = (candidates.crop or OTHER_CROP) * earlier.info.crop, earlier.info.wording
            candidates = replace(candidates, crop=crop)
        elif earlier:  # they are all shown again, and so can be measured anew
            candidates, earlier = candidates.with_cues(tuple(dict.fromkeys(candidates.cues + earlier.info.cues))), None
        lesson = _lesson(model, candidates, wording, group, earlier)
        readout, result = _teach_one(scoping, signature, candidates, wording, lesson, estimate)
        results.append(result)
        if readout:
            readouts[scope] = readout
    return model.changed(readouts=list(readouts.values())), results


def _landmarks(group: list[Shown], examples: Sequence[Shown]) -> list[str]:
    """The objects that the labels of at least half of the group's pictures name."""
    pictures = {shown.picture for shown in group}
    named = {(name, one.picture) for one in examples if one.picture in pictures for name in one.fact.arguments}
    counts = Counter(name for name, _ in sorted(named)).most_common(LANDMARKS)
    return sorted(name for name, count in counts if 2 * count >= len(pictures))


def _a_fact_of(signature: Signature) -> Fact:
    return Fact(signature.predicate, tuple(names[0] for names in signature.arguments))


def _teach_one(
    scoping: Scoping,
    signature: Signature,
    candidates: Candidates,
    wording: Wording | None,
    lesson: Lesson,
    estimate: bool,
) -> tuple[Readout | None, Taught]:
    labels = lesson.labels
    counts = int(labels.sum()), int((~labels).sum())
    if not all(counts):
        had, lacks = ("true", "false") if counts[0] else ("false", "true")
        warning = f"not taught: its examples are all of one label, {had}. Add images in which it is {lacks}"
        return None, Taught(str(signature), *counts, warning=warning)

    has_answer = wording or (scoping.corrects_head and candidates.own is not None and candidates.own_sign > 0)
    if min(counts) < FEWEST and has_answer:
        warning = f"not taught: with so few examples the model's own answer is better. Give {ENOUGH} of each label"
        return None, Taught(str(signature), *counts, warning=warning)

    rules = fit_rules(candidates, lesson).without_rare(len(candidates.cues) + len(LOOKS), LEAST_CROP_SHARE)
    held_out = leave_one_out(candidates, lesson) if estimate else rules.probability(lesson.evidence)
    right = (held_out >= 0.5) == labels
    accuracy = float(right[labels].mean() + right[~labels].mean()) / 2
    doubt = warning = ""
    if min(counts) < FEWEST:
        doubt = f"it was taught from too few examples, {counts[0]} true and {counts[1]} false"
    elif accuracy < WEAKEST:
        doubt = f"no rule explains its examples well (leave-one-out {accuracy:.2f})"
    elif estimate and could_be_chance(candidates, lesson):
        doubt = "its examples are too few to rule out chance: shuffled labels are often explained as well"
    if doubt:
        warning = f"answers stay UNKNOWN: {doubt}. Check the labels, and give {ENOUGH} or more of each"
    elif min(counts) < ENOUGH:
        warning = f"too few examples for a dependable estimate. Give {ENOUGH} or more of each label"
    info = ReadoutInfo(
        signature=signature,
        cues=candidates.cues,
        leave_one_out=accuracy,
        doubt=doubt,
        crop=bool(candidates.crop),
        wording=wording,
    )
    if scoping.corrects_head:
        sharpness = fit_sharpness(held_out, labels)
        chances = sharpened(held_out, sharpness)
        band = fit_band(chances, labels, WRONG_ANSWERS)
        if not warning and (missing := {Truth.TRUE, Truth.FALSE} - set(map(band.truth, chances))):
            never = " or ".join(sorted(truth.name for truth in missing))
            warning = (
                f"it will seldom answer {never}, of which it was never sure enough. Check the labels, and add more"
            )
        info = info.model_copy(update={"sharpness": sharpness, "band": band})
    return Readout(info, rules, lesson), Taught(
        str(signature), *counts, accuracy, tuple(relatives(candidates, rules)), warning
    )


def _lesson(
    model: Model, candidates: Candidates, wording: Wording | None, group: list[Shown], earlier: Readout | None
) -> Lesson:
    """A picture that is shown again counts once, with its latest label."""
    parts, labels, identities, pictures = [], [], [], []
    if earlier:
        old = earlier.lesson
        parts = [old.evidence]
        labels, identities, pictures = [*old.labels], [*old.identities], [*old.pictures]
    for shown in group:
        scene, terms = shown.scene, tuple(map(Term, shown.fact.arguments))
        objects = tuple(map(scene.meant, terms))
        evidence = BoundCues.of(candidates.cues, terms).evidence(model.binder.head, scene, objects)
        crop = model.binder.words.crop_look(scene, objects, wording) if candidates.crop else None
        parts.append(evidence if crop is None else evidence.with_look(crop))
        labels.append(shown.label)
        identities.append(_identity(shown))
        pictures.append(_digest(shown.picture))
    latest = np.array(list({identity: row for row, identity in enumerate(identities)}.values()))
    return Lesson(Evidence.join(parts), np.array(labels, bool), np.array(identities), np.array(pictures))[latest]


def _identity(shown: Shown) -> int:
    return _digest(shown.picture + repr(shown.fact.key[1:]).encode())


def _digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:7], "big")
