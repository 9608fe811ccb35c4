"""Names that choose among the instances, on the toy model. Its Lifted is true in the upper part of the picture."""

from dataclasses import replace

import numpy as np
import pytest
import toys
from drawn_scenes import by_colour, drawn

from phier import Truth
from phier.core.cause import Cause
from phier.perception.detect import Detection, Place, Recorded

HIGH, LOW, MIDDLE = [4, 4, 16, 16], [46, 46, 58, 58], [25, 44, 37, 56]
COLUMN = [[20, top, 32, top + 12] for top in (5, 23, 41)]
GRID = [[x, y, x + 12, y + 12] for x in (4, 40) for y in (4, 40)]


def picture(objects):
    pixels = np.full((64, 64, 3), 120, np.uint8)
    for name, boxes in objects.items():
        for x0, y0, x1, y1 in boxes:
            pixels[y0:y1, x0:x1] = toys.COLOURS["blue box" if "blue" in name else "red box"]
    return pixels


def look(model, red, blue=(MIDDLE,), **geometry):
    objects = {"red box": list(red), "blue box": list(blue)}
    return model.look(picture(objects), objects, **geometry)


def said(view, query):
    (answer,) = view.ask(query)
    return answer.truth.name, ", ".join(map(str, answer.objects))


@pytest.mark.parametrize(
    ("query", "truth", "objects"),
    [
        ("Lifted(left red box)", "TRUE", "red box#1"),
        ("(not (lifted red_box_right))", "TRUE", "red box#2"),
        ("LeftOf(top red box, bottom red box)", "TRUE", "red box#1, red box#2"),
        ("LeftOf(left red box, every red box)", "TRUE", "red box#1, red box#2"),
        ("Lifted(red box left of the blue box)", "TRUE", "red box#1"),
        ("Lifted(every red box to the right of the blue box)", "FALSE", "red box#2"),
        ("LeftOf(any red box, every red box right of the blue box)", "TRUE", "red box#1, red box#2"),
        ("Visible(blue box right of the left red box)", "TRUE", "blue box#1"),
        ("Visible(blue box right of the right red box)", "FALSE", ""),
        ("Lifted(blue box right of the right red box)", "UNKNOWN", ""),
        ("Lifted(red_box.n.01_1)", "UNKNOWN", ""),
        ("LeftOf(red_box.n.01_1, red_box.n.01_2)", "UNKNOWN", ""),
        ("Visible(red_box.n.01_2)", "TRUE", "red box#2"),
        ("Lifted(BlueBox|+01.2|+00.9|-02.3)", "FALSE", "blue box#1"),
        ("Lifted(blue_box.n.01_2)", "UNKNOWN", ""),
    ],
)
def test_answers_are_about_the_chosen_instances(toy, query, truth, objects):
    assert said(look(toy, [LOW, HIGH]), query) == (truth, objects)


@pytest.mark.parametrize(
    ("boxes", "name", "chosen"),
    [
        (COLUMN, "middle red box", [COLUMN[1]]),
        (COLUMN, "lower red box", [COLUMN[2]]),
        (COLUMN, "left red box", []),
        (COLUMN[:2], "middle red box", []),
        (GRID, "top red box", []),
        (GRID, "top right red box", [GRID[2]]),
        (GRID, "every top red box", [GRID[0], GRID[2]]),
        ([HIGH, [30, 30, 50, 50]], "nearest red box", [[30, 30, 50, 50]]),
        ([LOW, [4, 4, 24, 24]], "nearest red box", []),
        ([LOW, [4, 4, 24, 24]], "smallest red box", [LOW]),
        ([[52, 40, 64, 52], [4, 4, 24, 24]], "largest red box", []),
    ],
)
def test_one_is_chosen_only_by_a_clear_margin(toy, boxes, name, chosen):
    view = look(toy, boxes, [])
    (visible,) = view.ask(f"Visible({name})")
    assert visible.truth is Truth.TRUE if chosen else "may be red box#1 or" in visible.reason, visible.reason
    assert [list(one.box) for one in view.objects(name)] == chosen


