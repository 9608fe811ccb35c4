"""What a stream recalls of the objects that it no longer sees."""

import gc
import math
import weakref

import numpy as np
import pytest
from drawn_scenes import COLOURS, HEIGHTS, ColourDetector, drawn
from films import ARM, BOX, CUP, LEFT, PLATE, Film, at, found_as, ids, truth

from phier import Truth
from phier.core.errors import RequestError
from phier.perception.detect import Detection
from phier.perception.tracking import memory
from phier.runtime import stream as streams


@pytest.fixture
def boxes_contain(monkeypatch):
    """Flat drawings do not show what is inside what."""

    def container(_, witness):
        return next((row for row, one in enumerate(witness.objects[1:]) if one.name == "box"), None)

    monkeypatch.setattr(streams, "container", container)


def test_an_arm_passes_and_only_recall_answers_meanwhile(either):
    seen = []
    for x in range(-100, 70, 10):
        view = either.show(CUP, PLATE, at(ARM, x))
        (asked,), (recalled,) = view.ask(LEFT), view.recall(LEFT)
        seen.append(ids(view))
        assert recalled.truth is Truth.TRUE
        assert (recalled.age > 0) == (not seen[-1]) == (asked.truth is Truth.UNKNOWN)
        assert [str(one) for one in recalled.objects] == ["cup#1", "plate#1"]
    assert [] in seen
    assert {tuple(one) for one in seen} == {(), (1,)}
    assert seen[-1] == [1]
    assert truth(view.ask("Visible(cup)")) is Truth.TRUE


def test_age_counts_from_the_last_sight_and_memory_fades(new_model):
    film = Film(new_model(), memory=20)
    film.show(CUP, PLATE)
    film.show(CUP, PLATE, after=3)
    film.show(CUP, PLATE, ARM, after=1)
    view = film.show(CUP, PLATE, ARM, after=18)
    answers = view.recall([LEFT, f"not {LEFT}", "LeftOf(any cup, plate)", "LeftOf(plate, every cup)", "Visible(cup)"])
    assert [one.truth.name for one in answers] == ["TRUE", "FALSE", "TRUE", "FALSE", "FALSE"]
    assert [one.age for one in answers] == pytest.approx([19, 19, 19, 19, 0])
    assert truth(film.show(CUP, PLATE, ARM, after=2).recall(LEFT)) is Truth.UNKNOWN


@pytest.mark.parametrize("wait", [1 / 15, 2])
def test_a_removed_object_is_not_recalled(either, wait):
    either.show(CUP, PLATE)
    view = either.show(PLATE, after=wait)
    assert [one.truth.name for one in view.recall([LEFT, "Visible(cup)"])] == ["UNKNOWN", "FALSE"]


def test_an_object_taken_behind_the_arm_is_dropped_when_its_place_shows(either):
    for x in range(-100, 10, 20):
        view = either.show(CUP, PLATE, at(ARM, x))
    assert truth(view.recall(LEFT)) is Truth.TRUE
    for x in range(0, -110, -20):
        view = either.show(PLATE, at(ARM, x))
    assert truth(view.recall(LEFT)) is Truth.UNKNOWN


def test_depth_tells_a_cover_that_is_no_larger_than_the_object(new_model):
    film = Film(new_model(), with_depth=True)
    film.show(CUP, PLATE)
    assert truth(film.show(CUP, PLATE, ("lid", *CUP[1:])).recall(LEFT)) is Truth.TRUE


def test_a_cut_a_jump_back_in_time_and_forget_each_end_the_memory(film):
    for end in (lambda: {"room": 1}, lambda: {"after": -5}, lambda: film.stream.forget() and {}):
        film.show(CUP, PLATE)
        assert truth(film.show(CUP, PLATE, ARM).recall(LEFT)) is Truth.TRUE
        assert truth(film.show(CUP, PLATE, ARM, **end()).recall(LEFT)) is Truth.UNKNOWN


def test_a_spoilt_frame_is_unknown_and_the_memory_outlasts_it(film):
    film.show(CUP, PLATE)
    film.show(CUP, PLATE, ARM)
    assert truth(film.stream.look(np.zeros((240, 320, 3), np.uint8), time=film.time).recall(LEFT)) is Truth.UNKNOWN
    assert truth(film.show(CUP, PLATE, ARM).recall(LEFT)) is Truth.TRUE


