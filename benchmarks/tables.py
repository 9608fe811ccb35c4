"""Write the result files into the tables of the docs, between <!-- table NAME --> and <!-- end -->."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
PAGES = ("README.md", "docs/results.md", "models/calvin/README.md")
SUMMARY = {
    "seen": "Seen",
    "unseen_zero_shot": "Unseen, no shot",
    "unseen": "Unseen, 5 + 5",
    "unseen_combinations": "of these: combinations",
    "novel_predicates": "of these: predicates",
    "novel_objects": "Novel objects, 5 + 5",
    "seen_after_adapt": "Seen afterwards",
}


def _result(name: str) -> Any:
    return json.loads((ROOT / "benchmarks" / "results" / f"calvin_{name}.json").read_bytes())


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        return f"{value['mean']:.3f}" + (f" ± {value['std']:.3f}" if value["std"] >= 0.0005 else "")
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    return "".join(f"| {' | '.join(map(_cell, row))} |\n" for row in (header, ["---"] * len(header), *rows))


def _columns(first: str, rows: dict[str, Any], columns: dict[str, str]) -> str:
    return _table([first, *columns.values()], ([name, *map(row.get, columns)] for name, row in rows.items()))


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
    accuracy, few_shot = _accuracy_rows(), _result("states")["rows"]["PHIER"]
    rows = [*accuracy[1:2], *accuracy[4:6], ("Unseen states from 5 true and 5 false examples", few_shot["unseen"])]
    return _table(["On our CALVIN renders, never trained on", ""], rows)


def _predicates() -> str:
    columns = {
        "facts": "Facts",
        "true_facts": "True",
        "balanced_accuracy": "Balanced accuracy",
        "unknown_rate": "UNKNOWN",
        "wrong_true_rate": "Wrong TRUE",
        "calibration_error": "Calibration error",
    }
    return _columns("Predicate", _result("accuracy")["predicates"], columns)


def _methods() -> str:
    rows = {
        name: row for part in ("states", "pixel", "baselines", "vlm") for name, row in _result(part)["rows"].items()
    }
    return _columns("Method", rows, SUMMARY)


def _ablation(part: str) -> str:
    return _columns("Model", _result("ablations")[part], dict(list(SUMMARY.items())[:3]))


def _shots() -> str:
    curves = _result("shots")["curves"]
    return _columns("True examples, and as many false", curves, {count: count for count in curves["PHIER"]})


def _new_predicates() -> str:
    columns = {
        "balanced_accuracy": "Balanced accuracy",
        "unknown_rate": "UNKNOWN",
        "answered_accuracy": "Right when answered",
    }
    return _columns("Meaning", _result("new_predicates")["rows"], columns)


def _costs() -> str:
    node = _result("node")
    rows = [
        ("The node's peak memory", f"{node['peak_gigabytes']:.2f} GB"),
        ("From start to the service appearing", f"{node['start_seconds']:.0f} s"),
        (f"A call of {node['queries']} queries on a new 640x480 frame, median", f"{node['new_frame_ms']:.0f} ms"),
        ("The same call on the same frame again", f"{node['same_frame_ms']:.0f} ms"),
        (
            "`adapt` on ten images with cached features, slowest",
            f"{_result('new_predicates')['slowest_adapt_seconds']:.1f} s",
        ),
    ]
    return _table(["Cost", ""], rows)


TABLES: dict[str, Callable[[], str]] = {
    "headline": _headline,
    "accuracy": lambda: _table(["Measure", ""], _accuracy_rows()),
    "predicates": _predicates,
    "methods": _methods,
    "readings": lambda: _columns(
        "Method",
        _result("states")["rows"],
        {"unseen": "5 true and 5 false", "unseen_from_five_in_all": "3 true and 2 false"},
    ),
    "states": lambda: _columns(
        "State", _result("states")["rows"]["PHIER"]["states"], {"zero_shot": "No shot", "five_shot": "After 5 + 5"}
    ),
    "added": lambda: _ablation("added"),
    "removed": lambda: _ablation("removed"),
    "shots": _shots,
    "new_predicates": _new_predicates,
    "costs": _costs,
}


def with_tables(page: str) -> str:
    return re.sub(
        r"(<!-- table (\w+) -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}\n{TABLES[match[2]]()}\n{match[3]}",
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for path in (ROOT / page for page in PAGES):
        path.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
