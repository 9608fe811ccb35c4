"""A plan as it was carried out: lines such as `4.5: (pull drawer) [10]`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from phier.core.errors import PlanningError
from phier.planning.pddl.actions import Action, read_action
from phier.planning.pddl.syntax import Source
from phier.planning.pddl.task import Task

INSTANT = 1e-6  # seconds: the least that an action lasts, so that its effects come after its preconditions
EXAMPLE = "4.5: (pull drawer) [10]"
_NUMBER = r"(?:\d{1,12}(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,2})?"
_LINE = re.compile(
    rf"(?P<start>{_NUMBER})\s*:\s*(?P<action>\([^();]*\))\s*"
    rf"(?:\[\s*(?:D:)?(?P<duration>{_NUMBER})\s*(?:;\s*C:[^\]]*)?\])?\s*"  # LPG writes [D:10; C:1]
    r"(?P<rest>(?:;|failed\b).*)?",
    re.IGNORECASE,
)
_FAILED = re.compile(r"[;\s]*fail(ed|ure)?\b", re.IGNORECASE)
_PERHAPS_FAILED = re.compile(r"fail|abort|cancel|unsuccess|error", re.IGNORECASE)


class Execution(NamedTuple):
    action: Action
    start: float  # seconds
    end: float
    failed: bool

    def __str__(self) -> str:
        return f"{self.start:.12g}: {self.action.name}"


def read_plan(path: Path, task: Task) -> list[Execution]:
    """In the order of their starts."""
    found = []
    for number, line in enumerate(map(str.strip, Source.read(path).text.split("\n")), 1):
        if line.strip("\x1a") and not line.startswith(";"):
            try:
                found.append(_execution(line, task))
            except PlanningError as error:
                raise PlanningError(f"{path}, line {number}: {error}") from error
    if not found:
        raise PlanningError(f"{path} has no action. Write a line for each, as in {EXAMPLE}")
    return sorted(found, key=lambda one: one.start)


def _execution(line: str, task: Task) -> Execution:
    if not (match := _LINE.fullmatch(line)):
        raise PlanningError(
            f"cannot read {line!r:.80}. Write the start, the action and the duration in seconds, as in {EXAMPLE}, "
            "and begin a comment with ;"
        )
    if match["duration"] is None:
        raise PlanningError(f"{match['action']:.80} has no duration. Add its seconds, as in {EXAMPLE}")
    rest, start = match["rest"] or "", float(match["start"])
    if not _FAILED.match(rest) and _PERHAPS_FAILED.search(rest):
        raise PlanningError(f"{rest!r:.80} may mean that it failed. If so, begin with `; failed`; if not, reword it")
    end = start + max(float(match["duration"]), INSTANT)
    return Execution(read_action(task, match["action"]), start, end, bool(_FAILED.match(rest)))
