"""PHIER's accuracy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from benchmarks.tables.markdown import ANSWERS, Tables, by_columns, read, table

REAL_SETS = ("real_blocks", "real_rooms")
SUMMARY = {
    "seen": "Seen",
    "unseen_zero_shot": "Unseen, no shot",
    "unseen": "Unseen, 5 + 5",
    "unseen_combinations": "of these: combinations",
    "novel_predicates": "of these: predicates",
    "novel_objects": "Novel objects, 5 + 5",
    "seen_after_adapt": "Seen afterwards",
}


def _result(name: str, model: str = "calvin") -> Any:
    return read(f"{model}_{name}")


def _accuracy_rows() -> list[tuple[str, float]]:
    result = _result("accuracy")
    return [
        ("Mean balanced accuracy, the paper's nine seen states", result["seen_states_balanced_accuracy"]),
        (f"Mean balanced accuracy, all {len(result['states'])} states", result["mean_balanced_accuracy"]),
        (f"Stacked(a, b) and Stacked(b, a) both right, over {result['stacks']} stacks", result["stacked_both_orders"]),
        ("Facts answered with the right TRUE or FALSE", result["answered_rightly"]),
        ("Facts answered UNKNOWN", result["overall"]["unknown_rate"]),
        ("TRUE answers that are wrong", result["overall"]["wrong_true_rate"]),
        ("Expected calibration error", result["overall"]["calibration_error"]),
    ]


def _headline() -> str:
    blocks, rooms = (_result(name, "household") for name in REAL_SETS)
    stacks, protocol = "OnTop(block, block)", _result("states", "household")["rows"]["PHIER"]
    episodes, lpr = read("planning_closed_loop")["episodes"], read("attributes_study")["methods"]
    rows = [
        ("Real blocks: `OnTop(block, block)`, balanced accuracy", blocks["states"][stacks]["balanced_accuracy"]),
        ("The same after `adapt` on ten photographs", blocks["adapted"][stacks]["balanced_accuracy"]),
        ("Real rooms: `LeftOf` and `RightOf`, balanced accuracy", rooms["overall"]["balanced_accuracy"]),
        ("Real rooms: facts that are answered", 1 - rooms["overall"]["unknown_rate"]),
        ("Real rooms: TRUE answers that are wrong", rooms["overall"]["wrong_true_rate"]),
        ("Household renders, the paper's protocol: seen states", protocol["seen"]),
        ("The same, unseen states from 5 true and 5 false examples", protocol["unseen"]),
        (
            "Real blocks: the whole state exactly right, from four views",
            read("planning_real_states")["views"]["4"]["exact"],
        ),
        (
            "Simulated block problems solved despite a knock",
            f"{sum(one['reached'] for one in episodes)} of {len(episodes)}",
        ),
        ("LPR on real footwear, harmonic mean in the closed world", lpr["LPR"]["closed"]["harmonic_mean"]),
        ("The same for the untrained backbone", lpr["untrained backbone"]["closed"]["harmonic_mean"]),
    ]
    return table(["On test data", ""], rows)


def _real_states() -> str:
    results = [_result(name, "household") for name in REAL_SETS]
    columns = {"facts": "Facts", "true_facts": "True", **ANSWERS, "calibration_error": "Calibration error"}
    return by_columns("State", {state: row for one in results for state, row in one["states"].items()}, columns)


def _real_adapted() -> str:
    results = [_result(name, "household") for name in REAL_SETS]
    return by_columns("State", {state: row for one in results for state, row in one["adapted"].items()}, ANSWERS)


def _absent() -> str:
    rows = []
    for name in REAL_SETS:
        result = _result(name, "household")
        rows.append((name, "present", result["overall"]["facts"], result["overall"]["unknown_rate"]))
        rows += [
            (name, f"absent: {group}", one["queries"], one["unknown_rate"]) for group, one in result["absent"].items()
        ]
    return table(["Set", "Objects", "Queries", "UNKNOWN"], rows)


def _coverage() -> str:
    keys, curves = (
        ("coverage", "accuracy", "wrong_true_rate"),
        [_result(name, "household")["coverage"] for name in REAL_SETS],
    )
    header = [f"{name}: {measure}" for name in ("Blocks", "Rooms") for measure in ("answered", "right", "wrong TRUE")]
    rows = (
        [str(points[0]["confidence"]), *(one[key] for one in points for key in keys)]
        for points in zip(*curves, strict=True)
    )
    return table(["Least confidence", *header], rows)


def _transfer() -> str:
    rows = _result("transfer", "household")["rows"]
    states = list(rows["PHIER"]["zero_shot"])
    cells = (
        [name, stage.replace("_", "-"), *map(row.get, states)]
        for name, stages in rows.items()
        for stage, row in stages.items()
    )
    return table(["Method", "", *states], cells)


def _rendered() -> str:
    household, blocks = (_result(f"renders_{scene}", "household") for scene in ("household", "blocks"))
    parts = [(household["as_shipped"], key) for key in ("balanced_accuracy", "unknown_rate", "wrong_true_rate")]
    parts += [
        (one, key)
        for one in (household["unfamiliar"], blocks["as_shipped"])
        for key in ("balanced_accuracy", "wrong_true_rate")
    ]
    names = sorted({name for result, _ in parts for name in result["predicates"]})
    rows = ([name, *(result["predicates"].get(name, {}).get(key) for result, key in parts)] for name in names)
    return table(
        ["Predicate", "Household", "UNKNOWN", "Wrong TRUE", "By the detector", "Wrong TRUE", "Blocks", "Wrong TRUE"],
        rows,
    )


def _predicates() -> str:
    columns = {
        "facts": "Facts",
        "true_facts": "True",
        "balanced_accuracy": "Balanced accuracy",
        "unknown_rate": "UNKNOWN",
        "wrong_true_rate": "Wrong TRUE",
        "calibration_error": "Calibration error",
    }
    return by_columns("Predicate", _result("accuracy")["predicates"], columns)


def _methods(model: str, parts: Sequence[str]) -> str:
    rows = {name: row for part in parts for name, row in _result(part, model)["rows"].items()}
    return by_columns("Method", rows, {key: title for key, title in SUMMARY.items() if key in rows["PHIER"]})


def _states() -> str:
    states = _result("states")["rows"]["PHIER"]["states"]
    return by_columns("State", states, {"zero_shot": "No shot", "five_shot": "After 5 + 5"})


def _ablation(part: str, model: str = "calvin") -> str:
    return by_columns("Model", _result("ablations", model)[part], dict(list(SUMMARY.items())[:3]))


def _shots(model: str = "calvin") -> str:
    curves = _result("shots", model)["curves"]
    return by_columns("True examples, and as many false", curves, {count: count for count in curves["PHIER"]})


def _new_predicates() -> str:
    columns = {
        "balanced_accuracy": "Balanced accuracy",
        "unknown_rate": "UNKNOWN",
        "answered_accuracy": "Right when answered",
    }
    return by_columns("Meaning", _result("new_predicates")["rows"], columns)


def _fast() -> str:
    names, keys = ("household", "household-fast"), ("balanced_accuracy", "unknown_rate", "wrong_true_rate")
    states = [
        {state: row for data in REAL_SETS for state, row in _result(data, one)["states"].items()} for one in names
    ]
    header = [f"`{name}`: {ANSWERS[key]}" if key == keys[0] else ANSWERS[key] for name in names for key in keys]
    return table(
        ["State", *header], ([state, *(one[state][key] for one in states for key in keys)] for state in states[0])
    )


TABLES: Tables = {
    "headline": _headline,
    "accuracy": lambda: table(["Measure", ""], _accuracy_rows()),
    "predicates": _predicates,
    "real_states": _real_states,
    "real_adapted": _real_adapted,
    "absent": _absent,
    "coverage": _coverage,
    "transfer": _transfer,
    "rendered": _rendered,
    "household_methods": lambda: _methods("household", ("states", "baselines", "vlm")),
    "household_shots": lambda: _shots("household"),
    "household_added": lambda: _ablation("added", "household"),
    "household_removed": lambda: _ablation("removed", "household"),
    "methods": lambda: _methods("calvin", ("states", "pixel", "baselines", "vlm")),
    "readings": lambda: by_columns(
        "Method",
        _result("states")["rows"],
        {"unseen": "5 true and 5 false", "unseen_from_five_in_all": "3 true and 2 false"},
    ),
    "states": _states,
    "added": lambda: _ablation("added"),
    "removed": lambda: _ablation("removed"),
    "shots": _shots,
    "new_predicates": _new_predicates,
    "fast": _fast,
}
