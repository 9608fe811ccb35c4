"""PHIER under the paper's protocols."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from benchmarks.tables.markdown import Tables, by_columns, read, table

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


def _transfer() -> str:
    rows = _result("transfer", "household")["rows"]
    states = list(rows["PHIER"]["zero_shot"])
    cells = (
        [name, stage.replace("_", "-"), *map(row.get, states)]
        for name, stages in rows.items()
        for stage, row in stages.items()
    )
    return table(["Method", "", *states], cells)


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


def _ablation(part: str) -> str:
    return by_columns("Model", _result("ablations")[part], dict(list(SUMMARY.items())[:3]))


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


TABLES: Tables = {
    "accuracy": lambda: table(["Measure", ""], _accuracy_rows()),
    "predicates": _predicates,
    "lesson_parts": lambda: by_columns(
        "", _result("new_predicates")["parts"], {"balanced_accuracy": "Balanced accuracy"}
    ),
    "transfer": _transfer,
    "household_methods": lambda: _methods("household", ("states", "baselines", "vlm")),
    "household_shots": lambda: _shots("household"),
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
}
