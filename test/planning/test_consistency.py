"""What the predicate hierarchy demands of a grounded state."""

from itertools import product

import numpy as np
import pytest
from problems import answers, make, true_facts

from phier.core.query import parse_query
from phier.planning.consistency import hierarchy_rules
from phier.planning.model_terms import ModelTerms

TERMS = ModelTerms.of(None)
DOMAIN = "(define (domain d) (:predicates (on ?a ?b) (touching ?a ?b) (clear ?a)))"
PROBLEM = "(define (problem p) (:domain d) (:objects cake plate tray) (:init) (:goal (on cake tray)))"


def is_possible(truths):
    rules = hierarchy_rules([parse_query(text).fact for text in truths], TERMS)
    return all(rule.holds(np.array(list(truths.values()))) for rule in rules)


def state(odds):
    grounder = make(DOMAIN, PROBLEM)
    given = {parse_query(text).fact: one for text, one in odds.items()}
    spelt = {query: given.get(parse_query(query).fact, -0.5) for query in grounder.queries}
    assert sum(one != -0.5 for one in spelt.values()) == len(odds)
    return grounder.state(answers(grounder.queries, spelt))


@pytest.mark.parametrize("odds", [(1.2, 0.8), (5, 3)], ids=["unsure", "sure"])
def test_the_best_guess_puts_a_thing_in_one_place_and_what_it_is_on_is_not_clear(odds):
    found = state({"on(cake, plate)": odds[0] + 1, "on(cake, tray)": odds[1], "clear(plate)": 0.1})
    assert {one for one in true_facts(found) if "touching" not in one} == {"(on cake plate)"}
    assert found.answers["(on cake tray)"].truth.name == "UNKNOWN"


def test_the_hierarchy_makes_no_answer_of_two_doubts():
    found = state({"on(cake, plate)": 1.5, "touching(cake, plate)": 1.5, "touching(plate, cake)": 1.5})
    assert {one.truth.name for one in found.answers.values()} == {"UNKNOWN"}


@pytest.mark.parametrize(
    "truths",
    [
        {"Open(every door)": True, "Closed(every door)": True},
        {"OnTop(any cup, table)": True, "Touching(any cup, table)": False},
        {"OnTop(any cup, every book)": True, "Under(every book, any cup)": False},
        {"LeftOf(cup#1, cup#2)": True, "LeftOf(cup#2, cup#1)": True},
        {"Stacked(cup, book)": True, "Clear(book)": True},
        {"on-table(cup)": True, "(on cup table)": False},
        {"Lifted(cup)": True, "(on cup table)": True},
        {"OnRight(cup, book)": True, "LeftOf(cup, book)": True},
    ],
)
def test_contradictions_are_ruled_out(truths):
    assert not is_possible(truths)


@pytest.mark.parametrize("seed", range(20))
def test_what_is_true_of_some_scene_is_possible(seed):
    """Two cups and two books, each at a place; each may rest on one that is to its left."""
    rng = np.random.default_rng(seed)
    things = [f"{name}#{number}" for name in ("cup", "book") for number in (1, 2)]
    place = dict(zip(things, rng.permutation(4), strict=True))
    below = {one: rng.choice(things) for one in things}
    on = {(a, b): below[a] == b and place[b] < place[a] for a, b in product(things, repeat=2)}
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
    truths = {
        f"{predicate}({first}, {second})": outer(inner(holds(a, b) for b in bs) for a in xs)
        for predicate, holds in relations.items()
        for (first, outer, xs), (second, inner, bs) in pairs
    }
    assert is_possible(truths)
