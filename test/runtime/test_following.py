"""How a stream follows objects, when it searches, and what it says between searches."""

from operator import itemgetter

import numpy as np
import pytest
from drawn_scenes import COLOURS, ColourDetector, drawn
from films import ARM, CUP, LEFT, PLATE, at, found_as, ids, truth
from scipy.special import expit, logit

from phier import Truth
from phier.perception.detect import Detection, Place
from phier.perception.tracking import schedule

FIND = ColourDetector._find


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
    assert view.ask(LEFT)[0].reason == "object not seen: cup was lost from view a moment ago"


def test_what_vanishes_within_a_motion_is_searched_for_at_once(film):
    for x in range(-70, -50, 5):
        film.show(CUP, PLATE, at(ARM, x))
    assert truth(film.show(at(CUP, 30, -60), at(PLATE, 0, 0), at(ARM, -50)).ask(LEFT)) is Truth.TRUE


def test_an_object_that_appears_is_seen_at_once(film):
    assert truth(film.show(PLATE).ask("Visible(cup)")) is Truth.FALSE
    assert truth(film.show(PLATE, CUP).ask("Visible(cup)")) is Truth.TRUE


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
    assert (len(model.passes), len(model.perceiver.detectors["proposals"].frames)) == (0, 1)


def test_the_caller_may_reuse_its_array_and_change_its_size(film):
    picture = drawn([CUP, PLATE])[0]
    view = film.stream.look(picture, time=0)
    picture[:] = drawn([at(CUP, 220), PLATE])[0]
    assert truth(film.stream.look(picture, time=0.1).ask(LEFT)) is Truth.FALSE
    assert truth(view.ask(LEFT)) is Truth.TRUE
    assert truth(film.stream.look(drawn([CUP, PLATE])[0].repeat(2, 1), time=0.2).ask(LEFT)) is Truth.TRUE
    for side in (1, 5):
        film.stream.look(picture[:side, :side], time=side).ask(LEFT)


def beside_an_arm(film, *frames):
    """An arm keeps moving, so that what changes beside it does not call for a search at once."""
    for step, things in enumerate([frames[0]] * 3 + list(frames[1:])):
        view = film.show(*things, at(ARM, 55 + 2 * step))
    return view


def test_absence_is_unknown_while_something_has_moved_in_since_the_search(film):
    film.stream.follow(["lid"])
    queries = ["Visible(lid)", "Visible(cup#2)", "LeftOf(every cup, plate)", "not RightOf(any cup, plate)"]
    before, after = [at(CUP, 0, -70), PLATE], [at(CUP, 0, -70), PLATE, at(CUP, 130, -90), ("lid", 40, 120, 30, 36)]
    view = beside_an_arm(film, before, after)
    choosing = ["Visible(cup right of the plate)", "LeftOf(every cup left of the plate, plate)"]
    assert [one.truth for one in view.ask(queries + choosing)] == [Truth.UNKNOWN] * 6
    assert [one.truth for one in view.ask(["Visible(cup)", "LeftOf(any cup, plate)"])] == [Truth.TRUE] * 2
    view = film.show(*after, at(ARM, 61), after=1)
    assert [one.truth.name for one in view.ask([*queries[:2], "Visible(box)"])] == ["TRUE", "TRUE", "FALSE"]


def test_a_pale_object_that_was_just_taken_away_is_neither_visible_nor_recalled(film, monkeypatch):
    table = np.full((240, 320, 3), (190, 180, 165), np.uint8)
    table[130:160, 150:200], table[:40] = COLOURS["plate"], 60
    picture = table.copy()
    picture[120:156, 40:70] += 16
    cup = Detection(4.0, [Place(np.array([40 / 320, 0.5, 70 / 320, 0.65]), 1.0, 4.0)])
    find = ColourDetector._find
    monkeypatch.setattr(
        ColourDetector,
        "_find",
        lambda *given: cup if given[2] == "cup" and given[1][130, 50, 0] > 200 else find(*given),
    )
    assert truth(film.stream.look(picture, time=0).ask("Visible(cup)")) is Truth.TRUE
    assert truth(film.stream.look(table, time=0.1).ask("Visible(cup)")) is not Truth.TRUE
    assert truth(film.stream.look(table, time=2).recall(LEFT)) is Truth.UNKNOWN


