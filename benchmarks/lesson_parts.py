"""Which parts of a lesson, and of PHIER's head, help a new predicate. `benchmarks.new_predicates` runs this.

Only best guesses are scored. For the losses and the ball, the head is trained again on the frozen encoder.
"""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.record import spread
from phier.core.query import Term
from phier.data.dataset import Sample
from phier.learning.adaptation import fit
from phier.learning.adaptation.candidates import Candidates, list_candidates
from phier.learning.adaptation.examples import Present, measure
from phier.learning.adaptation.scopes import Scoping, Shown
from phier.learning.training import losses
from phier.learning.training.recipe import LossSettings
from phier.nn.encoder import SCENE_WIDTH
from phier.nn.head import PredicateHead
from phier.nn.network import PictureNetwork
from phier.perception.scene import Scene
from phier.predicates.lesson import BALL, RELATIVES, columns_of, spaces_of
from phier.runtime.model import Model

STEPS, BATCH, RATE = 300, 128, 2e-3
HEADS = {  # whether each has the ball, and the two losses
    "A new head, with the ball and both losses": (True, True),
    "A new head, without the losses": (True, False),
    "A new head, without the ball": (False, True),
}
Scenes = Mapping[Path, Scene]


class Task(NamedTuple):
    draws: list[list[Sample]]
    tests: list[Sample]


def ablate(model: Model, tasks: Sequence[Task], scenes: Scenes, labelled: Sequence[Sample]) -> dict[str, object]:
    """The mean balanced accuracy over the tasks, with its spread over the draws."""
    lessons = {
        "The lesson": ({}, True),
        "With no move on the ball": ({BALL: 0.0}, True),
        "With no move at all": (dict.fromkeys(fit.SPACE_ODDS, 0.0), True),
        "With no start from a trained predicate": ({RELATIVES: 0.0}, False),
    }
    rows = dict(zip(lessons, _accuracies(model, tasks, scenes, list(lessons.values())), strict=True))
    for name, (hyperbolic, structured) in HEADS.items():
        (rows[name],) = _accuracies(
            _with_head(model, scenes, labelled, hyperbolic, structured), tasks, scenes, [({}, True)]
        )
    return {name: {"balanced_accuracy": spread(row.tolist())} for name, row in rows.items()}


def _accuracies(
    model: Model, tasks: Sequence[Task], scenes: Scenes, lessons: Sequence[tuple[dict[str, float], bool]]
) -> np.ndarray:
    """(lessons, draws). Each lesson changes the odds of spaces, and says whether trained predicates are starts."""
    scoping, results = Scoping.of(model.binder), np.zeros((len(lessons), len(tasks[0].draws)))
    for draws, tests in tasks:
        shown = [
            Shown(fact, label, scenes[one.image], bytes(one.image), "", "")
            for one in (*tests, *(one for shots in draws for one in shots))
            for fact, label in one.facts.items()
        ]
        candidates = list_candidates(scoping, scoping.signature(scoping.scope(shown[0].fact), shown, None), ())
        every, spaces = (
            measure(Present(model.binder), candidates, shown),
            spaces_of(model.binder.head, model.network, candidates.cues),
        )
        scored = every[np.arange(len(tests))]
        for column, rows in enumerate(np.split(np.arange(len(tests), len(shown)), len(draws))):
            for row, (odds, related) in enumerate(lessons):
                with patch.dict(fit.SPACE_ODDS, odds):
                    fitter = fit.Fitter(
                        candidates if related else _unrelated(candidates), every.evidence[rows], rows, spaces
                    )
                    lesson = fitter.lesson(every.labels[rows], np.arange(len(rows)))
                results[row, column] += np.mean((lesson.probability(scored.evidence, spaces) >= 0.5) == scored.labels)
    return results / len(tasks)


def _unrelated(candidates: Candidates) -> Candidates:
    odds = candidates.odds.copy()
    odds[columns_of(RELATIVES, candidates.cues)] = 1e-30
    return replace(candidates, odds=odds)


def _with_head(model: Model, scenes: Scenes, labelled: Sequence[Sample], hyperbolic: bool, structured: bool) -> Model:
    assert isinstance(model.network, PictureNetwork)
    names, settings, network = model.info.vocabulary.predicates, LossSettings(), copy.deepcopy(model.network)
    rows = [
        (model.binder.head.descriptions(scene, [objects])[0], names.index(fact.predicate), float(label))
        for one, scene in ((one, scenes[one.image]) for one in labelled)
        for fact, label in one.facts.items()
        if fact.predicate in names and (objects := tuple(scene.meant(Term(name)).likeliest for name in fact.arguments))
    ]
    described, predicates, labels = (
        torch.stack([row[0] for row in rows]),
        *(torch.tensor([row[at] for row in rows]) for at in (1, 2)),
    )
    torch.manual_seed(0)
    network.head = head = PredicateHead(SCENE_WIDTH, model.network.head.text_mean, hyperbolic).to(model.device)
    optimiser, judge = torch.optim.Adam(head.parameters(), RATE), losses.HierarchyJudge(model.info.hierarchy, names)
    for batch in torch.randint(len(rows), (STEPS, BATCH)):
        logits, points = head(described[batch], network.predicate_texts, predicates[batch])
        loss = losses.supervised_loss(logits, labels[batch].to(logits), torch.ones_like(logits))
        if structured:
            (anchor, near, far), (general, specific) = (
                points[drawn].unbind(1) for drawn in judge.draw(predicates[batch])
            )
            loss += settings.triplet_weight * losses.predicate_triplet_loss(
                anchor, near, far, settings.triplet_margin, hyperbolic
            )
            loss += settings.norm_weight * losses.norm_regularisation_loss(general, specific, settings.norm_margin)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return model.changed(network, calibration=model.info.calibration.model_copy(update={"temperature": 1.0}))
