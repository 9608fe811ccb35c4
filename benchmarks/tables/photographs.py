"""The shipped models on real photographs, and the README's headline."""

from __future__ import annotations

from typing import Any

from benchmarks.tables.markdown import FELT, Tables, by_columns, read, table
from benchmarks.tables.objects import headline_rows

SETS = ("real_furniture", "real_kitchens", "real_rooms", "real_blocks")
ELSEWHERE = ("Open", "RightOf")  # a state has its own tables, and RightOf repeats LeftOf


def _rows(model: str, part: str = "states") -> dict[str, Any]:
    results = {name: read(f"{model}_{name}").get(part, {}) for name in SETS}
    return {
        f"{name.removeprefix('real_').title()}: `{state}`": row
        for name, states in results.items()
        for state, row in states.items()
        if state not in ELSEWHERE and row
    }


def _headline() -> str:
    shown = ("Furniture: `OnTop`", "Furniture: `Under`", "Kitchens: `Inside`", "Kitchens: `OnTop`")
    ours, doors = _rows("household"), read("states_real_doors")["rows"]
    rows = headline_rows() | {name: ours[name] for name in (*shown, "Rooms: `LeftOf`", "Blocks: `OnTop(block, block)`")}
    rows["Doors: `Open`, `Closed`"] = doors["untaught"]
    rows["Doors, taught from ten photographs"] = doors["taught from 5 true and 5 false"]
    rows["Doors, taught from 120"] = doors["taught from all 120"]
    tabletop = read("depth_real_tabletop")["answers"]["OnTop"]
    rows["Tabletop, from colour alone: `OnTop`"] = tabletop["without_depth"]
    rows["Tabletop, with depth: `OnTop`"] = tabletop["with_depth"]
    keys = ("recall", "wrong_true_rate", "balanced_accuracy")

    def mean(value: Any) -> str:
        return f"{value['mean'] if isinstance(value, dict) else value:.2f}"

    return table(
        ["Real photographs", *map(FELT.__getitem__, keys)],
        ([name, *(mean(row[key]) if key in row else None for key in keys)] for name, row in rows.items()),
    )


def _real_states() -> str:
    rows = _rows("household") | _rows("household", "renamed")
    return by_columns("", rows, {"facts": "Facts", "true_facts": "True", **FELT})


def _laden() -> str:
    counts = {name: read(f"household_{name}")["clear_though_laden"] for name in SETS}
    rows = ((f"`{name}`", one["facts"], one["true"]) for name, one in counts.items() if one["facts"])
    return table(["Set", "True `OnTop(a, b)` facts", "Of these, `Clear(b)` is wrongly TRUE"], rows)


def _baselines() -> str:
    parts = {
        "`household`": _rows("household"),
        "The box rule": _rows("household", "box_rule"),
        "SmolVLM-256M": _rows("household", "vlm"),
    }
    rows = (
        [state, *(part.get(state, {}).get("balanced_accuracy") for part in parts.values())]
        for state in _rows("household")
    )
    return table(["Balanced accuracy", *parts], rows)


def _other_colours() -> str:
    counts = read("household_real_blocks")["other_colours"]
    return table(["", *map(str.upper, counts)], [["A fact about a block of an absent colour", *counts.values()]])


def _state_words() -> str:
    result, keys = read("states_words"), ("right", "wrong", "true_facts")
    rows = (
        [
            name.capitalize(),
            f"{source.capitalize()}, {result['slopes'][source]:.2f}",
            row["balanced_accuracy"],
            *(" / ".join(str(row[state][key]) for key in keys) for state in ("Open", "Closed")),
        ]
        for name, sources in result["rows"].items()
        for source, row in sources.items()
    )
    return table(["Tried on", "Slope from", "Balanced accuracy", "`Open`", "`Closed`"], rows)


def _states(part: str) -> str:
    return by_columns("", read(f"states_{part}")["rows"], {"facts": "Facts", **FELT})


def _state_costs() -> str:
    passes, seconds, chance = (read(f"states_{part}") for part in ("passes", "seconds", "random"))
    rows = [
        ("The states of one object, by their words", f"{passes['by_words']:.2f} bare passes"),
        ("The same, once taught", f"{passes['taught']:.2f} bare passes"),
        ("`adapt` on 20 photographs, with the model loaded and nothing cached", f"{seconds['first']:.0f} s"),
        ("A second lesson on the same ones", f"{seconds['second']:.0f} s"),
        ("Random labels that `adapt` wrongly accepts", f"{chance['answering']} of {chance['tries']}"),
    ]
    return table(["On one core", ""], rows)


TABLES: Tables = {
    "headline": _headline,
    "real_states": _real_states,
    "laden": _laden,
    "real_baselines": _baselines,
    "real_adapted": lambda: by_columns("", _rows("household", "adapted"), FELT),
    "fast": lambda: by_columns("", _rows("household-fast"), FELT),
    "other_colours": _other_colours,
    "state_words": _state_words,
    "doors": lambda: _states("real_doors"),
    "fruit": lambda: _states("real_fruit"),
    "clip_states": lambda: _states("clips"),
    "state_costs": _state_costs,
}