def test_what_is_closed_in_moves_with_its_container(either, boxes_contain):
    lid = ("lid", 30, 110, 56, 56)
    either.show(BOX, CUP, PLATE)
    assert truth(either.show(BOX, CUP, lid, PLATE).recall(LEFT)) is Truth.TRUE
    for x, y in [*((0, y) for y in range(0, -90, -20)), *((x, -80) for x in range(0, 220, 15))]:
        view = either.show(PLATE, at(BOX, x, y), at(lid, x, y))
    (answer,) = view.recall(LEFT)
    assert answer.truth is Truth.FALSE
    assert answer.objects[0].box == pytest.approx((250, 40, 280, 76), abs=4)
    assert answer.objects[0].mask[58, 265]
    assert ids(either.show(PLATE, at(BOX, 210, -80), at(CUP, 210, -80))) == [1]


def test_a_lid_over_nearly_all_of_a_container_leaves_it_its_id(film, boxes_contain):
    film.show(BOX, CUP, PLATE)
    view = film.show(BOX, CUP, ("lid", 25, 105, 66, 66), PLATE)
    assert (ids(view, "box"), truth(view.recall(LEFT))) == ([1], Truth.TRUE)


def test_what_the_detector_has_just_missed_is_closed_in_too(film, boxes_contain, monkeypatch):
    film.show(BOX, CUP, PLATE)
    for table in (COLOURS, HEIGHTS):
        monkeypatch.setitem(table, "teacup", table["cup"])
    monkeypatch.setitem(COLOURS, "cup", (0, 255, 255))  # so that no search finds it
    cup, lid = ("teacup", *CUP[1:]), ("lid", 30, 110, 56, 56)
    assert [ids(film.show(BOX, cup, at(PLATE, x), after=2)) for x in (30, 0, 30)] == [[1], [1], []]
    film.show(BOX, cup, lid, at(PLATE, 30), after=2)
    for y in range(0, -90, -20):
        view = film.show(at(PLATE, 30), at(BOX, 0, y), at(lid, 0, y))
    assert view.recall(LEFT)[0].objects[0].box == pytest.approx((40, 40, 70, 76), abs=4)


def test_a_container_that_is_opened_and_empty_has_lost_its_contents(either, boxes_contain):
    either.show(BOX, CUP, PLATE)
    either.show(BOX, CUP, ("lid", 30, 110, 56, 56), PLATE)
    assert truth(either.show(BOX, PLATE).recall(LEFT)) is Truth.UNKNOWN


def test_a_look_alike_elsewhere_is_not_the_hidden_object(film):
    film.show(CUP, PLATE)
    film.show(CUP, PLATE, ARM)
    view = film.show(CUP, PLATE, ARM, at(CUP, 220))
    assert ids(view) == [2]
    answers = view.recall([LEFT, "LeftOf(cup#1, plate)", "LeftOf(any cup, plate)", "LeftOf(every cup, plate)"])
    assert [one.truth.name for one in answers] == ["FALSE", "TRUE", "TRUE", "FALSE"]


def test_the_next_best_look_alike_does_not_take_the_name_of_a_hidden_object(film, monkeypatch):
    find = ColourDetector._find

    def or_else_the_lid(detector, picture, name):
        if (found := find(detector, picture, name)).places or name != "cup":
            return found
        return Detection(0.2, [one._replace(evidence=0.2) for one in find(detector, picture, "lid").places])

    monkeypatch.setattr(ColourDetector, "_find", or_else_the_lid)
    film.show(CUP, PLATE, lid := ("lid", 250, 120, 30, 36))
    view = film.show(CUP, PLATE, lid, ARM, after=2)
    assert (truth(view.ask(LEFT)), truth(view.recall(LEFT))) == (Truth.UNKNOWN, Truth.TRUE)


def test_an_arm_that_is_taken_for_what_it_covers_gets_neither_its_id_nor_its_name(film, monkeypatch):
    found_as(monkeypatch, "cup", {"cup": 3.0, "arm": 0.5})
    film.show(CUP, PLATE)
    view = film.show(CUP, PLATE, ARM, after=2)
    assert (ids(view), view.recall(LEFT)[0].objects[0].id) == ([], 1)


@pytest.mark.parametrize("levels", [{"cup": 3.0, "lid": 2.8}, {"box": 2.0, "cup": 1.8}], ids=["weaker", "another's"])
def test_a_name_goes_on_meaning_the_hidden_object_and_not_a_stand_in(film, monkeypatch, levels):
    found_as(monkeypatch, "cup", levels)
    others = PLATE, ("lid", 250, 120, 30, 36), ("box", 230, 20, 60, 60)
    film.show(CUP, *others)
    view = film.show(CUP, *others, ARM, after=2)
    assert (truth(view.ask(LEFT)), truth(view.recall(LEFT))) == (Truth.FALSE, Truth.TRUE)


