"""An id stays with its object, and passes to no other."""

import numpy as np
import pytest
from drawn_scenes import drawn
from films import BOX, CUP, PLATE, at, found_as, ids, truth
from problems import blocks

from phier import Truth
from phier.perception.tracking import register
from phier.runtime import stream as streams


def swapped_cups(film):
    """cup#1 ends on the right, where a fresh look would call it cup#2."""
    film.show(at(CUP, 200)).objects("cup")
    assert ids(film.show(CUP, at(CUP, 200), after=2)) == [2, 1]


@pytest.mark.parametrize("most", [128, 1], ids=["kept", "let go"])
def test_another_caller_s_names_do_not_renumber_the_cups(film, monkeypatch, most):
    monkeypatch.setattr(streams, "MOST_NAMES", most)
    swapped_cups(film)
    for names in (["plate", "box"], [f"thing {number}" for number in range(most)]):
        film.stream.follow(names)
        film.show(CUP, at(CUP, 200), PLATE, at(BOX, 80, -90))
    assert ids(film.show(CUP, at(CUP, 200), PLATE, at(BOX, 80, -90))) == [2, 1]


@pytest.mark.parametrize("after", [400, -5], ids=["long unasked", "time jumps back"])
def test_a_cup_that_was_let_go_has_its_id_only_if_it_stands_as_it_did(film, after):
    swapped_cups(film)
    film.show(CUP, at(CUP, 200), PLATE, after=after)
    assert ids(film.show(CUP, at(CUP, 200))) == [2, 1]
    film.show(at(CUP, 70), at(CUP, 200), after=400)
    assert ids(film.show(at(CUP, 70), at(CUP, 200))) == [3, 1]


def test_an_id_never_passes_to_another_object(film, monkeypatch):
    found_as(monkeypatch, "cup", {"cup": 3.0, "lid": 3.0})
    assert ids(film.show(CUP)) == [1]
    assert ids(film.show(("lid", *CUP[1:]), after=2)) == [2]
    film.show(after=2)
    film.show(PLATE, after=20)
    assert ids(film.show(at(CUP, 100), after=2)) == [3]
    view = film.show(at(CUP, 100), room=1, after=2)
    assert (ids(view), view.ask("Clear(cup#1)")[0].reason) == ([4], "object not seen: cup#1. The stream follows cup#4")


def test_a_lost_id_is_absent_only_if_no_cup_in_view_can_be_its_object(film):
    film.show(CUP, at(CUP, 200))
    assert truth(film.show(at(CUP, 200), after=2).ask("Visible(cup#1)")) is Truth.FALSE
    answers = film.show(at(CUP, 200), room=1, after=2).ask([f"Visible(cup#{number})" for number in (2, 3, 4)])
    assert [one.truth.name for one in answers] == ["UNKNOWN", "TRUE", "FALSE"]
    assert answers[0].reason.endswith("cup#2 was lost, and may be back under a new id. The stream follows cup#3")


@pytest.mark.parametrize(("turns", "tint", "number"), [(0, (0, -25, 35), 1), (2, (0, -25, 35), 2), (2, (0, 0, 0), 1)])
def test_a_thing_keeps_its_id_by_its_pattern_or_by_its_colours(film, turns, tint, number):
    (picture, _), box = drawn([]), {"cup": [100, 100, 148, 148]}
    thing = np.random.default_rng(0).integers(-30, 30, (6, 6, 1)).repeat(8, 0).repeat(8, 1) + np.array([215, 190, 50])
    for time, shown in enumerate([thing, np.rot90(thing, turns) + tint]):
        picture[100:148, 100:148] = shown
        view = film.stream.look(picture, box, time=time)
    assert ids(view) == [number]


def test_look_alikes_that_both_moved_unseen_get_new_ids(film):
    film.show(CUP, at(CUP, 200))
    assert ids(film.show(at(CUP, 90, -100), at(CUP, 110, 70), after=2)) == [3, 4]


def test_the_names_whose_last_id_is_forgotten_go_on_above_it(monkeypatch):
    monkeypatch.setattr(register, "MOST_NAMES", 1)
    numbers = register.Register()
    assert [numbers.new_id(name) for name in ("cup", "cup", "plate", "cup")] == [1, 2, 1, 3]


def test_a_grounder_finds_the_ids_that_a_long_stream_has_come_to(film):
    for room in range(6):
        view = film.show(CUP, at(CUP, 200), room=room, after=2)
    state = blocks("", "cup1 cup2").look(lambda queries: [view.ask(queries)])
    assert state.matches == {"cup1": ["cup#11"], "cup2": ["cup#12"]}
