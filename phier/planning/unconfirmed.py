"""Which facts of a knowledge base were written by its planner, and have yet to be seen."""

from __future__ import annotations

from collections.abc import Set

from phier.planning.pddl.initial import Atom


class Unconfirmed:
    """What is there at the first reading is the problem's, and no action's."""

    def __init__(self) -> None:
        self._left: set[Atom] | None = None  # the base, as the last reading left it
        self._effects: dict[Atom, bool] = {}

    def note_base(self, facts: Set[Atom]) -> None:
        if self._left is not None:
            self._effects |= {atom: atom in facts for atom in self._left ^ set(facts)}
        self._left = set(facts)

    def note_seen(self, atom: Atom, holds: bool) -> None:
        if self._effects.get(atom) == holds:
            del self._effects[atom]

    def note_written(self, atom: Atom, holds: bool) -> bool:
        """Whether that undoes such a fact."""
        assert self._left is not None
        (self._left.add if holds else self._left.discard)(atom)
        return self._effects.pop(atom, holds) != holds