def test_a_hidden_object_is_judged_against_where_the_other_is_now(film):
    cup, arm = at(CUP, 80), at(ARM, 80)
    film.show(cup, at(PLATE, 90))
    film.show(cup, at(PLATE, 90), arm)
    assert truth(film.show(cup, at(PLATE, -140), arm).recall(LEFT)) is Truth.FALSE


@pytest.mark.parametrize(("lowered", "is_recalled"), [(0, True), (26, False)])
def test_a_support_that_the_arm_cuts_in_two_has_not_moved(film, lowered, is_recalled):
    cup, tray, query = at(CUP, 100, -10), ("plate", 30, 130, 260, 44), "OnTop(cup, plate)"
    (before,) = film.show(tray, cup).ask(query)
    assert before.truth is Truth.TRUE
    view = film.show(at(tray, 0, lowered), cup, ("arm", 120, 0, 70, 210), after=2)
    assert len(view.objects("plate")) == 2
    assert (truth(view.recall(query)) is Truth.TRUE) == is_recalled


def test_a_name_that_is_first_asked_after_the_camera_has_panned_is_found_in_the_past(new_model):
    stream, cup, arm = new_model().stream(), at(CUP, 60), at(ARM, 60)
    stream.follow(["cup"])
    stream.look(drawn([cup, PLATE])[0], time=0)
    for step in range(8):
        view = stream.look(drawn([cup, PLATE, arm], pan=8 * step)[0], time=1 + step / 15)
    (answer,) = view.recall(LEFT)
    assert (answer.truth, answer.objects[0].box) == (Truth.TRUE, pytest.approx((44, 120, 74, 156), abs=3))


def test_a_name_that_is_first_asked_after_the_hiding_is_looked_for_in_the_past(new_model):
    stream = new_model().stream()
    stream.look(drawn([CUP, PLATE])[0], time=0).objects("cup")
    assert truth(stream.look(drawn([CUP, PLATE, ARM])[0], time=1).recall(LEFT)) is Truth.TRUE


def test_given_objects_get_lasting_ids_and_are_remembered(new_model):
    stream, plate = new_model().stream(), [150, 130, 200, 160]
    for step in range(8):
        things = [PLATE, at(CUP, 20 * step, -80), at(CUP, 200 - 25 * step)]
        cups = [[x, y, x + width, y + height] for _, x, y, width, height in things[1:]]
        view = stream.look(drawn(things)[0], {"cup": cups, "plate": plate}, time=step / 10)
    assert ids(view) == [2, 1]
    view = stream.look(drawn([*things, at(ARM, 25)])[0], {"cup": cups[:1], "plate": plate}, time=1)
    assert truth(view.recall("LeftOf(cup#2, plate)")) is Truth.TRUE


def test_a_change_of_exposure_hides_nothing_and_spares_no_removal(film):
    film.show(CUP, PLATE)
    view = film.stream.look((drawn([PLATE])[0] * 0.8).astype(np.uint8), time=1)
    assert truth(view.recall(LEFT)) is Truth.UNKNOWN


def test_old_frames_are_let_go_and_few_hidden_objects_are_kept(film, monkeypatch):
    monkeypatch.setattr(memory, "MOST_HIDDEN", 1)
    first = weakref.ref(film.show(CUP, at(CUP, 0, -70), PLATE).scene.frame.observation)
    film.show(CUP, at(CUP, 2, -70), PLATE)
    view = film.show(PLATE, ARM)
    assert sum(one.age > 0 for one in view.recall(["LeftOf(cup#1, plate)", "LeftOf(cup#2, plate)"])) == 1
    film.model.perceiver.detectors["proposals"].frames.clear()
    gc.collect()
    assert first() is None


@pytest.mark.parametrize("wrong", [math.nan, math.inf, "now"])
def test_a_time_or_a_memory_that_is_no_number_is_refused(new_model, wrong):
    with pytest.raises(RequestError, match="Give the frame's time"):
        new_model().stream().look(drawn([])[0], time=wrong)
    with pytest.raises(RequestError, match="seconds for which to remember"):
        new_model().stream(-1 if wrong == math.inf else wrong)
