"""The relation head on rendered rooms."""

from __future__ import annotations

from benchmarks.tables.markdown import Tables, read, table

SENSES = {"boxes": "Boxes", "outlines": "Outlines", "depth": "Outlines and depth"}


def _senses() -> str:
    senses = read("relations_rooms")["senses"]
    rows = (
        [f"`{name}`", *(senses[key][name] for key in SENSES), f"{(1 - senses['depth'][name]) / (1 - by_boxes):.2f}"]
        for name, by_boxes in senses["boxes"].items()
    )
    return table(["Balanced accuracy", *SENSES.values(), "Errors with depth ÷ errors with boxes"], rows)


TABLES: Tables = {"senses": _senses}
