"""The closed loop, whole states, and many objects."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from benchmarks.tables.markdown import FELT, Tables, by_columns, read, table
from phier.planning import Verdict

COUNTS = {
    "reached": "Goal reached",
    "false_belief": "Wrongly believed to be",
    "disturbed": "Disturbed",
    "actions": "Actions",
    "impossible_actions": "Of these, impossible",
}
KITCHEN = {
    "put_away": "Put away",
    "reached": "And fetched",
    "false_belief": "With a false belief",
    "actions": "Actions",
    "impossible_actions": "Of these, impossible",
}
STATES = {
    "trials": "Trials",
    "exact": "Exactly right",
    "without_constraints": "Exactly right without the constraints",
    "no_unknown": "No fact UNKNOWN",
    "exact_when_no_unknown": "Exactly right, if no fact is UNKNOWN",
}
MANY = {
    "median_s": "Median seconds",
    "slowest_s": "Slowest",
    "unknown": "Facts UNKNOWN",
    "right": "True facts in the best guess",
}


def _closed_loop() -> str:
    def row(name: str, episodes: list[dict[str, Any]]) -> list[object]:
        marked = [one | {"false_belief": one["believed"] and not one["reached"]} for one in episodes]
        return [name.capitalize(), len(marked), *(sum(one[key] for one in marked) for key in COUNTS)]

    groups = read("planning_closed_loop")["episodes"]
    return table(["", "Problems", *COUNTS.values()], (row(*one) for one in groups.items()))


def _kitchens() -> dict[str, list[dict[str, Any]]]:
    names = {"untaught": "Untaught", "log": "Taught from the log"}
    return {name: read("actions_kitchen")["episodes"][key] for key, name in names.items()}


def _kitchen_loop() -> str:
    groups = {name: [one for one in each if not one["botched"]] for name, each in _kitchens().items()}
    rows = ([name, len(each), *(sum(one[key] for one in each) for key in KITCHEN)] for name, each in groups.items())
    return table(["", "Kitchens", *KITCHEN.values()], rows)


def _kitchen_checks() -> str:
    def verdicts(episodes: Iterable[dict[str, Any]], done: bool | None) -> list[int]:
        said = [verdict for one in episodes for worked, verdict in one["verdicts"] if worked is done]
        return [len(said), *(said.count(one.value) for one in Verdict)]

    rows = []
    for name, each in _kitchens().items():
        rows.append([name, "Failed", *verdicts(each, None)])
        rows.append(["", "Worked", *verdicts((one for one in each if not one["botched"]), True)])
    return table(["", "The action", "Checks", *(one.value.capitalize() for one in Verdict)], rows)


TABLES: Tables = {
    "kitchen_loop": _kitchen_loop,
    "kitchen_checks": _kitchen_checks,
    "logged_clips": lambda: by_columns("`Open`", read("actions_clips")["rows"], {"facts": "Frames", **FELT}),
    "closed_loop": _closed_loop,
    "whole_states": lambda: by_columns("Views", read("planning_real_states")["views"], STATES),
    "many_objects": lambda: by_columns("40 blocks", read("planning_many_objects")["rows"], MANY),
}
