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
    """Each row has the untaught figures, the taught ones, and what those were taught from."""
    ours, adapted, seeing = _rows("household"), _rows("household", "adapted"), headline_rows()
    doors, fruit = (read(f"states_real_{name}")["rows"] for name in ("doors", "fruit"))
    tabletop, ten = read("depth_household_real_tabletop")["answers"]["OnTop"], "taught from 5 true and 5 false"
    taught = ("Rooms: `LeftOf`", "Blocks: `Clear(block)`", "Blocks: `OnTop(block, block)`")
    untaught = ("Furniture: `OnTop`", "Furniture: `Under`", "Kitchens: `Inside`", "Kitchens: `OnTop`")
    rows: list[tuple[str, Any, Any, str]] = [
        ("One home: `Visible`", seeing["untaught"], seeing["three"], "3 pictures a name"),
        ("", {}, seeing["all"], "31 pictures"),
        ("Doors: `Open`, `Closed`", doors["untaught"], doors[ten], "10"),
        ("", {}, doors["taught from all 120"], "120"),
        ("Fruit: `Rotten`", fruit["untaught"], fruit[ten], "10"),
        *((name, ours[name], adapted[name], "10") for name in taught),
        ("Many homes: `Visible`", seeing["visible"], {}, ""),
        ("Many homes: `OnTop`", seeing["on_top"], {}, ""),
        *((name, ours[name], {}, "") for name in untaught),
        ("Tabletop: `OnTop`", tabletop["without_depth"], {}, ""),
        ("The same with depth", tabletop["with_depth"], {}, ""),
    ]

    def cells(row: Any) -> list[str | None]:
        values = (row.get(key) for key in ("recall", "wrong_true_rate"))
        return [None if one is None else f"{one['mean'] if isinstance(one, dict) else one:.2f}" for one in values]

    header = ["Real photographs", "Untaught: recall", "Wrong TRUE", "Taught: recall", "Wrong TRUE", "Taught from"]
    return table(header, ([name, *cells(before), *cells(after), lesson] for name, before, after, lesson in rows))


def _real_states() -> str:
    rule = _rows("household", "box_rule")
    rows = {
        name: row | {"rule": rule.get(name, {}).get("balanced_accuracy")} for name, row in _rows("household").items()
    }
    return by_columns("", rows, {"facts": "Facts", "true_facts": "True", "rule": "Box rule", **FELT})


def _laden() -> str:
    counts = {name: read(f"household_{name}")["clear_though_laden"] for name in SETS}
    rows = ((f"`{name}`", one["facts"], one["true"]) for name, one in counts.items() if one["facts"])
    return table(["Set", "True `OnTop(a, b)` facts", "Of these, `Clear(b)` is wrongly TRUE"], rows)


def _vision_language() -> str:
    return by_columns(
        "SmolVLM-256M", _rows("household", "vlm"), {"facts": "Facts", "balanced_accuracy": "Balanced accuracy"}
    )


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
    "real_vlm": _vision_language,
    "renamed": lambda: by_columns("", _rows("household", "renamed"), FELT),
    "real_adapted": lambda: by_columns("", _rows("household", "adapted"), FELT),
    "fast": lambda: by_columns("", _rows("household-fast"), FELT),
    "other_colours": _other_colours,
    "state_words": _state_words,
    "doors": lambda: _states("real_doors"),
    "fruit": lambda: _states("real_fruit"),
    "clip_states": lambda: _states("clips"),
    "state_costs": _state_costs,
}
