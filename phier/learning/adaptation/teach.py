"""A lesson for each predicate, combination or kind of frame that the model's head was not trained on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from phier.core.names import kind_of
from phier.core.query import Fact
from phier.learning.adaptation.candidates import Candidates, list_candidates
from phier.learning.adaptation.check import BAND, ENOUGH, Trial, denied, try_lesson
from phier.learning.adaptation.examples import Present, identity, labels_of, measure, merged
from phier.learning.adaptation.scopes import FEWEST, Scope, Scoping, Shown
from phier.predicates.evidence import Examples
from phier.predicates.lesson import spaces_of
from phier.predicates.readout import Readout
from phier.predicates.readout_info import ReadoutInfo
from phier.predicates.vocabulary import Signature
from phier.runtime.model import Model

LANDMARKS = 8  # the most objects of the labels that cues may name
NAMED, LEAST_NAMED = 3, 0.1  # the most cues that a report names, and the least share of the vote


@dataclass(frozen=True)
class Taught:
    """What came of the examples of one predicate or combination."""

    name: str
    true_examples: int  # those of earlier adaptations included
    false_examples: int
    leave_one_out: float | None = None  # balanced accuracy; None if nothing was learned
    relatives: tuple[tuple[str, float], ...] = ()  # the cues that it mostly depends on, each with its share of the vote
    warning: str = ""
    used: bool = False  # whether the lesson answers
    doubted: tuple[str, ...] = ()  # the groups, or else the pictures, whose labels the other examples contradict


def teach(
    model: Model, shown: Sequence[Shown], serving: Model | None, refused: Mapping[str, str]
) -> tuple[Model, list[Taught]]:
    """Each lesson is fitted anew, to the examples that `model` holds and to these.

    `serving` was adapted from `model`. Its lessons are to be beaten, and stay if they are not, but add no examples.
    `refused` has, by signature, the faults that a check on other pictures found.
    """
    scoping = Scoping.of(model.binder)
    own = {_scope(scoping, one): one for one in model.readouts}  # of two in a scope, the later has all the examples
    groups = scoping.groups(
        [one for one in shown if model.binder.wordings.of(one.fact) or not scoping.is_trained(one)], own
    )
    readouts = _standing(scoping, model, serving, groups)
    covered = [one.fact for scope, group in groups.items() if scope in readouts for one in group]
    kept = {scope: [one] for scope, one in readouts.items()}
    present = Present(_with_kinds(model, covered).changed(readouts=list(readouts.values())).binder)
    for scope, one in own.items():
        kept.setdefault(scope, []).extend([one] * (not one.info.used))

    results = []
    for scope, group in groups.items():
        earlier, standing = own.get(scope), readouts.get(scope)
        signature = scoping.signature(scope, group, earlier.info.signature if earlier else None)
        candidates, old = _candidates(scoping, signature, group, shown, earlier)
        stands = standing is not None or not any(
            one.info.used and _scope(scoping, one) == scope for one in model.readouts
        )
        examples = merged(old, measure(present, candidates, group), stands)
        has_answer = standing.answers if standing else present.can_guess(group[0].fact)
        result = Taught(str(signature), int(examples.labels.sum()), int((~examples.labels).sum()))
        if why := _pointless(result, has_answer):
            results.append(replace(result, warning=f"not taught: {why}"))
            if earlier and not standing:  # its labels have changed, but its examples are not to be lost
                same = {"cues": candidates.cues, "crop": candidates.crop, "wording": candidates.wording}
                kept[scope] = [
                    Readout(earlier.info.model_copy(update=same | {"used": False}), earlier.lesson, examples)
                ]
            continue
        trial = try_lesson(candidates, examples, spaces_of(present.binder.head, model.network, candidates.cues))
        trial = replace(trial, fault=trial.fault or refused.get(result.name, ""))
        readout = _readout(signature, candidates, examples, trial, has_answer)
        kept[scope] = [standing, readout] if standing and not readout.info.used else [readout]
        results.append(_result(result, readout, trial, group))
    taught = _with_kinds(model, [one.fact for one in shown])
    return taught.changed(readouts=[one for some in kept.values() for one in some]), results


def _scope(scoping: Scoping, readout: Readout) -> Scope:
    signature = readout.info.signature
    return scoping.scope(Fact(signature.predicate, tuple(names[0] for names in signature.arguments)))


def _standing(
    scoping: Scoping, model: Model, serving: Model | None, groups: dict[Scope, list[Shown]]
) -> dict[Scope, Readout]:
    """The lessons in use, but for those that are to be fitted anew because a label was changed or cleared."""
    labels = {key: label for one in model.readouts for key, label in labels_of(one).items()}
    labels |= {(one.fact.key[0], identity(one)): one.label for group in groups.values() for one in group}
    lessons = list(model.readouts)
    if serving and not any(map(model.binder.cannot_find, serving.info.vocabulary.objects)):
        lessons += [one for one in serving.readouts if _scope(scoping, one) in groups]
    used = ((_scope(scoping, one), one) for one in lessons if one.info.used)
    return {scope: one for scope, one in used if scope not in groups or labels_of(one).items() <= labels.items()}


def _with_kinds(model: Model, facts: Sequence[Fact]) -> Model:
    """A label of a state says that its object is a kind of thing that can have it."""
    entries = dict(model.info.hierarchy.predicates)
    for fact in dict.fromkeys(facts):
        if (state := model.binder.wordings.of(fact)) and not model.binder.can_have(state, fact.arguments[0]):
            entry = entries[state.predicate]
            entries[state.predicate] = entry.model_copy(update={"of": (*entry.of, kind_of(fact.arguments[0]))})
    return model.changed(hierarchy=model.info.hierarchy.model_copy(update={"predicates": entries}))


def _candidates(
    scoping: Scoping, signature: Signature, group: list[Shown], shown: Sequence[Shown], earlier: Readout | None
) -> tuple[Candidates, Examples | None]:
    """Also the earlier examples, unless they are all shown again and so can be measured anew."""
    wording = scoping.binder.wordings.of(group[0].fact)
    metric = 2 * sum(one.scene.frame.cloud is not None for one in group) > len(group)
    candidates = list_candidates(scoping, signature, _landmarks(group, shown), metric, wording)
    if not earlier:
        return candidates, None
    if set(earlier.examples.identities.tolist()) <= set(map(identity, group)):
        return candidates.with_cues(tuple(dict.fromkeys(candidates.cues + earlier.info.cues))), None
    info = earlier.info  # its examples were measured on these only
    return replace(candidates.with_cues(info.cues), crop=info.crop, wording=info.wording), earlier.examples


def _landmarks(group: list[Shown], examples: Sequence[Shown]) -> list[str]:
    """The objects that the labels of at least half of the group's pictures name."""
    pictures = {shown.picture for shown in group}
    named = {(name, one.picture) for one in examples if one.picture in pictures for name in one.fact.arguments}
    counts = Counter(name for name, _ in sorted(named)).most_common(LANDMARKS)
    return sorted(name for name, count in counts if 2 * count >= len(pictures))


