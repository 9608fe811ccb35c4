"""Fusion, and the most probable assignment."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from problems import unseen
from scipy.special import expit

from phier import Answer, Truth
from phier.core.cause import BLANK, Cause
from phier.planning import solver
from phier.planning.solver import Count, Literal, most_probable
from phier.predicates.calibration import Band
from phier.predicates.decide.fuse import fuse, judged


def test_a_view_that_does_not_show_an_object_has_no_say():
    seen, blind = judged("Open(a)", 3), unseen("Open(a)", 0.001)
    assert fuse([[blind], [seen], [blind]]) == [seen]
    assert fuse([[unseen("q", 0.99)], [unseen("q", 0.95)]]) == [unseen("q", 0.97)]
    assert math.isnan(fuse([[Answer("q(", reason="malformed")]] * 2)[0].probability)


@pytest.mark.parametrize("reason", ["frame spoilt: it is too dark", str(BLANK), "left: stale frame"])
def test_nothing_is_said_of_all_that_is_in_view_while_a_view_is_blind(reason):
    def fused(query, odds, reason=reason):
        return fuse([[Answer(query, reason=reason)], [judged(query, odds)]])[0].truth.name

    whole = [("Visible(cup)", -5), ("not Visible(cup)", 5), ("Full(any cup)", -5), ("Full(every cup)", 5)]
    assert [fused(*one) for one in whole] == ["UNKNOWN"] * 4
    assert [fused(query, -odds) for query, odds in whole] == ["TRUE", "FALSE", "TRUE", "FALSE"]
    assert fused("Full(every cup)", 5, "object not seen: cup") == "TRUE"


@pytest.mark.parametrize("query", ["LeftOf(a, b)", "(not (is-behind a b))", "OnRight(a, b)"])
def test_left_and_in_front_are_as_the_first_view_sees_them(query):
    for first in (unseen(query), judged(query, -2)):
        assert fuse([[first], [judged(query, 6)], [judged(query, 6)]]) == [first]


def test_views_outvote_and_cancel_each_other():
    leaning, sure = judged("q", 1.4), judged("q", 5)
    assert [fuse([[one] for one in views])[0].truth.name for views in ([leaning] * 3, [leaning, sure])] == [
        "UNKNOWN",
        "TRUE",
    ]
    assert fuse([[sure], [judged("q", -5)]])[0].reason == Cause.AMBIGUOUS.value


@pytest.mark.parametrize("seed", range(10))
def test_fusion_never_lowers_a_threshold(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        band = Band(false_below=rng.uniform(0, 0.3), true_above=rng.uniform(0.7, 1))
        views = [
            Answer("q", truth := band.truth(one), one, Cause.AMBIGUOUS.value * (truth is Truth.UNKNOWN))
            for one in expit(rng.normal(rng.normal(0, 3), 1, rng.integers(2, 5))).tolist()
        ]
        views = [replace(one, limits=(band.false_below, band.true_above)) for one in views]
        (fused,), (negated,) = (fuse([[way(one)] for one in views]) for way in (replace, Answer.negation))
        assert fused.truth in (Truth.UNKNOWN, *(one.truth for one in views))
        assert fused.truth is band.truth(fused.probability) or {one.truth for one in views} == {fused.truth}
        assert negated.truth is fused.negation().truth


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("way", ["listing", "one at a time", "many at once", "out of effort"])
def test_the_solver_matches_brute_force(seed, way, monkeypatch):
    monkeypatch.setattr(solver, "MAX_EXACT", 0 if way == "many at once" else solver.MAX_EXACT)
    monkeypatch.setattr(solver, "EFFORT", 300 if way == "out of effort" else solver.EFFORT)
    rng = np.random.default_rng(seed)
    odds, edges = rng.normal(0.5, 2, 8), {("a", "b"): 0, ("b", "c"): 1, ("c", "a"): 2, ("b", "a"): 3}
    rules = [
        Count(tuple(Literal(int(one), rng.random() < 0.3) for one in rng.permutation(8)[:3]), *bounds)
        for bounds in ((1, 1), (0, 1), (1, math.inf))[: 1 + seed % 3]
    ]
    allowed = np.array(
        [
            values
            for values in product([False, True], repeat=8)
            if all(
                rule.least <= sum(values[at] != negated for at, negated in rule.literals) <= rule.most for rule in rules
            )
            and (way == "listing" or not (all(values[:3]) or (values[0] and values[3])))
        ]
    )
    scores, (values, margins) = allowed @ odds, most_probable(odds, rules, [edges] * (way != "listing"), enough=2)
    assert values.tolist() == allowed[scores.argmax()].tolist()
    exact = [scores.max() - scores[allowed[:, at] != values[at]].max(initial=-np.inf) for at in range(8)]
    if way != "out of effort":
        assert np.minimum(margins, 2) == pytest.approx(np.minimum(exact, 2))
    assert (margins <= np.add(exact, 1e-6)).all()
