"""Finding objects, untaught and taught."""

from __future__ import annotations

from typing import Any

from benchmarks.tables.markdown import Tables, read, table

SETS = ("real_homes", "real_things")
SHARES = {
    "right_true": "TRUEs of `Visible` that are right",
    "right_false": "FALSEs that are right",
    "present_true": "Present kinds that get TRUE",
    "present_false": "Present kinds that get FALSE",
    "person_false": "People that get FALSE",
    "absent_true": "Absent kinds that get TRUE",
    "absent_false": "Absent kinds that get FALSE",
    "absent_answered": "Relations with an absent kind that get TRUE or FALSE",
    "best_box": "Visible kinds whose best box is right",
    "listed_present": "Listed under no name, and present",
}
ON_TOP = {"on_top_true": "True `OnTop` facts that get TRUE", "on_top_false": "True `OnTop` facts that get FALSE"}
LESSONS = {"untaught": "Untaught", "three": "Three pictures a name", "all": "All 31 pictures"}
LESSON_MEASURES = {
    "best_box": "Best box right",
    "precise_recall": "Recall at 90% precision",
    "visible_recall": "`Visible`: recall",
    "visible_right": "`Visible`: TRUEs right",
    "fact_recall": "`LeftOf`: recall",
    "fact_wrong_true": "`LeftOf`: wrong TRUE",
}


def _shares(key: str) -> list[dict[str, Any]]:
    """Of each set, and then of both."""
    each = [read(f"seeing_household_{name}")["shares"][key] for name in SETS]
    count = sum(one["of"] for one in each)
    return [*each, {"share": sum(one["share"] * one["of"] for one in each) / count, "of": count}]


def headline_rows() -> dict[str, dict[str, float]]:
    taught = read("object_lessons_real_rooms")
    rows = {"visible": (_shares("present_true")[-1]["share"], _shares("right_true")[-1]["share"])}
    rows |= {key: (taught[key]["visible_recall"], taught[key]["visible_right"]) for key in LESSONS}
    visible = {key: {"recall": recall, "wrong_true_rate": 1 - right} for key, (recall, right) in rows.items()}
    return visible | {"on_top": {"recall": read("seeing_household_real_homes")["shares"]["on_top_true"]["share"]}}


def _seeing() -> str:
    rows = ([title, *map("{share:.3f} of {of}".format_map, _shares(key))] for key, title in SHARES.items())
    homes = read(f"seeing_household_{SETS[0]}")["shares"]
    on_top = ([title, "{share:.3f} of {of}".format_map(homes[key]), None, None] for key, title in ON_TOP.items())
    return table(["", *(f"`{name}`" for name in SETS), "Both"], [*rows, *on_top])


def _scores() -> str:
    bins = [key for key in read(f"seeing_household_{SETS[0]}")["shares"] if key.removeprefix("score_").isdigit()]
    rows = (
        [title, *(form.format_map(_shares(key + part)[-1]) for key in bins)]
        for title, part, form in (("Right", "_right", "{share:.2f}"), ("Boxes", "", "{of}"))
    )
    return table(["Mean score", *("{share:.2f}".format_map(_shares(key)[-1]) for key in bins)], rows)


def _lessons() -> str:
    result = read("object_lessons_real_rooms")
    rows = ([title, *(result[key][one] for one in LESSON_MEASURES)] for key, title in LESSONS.items())
    return table(["", *LESSON_MEASURES.values()], rows)


TABLES: Tables = {"seeing": _seeing, "box_scores": _scores, "object_lessons": _lessons}
