"""What a scene hands to the dataset writer."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Frame:
    image: np.ndarray  # (H, W, 3) uint8, RGB
    segments: np.ndarray  # (H, W) uint8: 0 for anything else, i + 1 for objects[i]
    objects: tuple[str, ...]  # every object of the scene, visible or not
    facts: dict[str, bool]  # what the picture shows
    hidden_facts: dict[str, bool]  # what the simulator knows about objects out of sight
    scene: str  # which variant of the scene this is
    attributes: dict[str, dict[str, str]] = field(default_factory=dict)  # by visible object: colour, material, state


class Scene(Protocol):
    """Must be picklable before its first frame, and give the same frame for the same arguments."""

    def describe(self) -> dict[str, object]:
        """The settings that decide what is rendered; a run resumes only with the same ones."""

    def render(self, index: int, rng: np.random.Generator) -> Frame: ...
