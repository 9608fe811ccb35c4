"""What the shipped head says of one box on or behind another, with depth, without it, and once it is lost."""

import numpy as np
import pytest
from depth_scenes import shoot
from drawn_scenes import by_colour

ON, UNDER = "OnTop(red box, blue box)", "OnTop(blue box, red box)"
UPRIGHT = ((-0.05, 0.5, 0), (0.05, 0.54, 0.14))
STACKED = shoot(
    {"red box": ((-0.07, 0.53, 0.1), (0.07, 0.63, 0.2)), "blue box": ((-0.1, 0.52, 0), (0.1, 0.64, 0.1))}, 25, 0.35
)
BEHIND = shoot({"red box": ((-0.065, 0.63, 0), (0.065, 0.68, 0.18)), "blue box": UPRIGHT})


@pytest.fixture(scope="module")
def model(household):
    return by_colour(household)()


def truths(answers):
    return [one.truth.name for one in answers]


@pytest.mark.parametrize("objects", [BEHIND.boxes, BEHIND.masks], ids=["boxes", "masks"])
def test_what_may_stand_behind_a_thing_is_not_said_to_be_on_it(model, objects):
    (answer,) = model.ask(BEHIND.picture, ON, objects)
    assert (answer.truth.name, "may stand behind the blue box" in answer.reason) == ("UNKNOWN", True)
    assert truths(model.ask(BEHIND.picture, ON, BEHIND.masks, **BEHIND.geometry)) == ["FALSE"]


def test_a_stream_that_loses_its_depth_answers_only_what_colour_is_sure_of(model):
    stream, geometries = model.stream(), [{}, STACKED.geometry, {}, STACKED.geometry]
    views = (stream.look(STACKED.picture, STACKED.masks, time=at, **one) for at, one in enumerate(geometries))
    never, had, lost, back = (view.ask([ON, UNDER]) for view in views)
    assert truths(never) == truths(had) == truths(back) == ["TRUE", "FALSE"]
    assert (truths(lost), "depth is lost" in lost[0].reason) == (["UNKNOWN", "FALSE"], True)


@pytest.mark.parametrize(
    ("holes", "words"),
    [(True, "depth is lost"), (STACKED.masks["red box"], "no depth on the red box")],
    ids=["all", "one"],
)
def test_holes_leave_only_what_colour_is_sure_of(model, holes, words):
    geometry = STACKED.geometry | {"depth": np.where(holes, 0, STACKED.depth)}
    on, under = model.ask(STACKED.picture, [ON, UNDER], STACKED.masks, **geometry)
    assert (truths([on, under]), words in on.reason) == (["UNKNOWN", "FALSE"], True)


@pytest.mark.parametrize("quarters", [1, 2])
def test_a_turned_camera_that_is_not_told_so_answers_no_relation(model, quarters):
    shot = STACKED.turned(quarters)
    answers = model.ask(shot.picture, [ON, UNDER], shot.masks, shot.depth, shot.intrinsics)
    assert [(one.truth.name, "upside down" in one.reason) for one in answers] == [("UNKNOWN", True)] * 2
    assert truths(model.ask(shot.picture, [ON, UNDER], shot.masks, **shot.geometry)) == ["TRUE", "FALSE"]
