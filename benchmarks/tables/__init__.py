"""Write the result files into the tables of the docs, between <!-- table NAME --> and <!-- end -->."""

from __future__ import annotations

import re

from benchmarks.tables import (
    attributes,
    certifying,
    costs,
    depth,
    labelling,
    objects,
    photographs,
    planning,
    protocols,
    relations,
    spoilt_frames,
    tracking,
    vlm,
)
from benchmarks.tables.markdown import ROOT

PAGES = sorted(
    page
    for pattern in ("*.md", "docs/*.md", "benchmarks/*.md", "config/*.md", "models/*/*.md")
    for page in ROOT.glob(pattern)
)
_PARTS = (
    attributes,
    certifying,
    costs,
    depth,
    labelling,
    objects,
    photographs,
    planning,
    protocols,
    relations,
    spoilt_frames,
    tracking,
    vlm,
)
TABLES = {name: make for part in _PARTS for name, make in part.TABLES.items()}


def with_tables(page: str) -> str:
    return re.sub(
        r"(<!-- table (\w+) -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}\n{TABLES[match[2]]()}\n{match[3]}",
        page,
        flags=re.DOTALL,
    )
