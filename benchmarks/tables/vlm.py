"""The same pictures' answers, without a vision-language model and with it."""

from __future__ import annotations

from collections import Counter

from benchmarks.tables.markdown import Tables, read, table


def _vlm() -> str:
    rows = []
    for name in ("real_doors", "real_fruit"):
        result = read(f"vlm_{name}")
        for way in ("without", "with"):
            counts = Counter((truth, label) for _, label, truth, _ in result[way]["answers"])
            right = counts["TRUE", True] + counts["FALSE", False]
            unknown = counts["UNKNOWN", True] + counts["UNKNOWN", False]
            pictures = f"{result['pictures']} of {result['of']}"
            rows.append([f"`{name}`", pictures, way, right, counts["TRUE", False], counts["FALSE", True], unknown])
    return table(["Set", "Test pictures", "VLM", "Right", "Wrong TRUEs", "Wrong FALSEs", "UNKNOWN"], rows)


TABLES: Tables = {"vlm": _vlm}