def scored(monkeypatch, presence, *levels):
    """The cups' logits from left to right. A name's best is listed from a `presence` of -1.7, and another from 0."""

    def find(detector, picture, name):
        found = FIND(detector, picture, name)
        if name != "cup":
            return found
        ranked = sorted(zip(levels, sorted(found.places, key=lambda one: one.box[0]), strict=False), key=itemgetter(0))
        places = [
            one._replace(evidence=level)
            if (level > 0 if rank else presence > -1.7)
            else one._replace(evidence=None, faint=expit(level))
            for rank, (level, one) in enumerate(reversed(ranked))
        ]
        return Detection(presence, places)

    monkeypatch.setattr(ColourDetector, "_find", find)


def searches(film, monkeypatch, readings):
    """Only the plate moves."""
    for step, reading in enumerate(readings):
        scored(monkeypatch, *reading)
        yield film.show(CUP, at(CUP, 0, -70), at(PLATE, 30 * (step % 2)), after=2)
    assert film.searches == len(readings)


@pytest.mark.parametrize(
    ("readings", "listed"),
    [
        ([(-1.5, -1.6), *[(-2, -2.1)] * 4], [[1]] * 5),
        ([(3, 3, 0.2), *[(3, 3, -0.3)] * 4], [[1, 2]] * 5),
        ([(1, -0.5, -0.6), (1, -0.6, -0.5)], [[1]] * 2),
        ([(3, 3), *[(-6,)] * 3], [[1], [1], [1], []]),
    ],
    ids=["the only one", "a second one", "another comes first", "a mistake"],
)
def test_a_still_object_s_past_counts_at_a_search(film, monkeypatch, readings, listed):
    views = searches(film, monkeypatch, readings)
    assert [sorted(one.id for one in view.scene.instances("cup")) for view in views] == listed


def test_a_search_that_speaks_against_an_object_is_repeated_though_nothing_moves(film, monkeypatch):
    list(searches(film, monkeypatch, [(3, 3), (-6,)]))
    assert [ids(film.show(CUP, at(CUP, 0, -70), at(PLATE, 30), after=1.1)) for _ in range(3)] == [[1], [], []]
    assert film.searches == 4


def test_noise_does_not_take_back_that_a_still_object_is_visible(film, monkeypatch):
    edge = logit(film.model.info.finding.present_above)
    readings = [(edge + offset, 0) for offset in (-0.2, 0.2, -0.2, -0.5, -2, -2, -2)]
    answers = [truth(view.ask("Visible(cup)")).name for view in searches(film, monkeypatch, readings)]
    assert answers == ["UNKNOWN", *["TRUE"] * 5, "UNKNOWN"]


@pytest.mark.parametrize("reading", [(-6,), (-2.5, -3), (-1, -1.2), (3, -0.5), (3, 2, -1), (3, 2, 1)])
def test_doubts_are_those_of_a_single_frame_also_while_the_camera_pans(film, monkeypatch, reading):
    queries = ["Visible(cup)", *(f"Visible(cup#{number})" for number in (1, 2, 3)), "LeftOf(every cup, plate)"]
    things = CUP, at(CUP, 200), PLATE
    scored(monkeypatch, *reading)
    alone = film.model.look(drawn(things)[0]).ask(queries)
    assert film.show(*things).ask(queries) == alone
    carried = film.show(*things, pan=6).ask(queries)
    assert all(one.truth in (own.truth, Truth.UNKNOWN) for one, own in zip(carried, alone, strict=True))
    assert [one.truth for one in film.show(*things, pan=6, after=2).ask(queries)] == [one.truth for one in alone]


def test_a_doubtful_cup_may_be_the_next_id_however_high_those_are(film, monkeypatch):
    scored(monkeypatch, 3, 2, -1)
    for room in range(3):
        view = film.show(CUP, at(CUP, 200), room=room, after=2)
    answers = view.ask([f"Visible(cup#{number})" for number in (3, 4, 5)])
    assert [one.truth.name for one in answers] == ["TRUE", "UNKNOWN", "FALSE"]
