"""Keeping a planner's knowledge base true to the camera."""

import logging

import pytest
from problems import FIELD_CASES, KITCHEN, answers, scene

from phier import PhierError
from phier.planning.bindings import Bindings
from phier.planning.knowledge import RefusedError, Synchroniser
from phier.planning.model_terms import ModelTerms
from phier.planning.pddl.domain import Domain
from phier.planning.pddl.initial import Atom
from phier.planning.pddl.syntax import Source

TERMS = ModelTerms.of(None)


class Base:
    def __init__(self, *facts):
        self.stored, self.writes = set(facts), []

    def objects(self):
        return {"Drawer": "furniture", "table": "furniture", "hall": "room"}

    def facts(self):
        return set(self.stored)

    def write(self, fact, holds):
        self.writes.append((str(fact), holds))
        (self.stored.add if holds else self.stored.remove)(fact)


def synchroniser(base, drop_unknown=False):
    bindings = Bindings(predicates={"(robot-at ?r)": "keep"})
    return Synchroniser(base, Domain.of([Source(KITCHEN, "")]), bindings, lambda: TERMS, 2, drop_unknown).synchronise


def sees(query):
    return lambda queries: answers(queries, {query: 5})


def test_a_knowledge_base_gets_only_confirmed_differences():
    base = Base(Atom("closed", ("Drawer",)), Atom("robot-at", ("hall",)))
    read = synchroniser(base)
    for seen in ("closed", "open", "closed", "open"):
        read(sees(f"{seen}(drawer)"))
    assert base.writes == []
    for _ in range(4):
        read(sees("open(drawer)"))
    assert base.writes == [("(closed Drawer)", False), ("(open Drawer)", True)]


def test_an_effect_that_the_planner_just_wrote_is_not_undone():
    base = Base(Atom("closed", ("Drawer",)))
    read = synchroniser(base)
    for _ in range(3):
        read(sees("closed(drawer)"))

    def meanwhile(queries):
        base.stored = {Atom("open", ("Drawer",))}
        return sees("closed(drawer)")(queries)

    read(meanwhile)
    read(sees("closed(drawer)"))
    assert base.writes == []


@pytest.mark.parametrize("drop", [False, True])
def test_a_blind_camera_writes_nothing_unless_told_to(drop):
    base = Base(Atom("open", ("Drawer",)))
    read = synchroniser(base, drop)
    for _ in range(3):
        read(lambda queries: None)
    assert base.writes == [("(open Drawer)", False)] * drop


def test_two_domain_files_are_one_domain_and_like_objects_keep_their_identity(caplog):
    folder, base = FIELD_CASES / "plansys2_two_domains", Base(Atom("on-top", ("Cup1", "Cup2")))
    base.objects = lambda: {"Cup1": "block", "Cup2": "block", "Cup3": "block", "TopDrawer": "drawer"}
    bindings = Bindings(predicates={"moved(?a)": "keep"}, objects={"cup4": "mug"})
    domain = Domain.read(folder / f"a.pddl:{folder}/b.pddl")
    read = Synchroniser(base, domain, bindings, lambda: TERMS, 1, False).synchronise
    with caplog.at_level(logging.INFO, "phier"):
        for _ in range(2):
            read(scene({"cup#1", "cup#2", "top drawer"}, "on-top(cup#2, cup#1)", "clear(cup#2)", "open(top drawer)"))
    assert base.writes == [("(clear Cup1)", True), ("(open TopDrawer)", True)]
    assert caplog.messages[1:] == ["cup1 is cup#2", "cup2 is cup#1", "cup3 is not seen"]
    assert "objects: cup4, which the problem lacks" in caplog.messages[0]
    with pytest.raises(PhierError, match="'drawer', which the domain lacks"):
        Synchroniser(base, Domain.read(folder / "a.pddl"), bindings, lambda: TERMS, 1, False).synchronise(scene({}))


def test_a_fact_that_the_base_refuses_is_explained_once_and_holds_up_no_other(caplog):
    def write(fact, holds):
        if "mug" in fact.arguments and not mended:
            raise RefusedError("refused: Predicate not valid")
        Base.write(base, fact, holds)

    text = "(define (domain d) (:types cup plate - item beaker - cup) (:predicates (lifted ?a - item)))"
    base, mended = Base(), False
    base.objects, base.write = lambda: {"mug": "beaker", "plate": "plate"}, write
    read = Synchroniser(base, Domain.of([Source(text, "")]), Bindings(), lambda: TERMS, 1, False).synchronise
    written = [read(lambda queries: answers(queries, dict.fromkeys(queries, 5))) for _ in range(3)]
    assert written == [{Atom("lifted", ("plate",)): True}, {}, {}]
    (warning,) = caplog.messages
    assert warning.startswith("(lifted mug) cannot be written")
    assert "only direct subtypes, so give mug the type item" in warning
    mended = True
    assert read(lambda queries: answers(queries, dict.fromkeys(queries, 5))) == {Atom("lifted", ("mug",)): True}


def test_an_effect_that_the_camera_denies_is_reported_and_a_later_change_is_not():
    def denied(query):
        return [(one.query, one.truth.name) for _ in range(3) for one in (read(sees(query)), read.__self__.denied)[1]]

    read = synchroniser(base := Base(Atom("open", ("Drawer",))))
    assert denied("closed(drawer)") == []  # the problem's own fact was wrong
    base.stored = {Atom("open", ("Drawer",))}
    assert denied("closed(drawer)") == [("(open drawer)", "FALSE"), ("(not (closed drawer))", "FALSE")]
    base.stored = {Atom("open", ("Drawer",))}
    assert denied("open(drawer)") + denied("closed(drawer)") == []
