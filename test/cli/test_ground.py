"""`phier ground`, as a user runs it."""

import json
import re
from types import SimpleNamespace

import pytest
from problems import BLOCKS, DOMAIN, FIELD_CASES, initial, scene
from toys import ROOT

from phier.cli import main
from phier.predicates.hierarchy import Hierarchy

LEFT, RIGHT = BLOCKS / "left.png", BLOCKS / "right.png"
DOMAIN_FILE, BINDINGS_FILE = BLOCKS / "domain.pddl", BLOCKS / "bindings.yaml"


@pytest.fixture
def ground(household, tmp_path, capsys, caplog, monkeypatch):
    """Gives the status, the output and the messages. `views` stand in for the model's answers, a picture each."""

    def run(problem, *arguments, views=None, info=household.info, domain=DOMAIN_FILE, bindings=BINDINGS_FILE):
        turns = iter(views or ())
        made_up = SimpleNamespace(info=info, ask=lambda _, queries, **geometry: next(turns)(queries))
        monkeypatch.setattr("phier.load", lambda *_, **__: made_up if views else household)
        (tmp_path / "p.pddl").write_bytes(problem.encode())
        files = [domain, tmp_path / "p.pddl", *(["--bindings", bindings] if bindings else [])]
        status = main(["ground", *map(str, [*files, *arguments])])
        printed = capsys.readouterr()
        return status, printed.out, caplog.text + printed.err

    return run


def problem_with(objects, init=""):
    return f"(define (problem p) (:domain blocks)\r\n(:objects {objects} - block)\r\n(:init {init}))\r\n"


@pytest.mark.parametrize(
    ("policy", "status", "kept"), [("error", 1, 0), ("false", 0, 0), ("keep", 0, 1), ("best-guess", 0, 1)]
)
def test_unknown_is_an_error_unless_a_policy_is_picked(ground, policy, status, kept):
    problem = problem_with("red_block green_block blue_block yellow_block giraffe zebra", "(OnTable giraffe)")
    found, output, messages = ground(problem, LEFT, "--unknown", policy)
    assert re.findall(r"\([^:()]*(?:giraffe|zebra)[^()]*\)", output) == ["(OnTable giraffe)"] * kept
    assert (found, "--unknown keep" in messages) == (status, bool(status))
    assert ("(on blue_block yellow_block)\r\n" in output, output.count("\n")) == (not status, output.count("\r\n"))


def test_the_match_is_printed_and_is_in_the_json(ground):
    views = [scene({"table", "cup#1"}, "OnTop(cup#1, table)", "Clear(cup#1)"), scene({"table"})]
    problem = problem_with("cup1 cup2", "(holding cup1)")
    status, output, messages = ground(problem, LEFT, RIGHT, "--unknown", "keep", "--json", views=views)
    content = json.loads(output)
    assert (status, content["matches"]) == (0, {"cup1": [None, None], "cup2": ["cup#1", None]})
    assert "cup2 is cup#1 in view 1, not seen in view 2" in messages
    facts = {"(holding cup1)", "(ontable cup2)", "(clear cup2)"}
    assert initial(DOMAIN, content["problem"]) == {row["fact"] for row in content["facts"] if row["in_init"]} == facts


@pytest.mark.parametrize("count", [1, 2])
def test_any_number_of_views_obeys_the_loaded_models_hierarchy(ground, household, count):
    hierarchy = Hierarchy(predicates={"Clear": {"opposite": "Holding"}, "Holding": {}})
    info = household.info.model_copy(update={"hierarchy": hierarchy})
    views = [scene({"a", "table"}, "clear(a)", "holding(a)")]
    status, _, messages = ground(problem_with("a"), *[LEFT] * count, views=views * count, info=info, bindings=None)
    assert (status, "2 of 3 facts are UNKNOWN" in messages) == (1, True)


def test_a_problem_with_no_objects_is_printed_as_it_is(ground):
    problem = "(define (problem p) (:domain blocks) (:goal (handempty)))\n"
    assert ground(problem, LEFT, views=[scene({})], bindings=None)[:2] == (0, problem)


def test_one_block_does_not_stand_for_two_and_two_are_told_apart(ground):
    problem = problem_with("red_block1 red_block2 blue_block", "(on red_block1 blue_block)")
    status, output, messages = ground(problem, FIELD_CASES / "two_red_blocks.png", "--unknown", "best-guess")
    assert (status, "red_block1 is red block#2" in messages) == (0, True)
    assert initial(DOMAIN, output) >= {"(on red_block1 blue_block)", "(ontable red_block2)", "(clear red_block2)"}
    case = FIELD_CASES / "pddl_numbered_objects"
    options = {"domain": case / "domain.pddl", "bindings": case / "bindings.yaml"}
    status, output, messages = ground((case / "problem.pddl").read_text(), RIGHT, "--unknown", "best-guess", **options)
    assert (status, initial(options["domain"].read_text(), output)) == (0, {"(clear red_block1)"})
    assert "red_block2 is not seen" in messages


def test_facts_about_rooms_stay_and_the_rooms_are_named(ground):
    case = FIELD_CASES / "robots" / "rooms"
    problem, options = (case / "problem.pddl").read_text(), {"domain": case / "domain.pddl", "bindings": None}
    status, output, messages = ground(problem, LEFT, "--json", views=[scene({"mug", "kitchen"})], **options)
    content = json.loads(output)
    assert (status, content["problem"], content["kept"]) == (0, problem, {"kitchen": "a place"})
    assert "kitchen (a place)" in messages


def test_the_model_grounds_a_task_of_behavior(ground):
    case, image = FIELD_CASES / "robots" / "bddl", ROOT / "examples" / "kitchen" / "kitchen.png"
    options = {"domain": case / "domain.pddl", "bindings": None}
    status, output, _ = ground((case / "problem.pddl").read_text(), image, "--unknown", "keep", **options)
    facts = {"(inside mug.n.04_1 drawer.n.01_1)", "(inroom drawer.n.01_1 kitchen)"}
    assert (status, initial(options["domain"].read_text(), output)) == (0, facts)
