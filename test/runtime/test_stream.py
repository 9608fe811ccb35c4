import gc
import math
import weakref

import numpy as np
import pytest
from drawn_scenes import COLOURS, HEIGHTS, INTRINSICS, ColourDetector, by_colour, drawn

from phier import Truth
from phier.core.errors import RequestError
from phier.perception.detect import Detection
from phier.perception.tracking import memory, schedule
from phier.runtime import stream as streams

CUP, PLATE, BOX = ("cup", 40, 120, 30, 36), ("plate", 150, 130, 50, 30), ("box", 20, 100, 76, 76)
ARM = ("arm", 20, 0, 70, 190)
LEFT = "LeftOf(cup, plate)"


@pytest.fixture(scope="module")
def new_model(household):
    return by_colour(household)


class Film:
    def __init__(self, model, with_depth=False, **options):
        self.model, self.stream, self.time, self.with_depth = model, model.stream(**options), 0.0, with_depth
        self.stream.follow(["cup", "plate", "box"])

    def show(self, *things, after=1 / 15, **camera):
        picture, depth = drawn(things, **camera)
        self.time += after
        geometry = {"depth": depth, "intrinsics": INTRINSICS} if self.with_depth else {}
        return self.stream.look(picture, time=self.time, **geometry)

    @property
    def searches(self):
        return len(self.model.perceiver.detectors["proposals"].frames)


@pytest.fixture
def film(new_model):
    return Film(new_model())


@pytest.fixture(params=["colour", "depth"])
def either(new_model, request):
    return Film(new_model(), request.param == "depth")


@pytest.fixture
def boxes_contain(monkeypatch):
    """Flat drawings do not show what is inside what."""

    def container(_, witness):
        return next((row for row, one in enumerate(witness.objects[1:]) if one.name == "box"), None)

    monkeypatch.setattr(streams, "container", container)


def at(thing, x=0, y=0):
    return (thing[0], thing[1] + x, thing[2] + y, *thing[3:])


def ids(view, name="cup"):
    return [one.id for one in sorted(view.objects(name), key=lambda one: one.box[0])]


def truth(answers):
    return answers[0].truth


def test_a_first_frame_is_answered_as_a_single_picture_is(new_model):
    model, (picture, _), queries = new_model(), drawn([at(CUP, 200), CUP, PLATE]), [LEFT, "LeftOf(cup#2, plate)", "x"]
    view = model.stream().look(picture, time=0)
    assert view.ask(queries)[:2] == view.recall(queries)[:2] == model.look(picture).recall(queries)[:2]
    assert view.objects("cup") == model.look(picture).objects("cup")
    assert [one.age for one in view.recall(queries)] == [0, 0, 0]


def test_ids_last_while_two_cups_change_sides_and_few_frames_are_searched(film):
    for step in range(13):
        view = film.show(at(CUP, 16 * step), at(CUP, 200 - 16 * step, -80))
        assert view.objects("cup#1")[0].box == pytest.approx((40 + 16 * step, 120, 70 + 16 * step, 156), abs=3)
    assert ids(view) == [2, 1]
    assert view.objects("cup#1")[0].mask[138, 247]
    assert film.searches <= 3


def test_a_carried_frame_s_facts_are_its_own(film):
    answers = [truth(film.show(PLATE, at(CUP, 20 * step, -60)).ask(LEFT)) for step in range(12)]
    assert set(answers[:4]) == {Truth.TRUE}
    assert set(answers[-2:]) == {Truth.FALSE}


def test_ids_last_while_the_camera_pans_away_and_back(film):
    views = [film.show(CUP, at(CUP, 190), PLATE, pan=pan) for pan in (*range(0, 130, 20), *range(120, -1, -20))]
    assert ids(views[6]) == [2]
    assert truth(views[6].recall("LeftOf(cup#1, plate)")) is Truth.TRUE
    assert ids(views[-1]) == [1, 2]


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


@pytest.mark.parametrize("arm", [[], [("arm", 60, 0, 40, 110)]], ids=["alone", "beside a moving arm"])
def test_the_answer_after_a_knock_is_never_the_old_one(film, arm):
    for step in range(4):
        assert truth(film.show(CUP, PLATE, *(at(one, 0, 2 * step) for one in arm)).ask(LEFT)) is Truth.TRUE
    view = film.show(at(CUP, 220), PLATE, *arm)
    assert truth(view.ask(LEFT)) is Truth.FALSE
    assert ids(view) == [1]


def test_an_object_that_is_lost_beside_a_moving_arm_is_not_called_absent(film):
    for x in range(-70, -20, 8):
        view = film.show(CUP, PLATE, at(ARM, x))
    assert film.searches <= 2
    assert truth(view.ask("Visible(cup)")) is truth(view.ask("not Visible(cup)")) is Truth.UNKNOWN


def test_what_vanishes_within_a_motion_is_searched_for_at_once(film):
    for x in range(-70, -50, 5):
        film.show(CUP, PLATE, at(ARM, x))
    assert truth(film.show(at(CUP, 30, -60), at(PLATE, 0, 0), at(ARM, -50)).ask(LEFT)) is Truth.TRUE


def test_an_object_that_appears_is_seen_at_once(film):
    assert truth(film.show(PLATE).ask("Visible(cup)")) is Truth.FALSE
    assert truth(film.show(PLATE, CUP).ask("Visible(cup)")) is Truth.TRUE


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


