"""One object in one frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from phier.core.query import Term

if TYPE_CHECKING:
    import numpy as np

    from phier.core.depth import Vector

Box = tuple[float, float, float, float]  # x0, y0, x1, y1 in pixels

# The ids of what is not listed: whichever object a bare name means, and a place that is only a guess.
# Doubtful instances count down from there.
WHICHEVER, UNLISTED = 0, -1
MAX_INSTANCES = 64  # of one name in one frame


class Extent(NamedTuple):
    """An upright box around what the camera sees of an object, in metres in the optical frame."""

    centre: Vector
    size: Vector  # length, width, and height along gravity
    axes: tuple[Vector, Vector, Vector]  # the directions of those three, right-handed; the last is up


@dataclass(frozen=True)
class Instance:
    name: str  # as the model spells it
    id: int  # the instances of a name count from 1, from left to right
    score: float  # the chance that this box is such an object; 1 if it was given. Of a bare name, that one is in view
    box: Box
    make_mask: Callable[[], np.ndarray] = field(repr=False, compare=False)
    position: Vector | None = None  # the middle of its seen surface, in metres in the optical frame; None without depth
    extent: Extent | None = None
    age: float = 0.0  # the seconds since it was last seen, if it is hidden
    # If it may be in several places: each with its chance, the likeliest first.
    places: tuple[tuple[Instance, float], ...] = field(default=(), repr=False, compare=False)

    @property
    def seen(self) -> bool:
        return self.score >= 0.5 or self.likeliest.id > 0

    @property
    def doubtful(self) -> bool:
        """It is not listed, and yet is too likely to be left out of a count."""
        return self.id < UNLISTED

    @property
    def likeliest(self) -> Instance:
        return self.places[0][0] if self.places else self

    @cached_property
    def term(self) -> Term:
        return Term(self.name, id=self.id or None)

    @cached_property
    def mask(self) -> np.ndarray:
        """(H, W) bool, over the whole image."""
        return self.make_mask()

    def __str__(self) -> str:
        """As a query names it."""
        return str(self.term)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """A frame's answers ask for it tens of thousands of times."""
        return hash((self.id, self.box))


Group = tuple[Instance, ...]  # the objects of one fact
