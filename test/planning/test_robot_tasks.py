"""Tasks as robots' users write them: with rooms, categories, BDDL, and their own spellings."""

import logging
from types import SimpleNamespace

import pytest
from problems import FIELD_CASES, initial, make, scene

from phier import Answer, PhierError
from phier.core.query import parse_query
from phier.core.spellings import respelt
from phier.planning.bindings import Bindings
from phier.planning.knowledge import Synchroniser
from phier.planning.model_terms import ModelTerms
from phier.planning.pddl.domain import Domain
from phier.planning.pddl.initial import Atom
from phier.planning.pddl.syntax import Source

KNOWN = {"ontop", "inside", "contains", "nextto", "open", "closed", "lifted", "turnedon", "turnedoff", "visible"}
HIDDEN = "(in ?a ?b) (is_a ?a ?b)"


def camera(things, *true):
    """As `scene`, with the spellings that a model understands, and no others."""
    answer = scene(things, *true)

    def one(query):
        fact = respelt(parse_query(query).fact)
        return answer([str(fact)])[0] if fact.key[0] in KNOWN else Answer(query, reason="predicate not known")

    return lambda queries: list(map(one, queries))


def files(predicates, objects, init="", types="", rest=""):
    return (
        f"(define (domain d) (:types {types}) (:predicates {predicates}))",
        f"(define (problem p) (:domain d) {rest} (:objects {objects}) (:init {init}))",
    )


def grounded(texts, ask, bindings="", model=None):
    grounder = make(*texts, bindings, model=model)
    state = grounder.state(ask(grounder.queries))
    return initial(texts[0], grounder.problem(state, "keep")), state


KITCHEN = camera({"mug", "drawer", "microwave", "kitchen"}, "Open(drawer)", "Inside(mug, drawer)")


@pytest.mark.parametrize("model", [None, "household"])
@pytest.mark.parametrize(
    ("case", "facts"),
    [
        ("rooms", "(in mug kitchen), (in microwave kitchen)"),
        ("class_object", "(is_a mug1 mug), (in mug1 drawer)"),
        ("synset_names", "(open drawer_n_01_1), (inside mug_n_04_1 drawer_n_01_1)"),
        ("bddl", "(open drawer.n.01_1), (inside mug.n.04_1 drawer.n.01_1), (inroom drawer.n.01_1 kitchen)"),
        ("at_constants", "(open drawer), (type drawer @storage)"),
        ("fixtures", "(open drawer), (in mug drawer)"),
        ("robot_spellings", "(door_open drawer), (obj_inside mug drawer)"),
    ],
)
def test_a_field_case_gets_its_facts_and_none_is_unknown(case, facts, model):
    texts = [(FIELD_CASES / "robots" / case / name).read_text() for name in ("domain.pddl", "problem.pddl")]
    found, state = grounded(texts, KITCHEN, model=model)
    assert (found, state.unknown) == (set(facts.split(", ")), [])


def kept(objects, init="", types="", predicates=HIDDEN, bindings=""):
    return grounded(files(predicates, f"{objects} fork - object", init, types), camera({}), bindings)[1].kept


def test_a_place_is_known_by_its_name():
    places = "kitchen LivingRoom bedroom2 rooma room_101 home_office tv_room hall_east wp3 wp_table table-pose loc_a"
    things = "broom mushroom kitchen_table door_kitchen area_rug place_mat cell_phone robot1"
    assert kept(f"{places} {things} - object c - cleansing_agent") == dict.fromkeys(places.lower().split(), "a place")


@pytest.mark.parametrize(
    ("objects", "init", "types", "places"),
    [
        ("cocina closet - room sink - waypoint", "", "room waypoint", "cocina closet sink"),
        ("dock l1 fridge top_shelf - location", "", "location", "dock l1"),
        ("d1 office - door x - depot", "", "door depot - location", "x"),
        ("a b - part", "(on a b)", "part - place", "b"),
        ("r1 r2 r3 table", "(room r1) (in-room fork r2) (stored fork r3) (stored fork table)", "", "r1 r2 r3"),
        ("dock sink", "(robot_at dock) (robot_at sink)", "", "dock"),
    ],
)
def test_a_place_is_known_by_its_type_or_its_facts(objects, init, types, places):
    predicates = "(on ?a ?b) (room ?a) (in-room ?a ?b) (stored ?a ?location) (robot_at ?a)"
    assert kept(objects, init, types, predicates) == dict.fromkeys(places.split(), "a place")


