"""From answers to the state of a PDDL problem. No model is needed."""

import json

import numpy as np
import pytest
from problems import DOMAIN, ERRAND, KITCHEN, THREE, answers, blocks, initial, make, scene, true_facts
from scipy.special import expit
from toys import ROOT

from phier import Answer, PhierError, Truth
from phier.core.cause import Cause
from phier.planning import solver
from phier.predicates.decide.fuse import THRESHOLD, judged

BLOCKS = blocks("(on c b)")
A_ON_B = scene({"a", "b", "table"}, "OnTop(a, b)", "OnTop(b, table)", "Clear(a)")
SEEN = {"(on a b)", "(ontable b)", "(clear a)"}


def test_constraints_mend_a_wrong_answer_and_derive_the_hand():
    odds = {
        "OnTop(a, b)": 5,
        "OnTop(a, c)": 2,
        "OnTop(b, table)": 4,
        "OnTop(c, table)": 4,
        "Clear(a)": 4,
        "Clear(c)": 4,
    }
    state = BLOCKS.state(answers(BLOCKS.queries, odds))
    assert true_facts(state) == {"(on a b)", "(ontable b)", "(ontable c)", "(clear a)", "(clear c)", "(handempty)"}
    assert not state.unknown
    assert "(on c b)" not in BLOCKS.problem(state.best_guess)


def test_blocks_never_form_a_ring_and_a_held_block_is_not_clear():
    ring = BLOCKS.state(answers(BLOCKS.queries, {"OnTop(a, b)": 6, "OnTop(b, c)": 6, "OnTop(c, a)": 5}))
    assert true_facts(ring) >= {"(on a b)", "(on b c)", "(ontable c)"}
    odds = {"Lifted(a)": 4, "OnTop(b, table)": 4, "OnTop(c, table)": 4} | {f"Clear({name})": 4 for name in "abc"}
    held = BLOCKS.state(answers(BLOCKS.queries, odds))
    assert true_facts(held) == {"(holding a)", "(ontable b)", "(ontable c)", "(clear b)", "(clear c)"}


def test_an_expectation_outweighs_weak_evidence_in_the_best_guess_and_never_makes_an_answer():
    rest = {"OnTop(b, table)": 6, "OnTop(c, table)": 6, "Clear(a)": 6, "Clear(c)": 6}
    held = BLOCKS.state(answers(BLOCKS.queries, rest | {"Lifted(a)": 4, "Clear(b)": 4})).best_guess
    for odds, believed in ((1, "(holding a)"), (5, "(on a b)")):
        seen = answers(BLOCKS.queries, rest | {"OnTop(a, b)": odds, "Lifted(a)": -odds, "Clear(b)": -odds})
        state = BLOCKS.state(seen, held)
        assert state.best_guess[believed]
        assert state.answers == BLOCKS.state(seen).answers
        assert state.answers["(on a b)"].truth is Truth.TRUE


def test_what_no_view_shows_is_unknown_with_the_cause():
    odds = {one: None for one in BLOCKS.queries if "c" in one.partition("(")[2]} | {
        "OnTop(a, b)": 5,
        "OnTop(b, table)": 5,
    }
    state = BLOCKS.state(answers(BLOCKS.queries, odds))
    assert state.answers["(on a b)"].truth is Truth.TRUE
    assert state.answers["(ontable c)"].reason == "object not seen: it"
    assert state.answers["(handempty)"].truth is Truth.UNKNOWN
    with pytest.raises(PhierError, match="got no answer: stale frame"):
        BLOCKS.state([Answer(one, reason="stale frame") for one in BLOCKS.queries])


def test_grounding_does_not_overrule_a_models_wide_band():
    grounder = make(KITCHEN, ERRAND, "predicates: {'(closed ?f)': keep, '(on-top ?a ?b)': keep, '(robot-at ?r)': keep}")
    state = grounder.state(
        [Answer(one, Truth.UNKNOWN, float(expit(3 * THRESHOLD)), Cause.AMBIGUOUS.value) for one in grounder.queries]
    )
    assert len(state.unknown) == len(state.answers) == 2


