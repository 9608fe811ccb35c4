import json
import re

import pytest
from toys import ROOT

from benchmarks.tables import PAGES, with_tables
from phier.training.recipe import Recipe
from phier_ros.parameters import NodeSettings


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def as_written(value):
    return value if isinstance(value, str) else json.dumps(value)


@pytest.mark.parametrize("page", PAGES)
def test_tables_are_those_of_the_result_files(page):
    assert "<!-- table" in text(page)
    assert with_tables(text(page)) == text(page), "run: python -m benchmarks.tables"


def test_the_parameter_reference_is_true_to_the_node():
    for name, field in NodeSettings.model_fields.items():
        assert f"| `{name}` | `{as_written(field.default)}` | {field.description} |" in text("docs/ros.md")


def test_the_recipe_reference_is_true_to_the_defaults():
    for key, value in Recipe().model_dump().items():
        for name, default in (
            {f"{key}.{inner}": one for inner, one in value.items()} if isinstance(value, dict) else {key: value}
        ).items():
            assert f"| `{name}` | `{as_written(default)}` |" in text("docs/training.md")


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("models/*/README.md")):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", text(page)):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_python_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", text("docs/queries.md"), re.DOTALL)[1], {})
    assert re.search(r"Open\(drawer\) Truth.(TRUE|FALSE)", capsys.readouterr().out)