def _pointless(counted: Taught, has_answer: bool) -> str:
    if not (fewest := min(counted.true_examples, counted.false_examples)):
        had, lacks = ("true", "false") if counted.true_examples else ("false", "true")
        return f"its examples are all of one label, {had}. Add images in which it is {lacks}"
    if fewest < FEWEST and has_answer:
        return f"with so few examples the model's own answer is better. Give {ENOUGH} of each label"
    return ""


def _readout(
    signature: Signature, candidates: Candidates, examples: Examples, trial: Trial, has_answer: bool
) -> Readout:
    """A lesson that fails gives a best guess where the model had none, and otherwise only keeps its examples."""
    info = ReadoutInfo(
        signature=signature,
        cues=candidates.cues,
        leave_one_out=trial.accuracy,
        doubt=trial.fault,
        used=not (trial.fault and has_answer),
        band=BAND,
        crop=candidates.crop,
        wording=candidates.wording,
    )
    if info.used:
        examples = replace(examples, answers=trial.answers * (not trial.fault), chances=trial.chances)
    return Readout(info, trial.lesson, examples)


def _result(counted: Taught, readout: Readout, trial: Trial, group: list[Shown]) -> Taught:
    warning = ""
    if trial.fault:
        warning = f"{'answers stay UNKNOWN' if readout.info.used else 'not used'}: {trial.fault}. {trial.remedy}"
    elif min(counted.true_examples, counted.false_examples) < ENOUGH:
        warning = f"too few examples for a dependable estimate. {trial.remedy}"
    elif never := [name for name, sign in (("TRUE", 1), ("FALSE", -1)) if sign not in trial.answers]:
        warning = f"it will seldom answer {' or '.join(never)}, as it never did on a left-out picture. {trial.remedy}"
    shares = Counter(trial.lesson.shares(readout.info.cues)).most_common(NAMED)
    return replace(
        counted,
        leave_one_out=trial.accuracy,
        relatives=tuple(one for one in shares if one[1] >= LEAST_NAMED),
        warning=warning,
        used=readout.answers,
        doubted=_doubted(readout.examples, group),
    )


def _doubted(examples: Examples, group: list[Shown]) -> tuple[str, ...]:
    """Where most of an episode's labels are denied by the model that now answers, which had not seen them."""
    doubted = set(examples.identities[denied(examples, examples.answers)].tolist())
    return tuple(dict.fromkeys(one.group or one.image for one in group if identity(one) in doubted))
