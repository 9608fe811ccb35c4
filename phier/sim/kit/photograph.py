"""From a layout to a labelled frame."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from PIL import Image

from phier.sim.camera import PLAIN_LIGHT, Camera, bearing
from phier.sim.frame import VISIBLE, Frame
from phier.sim.kit.facts import Facts
from phier.sim.kit.paint import any_surface, pick
from phier.sim.kit.sensor import expose
from phier.sim.kit.shading import shade
from phier.sim.kit.shapes import Layout, Thing
from phier.sim.kit.stage import Stage

SIZES = ((288, 216),) * 5 + ((320, 180),) * 2 + ((240, 240),) * 2 + ((204, 272),)
FURNITURE_IN_FRAME = 0.6  # the share of a thing's parts that must be in frame for Open to be visible
FAR_PAIRS = 6  # pairs of unrelated things that are labelled too
ABSENT = 3  # names that a frame lists although the scene has no such thing


def aim(rng: np.random.Generator, target: np.ndarray, reach: float, azimuth: float, elevation: float) -> Camera:
    """A camera whose frame extends about `reach` from `target`. At azimuth 0 it looks along y."""
    fov, size = rng.uniform(35, 70), pick(rng, SIZES)
    distance = reach / np.tan(np.radians(fov / 2)) * (size[1] / size[0]) ** 0.5
    back = bearing(azimuth, elevation)
    right, roll = np.array([np.cos(azimuth), np.sin(azimuth), 0]), rng.normal(0, 0.07)
    up = np.cross(back, right) * np.cos(roll) + right * np.sin(roll)
    return Camera(target + distance * back, target, up, fov, size, (0.03 * distance, 40 * distance))


@dataclass(frozen=True)
class Subject:
    """What a scene asks of its frames."""

    variant: str
    names: Sequence[str]  # of all the things that it can have, and whose states are labelled
    pairs: Collection[frozenset[str]] = ()  # labelled wherever both things are
    stacked: bool = False  # label Stacked too, and every pair


def photograph(stage: Stage, layout: Layout, camera: Camera, subject: Subject, rng: np.random.Generator) -> Frame:
    stage.show(layout.things)
    shot = camera.shoot(stage.sim, PLAIN_LIGHT)
    paints = [part.paint for thing in layout.things for part in thing.parts]
    image = expose(shade(stage.sim, camera, shot, [*paints, any_surface(rng, 20)], rng), rng)

    named = [thing for thing in layout.things if thing.name]
    values = [named.index(thing) + 1 if thing.name else 0 for thing in layout.things for _ in thing.parts]
    segments = np.array([*values, 0], np.uint8)[shot.body]
    shares = np.bincount(segments.ravel(), minlength=len(named) + 1)[1:] / segments.size
    boxes = {
        thing.name: box
        for index, thing in enumerate(named)
        if shares[index] >= VISIBLE and (box := Image.fromarray(segments == index + 1).getbbox())
    }
    labeller, stated = Facts(layout, stage), [thing for thing in named if thing.name in subject.names]
    facts = labeller.listed(stated, _pairs(labeller, boxes.keys(), subject, rng), boxes, subject.stacked)
    cropped = {thing.name for thing in named if thing.state and _in_frame(stage, camera, thing) < FURNITURE_IN_FRAME}
    visible = {
        fact
        for fact in facts
        if set(fact.arguments) <= boxes.keys() - (cropped if fact.predicate in ("Open", "Closed") else set())
    }
    absent = [name for name in subject.names if not layout.find(name)]
    return Frame(
        image=image,
        segments=segments,
        objects=(*(thing.name for thing in named), *rng.permutation(absent)[:ABSENT].tolist()),
        facts={str(fact): label for fact, label in facts.items() if fact in visible},
        hidden_facts={str(fact): label for fact, label in facts.items() if fact not in visible},
        scene=subject.variant,
        attributes={thing.name: thing.attributes for thing in named if thing.name in boxes},
    )


def _pairs(
    facts: Facts, shown: Collection[str], subject: Subject, rng: np.random.Generator
) -> list[tuple[Thing, Thing]]:
    """Most pairs are far apart and alike in their facts, so only a few of those are labelled."""
    if subject.stacked:
        return list(combinations(facts.things, 2))
    chosen, others = [], []
    for a, b in combinations(facts.things, 2):
        in_view = (a.name in shown) + (b.name in shown)
        if in_view and (facts.are_close(a, b) or (in_view == 2 and frozenset((a.name, b.name)) in subject.pairs)):
            chosen.append((a, b))
        elif in_view == 2 or (in_view and rng.random() < 0.1):
            others.append((a, b))
    return chosen + [others[index] for index in rng.permutation(len(others))[:FAR_PAIRS]]


def _in_frame(stage: Stage, camera: Camera, thing: Thing) -> float:
    """The share of a thing's parts whose middles lie within the frame."""
    x, y = camera.project(stage.sim, np.array([part.vertices.mean(0) for part in thing.parts]))
    return float(np.mean((x >= 0) & (x < camera.size[0]) & (y >= 0) & (y < camera.size[1])))
