"""How often certified limits are broken."""

from __future__ import annotations

from benchmarks.tables.markdown import Tables, read, table

HEADER = ("Dataset", "Scenes", "Broken: halves", "Broken: draws", "Strange: own frames", "Strange: others")


def _certifying() -> str:
    rows = (
        [
            f"`{name}`",
            one["scenes"],
            *("{broken} of {promised:,}; worst {worst:.1%}".format_map(one[split]) for split in ("halves", "draws")),
            *(f"{one['strange'][frames]:.0%}" for frames in ("own", "others")),
        ]
        for name, one in read("certifying")["sets"].items()
    )
    return table(HEADER, rows)


TABLES: Tables = {"certifying": _certifying}
