"""An action's preconditions and effects, as queries and as checks."""

import pytest
from problems import BINDINGS, DOMAIN, THREE, answers, blocks, make, scene

from phier import Answer, PhierError
from phier.planning import Verdict

HOME = """(define (domain home) (:requirements :adl :durative-actions :fluents)
  (:types item box room gripper)
  (:predicates (on ?i - item ?b - box) (in ?i - item ?b - box) (open ?b - box) (clear ?i - item) (charged)
    (carry ?i - item ?g - gripper) (at ?r - room) (stowed ?i - item) (tidy ?b - box))
  (:derived (tidy ?b - box) (not (open ?b)))
  {})"""
CHORE = "(define (problem p) (:domain home) (:objects Cup - item drawer - box hall - room left - gripper) (:init))"


def home(action, bindings="predicates: {carry: keep}", **options):
    return make(HOME.format(action), CHORE, bindings, **options)


def plain(precondition="()", effect="(and)", **options):
    action = f"(:action do :parameters (?i - item ?b - box) :precondition {precondition} :effect {effect})"
    return home(action, **options)


def test_the_queries_go_through_the_bindings():
    grounder = blocks()
    assert grounder.preconditions("(unstack a b)") == ["OnTop(a, b)", "Clear(a)", "not Lifted(a)"]
    assert grounder.effects(" Unstack(A, b)\n") == ["Lifted(a)", "Clear(b)", "not Lifted(b)", "not OnTop(a, b)"]
    assert grounder.left_out("(unstack a b)") == {
        "(handempty)": "it is derived from other facts",
        "(not (handempty))": "it is derived from other facts",
        "(not (clear a))": "the bindings make it one of several queries",
    }


def test_a_durative_action_needs_what_must_hold_at_its_start_and_leaves_what_holds_at_its_end():
    grounder = home("""(:durative-action stow :parameters (?i - item ?b - box) :duration (= ?duration 4)
      :condition (and (at start (and (clear ?i) (not (in ?i ?b)))) (over all (on ?i ?b)) (over all (open ?b))
        (at end (in ?i ?b)))
      :effect (and (at end (not (open ?b))) (at start (open ?b)) (at start (not (clear ?i))) (at end (in ?i ?b))))""")
    assert grounder.preconditions("(stow cup drawer)") == ["Clear(cup)", "not in(cup, drawer)", "on(cup, drawer)"]
    assert grounder.effects("(stow cup drawer)") == ["not Open(drawer)", "not Clear(cup)", "in(cup, drawer)"]
    assert list(grounder.left_out("(stow cup drawer)")) == ["(open drawer)", "(in cup drawer)"]


def test_what_no_camera_checks_is_left_out_and_listed():
    grounder = plain(
        "(and (not (or (open ?b) (in ?i ?b))) (or (clear ?i) ; why\n (on ?i ?b)) (> (fuel) 2) (not (= ?i ?b))"
        "(forall (?x - item) (clear ?x)) (charged) (carry ?i left) (at hall) (stowed ?i) (tidy ?b))",
        "(and (not (clear ?i)) (clear ?i) (not (open ?b)) (when (charged) (open ?b)) (increase (fuel) 1))",
    )
    assert grounder.preconditions("(do cup drawer)") == ["not Open(drawer)", "not in(cup, drawer)"]
    assert grounder.effects("(do cup drawer)") == ["Clear(cup)"]
    reasons = {
        "(or (clear cup) (on cup drawer))": "no conjunction",
        "(> (fuel) 2)": "no conjunction",
        "(not (= cup drawer))": "no conjunction",
        "(forall (?x - item) (clear ?x))": "no conjunction",
        "(charged)": "1 to 2 objects",
        "(carry cup left)": "keep",
        "(at hall)": "a place",
        "(stowed cup)": "does not know",
        "(tidy drawer)": "derived",
        "(not (open drawer))": "may undo",
        "(when (charged) (open drawer))": "no conjunction",
        "(increase (fuel) 1)": "no conjunction",
    }
    left_out = grounder.left_out("(do cup drawer)")
    assert {text: reasons[text] for text, why in left_out.items() if reasons[text] in why} == reasons


@pytest.mark.parametrize("action", ["(:action)", "(:action do :parameters oops :effect)", "(:action (do) ((())))"])
def test_no_action_stops_a_domain_from_loading(action):
    assert "open(drawer)" in home(action).queries


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("(doo cup drawer)", "Nearest: do"),
        ("", "no action"),
        ("(do cup)", r"parameters are \(\?i \?b\)"),
        ("(do cupp drawer)", "Nearest: cup"),
        ("(do drawer cup)", "whose type is item"),
    ],
)
def test_a_wrong_action_names_its_fault(action, cause):
    with pytest.raises(PhierError, match=cause):
        plain().effects(action)


def test_a_check_says_met_not_met_or_cannot_tell():
    def check(**odds):
        seen = {"Lifted(a)": odds.get("lifted", 5), "OnTop(a, table)": odds.get("rests", -5), "Clear(a)": None}
        return after.check(answers(after.asked, seen))

    after = blocks().expectations("(pick-up a)").after
    assert (check().met, list(check().left_out)) == (True, ["(not (handempty))"])
    assert check().facts["(not (clear a))"].truth.name == "TRUE"  # as it is lifted, whatever Clear is
    assert check(rests=-1).verdict is Verdict.CANNOT_TELL
    assert str(check(lifted=None, rests=5)) == "not met: (not (ontable a)) is FALSE"
    with pytest.raises(TypeError, match="neither"):
        bool(check())


def test_a_predicate_that_the_node_lacks_is_left_out_unless_it_was_bound():
    def verdict(bindings):
        before = plain("(and (stowed ?i) (open ?b))", bindings=bindings).expectations("(do cup drawer)").before
        return before.check([Answer("", reason="predicate not known: it"), *answers(before.asked[1:], {}, 5)]).verdict

    assert (verdict(""), verdict("predicates:\n  stowed(?i): Stowed(?i)")) == (Verdict.MET, Verdict.CANNOT_TELL)
    before, after = plain("(charged)").expectations("(do cup drawer)")
    assert (before.check([]).verdict, after.check([]).verdict) == (Verdict.CANNOT_TELL, Verdict.MET)


def test_objects_that_share_their_words_are_asked_by_the_ids_that_they_were_matched_with():
    problem = THREE.format("(on cup1 cup2)").replace("a b c", "cup1 cup2 cup3")
    grounder = make(DOMAIN, problem, BINDINGS)
    assert grounder.preconditions("(put-down cup1)") == []
    assert grounder.expectations("(put-down cup1)").before.check([]).verdict is Verdict.CANNOT_TELL
    grounder.state(scene({"cup#1", "cup#2", "table"}, "OnTop(cup#2, cup#1)")(grounder.queries))
    assert grounder.preconditions("(unstack cup1 cup2)")[0] == "OnTop(cup#2, cup#1)"
    assert grounder.left_out("(put-down cup3)")["(holding cup3)"] == "object not seen: cup3"
