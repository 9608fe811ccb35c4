"""phier ground"""

from __future__ import annotations

import argparse
import json
import logging
import sys
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import phier
from phier.cli.common import VLM, Commands, add_command, run_with_ros, show, vlm_of
from phier.cli.depth import add_geometry, geometry
from phier.core.errors import ConfigError, PlanningError

if TYPE_CHECKING:
    from phier.planning.grounding import GroundState

logger = logging.getLogger(__name__)

OUTCOMES = {  # of UNKNOWN facts, by policy
    "error": "",
    "keep": "They stay as the problem has them",
    "false": "They are taken as false",
    "best-guess": "They are taken as the best guess; for an object that is not seen, as the problem has them",
}


def register(commands: Commands) -> None:
    parser = add_command(commands, "ground", run, "model", "device", *VLM)
    add = parser.add_argument
    add("domain", metavar="DOMAIN", type=Path, help="a PDDL file, or several as a.pddl:b.pddl")
    add("problem", metavar="PROBLEM", type=Path, help="a PDDL file; it may be the domain's")
    add("images", metavar="IMAGE", type=Path, nargs="*", help="views of one scene")
    add("--node", nargs="?", const="/phier", metavar="NAME", help="ask the running node instead (default: /phier)")
    add("--recall", action="store_true", help="with --node: also use what it remembers of hidden objects")
    add("--bindings", type=Path, metavar="FILE", help="what the domain's names mean, and its constraints")
    add("--unknown", choices=OUTCOMES, default="error", help="what an UNKNOWN fact becomes (default: %(default)s)")
    add_geometry(parser)


def run(options: argparse.Namespace) -> None:
    """Print a PDDL problem with what the camera sees in its :init."""
    from phier.core.images import read_image
    from phier.planning.bindings import Bindings
    from phier.planning.grounding import Grounder, facts_to_write
    from phier.planning.model_terms import ModelTerms
    from phier.planning.naming import warn_of_unused_names
    from phier.planning.pddl.initial import Atom
    from phier.planning.pddl.task import Task

    if bool(options.images) == bool(options.node):
        raise ConfigError("give images of the scene, or --node to use the running node's cameras, but not both")
    if options.recall and not options.node:
        raise ConfigError("single images have no past to recall. Give --node, or leave out --recall")
    if options.node and (options.vlm or options.vlm_url):
        raise ConfigError("with --node it is the node that asks a server. Start it with vlm and vlm_url instead")
    if any(geometry(options).values()) and len(options.images) != 1:
        raise ConfigError("--depth, --intrinsics and --up are of one image. Give just that, or set them in the node")
    task, bindings = Task.read(options.domain, options.problem), Bindings.read(options.bindings)
    warn_of_unused_names(task, bindings)
    grounder = Grounder(task, bindings, ModelTerms.of(options.model))  # faults show before the model is loaded
    if options.node:
        ask = cache(partial(_ask_node, options.node, "recall" if options.recall else "query"))
        grounder = Grounder(task, bindings, ModelTerms.of_node(ask(*grounder.queries)[0]))
        state = grounder.look(lambda queries: [ask(*queries)[1]])
    else:
        pictures, model = (
            list(map(read_image, options.images)),
            phier.load(options.model, options.device, **vlm_of(options)),
        )
        grounder = Grounder(task, bindings, ModelTerms.of(model))
        state = grounder.look(
            lambda queries: [model.ask(picture, queries, **geometry(options)) for picture in pictures]
        )

    _report(state, options.unknown, bool(task.objects))
    facts, problem = facts_to_write(state, options.unknown), grounder.problem(state, options.unknown)
    rows = [
        {
            "fact": fact,
            "truth": one.truth.name,
            "probability": one.probability,
            "reason": one.reason,
            "in_init": facts.get(fact, task.holds(Atom.of(fact))),
        }
        for fact, one in state.answers.items()
    ]
    if options.json:
        content = {"problem": problem, "facts": rows, "unanswerable": state.unanswerable, "matches": state.matches}
        show(options, content | {"kept": state.kept}, "")
    else:
        sys.stdout.write(problem if problem.endswith("\n") else f"{problem}\n")


def _ask_node(node: str, service: str, *queries: str) -> tuple[str | None, list[phier.Answer]]:
    """The name of its model, and the answers."""
    reply = json.loads(run_with_ros("ask", [node, service], json.dumps(queries)))
    return reply["model"], [
        phier.Answer(query, phier.Truth(truth), chance, reason, age=age)
        for query, truth, chance, reason, age in reply["answers"]
    ]


def _report(state: GroundState, policy: str, has_objects: bool) -> None:
    from phier.planning.grounding import describe_kept, describe_matches, describe_unknown

    for predicate, reason in state.unanswerable.items():
        logger.warning("the model cannot answer %s, so its facts stay as the problem has them (%s)", predicate, reason)
    if not state.answers:
        if state.unanswerable and has_objects and not state.kept:
            raise PlanningError("the model can answer no predicate of this domain. Say what they mean with --bindings")
        logger.warning("the problem has no fact to perceive, so it stays as it is")
    for line in (*describe_kept(state), *describe_matches(state)):
        logger.info("%s", line)
    if state.unknown and policy != "error":
        logger.warning("%s\n%s", describe_unknown(state), OUTCOMES[policy])