def test_a_place_is_not_judged_through_a_binding_either_and_things_beside_it_are():
    texts = files("(at ?a ?b) (shown ?a ?b)", "mug drawer kitchen", "(at mug kitchen)")
    bindings = "predicates: {'at(?a, ?b)': 'OnTop(?a, ?b) or Inside(?a, ?b)', 'shown(?a, ?b)': 'Open(?a)'}"
    facts = {"(at mug kitchen)", "(at mug drawer)", "(shown drawer mug)", "(shown drawer kitchen)"}
    assert grounded(texts, KITCHEN, bindings)[0] == facts


def test_the_bindings_have_the_last_word():
    assert kept("cocina kitchen", bindings="objects: {cocina: keep, kitchen: toy}") == {"cocina": "bound to keep"}
    assert kept("s - sala z - zone", types="sala zone", bindings="types: {sala: KEEP, zone: mat}").keys() == {"s"}


def test_a_map_stays_though_its_places_are_furniture():
    predicates = "(adjacent ?a ?b - location) (in ?a - item ?b - location)"
    texts = files(predicates, "mug - item drawer microwave - location", "(adjacent drawer microwave)", "item location")
    assert grounded(texts, KITCHEN)[0] == {"(adjacent drawer microwave)", "(in mug drawer)"}


@pytest.mark.parametrize(
    ("predicate", "objects", "init", "types"),
    [
        ("", "mug1 - object mug - category", "", "category"),
        ("(instance-of ?a ?b)", "mug1 mug", "(instance-of mug1 mug)", ""),
        ("(objectCategory ?a ?b)", "mug1 mug", "(objectCategory mug1 mug)", ""),
        ("(type_of ?a ?b)", "mug1 mug", "(type_of mug mug1)", ""),
        ("(is-class ?a)", "mug1 mug", "(is-class mug)", ""),
        ("(type ?a ?b)", "mug1 @mug", "(type mug1 @mug)", ""),
    ],
)
def test_a_category_does_not_take_its_instances_place(predicate, objects, init, types):
    found, state = grounded(files(f"(in ?a ?b) {predicate}", f"{objects} drawer", init, types), KITCHEN)
    assert (found - {init.lower()}, state.unknown, state.matches) == ({"(in mug1 drawer)"}, [], {})


def test_an_instance_is_no_category():
    init, predicates = "(same_type mug cup) (is_a mug mug_kind)", f"{HIDDEN} (same_type ?a ?b)"
    assert kept("mug cup mug_kind", init, predicates=predicates) == {"mug_kind": "a category"}


def test_alfreds_categories_and_names():
    mug, drawer = "Mug_bar__minus_01_dot_20_bar__plus_00_dot_90", "Drawer_bar__plus_00_dot_50_bar__plus_00_dot_78"
    texts = files(
        "(inReceptacle ?o - object ?r - receptacle) (objectType ?o - object ?t - otype) (opened ?r - receptacle)",
        f"Mug Vase {mug} - object MugType VaseType - otype {drawer} - receptacle",
        f"(objectType {mug} MugType)",
        "receptacle otype",
    )
    found, state = grounded(texts, KITCHEN)
    facts = (f"(objectType {mug} MugType)", f"(inReceptacle {mug} {drawer})", f"(opened {drawer})")
    assert (found, state.unknown) == (set(map(str.lower, facts)), [])


def test_behaviors_onfloor_is_perceived_though_its_domain_lacks_it(caplog):
    objects = " ".join(f"{one}_1 - {one}" for one in ("box.n.01", "table.n.02", "floor.n.01", "agent.n.01"))
    stays = "(onfloor agent.n.01_1 floor.n.01_1)", "(inroom floor.n.01_1 spa)"
    init = f"(onfloor box.n.01_1 floor.n.01_1) (not (open box.n.01_1)) {' '.join(stays)}"
    texts = files("(ontop ?a ?b) (open ?a)", objects, init)
    grounder = make(*texts)
    state = grounder.state(camera({"box", "table", "floor"}, "OnTop(box, table)")(grounder.queries))
    text = grounder.problem(state)
    assert initial(texts[0], text) == {"(ontop box.n.01_1 table.n.02_1)", *stays}
    assert ("(not (open box.n.01_1))" in text, caplog.messages) == (True, [])


