"""The closed loop, and whole states."""

from __future__ import annotations

from benchmarks.tables.markdown import Tables, by_columns, read, table

COUNTS = {
    "reached": "Goal reached",
    "believed": "Believed reached",
    "disturbed": "Disturbed",
    "actions": "Actions",
    "impossible_actions": "Of these, impossible",
}
STATES = {
    "trials": "Trials",
    "exact": "Exactly right",
    "without_constraints": "Without the constraints",
    "no_unknown": "No fact UNKNOWN",
    "exact_when_no_unknown": "Exactly right of those",
}


def _closed_loop() -> str:
    episodes = read("planning_closed_loop")["episodes"]
    groups = {size: [one for one in episodes if one["blocks"] == size] for size in (3, 4, 5)} | {"All": episodes}
    rows = ([name, len(group), *(sum(one[key] for one in group) for key in COUNTS)] for name, group in groups.items())
    return table(["Blocks", "Problems", *COUNTS.values()], rows)


TABLES: Tables = {
    "closed_loop": _closed_loop,
    "whole_states": lambda: by_columns("Views", read("planning_real_states")["views"], STATES),
}
