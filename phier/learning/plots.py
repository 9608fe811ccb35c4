"""Pictures of what a model has learned."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from phier.core.errors import ConfigError, DatasetError
from phier.core.query import Fact, Term
from phier.data.dataset import Sample

if TYPE_CHECKING:
    from phier.runtime.model import Model


def _literal(text: str) -> str:
    return text.replace("$", r"\$")  # matplotlib would read mathematics between dollar signs


def ball_points(model: Model, samples: Sequence[Sample], cache: Path | None = None) -> dict[str, np.ndarray]:
    """For each trained predicate, the points (n, 128) of its labelled facts."""
    from phier.data.cache import cached_frames
    from phier.predicates.heads.head import State

    vocabulary = model.info.vocabulary
    points: dict[str, list[np.ndarray]] = {}
    for sample, frame in zip(samples, cached_frames(model, [one.image for one in samples], cache), strict=True):
        scene = model.view(frame).scene
        states = [
            State(signature.predicate, tuple(scene.meant(Term(name)) for name in names))
            for fact in sample.facts
            if (signature := vocabulary.signature(fact)) and signature.covers(names := vocabulary.spelt(fact.arguments))
            if not model.info.relations or signature.predicate in model.info.relations.predicates
        ]
        for state, point in zip(states, model.binder.head.points(scene, states) if states else (), strict=True):
            points.setdefault(state.predicate, []).append(point)
    if not points:
        raise DatasetError("the dataset has no fact that this model was trained on. Use data like its training set")
    return {name: np.array(points[name]) for name in sorted(points)}


def draw_disk(points: dict[str, np.ndarray]) -> Figure:
    """Each point keeps its true distance from the centre. Its angle is taken in the plane of most variance."""
    centres = np.array([group.mean(0) for group in points.values()])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    middle = centres.mean(0) * (len(centres) > 2)
    plane = np.linalg.svd(centres - middle)[2][:2]
    figure = Figure((8, 6.4), layout="constrained")
    axes = figure.subplots()
    axes.add_patch(Circle((0, 0), 1, fill=False))
    for index, (name, group) in enumerate(points.items()):
        norms = np.linalg.norm(group, axis=1)
        x, y = plane @ (group / norms[:, None] - middle).T
        angles = np.arctan2(y, x)
        label = f"{_literal(name)}  {norms.mean():.2f}"
        colour = colormaps["tab20"]((2 * index + index // 10) % 20)
        axes.scatter(
            norms * np.cos(angles), norms * np.sin(angles), 8, color=colour, alpha=0.6, label=label, linewidths=0
        )
    axes.plot(0, 0, "k+")
    axes.set(xlim=(-1.03, 1.03), ylim=(-1.03, 1.03), aspect="equal")
    axes.set_axis_off()
    figure.legend(loc="outside right center", title="predicate, mean norm", markerscale=2.5, frameon=False)
    return figure


def draw_shot_curve(results: Path) -> Figure:
    """`results` has "curves": {name: {shots: {"mean": ..., "std": ...}}}, as benchmarks/fewshot.py writes."""
    figure = Figure((6.4, 4), layout="constrained")
    axes = figure.subplots()
    try:
        for name, curve in json.loads(results.read_bytes())["curves"].items():
            means, spreads = ([point[key] for point in curve.values()] for key in ("mean", "std"))
            axes.errorbar(list(map(int, curve)), means, spreads, marker="o", capsize=3, label=_literal(name))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ConfigError(
            f"{results} holds no shot curve ({error!r}). Give the output of the shots experiment"
        ) from error
    axes.set(xlabel="true examples, and as many false ones", ylabel="accuracy on unseen states", ylim=(0.45, 1))
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def draw_masks(model: Model, image: np.ndarray, fact: Fact, query: str) -> Figure:
    """The image beside each argument's mask, under the model's answer."""
    view = model.look(image)
    (answer,) = view.ask([query])
    height, width, _ = image.shape
    figure = Figure((3.4 * (1 + len(fact.arguments)), 3.4 * height / width + 0.7), layout="constrained")
    panels = figure.subplots(1, 1 + len(fact.arguments))
    for axes in panels:
        axes.imshow(image)
        axes.set_axis_off()
    for axes, name in zip(panels[1:], fact.arguments, strict=True):
        instance = view.scene.meant(view.phrase(name).term._replace(quantifier=""))
        mask = view.scene.figure(instance).mask_logits.sigmoid().cpu().numpy()
        axes.set_title(_literal(str(instance)) + ("" if instance.seen else " (not seen)"))
        shade = np.stack([*np.zeros((3, *mask.shape)), 0.85 * (1 - mask)], -1)
        axes.imshow(shade, extent=(-0.5, width - 0.5, height - 0.5, -0.5), interpolation="bilinear")
    figure.suptitle(_literal(f"{query}: {answer.truth.name}, p = {answer.probability:.2f}"))
    return figure
