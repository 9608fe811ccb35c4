"""Teach a model with a detector to find objects that it misses: from their boxes, or else by asking less of them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit
from torch import Tensor
from torch.nn import functional

from phier.core.query import Term
from phier.data.dataset import Sample
from phier.data.masks import read_boxes
from phier.learning.adaptation.report import ObjectLesson
from phier.nn.network import PictureNetwork
from phier.perception.detect import TrainedMasks
from phier.perception.frame import Frame
from phier.perception.places import overlaps
from phier.perception.proposals import ProposalDetector
from phier.perception.scene import Scene
from phier.runtime.model import Model

HIT, MISS = 0.4, 0.15  # overlaps with the true box, above and below which a proposal is right and wrong
WANTED, UNWANTED = 3.0, -1.5  # the scores that right and wrong proposals are drawn to; from 0 up is seen
STIFFNESS = 0.02  # of the pull back to the embedding as it was, in units of the proposals' own size
SEEN_SHARE, MAX_LENIENCY, FEWEST_IMAGES = 0.8, 1.5, 3

Boxed = list[tuple[int, np.ndarray]]  # an image's index, and the object's box in it


def teach_detector(
    model: Model, samples: Sequence[Sample], frames: Sequence[Frame]
) -> tuple[Model, list[ObjectLesson], list[str]]:
    """Objects that the model already finds are left alone. Also return those whose boxes no detector can learn from."""
    scenes, vocabulary = [model.view(frame).scene for frame in frames], model.info.vocabulary
    boxed: dict[str, Boxed] = {}
    named: dict[str, set[int]] = {}
    for index, sample in enumerate(samples):
        for name, box in read_boxes(sample).items():
            boxed.setdefault(vocabulary.spelt([name])[0], []).append((index, box))
        for name in {name for fact in sample.facts for name in vocabulary.spelt(fact.arguments)}:
            named.setdefault(name, set()).add(index)

    # In frames like its training frames, the model's own masks are better than any that a few boxes could teach.
    trained = {
        name for name in boxed if np.mean([_has_trained_mask(scenes[index], name) for index, _ in boxed[name]]) > 0.5
    }
    found = {name: _count_found(name, shown, scenes) for name, shown in boxed.items() if name not in trained}
    missed, proposals = (
        [name for name in found if found[name] < len(boxed[name])],
        model.perceiver.detectors.get("proposals"),
    )
    texts = {
        name: _fit(name, boxed[name], proposals, frames) for name in missed if isinstance(proposals, ProposalDetector)
    }
    leniency = {
        name: extra
        for name, indices in sorted(named.items())
        if name not in boxed and (extra := _leniency(model, name, [scenes[index] for index in sorted(indices)]))
    }
    taught = _with_lessons(model, texts, leniency)
    after = [taught.view(frame).scene for frame in frames] if texts or leniency else scenes
    lessons = [
        ObjectLesson(name, "boxes", len(boxed[name]), found[name], _count_found(name, boxed[name], after))
        for name in texts
    ]
    for name in leniency:
        counts = (sum(group[index].meant(Term(name)).seen for index in named[name]) for group in (scenes, after))
        lessons.append(ObjectLesson(name, "labels", len(named[name]), *counts))
    return taught, lessons, [name for name in missed if name not in texts]


def _has_trained_mask(scene: Scene, name: str) -> bool:
    return isinstance(scene.detector(name), TrainedMasks)


def _count_found(name: str, shown: Boxed, scenes: Sequence[Scene]) -> int:
    """In how many images the object is seen, with its middle in its box."""
    count = 0
    for index, box in shown:
        instance = scenes[index].meant(Term(name))
        middle = (scenes[index].figure(instance).geometry[:2] + 1) / 2
        count += instance.seen and bool(np.all((box[:2] <= middle) & (middle <= box[2:])))
    return count


def _fit(name: str, shown: Boxed, detector: ProposalDetector, frames: Sequence[Frame]) -> Tensor:
    """Logistic regression on the proposals, for the least change to the name's embeddings that picks its boxes."""
    search = detector.search([name])
    search = search._replace(leniency=0 * search.leniency)  # which the lesson replaces
    rows, margins, signs, weights = [], [], [], []
    for index, box in shown:
        candidates = detector.candidates(frames[index])
        overlap = overlaps(candidates.boxes.cpu().double(), torch.from_numpy(box)).numpy()
        right = overlap >= max(min(HIT, overlap.max()), 0.8 * overlap.max())
        used = right | (overlap < MISS)
        rows.append(candidates.directions.cpu().numpy()[used])
        margins.append((candidates.scores(search)[0].cpu().numpy() - np.where(right, WANTED, UNWANTED))[used])
        signs.append(np.where(right, 1.0, -1.0)[used])
        weights.append(np.where(right, 4 / right.sum(), 1.0)[used])
    directions, margin, sign, weight = (np.concatenate(part).astype(float) for part in (rows, margins, signs, weights))
    # The backbone's part and the detector's differ in size, and would not share the work otherwise.
    parts = np.split(directions, [frames[0].features.pooled.shape[1]], 1)
    scale = np.concatenate([np.full(part.shape[1], np.linalg.norm(part, axis=1).mean()) for part in parts])
    directions /= scale

    def cost(change: np.ndarray) -> tuple[float, np.ndarray]:
        logits = sign * (margin + directions @ change)
        gradient = STIFFNESS * change - (weight * sign * expit(-logits)) @ directions
        return float(STIFFNESS * change @ change / 2 - weight @ log_expit(logits)), gradient

    change = minimize(cost, np.zeros(len(scale)), jac=True, method="L-BFGS-B").x / scale
    return search.texts[0] + torch.from_numpy(change).to(search.texts)


def _leniency(model: Model, name: str, scenes: Sequence[Scene]) -> float:
    """A label says that its objects are there. The threshold gives way a little, until most of them are seen."""
    scores = [float(logit(one.meant(Term(name)).score)) for one in scenes if not _has_trained_mask(one, name)]
    if len(scores) < FEWEST_IMAGES:
        return 0.0
    scores = (
        [score / model.info.finding.scoring.seen_slope for score in scores]
        if "proposals" in model.perceiver.detectors
        else scores
    )
    earlier = model.info.calibration.leniency.get(name, 0.0)
    wanted = min(earlier + 0.01 - float(np.quantile(scores, 1 - SEEN_SHARE, method="higher")), MAX_LENIENCY)
    return wanted if wanted > earlier + 0.01 else 0.0


def _with_lessons(model: Model, texts: dict[str, Tensor], leniency: dict[str, float]) -> Model:
    if not texts and not leniency:
        return model
    vocabulary, network, calibration = model.info.vocabulary, model.network, model.info.calibration
    if texts:
        stored = dict(zip(vocabulary.objects, network.search_texts, strict=True)) | texts
        tables = {"search_texts": torch.stack(list(stored.values()))}
        if isinstance(network, PictureNetwork):  # its trained masks never look for a shown object
            tables["object_texts"] = functional.pad(
                network.object_texts, (0, 0, 0, len(stored) - len(vocabulary.objects))
            )
        network = network.with_names(**tables)
        shown = tuple(dict.fromkeys([*vocabulary.shown, *texts]))
        vocabulary = vocabulary.model_copy(update={"objects": tuple(stored), "shown": shown})
    kept = {name: extra for name, extra in calibration.leniency.items() if name not in texts}
    calibration = calibration.model_copy(update={"leniency": kept | leniency})
    return model.changed(network, vocabulary=vocabulary, calibration=calibration)
