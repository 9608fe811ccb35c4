"""One frame's answers: they agree with each other, and none depends on what else is asked."""

from itertools import permutations

import numpy as np
import pytest
import toys
from drawn_scenes import by_colour, drawn

from phier import Truth

UNARY = ("Clear", "Lifted")
BINARY = ("OnTop", "Under", "Beneath", "Stacked", "Inside", "Contains", "Touching", "NextTo", "LeftOf", "RightOf")
BINARY += ("OnLeft", "OnRight", "InFrontOf", "Behind")
# Written from the manual's meanings, and not from the hierarchy: each pair of queries cannot both be TRUE.
EXCLUSIVE = [
    *((f"{one}(a, b)", f"{one}(b, a)") for one in ("OnTop", "Inside", "Beneath", "LeftOf", "OnRight", "InFrontOf")),
    *((f"{one}(a, b)", "not Touching(a, b)") for one in ("OnTop", "Stacked", "Inside", "Contains")),
    *((f"{one}(a, b)", f"not {one}(b, a)") for one in ("Touching", "NextTo")),
    *(
        (f"{one}(a, b)", other)
        for one in ("OnTop", "Stacked")
        for other in ("Clear(b)", "Lifted(a)", "not Under(b, a)")
    ),
    ("Stacked(a, b)", "not OnTop(a, b)"),
    ("OnTop(a, b)", "Beneath(a, b)"),
    ("Beneath(a, b)", "not Under(a, b)"),
    ("Inside(a, b)", "not Contains(b, a)"),
    ("LeftOf(a, b)", "RightOf(a, b)"),
    ("OnLeft(a, b)", "not NextTo(b, a)"),
    ("OnRight(a, b)", "not RightOf(a, b)"),
    ("InFrontOf(a, b)", "Behind(a, b)"),
]
NOUNS = ("cup", "plate", "bowl", "red block", "blue cube", "book", "table", "chair", "gripper", "zorp")
CAKE = {"cake": [140, 95, 180, 128], "plate": [120, 112, 200, 138], "table": [40, 100, 280, 230]}


@pytest.fixture(scope="module")
def model(household):
    """The shipped head, among the things that a drawing shows."""
    return by_colour(household)()


def queries(names):
    facts = [f"{predicate}({a}, {b})" for a, b in permutations(names, 2) for predicate in BINARY]
    return facts + [f"{predicate}({name})" for name in names for predicate in UNARY]


def heap(rng):
    """Boxes of five things, most of which touch or hold another."""
    boxes = [np.array([60.0, 110, 260, 220])]
    while len(boxes) < 5:
        left, top, right, bottom = boxes[rng.integers(len(boxes))]
        x, foot = rng.uniform(left, right), top + rng.uniform(-0.1, 0.9) * (bottom - top)
        width, height = rng.uniform(14, 70, 2)
        if (box := np.array([x - width / 2, foot - height, x + width / 2, foot])).min() > 5 and box[2] < 315:
            boxes.append(box)
    return dict(zip(rng.choice(NOUNS, 5, replace=False).tolist(), boxes, strict=True))


def contradictions(view, names):
    def is_true(query, a, b):
        filled = query.replace("(a", f"({a}").replace("(b", f"({b}", "(b" in query)
        return view.ask(filled.replace(", a)", f", {a})").replace(", b)", f", {b})"))[0].truth is Truth.TRUE

    return [(a, b, two) for a, b in permutations(names, 2) for two in EXCLUSIVE if all(is_true(q, a, b) for q in two)]


@pytest.mark.parametrize("seed", range(12))
def test_the_answers_about_given_objects_agree_and_each_stands_alone(model, seed):
    rng = np.random.default_rng(seed)
    boxes = heap(rng)
    view, asked = model.look(drawn([])[0], boxes), queries(boxes)
    answers = view.ask(asked)
    assert sum(one.truth is Truth.TRUE for one in answers) > 5
    assert contradictions(view, boxes) == []
    resting = [one.objects[0] for one in answers if one.query.startswith("OnTop") and one.truth is Truth.TRUE]
    assert len(resting) == len(set(resting))
    for row in rng.permutation(len(asked))[:25]:
        (alone,) = model.view(view.scene.frame).ask(asked[row])
        assert (alone.truth, alone.probability) == (
            answers[row].truth,
            pytest.approx(answers[row].probability, abs=1e-4),
        )


@pytest.mark.parametrize(
    ("image", "names"),
    [
        (toys.PHOTOGRAPH, ("hat", "woman", "head", "glasses", "flag", "jacket")),
        (toys.ROOT / "examples" / "kitchen" / "kitchen.png", ("mug", "drawer", "microwave", "countertop", "bowl")),
    ],
)
def test_the_answers_about_found_objects_agree_and_each_stands_alone(household, image, names):
    view, asked = household.look(image), queries(names)
    answers = view.ask(asked)
    assert contradictions(view, names) == []
    true = [one for one in answers if one.truth is Truth.TRUE]
    assert true
    for one in np.random.default_rng(0).permutation(np.array(true, object))[:10]:
        (alone,) = household.view(view.scene.frame).ask(one.query)
        assert (alone.truth, alone.probability) == (one.truth, pytest.approx(one.probability, abs=1e-3))