@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("\n", "\r")]
)
def test_only_perceived_facts_change_in_the_problems_text(saved):
    grounder = make(saved(KITCHEN), saved(ERRAND), "objects:\n  CUP_1: red mug\n")
    odds = {"on-top(red mug, table)": 5, "closed(drawer)": 5, "open(drawer)": 2}
    given = [
        Answer(one.query, reason="predicate not known: robot-at") if one.query.startswith("robot") else one
        for one in answers(grounder.queries, odds)
    ]
    state = grounder.state(given)
    assert set(state.unanswerable) == {"robot-at", "ready"}
    text = grounder.problem(state.best_guess)
    for kept in (
        "(problem Errand) (:domain Kitchen) ; (:init (in a comment))",
        "; stays (so does this)",
        "(= (charge) 7)",
    ):
        assert kept in text
    assert initial(KITCHEN, text) == {
        "(robot-at hall)",
        "(ready)",
        "(on-top cup_1 table)",
        "(closed drawer)",
    }


def test_faulty_or_oversized_problems_are_refused():
    for problem in (THREE.format("(on a z)"), THREE[:-1], ""):
        with pytest.raises(PhierError, match=r"cannot read .*problem\.pddl as PDDL"):
            make(DOMAIN, problem)
    with pytest.raises(PhierError, match="over 20000 facts"):
        make(DOMAIN, THREE.format("").replace(" c ", " ".join(f" c{n} " for n in range(150))))
    grounder = make(DOMAIN, THREE.format(""), "constraints:\n- exactly_one: clear(*)\n- at_least_one: clear(?x)")
    with pytest.raises(PhierError, match="no state obeys"):
        grounder.state(answers(grounder.queries, {}))


@pytest.mark.parametrize(
    ("policy", "rest"),
    [
        ("keep", {"(on c d)", "(ontable d)"}),
        ("best-guess", {"(on c d)", "(ontable d)", "(handempty)"}),
        ("false", set()),
    ],
)
def test_objects_that_no_view_shows_get_no_new_fact_and_lose_none(policy, rest):
    grounder = blocks("(on c d) (ontable d) (on b a)", "a b c d e")
    state = grounder.state(A_ON_B(grounder.queries))
    assert initial(DOMAIN, grounder.problem(state, unknown=policy)) == SEEN | rest
    assert initial(DOMAIN, grounder.problem(state.best_guess)) == SEEN | {"(on c d)", "(ontable d)", "(handempty)"}
    for wrong, cause in (("error", "facts are UNKNOWN"), ("true", "Give one of error, keep")):
        with pytest.raises(PhierError, match=cause):
            grounder.problem(state, wrong)


def test_what_init_knows_of_an_unseen_object_guides_a_guess_and_never_an_answer(caplog):
    grounder = blocks("(holding c) (on d a)", "a b c d")
    state = grounder.state(A_ON_B(grounder.queries))
    assert state.answers == blocks("", "a b c d").state(A_ON_B(grounder.queries)).answers
    assert true_facts(state) == SEEN | {"(holding c)", "(on d a)"}
    grounder.problem(state, "best-guess")
    assert "(on d a) and (clear a) cannot hold together" in caplog.text
    assert not grounder.state(A_ON_B(grounder.queries), {"(holding c)": False}).best_guess["(holding c)"]


def test_what_a_plan_expects_tips_a_doubt_and_never_overrules_a_camera():
    """A block that is knocked off changes three facts, whose expectations together outweigh one answer's odds."""
    stacked = {"OnTop(a, b)": 4, "OnTop(b, table)": 4, "OnTop(c, table)": 4, "Clear(a)": 4, "Clear(c)": 4}
    expected = BLOCKS.state(answers(BLOCKS.queries, stacked)).best_guess
    for odds, stays in ((-0.5, True), (-2.5, False)):
        heard = stacked | {"OnTop(a, b)": odds, "OnTop(a, table)": 0, "Clear(b)": 0}
        state = BLOCKS.state(answers(BLOCKS.queries, heard), expected)
        assert state.answers["(on a b)"].truth is (Truth.UNKNOWN if stays else Truth.FALSE)
        assert (state.best_guess["(on a b)"], state.best_guess["(ontable a)"]) == (stays, not stays)


