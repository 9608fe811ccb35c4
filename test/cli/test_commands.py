"""The `phier` command, as a user runs it."""

import json
import subprocess
import sys

import numpy as np
import pytest
import toys
import yaml
from PIL import Image

from phier.cli import main

FRAME = toys.ROOT / "examples" / "calvin" / "stacked.png"


@pytest.fixture
def phier_json(capsys):
    def run(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def python(*arguments, **options):
    run = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def test_train_eval_adapt_and_ask(toy_recipe, tmp_path, phier_json):
    data = toys.write_boxes(tmp_path / "data", 20, 1)
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(toy_recipe.model_dump(mode="json") | {"epochs": 1}))
    trained = phier_json("train", tmp_path / "recipe.yaml", "--data", data, "--out", tmp_path / "first")
    assert trained["predicates"] == ["LeftOf", "Lifted", "OnTop"]
    result = phier_json("eval", data, "--model", tmp_path / "first")
    assert (result["split"], result["images"], len(result["states"])) == ("all", 20, 6)

    rows = "".join(f"{index}.png,Zorp(red box),{index % 2}\n" for index in range(6))
    (data / "zorp.csv").write_text(f"image,query,label\n{rows}")
    report = phier_json("adapt", data / "zorp.csv", "--model", tmp_path / "first", "--out", tmp_path / "second")
    assert report["taught"][0]["true_examples"] == 3
    known, unknown = phier_json("ask", data / "0.png", "Zorp(red box)", "Blip(red box)", "--model", tmp_path / "second")
    assert 0 < known["probability"] < 1
    assert (unknown["truth"], unknown["probability"]) == ("UNKNOWN", None)


def test_plots(toy_folder, tmp_path, phier_json):
    data = toys.write_boxes(tmp_path / "data", 5, 1)
    curve = {"curves": {"$mine$": {0: {"mean": 0.6, "std": 0}, 5: {"mean": 0.9, "std": 0.02}}}}
    (tmp_path / "shots.json").write_text(json.dumps(curve))
    for name, arguments in {
        "disk": [data, "--model", toy_folder],
        "masks": [data / "0.png", "LeftOf(red box, cup)", "--model", toy_folder],
        "shots": [tmp_path / "shots.json"],
    }.items():
        picture = Image.open(phier_json("plot", name, *arguments, "--out", tmp_path / f"{name}.png")["plot"])
        assert np.ptp(np.asarray(picture.convert("RGB")), axis=2).max() > 100, f"{name} has nothing in colour"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "missing.png", "Open(drawer)"], "missing.png"),
        (["ask", FRAME, "Open(drawer)", "--model", "nowhere"], "there is no model"),
        (["eval", "nowhere"], "there is no dataset"),
        (["eval", toys.CALVIN_FRAMES, "--split", "val"], "no labelled fact"),
        (["train", "nowhere", "--out", "unused"], "one of: behavior, calvin, household, paper"),
        (["plot", "shots", FRAME, "--out", "unused.png"], "no shot curve"),
        (["plot", "shots", FRAME, "--out", FRAME], "already holds"),
        (["hierarchy", "Open(a)", "--llm", "unused", "--out", "unused.yaml"], "not a name"),
    ],
)
def test_bad_input_is_one_clear_line(arguments, cause, capsys):
    assert main(list(map(str, arguments))) == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert cause in printed.err


@pytest.mark.parametrize(
    ("package", "arguments"), [("tensorboard", ["train", "household"]), ("matplotlib", ["plot", "disk", "nowhere"])]
)
def test_a_missing_train_extra_is_named_before_any_work(package, arguments, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, package, None)
    assert main([*arguments, "--out", str(tmp_path / "out.png")]) == 1
    error = capsys.readouterr().err
    assert (f"{package} is not installed" in error, "'.[train]'" in error, [*tmp_path.iterdir()]) == (True, True, [])


def test_importing_loads_neither_torch_nor_ros():
    loaded = python("-c", "import sys, phier, phier.cli; print(*sys.modules)").split()
    assert not {"torch", "rclpy"} & set(loaded)


def test_help_answers_without_any_heavy_import():
    script = "import sys, phier.cli\ntry: phier.cli.main(['--help'])\nexcept SystemExit: print(*sys.modules)"
    assert not {"torch", "numpy", "scipy", "pydantic", "PIL"} & set(python("-c", script).split())