def test_a_picture_model_withdraws_the_less_sure_of_two_that_conflict(calvin, desk_views):
    """Under a hierarchy by which what is open is closed."""
    entries = calvin.info.hierarchy.predicates
    wrong = entries | {"Open": entries["Open"].model_copy(update={"parent": "Closed", "opposite": None})}
    wrong["Closed"] = entries["Closed"].model_copy(update={"opposite": None})
    model = calvin.changed(hierarchy=calvin.info.hierarchy.model_copy(update={"predicates": wrong}))
    both = ["Open(drawer)", "Closed(drawer)"]
    view = next(one for one in desk_views if [x.truth.name for x in one.ask(both)] == ["TRUE", "FALSE"])
    # Both views are new: the shared one has scored these facts in other tests' batches, which round differently.
    before, after = (one.view(view.scene.frame).ask(both) for one in (calvin, model))
    surer = max((0, 1), key=lambda row: abs(before[row].probability - 0.5))
    assert (after[surer], after[1 - surer].truth) == (before[surer], Truth.UNKNOWN)
    assert after[1 - surer].probability == before[1 - surer].probability
    assert both[surer] in after[1 - surer].reason


def test_what_lies_between_counts_whether_it_is_given_or_only_in_view(model):
    x0, y0, x1, y1 = CAKE["plate"]
    bare, shown = drawn([])[0], drawn([("plate", x0, y0, x1 - x0, y1 - y0)])[0]
    two = {name: CAKE[name] for name in ("cake", "table")}
    scenes = (bare, two), (bare, CAKE), (shown, two)
    assert [model.ask(picture, "OnTop(cake, table)", boxes)[0].truth.name for picture, boxes in scenes] == [
        "TRUE",
        "FALSE",
        "FALSE",
    ]
    assert all(model.ask(bare, ["OnTop(cake, plate)", "OnTop(plate, table)"], CAKE))


def test_a_chair_at_a_table_takes_only_what_fits_it_better(model):
    room = {"table": [88, 26, 236, 155], "chair": [121, 19, 199, 119]}
    high, low = (
        model.ask(drawn([])[0], "OnTop(zorp, table)", room | {"zorp": box})[0].truth
        for box in ([157, 28, 179, 43], [149, 58, 171, 73])
    )
    assert (high, low is Truth.TRUE) == (Truth.TRUE, False)


def test_what_lies_within_a_box_is_not_doubted_for_being_behind_it(model):
    assert model.ask(drawn([])[0], "OnTop(pillow, bed)", {"pillow": [188, 74, 250, 112], "bed": [22, 60, 319, 240]})[0]


def test_one_cup_of_many_on_a_plate_is_not_outvoted(model):
    others = [("cup", 10 + 30 * column, 200, 20, 24) for column in range(9)]
    picture = drawn([("plate", 120, 112, 80, 26), ("cup", 148, 96, 26, 30), *others])[0]
    (answer,) = model.ask(picture, "OnTop(cup, plate)")
    assert (answer.truth, answer.probability < answer.limits[0]) == (Truth.UNKNOWN, True)


def test_a_box_that_is_found_around_a_whole_pile_is_no_third_thing(model):
    boxes, pile = {"zorp": [120, 111, 204, 160], "blick": [104, 134, 184, 188]}, ("box", 104, 99, 98, 88)
    bare, around = (model.ask(drawn(one)[0], "OnTop(zorp, blick)", boxes)[0].probability for one in ([], [pile]))
    assert around == pytest.approx(bare)
    assert around > 0.5


def test_clear_counts_things_that_no_query_names(model):
    table = {"table": CAKE["table"]}
    bare, laid = (model.ask(drawn(one)[0], "Clear(table)", table)[0] for one in ([], [("cup", 140, 95, 30, 36)]))
    assert (bare.truth, laid.probability < 0.3) == (Truth.TRUE, True)


@pytest.mark.parametrize(
    ("box", "cause"),
    [([100, 0, 200, 80], "not all in"), ([200, 100, 320, 200], "not all in"), ([100, 100, 110, 110], "too small")],
)
def test_clear_is_unknown_where_the_top_is_not_seen_well(model, box, cause):
    (answer,) = model.ask(drawn([])[0], "Clear(box)", {"box": box})
    assert (answer.truth, cause in answer.reason) == (Truth.UNKNOWN, True)


def test_a_cup_in_a_gripper_that_no_query_names_is_not_on_the_table(model):
    boxes, facts = {"cup": [145, 95, 175, 131], "table": CAKE["table"]}, ["OnTop(cup, table)", "Lifted(cup)"]
    free, held = (drawn([("arm", x, 50, 56, 66)])[0] for x in (20, 132))
    assert [one.truth.name for one in model.ask(free, facts, boxes)] == ["TRUE", "FALSE"]
    resting, lifted = model.ask(held, facts, boxes)
    assert resting.probability < 0.5 < lifted.probability


def test_a_noun_matters_only_by_its_form(model):
    def chance(noun):
        boxes = {f"red {noun}": [140, 80, 180, 122], f"blue {noun}": [139, 116, 181, 160]}
        return model.ask(drawn([])[0], f"OnTop(red {noun}, blue {noun})", boxes)[0].probability

    assert chance("block") == chance("cube") > 0.75
