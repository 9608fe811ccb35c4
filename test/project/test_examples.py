import ast
import re

from toys import ROOT

import phier


def documented():
    """The modules of the table of public names, and each name under its module."""
    table = (ROOT / "docs" / "queries.md").read_text(encoding="utf-8").partition("## Public names")[2]
    names = {f"phier.{name}" for name in phier.__all__}
    for module, members in re.findall(r"^\| \[?`(phier[\w.]*)`[^|]*\|(.*)", table, re.MULTILINE):
        names |= {module, *(f"{module}.{member}" for member in re.findall(r"`([\w.]+)`", members))}
    return names


def imported(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_examples_import_only_documented_names():
    ours = {name for file in ROOT.glob("examples/**/*.py") for name in imported(file) if name.startswith("phier")}
    assert "phier_ros.client.Client" in ours
    assert ours - documented() == set()
