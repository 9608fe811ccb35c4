"""`phier import plan`. A frame's shade is its number, and a folder has one frame a second."""

import json

import pytest
from bags import frames, write_bag
from imported import facts, save, shade
from toys import ROOT

from phier.cli import main
from phier.data.dataset import read_dataset

DOMAIN = """(define (domain d) (:types box item)
  (:predicates (open ?b - box) (closed ?b - box) (in ?i - item ?b - box) (charged))
  (:action pull :parameters (?b - box) :precondition (and (charged) (closed ?b)) :effect (open ?b))
  (:action push :parameters (?b - box) :precondition (open ?b) :effect (not (open ?b)))
  (:action tip :parameters (?b - box) :effect (forall (?i - item) (when (open ?b) (not (in ?i ?b)))))
  (:durative-action stow :parameters (?i - item ?b - box) :duration (= ?duration 2)
    :condition (over all (open ?b)) :effect (at end (in ?i ?b))))"""
PROBLEM = "(define (problem p) (:domain d) (:objects drawer bin - box cup - item) (:init (open bin)))"


@pytest.fixture
def run(tmp_path, capsys):
    def run(plan, *options, source=tmp_path / "frames"):
        (tmp_path / "plan.txt").write_text(plan)
        files = "--domain", tmp_path / "domain.pddl", "--problem", tmp_path / "problem.pddl", "--out", tmp_path / "out"
        status = main(["import", "plan", *map(str, (tmp_path / "plan.txt", source, *files, *options, "--json"))])
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    (tmp_path / "domain.pddl").write_text(DOMAIN)
    (tmp_path / "problem.pddl").write_text(PROBLEM)
    for index in range(12):
        save(tmp_path / "frames" / f"{index}.png", index)
    return run


def story(folder, fact):
    labels = {shade(one): facts(one).get(fact) for one in read_dataset(folder / "out")}
    return "".join({True: "T", False: "F", None: "."}[labels.get(index)] for index in range(12))


def test_facts_hold_before_and_after_an_action_and_carry_on_until_one_touches_them(run, tmp_path):
    result = run("; a log\n1.5: (pull drawer) [2]\n8.5:\t(PUSH drawer)\t[1.0]\n4.5: (stow cup drawer) [2]", "--rate", 1)
    assert story(tmp_path, "Open(drawer)") == "....TTTTT.FF"
    assert story(tmp_path, "Closed(drawer)") == "TT.........."  # which the domain forgets to delete
    assert story(tmp_path, "Inside(cup, drawer)") == ".......TTTTT"
    assert story(tmp_path, "Open(bin)") == "." * 12
    groups = [one.group.partition(" in frames-")[0] for one in read_dataset(tmp_path / "out")]
    assert groups == ["1.5: (pull drawer)"] * 3 + ["4.5: (stow cup drawer)"] * 4 + ["8.5: (push drawer)"] * 3
    assert (result["images"], result["facts"], "(charged)" in result["warnings"][0]) == (10, 14, True)


@pytest.mark.parametrize(
    ("plan", "fact", "labels"),
    [
        ("0.5: (pull drawer) [1]\n4.5: (push drawer) [1] ; Failed: it stuck", "Open(drawer)", "..TTT......."),
        ("0.5: (push drawer) [1] FAILED\n4.5: (push drawer) [1]", "Open(drawer)", "..TTT.FFFFFF"),
        ("0.5: (pull drawer) [1]\n4.5: (pull drawer) [1]", "Open(drawer)", "......TTTTTT"),  # someone shut it
        ("0.5: (stow cup drawer) [1]\n4.5: (tip drawer) [1]", "Inside(cup, drawer)", "..TTT......."),
        ("0.1: (pull drawer) [0.2]\n0.3: (push drawer) [D:4.2; C:1]", "Open(drawer)", ".....FFFFFFF"),
        ("2.5: (push drawer) [0]", "Open(drawer)", "TTTFFFFFFFFF"),
        ("0.5: (pull drawer) [6]\n2.5: (push drawer) [1]", "Open(drawer)", ".......TTTTT"),
    ],
)
def test_what_is_not_known_gets_no_label(run, tmp_path, plan, fact, labels):
    run(plan, "--rate", 1)
    assert story(tmp_path, fact) == labels


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ("(pull drawer)", "line 1: cannot read"),
        ("\n4,5: (pull drawer) [1]", "line 2: cannot read"),
        ("0: (pull drawer)", "no duration"),
        ("0: (pull drawer) [1] ; it aborted", "may mean that it failed"),
        ("0: (pul drawer) [1]", "Nearest: pull"),
        ("; nothing", "no action"),
        ("4500: (pull drawer) [1]", "lasts 11.0 s"),
        ("0: (pull drawer) [1] ; failed", "gives no label"),
    ],
)
def test_a_faulty_plan_names_its_cause_and_writes_nothing(run, tmp_path, plan, cause):
    assert cause in run(plan, "--rate", 1)
    assert not (tmp_path / "out").exists()


def test_recordings_add_up_and_none_is_taken_twice(run, tmp_path):
    plan, video = "1.1: (pull drawer) [0.6]\n2.9: (push drawer) [0.8]", ROOT / "examples" / "kitchen" / "kitchen.mp4"
    assert "--rate" in run(plan)
    assert run(plan, "--rate", 2, "--count", 2)["images"] == 6
    assert run(plan, "--rate", 1, source=video)["images"] == 5
    before = (tmp_path / "out" / "labels.jsonl").read_bytes()
    assert "already holds the frames" in run(plan, source=video)
    assert (tmp_path / "out" / "labels.jsonl").read_bytes() == before
    assert (len(samples := read_dataset(tmp_path / "out")), len({one.group for one in samples})) == (11, 4)


def test_a_bag_s_plan_may_have_the_recorder_s_times(run, tmp_path):
    run("1000000000.25: (push drawer) [0.3]", source=write_bag(tmp_path, "ros2.mcap", {"/image": frames("png")}))
    assert story(tmp_path, "Open(drawer)") == "TTT...FFFF.."
