"""A job that is killed, or whose disk fills, at any of its writes leaves nothing broken, and can be run again."""

import errno
import shutil
import subprocess
import sys
from itertools import count

import numpy as np
import pytest
import torch
import toys
import yaml
from ros_rig import wait_until
from safetensors.torch import load_file

import phier
from phier.cli import main
from phier.core import files
from phier.core.query import Fact
from phier.data.dataset import read_dataset
from phier_ros.common.parameters import NodeSettings
from phier_ros.teaching.served_model import ServedModel


def zorp(boxes):
    return {"Zorp(red box)": boxes["red box"][0] < 26}


@pytest.fixture(params=["import", "train", "adapt", "attributes"])
def command(request, toy_recipe, toy_folder, tmp_path):
    data, recipe = tmp_path / "data", tmp_path / "recipe.yaml"
    pictures, facts = (5, zorp) if request.param == "adapt" else (10, toys.box_facts)  # five need no check of chance
    toys.write_boxes(data, pictures, 1, facts=facts)
    if request.param == "import":
        for index, label in enumerate(("true", "false")):
            (data / "sorted" / label).mkdir(parents=True)
            shutil.copy(data / f"{index}.png", data / "sorted" / label)
        return ["import", "folders", data / "sorted", "--query", "Zorp(a)"]
    if request.param == "train":
        recipe.write_text(yaml.safe_dump(toy_recipe.model_dump(mode="json") | {"epochs": 2}))
        return ["train", recipe, "--data", data]
    if request.param == "adapt":
        return ["adapt", data, "--model", toy_folder]
    (data / "labels.csv").write_text("image,attribute,object\n0.png,red,box\n1.png,blue,box\n")
    recipe.write_text(f"backbone: {toy_recipe.backbone}\nsteps: 2")
    return ["attributes", "train", data, "--recipe", recipe]


def result(folder):
    if (folder / "weights.safetensors").exists():
        return load_file(folder / "weights.safetensors")
    return [(one.image.read_bytes(), one.facts) for one in read_dataset(folder)]


def moments(monkeypatch, folder, job, copies):
    """Run the job, and return copies of `folder` as a kill before each file's renaming would leave it."""
    found = []

    def copy(path):
        if path.is_relative_to(folder):
            found.append(shutil.copytree(folder, copies / str(len(found))))

    with monkeypatch.context() as patch:
        patch.setattr(files, "_flush", copy)
        job()
    return found


def test_a_command_goes_on_after_a_kill_or_a_full_disk(command, tmp_path, monkeypatch, capsys):
    def run(out):
        return main([*map(str, command), "--out", str(out)])

    def fill_at(write):
        def flush(path):
            if path.is_relative_to(tmp_path) and next(turns) == write:
                raise OSError(errno.ENOSPC, "No space left on device")

        turns = count()
        with monkeypatch.context() as patch:
            patch.setattr(files, "_flush", flush)
            assert run(tmp_path / f"full{write}") == 1
        assert "No space left" in capsys.readouterr().err
        return tmp_path / f"full{write}"

    whole = tmp_path / "whole"
    killed = moments(monkeypatch, whole, lambda: run(whole), tmp_path / "killed")
    assert len(killed) >= 2
    expected = result(whole)
    for folder in (*killed, *map(fill_at, range(len(killed)))):
        assert not {path.name for path in folder.glob("*")} & {"model.json", "attributes.json", "labels.jsonl"}
        assert run(folder) == 0
        if isinstance(expected, dict):
            torch.testing.assert_close(result(folder), expected, atol=1e-4, rtol=0)
        else:
            assert result(folder) == expected
    assert (run(whole), "already holds" in capsys.readouterr().err) == (1, True)


def test_teaching_that_is_killed_keeps_the_examples_and_a_model_that_loads(toy_folder, tmp_path, monkeypatch):
    def adapt(served):
        successor, report = served.adapted(print)
        served.serve(successor)
        return report

    def start(folder):
        return ServedModel(NodeSettings(model=str(toy_folder), teaching_folder=str(folder)), "phier", phier.load)

    def teach(seed):
        picture, boxes = toys.draw_boxes(np.random.default_rng(seed))
        first.folder.save_example(picture, {Fact("Zorp", ("red box",)): boxes["red box"][0] < 26})

    first = start(tmp_path / "live")
    for seed in range(8):
        teach(seed)
    adapt(first)
    killed = moments(monkeypatch, tmp_path / "live", lambda: (teach(8), adapt(first)), tmp_path / "killed")
    assert len(killed) >= 5
    for folder in killed:
        again = start(folder)
        assert (again.name, len(again.model.readouts)) == (str(folder / "models" / "0001"), 1)
        assert len(read_dataset(again.folder.examples)) in (8, 9)
        assert adapt(again).model == again.name


def test_a_render_that_is_killed_resumes(renders, tmp_path):
    command = [
        "render",
        "blocks",
        "--out",
        str(tmp_path),
        "--seed",
        "7",
        "--split",
        "test",
        "--workers",
        "1",
        "--count",
    ]
    labels = tmp_path / "labels.jsonl"
    with subprocess.Popen([sys.executable, "-m", "phier", *command, "1000"]) as process:
        try:
            wait_until(lambda: labels.exists() and labels.stat().st_size)
        finally:
            process.kill()
    assert main([*command, "8"]) == 0
    for ours, theirs in zip(read_dataset(tmp_path)[:8], renders["blocks"][:8], strict=True):
        assert (ours.facts, ours.image.read_bytes()) == (theirs.facts, theirs.image.read_bytes())
