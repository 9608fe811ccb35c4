"""The bindings file."""

import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import DOMAIN, ERRAND, KITCHEN, THREE, answers, blocks, make

from phier import PhierError, Truth
from phier.planning.bindings import Bindings
from phier.planning.formula import read_formula
from phier.predicates.decide.fuse import judged

BLOCKS = blocks()
ONE = "(define (domain d) (:predicates (stored ?x))) (define (problem p) (:domain d) (:objects cup))"


def test_bindings_may_be_written_in_pddl_and_as_lists():
    bindings = """
predicates:
  (ON ?A ?B): (on-top ?a ?b)
  (ontable ?x): (on-top ?x table)
  (clear ?x):
    - (clear ?x)
    - (not (lifted ?x))
  (holding ?x): (lifted ?x)
  (handempty): Derived
objects:
constraints:
  - exactly_one: (on ?x *) (ontable ?x) (holding ?x)
  - exactly_one: (on * ?x) (clear ?x) (holding ?x)
  - exactly_one: (holding *) (handempty)
  - acyclic: (on ?x ?y)
"""
    other = make(DOMAIN, THREE.format(""), bindings)
    odds = np.random.default_rng(0).normal(0, 3, len(BLOCKS.queries))
    first, second = (one.state(list(map(judged, one.queries, odds))) for one in (BLOCKS, other))
    assert first == second


@pytest.mark.parametrize(
    ("bindings", "cause"),
    [
        ("predicates: {'onn(?x, ?y)': keep}", r"predicates: onn\(\?x, \?y\), but .* Nearest: on"),
        ("predicates: {'on(?x)': keep}", "has 2 arguments"),
        ("predicates: {'on(?x, ?x)': keep}", "different variable"),
        ("predicates: {'clear(?x)': 'Clear(?y)'}", r"uses \?y"),
        ("predicates: {'clear(?x)': 'Clear(?x'}", "cannot read"),
        ("predicates: {'clear(?x)': keep, '(CLEAR ?y)': keep}", "bound twice"),
        ("predicates: {'clear(?x)': }", "valid string"),
        ("objects: {a: 'mug#1', b: 'Mug#1'}", "objects: a: mug#1, which may be the same thing as b"),
        ("objects: {a: 'mug, cup'}", "objects: a: .* several names"),
        ("types: {block: '?'}", "types: block: .*malformed query"),
        ("predicates: {'clear(?x)': 'Open(?x) or Clear(?x), Lifted(?x)'}", r"predicates: clear\(\?x\): .*parentheses"),
        ("predicates: {'clear(?x)': 'Open(?x) or'}", r"predicates: clear\(\?x\): cannot read"),
        ("predicates: {'clear(?x)': kep}", r"predicates: clear\(\?x\): kep names no object"),
        ("constraints: [{acyclic: on}, {at_most_one: 'clear(*) or holding(*)'}]", "at_most_one: clear.* without `or`"),
        ("constraints: [{at_most_one: 'on(aa, *)'}]", r"at_most_one: on\(aa, \*\), but .* Nearest: a"),
        ("objects: {a: 'mug) (evil'}", "objects: a: .*malformed query"),
        ("constraints: [{exactly_one: 'on(x, *)'}]", r"Write \?x"),
        ("constraints: [{acyclic: clear}]", "has 1 arguments"),
        ("constraints: [{exactly: 'clear(*)'}]", "no such key"),
        ("format_version: 2", "Upgrade"),
    ],
)
def test_faulty_bindings_name_their_cause(bindings, cause):
    with pytest.raises(PhierError, match=cause):
        make(DOMAIN, THREE.format(""), bindings)


@pytest.mark.parametrize(
    "body",
    [
        "A(?x) or B(?x) and not C(?x)",
        "A(?x) OR (B(?x), not C(?x))",
        "(or (a ?x) (and (b ?x) (not (c ?x))))",
        "not (not A(?x) and (not B(?x) or C(?x)))",
        ["A(?x) or B(?x)", "A(?x) or not C(?x)"],
        {"or": ["A(?x)", {"and": ["B(?x)", "not C(?x)"]}]},
    ],
)
def test_or_holds_when_one_side_does(body):
    grounder = make(ONE, ONE, json.dumps({"predicates": {"stored(?x)": body}}))
    for a, b, c in product([5, -5, None], repeat=3):
        odds = {query: {"a": a, "b": b, "c": c}[query[0].lower()] for query in grounder.queries}
        can_be = {x > 0 or y > 0 > z for x, y, z in product(*([one] if one else [1, -1] for one in (a, b, c)))}
        right = Truth.UNKNOWN if len(can_be) == 2 else Truth.TRUE if True in can_be else Truth.FALSE
        assert grounder.state(answers(grounder.queries, odds)).answers["(stored cup)"].truth is right


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(["(", ")", ",", " ", " or ", " and ", "not ", "?x", "On", "(on ?x)", "On(?x)"])))
def test_any_text_is_a_formula_or_a_message(pieces):
    text = "".join(pieces)
    try:
        read_formula(text)
    except ValueError as error:
        assert str(error).startswith(("cannot read", "it is empty"))
    else:
        assert text.count("(") == text.count(")")


def test_a_type_gives_its_words_to_its_objects_and_the_nearest_type_counts():
    domain = "(define (domain d) (:types crate tin - load) (:predicates (clear ?x - load)))"
    problem = "(define (problem p) (:domain d) (:objects c1 c2 red_c c4 - crate t - tin))"
    grounder = make(domain, problem, "types: {LOAD: can, crate: wooden box}\nobjects: {c4: basket}")
    assert {"clear(wooden box#2)", "clear(red wooden box)", "clear(basket)", "clear(can)"} < set(grounder.queries)


def test_a_name_that_the_problem_lacks_is_reported_with_the_nearest(caplog):
    bindings = "objects: {cup_l: mug, floor: rug}\ntypes: {furnitur: desk}\npredicates: {ready: Clear(floor)}"
    assert "Clear(rug)" in make(KITCHEN, ERRAND, bindings).queries
    assert [message.split(", ")[:2] for message in caplog.messages] == [
        ["the bindings have objects: cup_l", "which the problem lacks. Nearest: cup_1"],
        ["the bindings have types: furnitur", "which the domain lacks. Nearest: furniture"],
    ]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["a0: &a0 [x]", *(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12))], "aliases repeat"),
        (["a0: &a0 {x: y}", *(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}" for n in range(12))], "aliases repeat"),
        (["on(?a, ?b): &a [*a]"], "refers to itself"),
        ([f"on(?a, ?b): {'[' * 200}x{']' * 200}"], "nested more than 50"),
        ([f"on(?a, ?b): {'[' * 700}x{']' * 700}"], "nested more than 50"),
    ],
)
def test_yaml_that_stands_for_more_than_can_be_read_is_refused(tmp_path, lines, cause):
    (file := tmp_path / "bindings.yaml").write_text("\n  ".join(["predicates:", *lines]))
    with pytest.raises(PhierError, match=cause):
        Bindings.read(file)


def test_plain_aliases_are_read(tmp_path):
    (file := tmp_path / "bindings.yaml").write_text("predicates:\n  up(?a): &up Lifted(?a)\n  held(?a): *up")
    assert list(Bindings.read(file).predicates.values()) == ["Lifted(?a)"] * 2
