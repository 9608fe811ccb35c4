"""--depth, --depth-scale, --intrinsics and --up."""

import json

import pytest
from depth_scenes import shoot, write_row

from phier.cli import main

SHOT = shoot().turned(1)
LENS, UP = ("--intrinsics", ",".join(map(str, SHOT.intrinsics))), f"--up={','.join(map(str, SHOT.up))}"


@pytest.fixture
def run(toy_folder, tmp_path, monkeypatch, capsys):
    """Returns what the command printed, or its error."""
    write_row(tmp_path, "a", SHOT, {})
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        try:
            failed = main([*arguments, "--model", str(toy_folder)])
        except SystemExit:
            failed = True
        return capsys.readouterr()[bool(failed)]

    return command


def test_ask_and_find_give_places_in_metres(run, toy):
    flags = "--depth", "a_depth.png", *LENS, UP
    (wanted,) = toy.ask("a.png", "Lifted(red box)", None, "a_depth.png", SHOT.intrinsics, SHOT.up)
    (answer,) = json.loads(run("ask", "a.png", "Lifted(red box)", *flags, "--json"))
    (found,) = json.loads(run("find", "a.png", "red box", *flags, "--json"))
    assert (answer["probability"], answer["objects"]) == (pytest.approx(wanted.probability, abs=1e-3), [found])
    assert found["position"] == pytest.approx(SHOT.middle("red box"), abs=0.02)
    assert f"{found['position'][2]:.3f}" in run("find", "a.png", "red box", *flags)
    assert "(m)" not in run("find", "a.png", "red box", UP)
    (halved,) = json.loads(run("find", "a.png", "red box", *flags, "--depth-scale", "0.0005", "--json"))
    assert halved["position"] == pytest.approx([one / 2 for one in found["position"]], abs=0.01)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--depth", "a_depth.png"], "without intrinsics"),
        (["--depth", "a.png", *LENS], "has the shape"),
        (["--depth", "a_depth.png", "--intrinsics", "525,525"], "is not 4 numbers"),
        (["--depth", "a_depth.png", *LENS, "--depth-scale", "1000"], "Give the metres in one unit"),
        (["--depth", "a_depth.png", *LENS, f"--up={','.join(str(-one) for one in SHOT.up)}"], "cannot be so"),
        (["--up", "0,0,0"], "not a direction"),
        (["--depth", "a_depth.png", *LENS, "--draw", "a_depth.png"], "would replace"),
    ],
)
def test_what_would_be_misread_or_lost_is_refused(run, flags, words):
    assert words in run("ask", "a.png", "Lifted(red box)", *flags)
    assert words in run("find", "a.png", "red box", *flags)


def test_ground_sets_its_one_image_upright(run, tmp_path):
    (tmp_path / "d.pddl").write_text("(define (domain d) (:predicates (lifted ?x)))")
    (tmp_path / "p.pddl").write_text("(define (problem p) (:domain d) (:objects red_box) (:init) (:goal (and)))")
    ground, chances = ("ground", "d.pddl", "p.pddl", "a.png"), []
    for flags in ([UP], []):
        (fact,) = json.loads(run(*ground, *flags, "--unknown", "keep", "--json"))["facts"]
        (answer,) = json.loads(run("ask", "a.png", "Lifted(red box)", *flags, "--json"))
        assert fact["probability"] == pytest.approx(answer["probability"])
        chances.append(fact["probability"])
    assert chances[0] != chances[1]
    assert "of one image" in run(*ground, "a.png", UP)
