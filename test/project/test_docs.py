import json
import re

import pytest
from toys import ROOT

from benchmarks.tables import PAGES, with_tables
from phier.learning.attributes.recipe import AttributeRecipe
from phier.learning.training.recipe import Recipe
from phier_ros.common.parameters import NodeSettings
from phier_ros.plansys2 import BridgeSettings


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def as_written(value):
    return value if value and isinstance(value, str) else json.dumps(value)


@pytest.mark.parametrize("page", [page for page in PAGES if "<!-- table" in text(page)], ids=lambda page: page.name)
def test_tables_are_those_of_the_result_files(page):
    assert with_tables(text(page)) == text(page), "run: python -m benchmarks.tables"


@pytest.mark.parametrize(
    ("settings", "page"), [(NodeSettings, "docs/ros.md"), (BridgeSettings, "docs/planners.md")], ids=["node", "bridge"]
)
def test_the_parameter_reference_is_true_to_the_node(settings, page):
    listed = text(page).partition("| Parameter | Default | Meaning |\n| --- | --- | --- |\n")[2].partition("\n\n")[0]
    assert listed.splitlines() == [
        f"| `{name}` | `{as_written(field.default)}` | {field.description} |"
        for name, field in settings.model_fields.items()
    ]


def test_every_error_code_and_launch_argument_is_listed():
    codes = re.findall(r"uint8 (\w+)=(\d+)", text("msg/ErrorCode.msg"))
    arguments = re.findall(r'^    "(\w+)":', text("launch/classifier.launch.py"), re.MULTILINE)
    launch = text("docs/ros.md").partition("## Launch arguments")[2].partition("##")[0]
    assert min(len(codes), len(arguments)) > 10
    assert [name for name, code in codes if f"| {code} `{name}` |" not in text("docs/ros.md")] == []
    assert [name for name in arguments if f"`{name}`" not in launch] == []


@pytest.mark.parametrize("recipe", [Recipe, AttributeRecipe])
def test_the_recipe_reference_is_true_to_the_defaults(recipe):
    for key, value in recipe().model_dump().items():
        nested = {f"{key}.{inner}": one for inner, one in value.items()} if isinstance(value, dict) else {}
        for name, default in (nested or {key: value}).items():
            assert f"| `{name}` | `{as_written(default)}` |" in text("config/README.md")


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
            file = page.parent / (target or page.name)
            assert file.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"^#+ (.*)", text(file), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], page.name


@pytest.mark.parametrize(("number", "printed"), [(0, r"\(in mug drawer\) Truth.TRUE"), (1, r"1 .*\n.*red block#1")])
def test_the_python_example_runs(number, printed, household, monkeypatch, capsys):
    """`household` is loaded so that the example shares its pretrained parts."""
    monkeypatch.chdir(ROOT)
    exec(re.findall(r"```python\n(import phier.*?)```", text("docs/queries.md"), re.DOTALL)[number], {})
    assert re.search(printed, capsys.readouterr().out)
