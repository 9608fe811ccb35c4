"""any, every, ids and Visible, on the toy model with objects that are given."""

import dataclasses
import json
import pickle
from itertools import product

import numpy as np
import pytest
import toys

import phier
from phier import Truth
from phier.core.cause import Cause
from phier.core.errors import RequestError
from phier.predicates.decide import judge, quantify
from phier.predicates.decide.fuse import fuse

HIGH, LOW, MIDDLE = [4, 4, 16, 16], [46, 46, 58, 58], [25, 44, 37, 56]


def look(model, red, blue=(MIDDLE,)):
    picture, objects = np.full((64, 64, 3), 120, np.uint8), {"red box": list(red), "blue box": list(blue)}
    for name, boxes in objects.items():
        for x0, y0, x1, y1 in boxes:
            picture[y0:y1, x0:x1] = toys.COLOURS[name]
    return model.look(picture, objects)


@pytest.fixture(scope="module")
def view(toy):
    return look(toy, [LOW, HIGH])


@pytest.mark.parametrize(
    ("query", "truth", "objects"),
    [
        ("Lifted(red box#1)", "TRUE", "red box#1"),
        ("(lifted box_red#2)", "FALSE", "red box#2"),
        ("Lifted(any red box)", "TRUE", "red box#1"),
        ("not Lifted(any red box)", "FALSE", "red box#1"),
        ("(lifted every red_box)", "FALSE", "red box#2"),
        ("Lifted(every blue box)", "FALSE", "blue box#1"),
        ("LeftOf(any red box, blue box)", "TRUE", "red box#1, blue box#1"),
        ("LeftOf(blue box, any red box)", "TRUE", "blue box#1, red box#2"),
        ("RightOf(any red box, blue box)", "TRUE", "red box#2, blue box#1"),
        ("LeftOf(red box#1, every red box)", "TRUE", "red box#1, red box#2"),
        ("LeftOf(any red box, every red box)", "TRUE", "red box#1, red box#2"),
        ("LeftOf(every red box, any red box)", "FALSE", "red box#2, red box#1"),
        ("Visible(red box#2)", "TRUE", "red box#2"),
        ("Visible(red box#3)", "FALSE", ""),
    ],
)
def test_truths_and_the_objects_that_decide_them(view, query, truth, objects):
    (answer,) = view.ask(query)
    assert (answer.truth.name, ", ".join(map(str, answer.objects))) == (truth, objects)


def test_a_plain_name_whose_objects_disagree_is_unknown(view):
    assert view.ask("Lifted(red box)")[0].cause is Cause.AMBIGUOUS


def test_an_answer_about_all_objects_lists_them_all(toy):
    every, none = look(toy, [HIGH, [40, 4, 52, 16]]).ask(["Lifted(every red box)", "OnTop(blue box, any red box)"])
    assert (every.truth, sorted(one.id for one in every.objects)) == (Truth.TRUE, [1, 2])
    assert (none.truth, [one.name for one in none.objects]) == (Truth.FALSE, ["blue box", "red box", "red box"])


@pytest.mark.parametrize("term", ["any red box", "every red box", "red box", "red box#1"])
def test_with_none_in_view_only_visible_is_false(toy, term):
    fact, negated, visible = look(toy, []).ask([f"Lifted({term})", f"not Lifted({term})", f"Visible({term})"])
    assert (fact.cause, negated.cause, visible.truth, fact.objects) == (*[Cause.NOT_SEEN] * 2, Truth.FALSE, ())
    assert 0 <= fact.probability <= 1


def test_an_object_is_not_compared_with_itself(view):
    queries = ["LeftOf(red box#1, red box#1)", "LeftOf(any blue box, blue box)", "LeftOf(red box, red box#2)"]
    assert all("same object" in answer.reason for answer in view.ask(queries))


def test_a_blank_frame_shows_neither_presence_nor_absence(toy):
    blank = toy.look(np.zeros((64, 64, 3), np.uint8), {"red box": HIGH, "blue box": []})
    assert {one.truth for one in blank.ask(["Visible(red box)", "Visible(blue box)"])} == {Truth.UNKNOWN}
    assert blank.objects("red box") == []


@pytest.mark.parametrize("seed", range(8))
def test_quantifiers_are_three_valued_logic_over_the_instances(toy, seed):
    rng = np.random.default_rng(seed)
    boxes = [[x, y, x + 12, y + 12] for x, y in rng.permutation(list(product(range(2, 50, 15), repeat=2)))[:5].tolist()]
    view, rank = look(toy, boxes[:3], boxes[3:]), {Truth.FALSE: 0, Truth.UNKNOWN: 1, Truth.TRUE: 2}
    for predicate, outer, inner in product(("OnTop", "Under"), ("any", "every"), ("any", "every")):
        table = [view.ask(f"{predicate}(red box#{a}, blue box#{b})" for b in (1, 2)) for a in (1, 2, 3)]
        first, second = (max if one == "any" else min for one in (outer, inner))
        (answer,) = view.ask(f"{predicate}({outer} red box, {inner} blue box)")
        assert rank[answer.truth] == first(second(rank[one.truth] for one in row) for row in table)
        assert answer.probability == pytest.approx(first(second(one.probability for one in row) for row in table))


def test_limits(toy, monkeypatch):
    monkeypatch.setattr(quantify, "MAX_INSTANCES", 2)
    monkeypatch.setattr(judge, "MAX_FACTS", 3)
    view = look(toy, [HIGH, [30, 4, 42, 16]])
    assert view.ask("Lifted(every red box)")[0].cause is Cause.UNSURE
    with pytest.raises(RequestError, match="4 facts, and the limit is 3"):
        view.ask("LeftOf(any red box, any red box)")


@pytest.mark.parametrize("query", ["Lifted(any box#1)", "Lifted(box#)", "Lifted(#1)", "Lifted(box#one)", "A#1(box)"])
def test_a_malformed_id(view, query):
    assert view.ask(query)[0].cause is Cause.MALFORMED


def test_one_view_of_an_object_makes_it_visible_and_fused_answers_keep_their_objects(toy, view):
    queries = ["Visible(red box)", "not Visible(red box)", "Lifted(blue box)"]
    missed = look(toy, []).ask(queries)
    fused = fuse([missed, missed, view.ask(queries)])
    assert [one.truth.name for one in fused] == ["TRUE", "FALSE", "FALSE"]
    assert [one.objects[0].name for one in fused] == ["red box", "red box", "blue box"]


def test_an_answer_is_still_four_plain_values_and_can_be_sent_to_another_process(view):
    (answer,) = view.ask("Lifted(any red box)")
    assert list(json.loads(json.dumps(dataclasses.asdict(answer), default=str))) == [
        "query",
        "truth",
        "probability",
        "reason",
    ]
    assert answer == phier.Answer(*dataclasses.astuple(answer))
    assert np.array_equal(pickle.loads(pickle.dumps(answer)).objects[0].mask, answer.objects[0].mask)