def test_an_object_that_is_seen_but_not_understood_still_gets_a_guess():
    grounder = make(DOMAIN, THREE.format("(clear a)"))
    likely = ("ontable(b)", "clear(b)")
    given = [Answer(one, probability=0.9 if one in likely else 0.1, reason="unsure: grey") for one in grounder.queries]
    state = grounder.state(given)
    assert len(state.unknown) == len(state.answers)
    assert true_facts(state) == {"(ontable b)", "(clear b)"}


def test_being_not_visible_is_an_answer_and_does_not_make_an_object_seen():
    grounder = make(DOMAIN, THREE.format("(clear c) (ontable c)"), "predicates: {'ontable(?x)': 'Visible(?x)'}")
    state = grounder.state(scene({"a", "b"})(grounder.queries))
    assert true_facts(state) == {"(ontable a)", "(ontable b)", "(clear c)"}


@pytest.mark.parametrize("shown", [0, 20])
def test_unseen_objects_do_not_reach_the_solver(shown, monkeypatch):
    sizes, milp = [], solver.milp
    monkeypatch.setattr(solver, "milp", lambda costs, **rest: sizes.append(len(costs)) or milp(costs, **rest))
    names = [f"b{number}" for number in range(40)]
    grounder = blocks("", " ".join(names))
    facts = [fact for name in names[:shown] for fact in (f"OnTop({name}, table)", f"Clear({name})")]
    state = grounder.state(scene({"table", *names[:shown]}, *facts)(grounder.queries))
    assert len(true_facts(state)) == 2 * shown + 1
    assert (len(sizes) < 10, max(sizes, default=0) < 600) == (True, True)


def test_many_doubtful_answers_cost_a_bounded_effort(monkeypatch):
    monkeypatch.setattr(solver, "EFFORT", 3000)
    runs, milp, rng = [], solver.milp, np.random.default_rng(0)
    monkeypatch.setattr(solver, "milp", lambda costs, **rest: runs.append(1) or milp(costs, **rest))
    grounder = blocks("", " ".join(f"b{number}" for number in range(15)))
    state = grounder.state([judged(one, rng.normal(-0.5, 0.3)) for one in grounder.queries])
    assert (len(runs) < 20, any(one.truth is Truth.TRUE for one in state.answers.values())) == (True, False)


def test_the_state_obeys_the_hierarchy_of_the_model_that_is_given(tmp_path):
    info = json.loads((ROOT / "models" / "household" / "model.json").read_text())
    info["hierarchy"] = {"predicates": {"Clear": {"opposite": "Holding"}, "Holding": {}}}
    (tmp_path / "model.json").write_text(json.dumps(info))
    for model, truth in ((None, Truth.TRUE), ("household", Truth.TRUE), (tmp_path, Truth.UNKNOWN)):
        grounder = make(DOMAIN, THREE.format(""), model=model)
        state = grounder.state(answers(grounder.queries, {"clear(a)": 6, "holding(a)": 2}))
        assert (state.answers["(holding a)"].truth, state.best_guess["(holding a)"]) == (truth, truth is Truth.TRUE)


def test_a_large_map_that_the_model_cannot_answer_does_not_count_against_the_limit():
    problem = THREE.format("(on a b)").replace(" c ", " ".join(f" c{n} " for n in range(150)))
    domain, problem = (text.replace("(on ", "(linked ") for text in (DOMAIN, problem))
    grounder = make(domain, problem, model="household")
    state = grounder.state(answers(grounder.queries, {"clear(a)": 4}))
    assert initial(domain, grounder.problem(state)) == {"(linked a b)", "(clear a)"}
