"""Answers that contradict the predicate hierarchy."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from phier import Answer, Instance, Truth
from phier.planning.consistency import reconcile
from phier.predicates.decide.fuse import judged
from phier.predicates.hierarchy import Hierarchy
from phier.storage.shipped import HIERARCHY

PREDICATES = Hierarchy.read(HIERARCHY)


def answers(odds):
    return [judged(*entry) for entry in odds.items()]


def test_the_hierarchy_settles_contradictions_and_nothing_else():
    odds = {"Open(d)": 5, "Closed(d)": 2, "OnLeft(a, b)": 6, "not NextTo(b, a)": -2, "NextTo(a, b)": -2, "Open(e)": 2}
    given = [*answers(odds), Answer("(", reason="malformed")]
    found = reconcile(given, PREDICATES)
    assert [one.truth.name for one in found[:5]] == ["TRUE", "FALSE", "TRUE", "FALSE", "TRUE"]
    assert found[5:] == given[5:]
    close = reconcile(answers({"LeftOf(a, b)": 3, "LeftOf(b, a)": 3}), PREDICATES)
    assert [one.truth for one in close] == [Truth.UNKNOWN] * 2


def test_a_mended_answer_keeps_its_objects():
    door = Instance("door", 2, 0.9, (0, 0, 4, 4), lambda: None)
    given = [replace(one, objects=(door,)) for one in answers({"Open(door#2)": 5, "Closed(door#2)": 2})]
    assert [(one.truth.name, one.objects) for one in reconcile(given, PREDICATES)] == [
        ("TRUE", (door,)),
        ("FALSE", (door,)),
    ]


@pytest.mark.parametrize(
    "odds",
    [
        {"Open(every door)": 6, "Closed(every door)": 2},
        {"OnTop(any cup, table)": 6, "Touching(any cup, table)": -2},
        {"OnTop(any cup, every book)": 6, "Under(every book, any cup)": -2},
        {"LeftOf(cup#1, cup#2)": 6, "LeftOf(cup#2, cup#1)": 2},
    ],
)
def test_contradictions_between_quantified_facts_are_mended(odds):
    given = answers(odds)
    assert [one.truth for one in reconcile(given, PREDICATES)] == [Truth.TRUE, given[1].negation().truth]


@pytest.mark.parametrize("seed", range(20))
def test_what_is_true_of_some_scene_is_never_changed(seed):
    """Two cups and two books, each at a place; one rests on another at random."""
    rng = np.random.default_rng(seed)
    things = [f"{name}#{number}" for name in ("cup", "book") for number in (1, 2)]
    place = dict(zip(things, rng.permutation(4), strict=True))
    on = {pair: rng.random() < 0.5 for pair in product(things, repeat=2)}
    relations = {
        "LeftOf": lambda a, b: place[a] < place[b],
        "RightOf": lambda a, b: place[a] > place[b],
        "OnTop": lambda a, b: on[a, b],
        "Under": lambda a, b: on[b, a],
        "Touching": lambda a, b: on[a, b] or on[b, a],
    }

    def terms(name):
        own = [one for one in things if one.startswith(name)]
        return [(f"any {name}", any, own), (f"every {name}", all, own), *((one, all, [one]) for one in own)]

    pairs = [*product(terms("cup"), terms("book")), *product(terms("book"), terms("cup"))]
    given = [
        judged(f"{predicate}({first}, {second})", 3 if outer(inner(holds(a, b) for b in bs) for a in xs) else -3)
        for predicate, holds in relations.items()
        for (first, outer, xs), (second, inner, bs) in pairs
    ]
    assert reconcile(given, PREDICATES) == given