def test_depth_tells_the_nearest_and_the_largest(toy):
    depth, large = np.full((64, 64), 3.0, np.float32), [30, 30, 50, 50]
    depth[4:16, 4:16], depth[30:50, 30:50] = 1.0, 2.0
    assert (
        list(look(toy, [HIGH, large], depth=depth, intrinsics=[60, 60, 32, 32]).objects("nearest red box")[0].box)
        == HIGH
    )
    depth[4:16, 4:16], depth[30:50, 30:50] = 2.0, 0.5
    assert (
        list(look(toy, [HIGH, large], depth=depth, intrinsics=[60, 60, 32, 32]).objects("largest red box")[0].box)
        == HIGH
    )


def test_a_reason_says_who_competes_and_what_would_settle_it(toy):
    near, both, mine = look(toy, [HIGH, [4, 40, 16, 52]]).ask(
        ["Lifted(nearest red box)", "Lifted(red box left of the blue box)", "Visible(red box next to my blue box)"]
    )
    assert near.reason == (
        "unsure: 'nearest red box' may be red box#1 or red box#2: the picture does not show which is nearer. "
        "Give their depth, or use an id"
    )
    assert both.cause is Cause.UNSURE and "red box#1 or red box#2: it fits each" in both.reason
    assert mine.cause is Cause.NOT_SEEN


def test_tagged_names_that_were_given_are_those_very_objects(toy):
    objects = {"red_box.n.01_1": [LOW], "red_box.n.01_2": [HIGH]}
    view = toy.look(picture(objects), objects)
    assert [list(one.box) for one in view.objects("red_box.n.01_1")] == [LOW]
    assert said(view, "Lifted(left red box)") == ("TRUE", "red box.n.01 2#1")
    assert [said(view, f"Lifted({one} red box)")[0] for one in ("any", "every", "the")] == ["TRUE", "FALSE", "UNKNOWN"]


def found(model, listed, doubtful=()):
    places = [Place(np.divide(box, 64), 1 / len(listed), 3.0) for box in listed]
    places += [Place(np.divide(box, 64), 0.0, None, faint=0.3) for box in doubtful]
    frame = model.frame(picture({"red box": [*listed, *doubtful]}))
    scene = model.perceiver.scene(frame, [Recorded({"red box": Detection(3.0, places)})])
    return replace(model.view(frame), scene=scene)


@pytest.mark.parametrize(
    ("listed", "doubtful", "truths"),
    [
        ([MIDDLE, LOW], [], "FALSE FALSE"),
        ([MIDDLE, LOW], [HIGH], "UNKNOWN FALSE"),
        ([HIGH, MIDDLE], [LOW], "TRUE UNKNOWN"),
    ],
)
def test_a_doubtful_instance_spoils_only_the_choice_that_it_could_win(toy, listed, doubtful, truths):
    answers = found(toy, listed, doubtful).ask(["Lifted(left red box)", "Lifted(right red box)"])
    assert [one.truth.name for one in answers] == truths.split()
    assert all("a doubtful red box at" in one.reason for one in answers if one.truth is Truth.UNKNOWN)


def test_a_lone_instance_is_the_left_one_only_if_it_was_given(toy):
    answers = found(toy, [HIGH]).ask(f"Lifted({word} red box)" for word in ("left", "smallest", "small", "nearest"))
    assert [one.truth.name for one in answers] == ["UNKNOWN", "UNKNOWN", "TRUE", "TRUE"]
    assert "only one red box is found" in answers[0].reason
    assert 0.6 < answers[0].probability <= 0.75
    assert said(look(toy, [HIGH]), "Lifted(left red box)") == ("TRUE", "red box#1")


def test_recall_chooses_among_hidden_objects_too(household):
    things = [("cup", 40, 120, 30, 36), ("plate", 150, 130, 50, 30), ("cup", 240, 120, 30, 36)]
    stream, queries = by_colour(household)().stream(), ["LeftOf(left cup, plate)", "Visible(xqzv)", "Visible(my cup)"]
    assert [one.truth.name for one in stream.look(drawn(things)[0], time=0).ask(queries)] == ["TRUE", *["UNKNOWN"] * 2]
    for step in range(1, 4):
        view = stream.look(drawn([*things, ("arm", 20, 0, 70, 190)])[0], time=step)
    (answer,) = view.recall(queries[0])
    assert (answer.truth, str(answer.objects[0]), answer.age > 0) == (Truth.TRUE, "cup#1", True)
