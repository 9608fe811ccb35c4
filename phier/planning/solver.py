"""The most probable assignment of true and false that obeys linear constraints, by SciPy's HiGHS."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from scipy.sparse import coo_array, csr_array, vstack
from scipy.sparse.csgraph import connected_components

from phier.core.errors import PlanningError

TIME_LIMIT = 30.0  # seconds for one solve
FEW = 24  # variables of a part, up to which its assignments are listed: a run of the solver costs far more
MAX_LISTED = 4096  # assignments
MAX_EXACT = 16  # variables whose margins get a run of the solver each, without first trying many at once
EFFORT, RUN_EFFORT = 40_000, 200  # for the margins of a part, and for each run beside its number of variables
SURE = 2.0  # times the margin that is enough; from there on, a quick bound stands for the margin


class Literal(NamedTuple):
    variable: int
    negated: bool = False

    def __invert__(self) -> Literal:
        return Literal(self.variable, not self.negated)


@dataclass(frozen=True)
class Count:
    """How many of these literals may hold."""

    literals: tuple[Literal, ...]
    least: int
    most: float

    def holds(self, values: np.ndarray) -> bool:
        return self.least <= sum(bool(values[one.variable]) != one.negated for one in self.literals) <= self.most


def implies(first: Literal, second: Literal) -> Count:
    return Count((~first, second), 1, math.inf)


Edges = dict[tuple[str, str], int]  # a relation that must have no cycle: the variable of each pair


class Solution(NamedTuple):
    values: np.ndarray  # (V,) bool
    margins: np.ndarray  # (V,): the log odds by which the best assignment with the other value is less probable


def most_probable(
    odds: Sequence[float],
    counts: Iterable[Count],
    acyclic: Sequence[Edges],
    enough: float,
    wanted: Sequence[int] | None = None,
) -> Solution:
    """`odds` are the variables' log odds. A margin of `enough` or more is a lower bound, and so is one not `wanted`."""
    evidence, rules = np.array(odds, float), list(counts)
    if any(not rule.literals and rule.least > 0 for rule in rules):
        raise PlanningError(_IMPOSSIBLE)
    ties = [[one.variable for one in rule.literals] for rule in rules] + [list(edges.values()) for edges in acyclic]
    links = np.array([(tie[0], other) for tie in ties for other in tie], int).reshape(-1, 2)
    groups = connected_components(coo_array((np.ones(len(links)), links.T), (len(evidence),) * 2), directed=False)[1]
    parts: dict[int, list[Count]] = {group: [] for group in groups[links[:, 0]]}
    for rule in filter(lambda rule: rule.literals, rules):
        parts[groups[rule.literals[0].variable]].append(rule)
    values, margins = evidence > 0, np.abs(evidence)
    asked = np.ones(len(evidence), bool) if wanted is None else np.isin(np.arange(len(evidence)), wanted)
    for group, own in parts.items():
        members = np.flatnonzero(groups == group)
        orders = [edges for edges in acyclic if edges and groups[next(iter(edges.values()))] == group]
        values[members], margins[members] = _Part(members, evidence[members], own, orders).solve(enough, asked[members])
    return Solution(values, margins)


_IMPOSSIBLE = "no state obeys the constraints. Check them, and the facts of the problem that are not perceived"


class _Rows(NamedTuple):
    matrix: csr_array  # (R, V)
    least: np.ndarray  # (R,)
    most: np.ndarray


