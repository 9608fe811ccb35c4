"""Record a dataset from a live OmniGibson scene. It only calls the objects that it is given, and imports no torch."""

from __future__ import annotations

import json
from collections.abc import Mapping
from itertools import permutations
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from phier.core.errors import ConfigError
from phier.core.files import whole_lines
from phier.core.query import Fact, is_name, name_key, name_words
from phier.sim.frame import VISIBLE, Frame
from phier.sim.kit.facts import LABELS, UNSEEN, Box, Label, sideways
from phier.storage.dataset_folder import JSONL_FILE, SPLITS, claim_folder

__all__ = ["Recorder"]

MAX_OBJECTS = 255  # a mask holds one byte a pixel
# Each with its converse. OmniGibson's own Contains is about particles.
RELATIONS = {"OnTop": "Under", "Inside": "Contains", "Touching": None, "NextTo": None}
FILLABLE = ("fillable", "openfillable")  # the kinds of link in whose volume Inside looks
STATES = {"Open": ("Open", "Closed"), "ToggledOn": ("TurnedOn", "TurnedOff")}


class Recorder:
    """Adds frames to the dataset folder `out`, which may hold those of an earlier recorder."""

    def __init__(self, out: str | PathLike[str]) -> None:
        self._out = Path(out)
        claim_folder(self._out, {"recorder": "omnigibson"})
        for folder in ("images", "masks"):
            (self._out / folder).mkdir(exist_ok=True)
        self._count = len(whole_lines(self._out / JSONL_FILE, mend=True))

    def record(
        self, sensor: Any, objects: Mapping[str, Any], *, group: str | None = None, split: str | None = None
    ) -> None:
        """Save what a VisionSensor sees now. `objects` maps the names that queries will use to the scene's objects."""
        if not 0 < len(set(map(name_key, objects))) == len(objects) <= MAX_OBJECTS or not all(map(is_name, objects)):
            raise ConfigError(f"give 1 to {MAX_OBJECTS} objects, under distinct names such as coffee_cup")
        if split not in (None, *SPLITS):
            raise ConfigError(f"there is no split {split!r}. Give one of {', '.join(SPLITS)}")
        named = {name_words(name): thing for name, thing in objects.items()}
        image, segments = _observe(sensor, [thing.name for thing in named.values()])
        masks = {name: segments == value for value, name in enumerate(named, 1)}
        boxes = {
            name: box
            for name, mask in masks.items()
            if mask.mean() >= VISIBLE and (box := Image.fromarray(mask).getbbox())
        }
        facts = _read_facts(named, boxes)
        shown, hidden = (
            {str(fact): label for fact, label in facts.items() if (set(fact.arguments) <= boxes.keys()) is seen}
            for seen in (True, False)
        )
        row = Frame(image, segments, tuple(named), shown, hidden, "omnigibson").save(self._out, self._count, split)
        with (self._out / JSONL_FILE).open("a", encoding="utf-8") as labels:
            print(json.dumps(row | {"group": group}), file=labels)
        self._count += 1


def _observe(sensor: Any, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    result = sensor.get_obs()
    if not isinstance(result, tuple) or not {"rgb", "seg_instance"} <= result[0].keys():
        raise ConfigError(
            "the sensor must be enabled, with the modalities rgb and seg_instance, in OmniGibson 1.0 or later"
        )
    observed, info = result
    # Later versions give tensors where earlier ones give arrays.
    rgba, ids = (
        np.asarray(one.cpu() if hasattr(one, "cpu") else one) for one in map(observed.get, ("rgb", "seg_instance"))
    )
    segments = np.zeros(ids.shape, np.uint8)
    for instance, name in info["seg_instance"].items():
        if name in names:
            segments[ids == int(instance)] = names.index(name) + 1
    return np.ascontiguousarray(rgba[..., :3], np.uint8), segments


def _relation(state: Any, other: Any) -> Label:
    """OmniGibson cannot tell what is on or in a cloth, or whether two cloths touch. Those facts stay unlabelled."""
    try:
        return bool(state.get_value(other))
    except ValueError as error:
        if "cloth" not in str(error).lower():
            raise
        return None


def _can_deny(inner: dict[str, Any], outer: dict[str, Any], container: Any) -> bool:
    """Inside is false for whatever lies in a container with no fillable volume. Beyond its bounds, that is right."""
    links = getattr(container, "links", {}).values()
    if any(getattr(link, "is_meta_link", False) and link.meta_link_type in FILLABLE for link in links):
        return True
    if "AABB" not in inner or "AABB" not in outer:
        return False
    own, (low, high) = (np.array([corner.tolist() for corner in one["AABB"].get_value()]) for one in (inner, outer))
    return not ((low <= own.mean(0)) & (own.mean(0) <= high)).all()


def _read_facts(objects: dict[str, Any], boxes: dict[str, Box]) -> dict[Fact, bool]:
    states = {
        name: {kind.__name__: state for kind, state in getattr(thing, "states", {}).items()}
        for name, thing in objects.items()
    }
    facts: dict[Fact, Label] = {}
    for name, own in states.items():
        for state in (state for state in STATES if state in own):
            value = bool(own[state].get_value())
            facts |= {Fact(STATES[state][0], (name,)): value, Fact(STATES[state][1], (name,)): not value}
    for a, b in permutations(objects, 2):
        for state in (state for state in RELATIONS if state in states[a] and state in states[b]):
            facts[Fact(state, (a, b))] = _relation(states[a][state], objects[b])
            if state == "Inside" and not (facts[Fact(state, (a, b))] or _can_deny(states[a], states[b], objects[b])):
                facts[Fact(state, (a, b))] = None
            if converse := RELATIONS[state]:
                facts[Fact(converse, (b, a))] = facts[Fact(state, (a, b))]
        sides = sideways(boxes.get(a, UNSEEN), boxes.get(b, UNSEEN), facts.get(Fact("NextTo", (a, b))))
        facts |= {Fact(predicate, (a, b)): LABELS[int(label)] for predicate, label in sides.items()}
    for a, b in permutations(objects, 2):
        # OmniGibson's Under is any gap or stack below b. Ours holds beneath a chair, and not at the foot of a tower.
        may_be_beneath = facts.get(under := Fact("Under", (a, b))) is False and "Under" in states[a]
        if may_be_beneath and _relation(states[a]["Under"], objects[b]) is not False:
            facts[under] = None
    return {fact: label for fact, label in facts.items() if label is not None}
