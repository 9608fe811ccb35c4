"""PDDL problems, and made-up answers about them."""

from pathlib import Path
from tempfile import TemporaryDirectory

from toys import ROOT

import phier.planning
from phier import Answer, Truth
from phier.core.query import Term, parse_query
from phier.planning.pddl.domain import Domain
from phier.planning.pddl.syntax import Source
from phier.planning.pddl.task import Task
from phier.predicates.decide.fuse import judged

BLOCKS, FIELD_CASES = ROOT / "examples" / "blocks", ROOT / "test" / "fixtures" / "pddl"
DOMAIN, BINDINGS = ((BLOCKS / name).read_text() for name in ("domain.pddl", "bindings.yaml"))
THREE = "(define (problem p) (:domain blocks) (:objects a b c - block) (:init {}) (:goal (on a b)))"
KITCHEN = """; A robot's kitchen
(DEFINE (DOMAIN Kitchen) (:requirements :strips :typing :numeric-fluents)
  (:types item furniture room)
  (:constants Table - furniture)
  (:predicates (On-Top ?a - item ?b - furniture) (open ?f - furniture) (Closed ?f - furniture)
    (robot-at ?r - room) (ready))
  (:functions (charge))
  (:action open :parameters (?f - furniture) :precondition (closed ?f) :effect (open ?f)))"""
ERRAND = """(define (problem Errand) (:domain Kitchen) ; (:init (in a comment))
  (:objects Cup_1 - item drawer - furniture hall - room)
  (:INIT (Robot-At hall) ; stays (so does this)
    (OPEN drawer) (= (charge) 7)
    (not (on-top cup_1 table)) (ready))
  (:goal (open drawer)))"""


def unseen(query, probability=0.5):
    return Answer(query, Truth.UNKNOWN, probability, "object not seen: it")


def true_facts(state):
    return {fact for fact, holds in state.best_guess.items() if holds}


def make(domain, problem, bindings="", **options):
    with TemporaryDirectory() as folder:
        paths = [Path(folder) / name for name in ("domain.pddl", "problem.pddl", "bindings.yaml")]
        for path, text in zip(paths, (domain, problem, bindings), strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return phier.planning.grounder(*paths[: 3 if bindings else 2], **options)


def blocks(init="", objects="a b c"):
    return make(DOMAIN, THREE.format(init).replace("a b c", objects), BINDINGS)


def read(domain, problem):
    return Task.of(
        Domain.of([Source(domain, "domain.pddl")]), Source(problem, "problem.pddl").definitions("problem")[0]
    )


def initial(domain, problem):
    return {str(atom) for atom, holds in read(domain, problem).stated.items() if holds}


def answers(queries, odds, default=-4):
    return [judged(one, value) if (value := odds.get(one, default)) is not None else unseen(one) for one in queries]


def scene(things, *true):
    """Answers as a model would of a picture with these things, such as cup#1 or table, and these true facts."""
    holding = {parse_query(text).fact for text in true}

    def answer(query):
        fact = parse_query(query).fact
        there = all(one in things or (Term.of(one).id is None and f"{one}#1" in things) for one in fact.arguments)
        if fact.predicate == "Visible":
            return judged(query, 6 if there else -6)
        return judged(query, 5 if fact in holding else -5) if there else unseen(query)

    return lambda queries: list(map(answer, queries))