class _Part:
    """Variables that constraints tie together."""

    def __init__(self, members: np.ndarray, odds: np.ndarray, rules: list[Count], acyclic: Sequence[Edges]) -> None:
        self._members, self._odds, self._rules, self._acyclic = members.tolist(), odds, rules, acyclic
        self._column = {variable: column for column, variable in enumerate(self._members)}
        self._effort = 0

    def solve(self, enough: float, wanted: np.ndarray) -> Solution:
        """Variables whose margin is surely enough are held still, which makes the program small for the others."""
        if not self._acyclic and len(self._members) <= FEW and (listed := self._by_listing()):
            return listed
        self._matrix = self._rows(self._rules)
        held = np.zeros(len(self._members), bool)
        best = self._best(self._odds, held, held, math.inf)
        if best is None:
            raise PlanningError(_IMPOSSIBLE)
        if not wanted.any():
            return Solution(best, np.zeros(len(best)))
        margins, self._effort = np.maximum(self._least_margins(best), 0), 0
        held = margins >= SURE * enough
        cap, rest = margins[held].min(initial=math.inf), wanted & ~held
        for among in (best, ~best):
            if (rest & ~held).sum() > MAX_EXACT:
                cap = min(cap, 1.01 * enough)
                firm = self._firm(best, held, rest & ~held & among, cap)
                margins[firm], held = np.maximum(margins[firm], cap), held | firm
        for column in sorted(np.flatnonzero(rest & ~held), key=lambda column: (not best[column], -margins[column])):
            if self._effort > EFFORT:
                break
            flipped = np.arange(len(best)) == column
            rival = self._best(self._odds, held | flipped, best ^ flipped, EFFORT)
            margins[column] = cap if rival is None else min(max(self._odds @ best - self._odds @ rival, 0), cap)
            held[column] = margins[column] >= cap
        return Solution(best, margins)

    def _firm(self, best: np.ndarray, held: np.ndarray, among: np.ndarray, margin: float) -> np.ndarray:
        """Those that keep their value though changing each would earn `margin`, and so have at least that."""
        while among.any() and self._effort <= EFFORT:
            rival = self._best(self._odds + margin * among * np.where(best, -1, 1), held, best, 0)
            if not (changed := among & (rival != best)).any() and rival is not None:
                if self._odds @ rival <= self._odds @ best + 1e-5:
                    return among
                continue  # it had a cycle, which is now forbidden
            among = among & ~changed
        return np.zeros_like(among)

    def _by_listing(self) -> Solution | None:
        """Extend the allowed assignments by one variable at a time. None if they get too many."""
        closing: dict[int, list[Count]] = {}
        for rule in self._rules:
            closing.setdefault(max(self._column[one.variable] for one in rule.literals), []).append(rule)
        allowed = np.zeros((1, len(self._members)), bool)
        for column in range(len(self._members)):
            allowed = np.repeat(allowed, 2, axis=0)
            allowed[1::2, column] = True
            for rule in closing.get(column, ()):
                holding = sum(allowed[:, self._column[one.variable]] != one.negated for one in rule.literals)
                allowed = allowed[(rule.least <= holding) & (holding <= rule.most)]
            if not 0 < len(allowed) <= MAX_LISTED:
                return None
        scores = allowed @ self._odds
        best = allowed[scores.argmax()]
        return Solution(best, scores.max() - np.where(allowed != best, scores[:, None], -np.inf).max(axis=0))

    def _least_margins(self, best: np.ndarray) -> np.ndarray:
        """Lower bounds, from the reduced costs of the linear relaxation."""
        (matrix, least, most), capped = self._matrix, np.isfinite(self._matrix.most)
        relaxed = linprog(
            -self._odds, vstack([matrix[capped], -matrix]), np.hstack([most[capped], -least]), bounds=(0, 1)
        )
        if not relaxed.success:
            return np.zeros(len(best))
        costs = np.where(best, -relaxed.upper.marginals, relaxed.lower.marginals)
        return np.asarray(costs + relaxed.fun + self._odds[best].sum())

    def _best(self, odds: np.ndarray, held: np.ndarray, values: np.ndarray, effort: float) -> np.ndarray | None:
        """With the `held` variables at these values. Past `effort` it may have a cycle, and score too well."""
        while True:  # cycles are too many to list, so each is forbidden once it turns up
            matrix, least, most = self._matrix
            given, free = matrix @ (values & held), matrix[:, ~held]
            rows = (free.minimum(0).sum(axis=1) + given < least) | (free.maximum(0).sum(axis=1) + given > most)
            self._effort += RUN_EFFORT + free.shape[1]
            if held.all():
                return None if rows.any() or self._cycles(values) else values
            found = milp(
                -odds[~held],
                constraints=LinearConstraint(free[rows], (least - given)[rows], (most - given)[rows]),
                integrality=1,
                bounds=Bounds(0, 1),
                options={"time_limit": TIME_LIMIT, "mip_rel_gap": 0},
            )
            if found.status == 2:
                return None
            if not found.success:
                raise PlanningError(f"the solver gave up ({found.message}). Use fewer objects, or fewer constraints")
            chosen = values.copy()
            chosen[~held] = found.x > 0.5
            if cycles := self._cycles(chosen):
                new = self._rows(cycles)
                self._matrix = _Rows(vstack([matrix, new[0]], "csr"), np.r_[least, new.least], np.r_[most, new.most])
            if not cycles or self._effort > effort:
                return chosen

    def _cycles(self, values: np.ndarray) -> list[Count]:
        """Rules against as many cycles as share no edge."""
        found = []
        for edges in self._acyclic:
            holding = {pair: variable for pair, variable in edges.items() if values[self._column[variable]]}
            while cycle := _cycle(holding):
                found.append(Count(tuple(Literal(holding.pop(pair)) for pair in cycle), 0, len(cycle) - 1))
        return found

    def _rows(self, rules: Sequence[Count]) -> _Rows:
        entries = [
            (row, self._column[one.variable], one.negated) for row, rule in enumerate(rules) for one in rule.literals
        ]
        rows, columns, negated = np.array(entries, int).reshape(-1, 3).T
        matrix = coo_array((1 - 2 * negated, (rows, columns)), (len(rules), len(self._members))).tocsr()
        ones = np.bincount(rows, negated, len(rules))  # a negated literal counts 1 - x
        return _Rows(matrix, [rule.least for rule in rules] - ones, [rule.most for rule in rules] - ones)


def _cycle(edges: Edges) -> list[tuple[str, str]]:
    order = TopologicalSorter[str]()
    for first, second in edges:
        order.add(second, first)
    try:
        order.prepare()
    except CycleError as error:
        return list(pairwise(error.args[1]))
    return []