def test_what_the_detector_has_just_missed_is_closed_in_too(film, boxes_contain, monkeypatch):
    film.show(BOX, CUP, PLATE)
    for table in (COLOURS, HEIGHTS):
        monkeypatch.setitem(table, "teacup", table["cup"])
    monkeypatch.setitem(COLOURS, "cup", (0, 255, 255))  # so that no search finds it
    cup, lid = ("teacup", *CUP[1:]), ("lid", 30, 110, 56, 56)
    assert ids(film.show(BOX, cup, at(PLATE, 30), after=2)) == []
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


def found_as(monkeypatch, name, levels):
    """The detector gives this name to the things that `levels` lists, with that evidence."""
    find = ColourDetector._find

    def mistaken(detector, picture, asked):
        if asked != name:
            return find(detector, picture, asked)
        found = [(one, level) for thing, level in levels.items() for one in find(detector, picture, thing).places]
        places = [one._replace(evidence=level, chance=1 / len(found)) for one, level in found]
        return Detection(places[0].evidence if places else -5.0, places)

    monkeypatch.setattr(ColourDetector, "_find", mistaken)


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


def test_a_drawer_keeps_its_id_though_open_it_has_another_size_and_colour(film, monkeypatch):
    found_as(monkeypatch, "drawer", {"box": 3.0, "lid": 3.0})
    shut, opened = ("lid", 100, 100, 90, 20), ("box", 90, 95, 130, 110)
    assert [ids(film.show(one, after=2), "drawer") for one in (shut, opened, shut)] == [[1]] * 3


def test_a_table_stays_whole_while_an_arm_cuts_it_in_two(film, monkeypatch):
    table, levels = ("plate", 30, 130, 260, 44), {"plate": 4.0}
    found_as(monkeypatch, "table", levels)
    (whole,) = film.show(table).objects("table")
    levels["plate"] = 3.0
    assert [one.box for one in film.show(table, ("arm", 120, 0, 70, 210), after=2).objects("table")] == [whole.box]
    assert film.show(at(table, 0, 50), after=2).objects("table")[0].box[1] == pytest.approx(180, abs=2)


def test_an_arm_with_a_patch_of_an_object_s_colour_does_not_carry_it_off(film, monkeypatch):
    film.show(CUP, PLATE)
    monkeypatch.setattr(schedule.Schedule, "is_due", lambda *_: False)
    for x in range(-100, 100, 10):
        view = film.show(CUP, PLATE, at(ARM, x), ("cup", 45 + x, 120, 24, 36))
    assert [(one.id, one.box) for one in view.objects("cup")] == [(1, pytest.approx((40, 120, 70, 156), abs=2))]


def test_what_is_put_back_beside_a_moving_arm_is_seen_at_once(film):
    for step, cups in enumerate([[CUP]] * 3 + [[]] * 2 + [[CUP]]):
        view = film.show(*cups, PLATE, at(ARM, 60 + 3 * step))
    assert ids(view) == [1]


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


def test_clear_is_unknown_between_searches_where_something_has_moved(film, monkeypatch):
    tray, query = ("plate", 30, 130, 260, 44), "Clear(plate)"
    assert truth(film.show(tray, at(CUP, 100, -110)).ask(query)) is Truth.TRUE
    monkeypatch.setattr(schedule.Schedule, "is_due", lambda *_: False)
    assert truth(film.show(tray, at(CUP, 110, -110)).ask(query)) is Truth.TRUE
    assert truth(film.show(tray, at(CUP, 100, -10)).ask(query)) is Truth.UNKNOWN
    assert film.searches == 1
    monkeypatch.undo()
    assert truth(film.show(tray, at(CUP, 100, -10), after=2).ask(query)) is Truth.FALSE


def test_a_still_scene_with_noise_costs_no_further_pass(new_model):
    model, (picture, _), rng = new_model(), drawn([CUP, PLATE]), np.random.default_rng(0)
    stream = model.stream()
    for step in range(20):
        noisy = (picture + rng.normal(0, 6, picture.shape)).clip(0, 255).astype(np.uint8)
        assert truth(stream.look(noisy, time=step / 5).ask(LEFT)) is Truth.TRUE
    assert (len(model.passes), len(model.perceiver.detectors["proposals"].frames)) == (1, 1)


def test_a_change_of_exposure_hides_nothing_and_spares_no_removal(film):
    film.show(CUP, PLATE)
    view = film.stream.look((drawn([PLATE])[0] * 0.8).astype(np.uint8), time=1)
    assert truth(view.recall(LEFT)) is Truth.UNKNOWN


def test_the_caller_may_reuse_its_array_and_change_its_size(film):
    picture = drawn([CUP, PLATE])[0]
    view = film.stream.look(picture, time=0)
    picture[:] = drawn([at(CUP, 220), PLATE])[0]
    assert truth(film.stream.look(picture, time=0.1).ask(LEFT)) is Truth.FALSE
    assert truth(view.ask(LEFT)) is Truth.TRUE
    assert truth(film.stream.look(drawn([CUP, PLATE])[0].repeat(2, 1), time=0.2).ask(LEFT)) is Truth.TRUE
    for side in (1, 5):
        film.stream.look(picture[:side, :side], time=side).ask(LEFT)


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
