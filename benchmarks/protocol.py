"""The paper's protocol: which states are seen, and which labelled examples each experiment gets."""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from phier.core.errors import ConfigError, DatasetError
from phier.core.query import Fact, parse_query
from phier.core.settings import Settings, read_yaml
from phier.data.dataset import Sample, read_dataset

TRAIN_EXAMPLES = 200  # of each seen state, half of them true
CALIBRATION_EXAMPLES = 10  # of those 200, held out of the gradient steps
DRAWS = 5


class Protocol(Settings):
    name: str
    seen: tuple[str, ...]
    unseen_combinations: tuple[str, ...]
    novel_predicates: tuple[str, ...]
    novel_objects: tuple[str, ...] = ()
    shared_frames: bool = False  # the states take their examples from the same frames, which saves backbone passes
    withheld_objects: tuple[str, ...] = ()
    questions: dict[str, str]

    @staticmethod
    def read(path: Path) -> Protocol:
        return read_yaml(Protocol, path, 1, ConfigError)

    @property
    def unseen(self) -> tuple[str, ...]:
        return self.unseen_combinations + self.novel_predicates


@dataclass(frozen=True)
class Item:
    """One labelled fact."""

    sample: Sample
    fact: Fact
    label: bool


def draw_items(samples: Sequence[Sample], state: str, true: int, false: int, seed: int | None) -> list[Item]:
    """True examples first. With one seed, a smaller draw is part of a larger one. With none, the first frames serve."""
    fact = parse_query(state).fact
    order = np.arange(len(samples))
    if seed is not None:
        order = np.random.default_rng([seed, zlib.crc32(state.encode())]).permutation(len(samples))
    items = []
    for label, count in ((True, true), (False, false)):
        matching = [samples[index] for index in order.tolist() if samples[index].facts.get(fact) is label]
        if len(matching) < count:
            raise DatasetError(f"{state} is {label} in {len(matching)} frames, and {count} are needed. Render more")
        items += [Item(sample, fact, label) for sample in matching[:count]]
    return items


def as_samples(items: Iterable[Item]) -> list[Sample]:
    """The items' frames, with no other label."""
    samples: dict[Path, Sample] = {}
    for item in items:
        samples.setdefault(item.sample.image, replace(item.sample, facts={}, hidden_facts={})).facts[item.fact] = (
            item.label
        )
    return list(samples.values())


class Examples:
    """Training examples and shots come from disjoint frames of the train split; test examples from `split`."""

    def __init__(self, protocol: Protocol, dataset: Path, split: str, test_examples: int) -> None:
        self.protocol, self._split, self._half = protocol, split, test_examples // 2
        self.dataset, self._samples = dataset, read_dataset(dataset)
        self._seed = None if protocol.shared_frames else 0
        self._tests: dict[str, list[Item]] = {}

    def _of(self, split: str) -> list[Sample]:
        return [sample for sample in self._samples if sample.split == split]

    @cached_property
    def training(self) -> dict[str, list[Item]]:
        """The keys are train and val."""
        pool, counts = self._of("train"), {"train": TRAIN_EXAMPLES - CALIBRATION_EXAMPLES, "val": CALIBRATION_EXAMPLES}
        frames = {"val": pool[: len(pool) // 10], "train": pool[len(pool) // 10 :]}
        return {
            part: [
                item
                for state in self.protocol.seen
                for item in draw_items(frames[part], state, count // 2, count // 2, self._seed)
            ]
            for part, count in counts.items()
        }

    @cached_property
    def _unused(self) -> list[Sample]:
        used = {item.sample.image for items in self.training.values() for item in items}
        return [sample for sample in self._of("train") if sample.image not in used]

    def shots(self, states: Sequence[str], true: int, false: int, draw: int) -> list[Item]:
        pool, seed = (self._unused[draw::DRAWS], None) if self.protocol.shared_frames else (self._unused, 1 + draw)
        return [item for state in states for item in draw_items(pool, state, true, false, seed)]

    def test(self, state: str) -> list[Item]:
        """As many true as false: fewer than were asked for, if the split holds no more."""
        if state not in self._tests:
            pool, fact = self._of(self._split), parse_query(state).fact
            held = (sum(sample.facts.get(fact) is label for sample in pool) for label in (True, False))
            half = max(1, min(self._half, *held))
            self._tests[state] = draw_items(pool, state, half, half, self._seed)
        return self._tests[state]

    def training_labels(self, masks: bool, unlabelled: bool = False) -> str:
        """The text of a labels.jsonl that holds the training examples and no other label.

        `unlabelled` adds the other frames of the train split, with no fact.
        """
        lines, parts = [], {part: as_samples(items) for part, items in self.training.items()}
        parts["train"] += [replace(sample, facts={}) for sample in self._unused if unlabelled]
        for part, samples in parts.items():
            for sample in samples:
                facts = {str(fact): label for fact, label in sample.facts.items()}
                row: dict[str, object] = {"image": str(sample.image), "facts": facts, "split": part}
                if masks and sample.mask_image:
                    values = sample.mask_values.items()
                    kept = {name: value for name, value in values if name not in self.protocol.withheld_objects}
                    row["masks"] = {"image": str(sample.mask_image), "values": kept}
                    row |= {"attributes": sample.attributes} if sample.attributes else {}
                lines.append(json.dumps(row))
        return "\n".join(lines)


def all_items(samples: Sequence[Sample]) -> list[Item]:
    return [Item(sample, fact, label) for sample in samples for fact, label in sample.facts.items()]


def at_most(items: Sequence[Item], count: int, key: Callable[[Item], object]) -> list[Item]:
    """A random `count` items of each key and label."""
    groups: dict[object, list[Item]] = {}
    for item in (items[index] for index in np.random.default_rng(0).permutation(len(items))):
        groups.setdefault((key(item), item.label), []).append(item)
    return [item for group in groups.values() for item in group[:count]]