def test_substances_wildcards_and_what_is_not_made_yet_are_not_looked_for():
    objects = """can__of__soda.n.01_2 can__of__soda.n.01_1 - can__of__soda.n.01 dust.n.01_1 - dust.n.01
        cabinet.n.01_1 cabinet.n.01_* - cabinet.n.01 half__apple.n.01_1 - half__apple.n.01"""
    init = "(covered cabinet.n.01_1 dust.n.01_1)", "(future half__apple.n.01_1)", "(inroom cabinet.n.01_* bar)"
    predicates = "(inside ?a ?b) (contains ?a ?b) (covered ?a ?b) (inroom ?a ?b) (future ?a)"
    true = "Inside(can of soda#2, cabinet)", "Contains(cabinet, can of soda#2)"
    ask = camera({"can of soda#1", "can of soda#2", "cabinet"}, *true)
    found, state = grounded(files(predicates, objects, " ".join(init), rest="\\"), ask)
    assert (found, state.unknown) == ({*init, "(inside can__of__soda.n.01_2 cabinet.n.01_1)"}, [])


def test_liberos_fixtures_are_things_and_its_regions_are_places():
    rest = """(:language put the bowl away) (:fixtures microwave_1 - microwave) (:obj_of_interest bowl_1)
        (:regions (top_side (:target microwave_1) (:ranges ((0 0 0.1 -0.1)))))"""
    predicates = "(On ?a ?b) (In ?a ?b) (Close ?a) (Turnon ?a)"
    texts = files(predicates, "bowl_1 - bowl", "(On bowl_1 microwave_1_top_side)", rest=rest)
    found, state = grounded(texts, camera({"bowl", "microwave"}, "Closed(microwave)", "TurnedOn(microwave)"))
    assert found == {"(on bowl_1 microwave_1_top_side)", "(close microwave_1)", "(turnon microwave_1)"}
    assert not state.unknown
    with pytest.raises(PhierError, match="microwave_1_top_sid is not among"):
        make(texts[0], texts[1].replace("1_top_side", "1_top_sid"))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("doorOpen(fridge)", "Open(fridge)"),
        ("isopen(drawer)", "Open(drawer)"),
        ("drawer_is_closed(top drawer)", "Closed(top drawer)"),
        ("close(drawer)", "Closed(drawer)"),
        ("stove_on(stove)", "TurnedOn(stove)"),
        ("holding(mug)", "Lifted(mug)"),
        ("obj_in_gripper(mug)", "Lifted(mug)"),
        ("obj_on_table(mug)", "OnTop(mug, table)"),
        ("obj_next_to(mug, pot)", "NextTo(mug, pot)"),
        ("onfloor(mug, floor#2)", "OnTop(mug, floor#2)"),
        ("holding(hand, mug)", "Holding(hand, mug)"),
        ("is-ripe(apple)", "ripe(apple)"),
        ("holding(gripper)", None),
        ("gripper_empty(gripper)", None),
        ("onfloor(mug, table)", None),
        ("lid_on(pot)", None),
        ("inroom(mug, kitchen)", None),
    ],
)
def test_spellings(written, meant):
    assert respelt(parse_query(written).fact) == parse_query(meant or written).fact


def test_a_spelling_is_not_used_where_the_domain_means_something_else():
    predicates = "(holding ?r - robot) (close ?x - item) (closed ?x - item)"
    texts = files(predicates, "tiago - robot drawer - item", "(holding tiago) (close drawer)", "robot item")
    found, state = grounded(texts, camera({"tiago", "drawer"}))
    assert (found, state.unanswerable.keys()) == ({"(holding tiago)", "(close drawer)"}, {"holding", "close"})


def test_a_knowledge_base_keeps_its_rooms_and_categories(caplog):
    stored, writes = {Atom("in", ("Mug1", "Kitchen")), Atom("is_a", ("Mug1", "Mug"))}, []
    objects = {"Mug1": "object", "Mug": "object", "Kitchen": "object", "drawer.n.01_1": "drawer.n.01"}
    base = SimpleNamespace(objects=lambda: objects, facts=lambda: stored, write=lambda *entry: writes.append(entry))
    domain = Domain.of([Source(files(HIDDEN, "")[0], "")])
    with caplog.at_level(logging.INFO, "phier"):
        Synchroniser(base, domain, Bindings(), lambda: ModelTerms.of(None), 1, True).synchronise(KITCHEN)
    assert writes == [(Atom("in", ("Mug1", "drawer.n.01_1")), True)]
    assert "mug (a category), kitchen (a place)" in caplog.text
