"""From answers to the state of a PDDL problem. Nothing here imports torch or ROS."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from phier.planning.bindings import Bindings
from phier.planning.expectations import Verdict
from phier.planning.grounding import Grounder
from phier.planning.model_terms import ModelTerms
from phier.planning.naming import warn_of_unused_names
from phier.planning.pddl.task import Task

if TYPE_CHECKING:
    from phier.runtime.model import Model

__all__ = ["Verdict", "grounder"]


def grounder(
    domain: str | PathLike[str],
    problem: str | PathLike[str],
    bindings: str | PathLike[str] | None = None,
    *,
    model: Model | str | PathLike[str] | None = None,
) -> Grounder:
    """Ask its `queries` of a model or the node, and give the answers to its `state`.

    The state obeys the predicate hierarchy of `model`: a loaded model, or its name or folder, which is then not
    loaded. Without it, that is the hierarchy of the shipped models.
    """
    task, read = Task.read(Path(domain), Path(problem)), Bindings.read(None if bindings is None else Path(bindings))
    warn_of_unused_names(task, read)
    return Grounder(task, read, ModelTerms.of(model))
