"""`phier export`, and what a robot with no network does with the result."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
import toys

import phier
from phier.cli import main
from phier.learning.training.train import train
from phier.runtime.onnx_graphs import onnxruntime

OFFLINE = f"""{toys.NO_NETWORK}
import phier
model = phier.load(sys.argv[1])
print(model.ask(sys.argv[2], "LeftOf(flag, hat)")[0].truth.name, len(model.look(sys.argv[2]).describe()) > 0, attempts)
"""


def test_the_default_model_loads_with_no_network_and_an_empty_cache(household, tmp_path):
    assert main(["export", "--out", str(tmp_path / "robot"), "--no-onnx"]) == 0
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HF_HOME": str(tmp_path / "empty"), "XDG_CACHE_HOME": str(tmp_path / "empty")}
    printed = subprocess.check_output(
        [sys.executable, "-c", OFFLINE, tmp_path / "robot", toys.PHOTOGRAPH], env=environment
    )
    assert printed.split() == [b"TRUE", b"True", b"[]"]
    assert not any(path.is_symlink() for path in (tmp_path / "robot").rglob("*"))
    shutil.rmtree(tmp_path / "robot")


def test_graphs_are_static_and_agree_and_an_adapted_export_stays_whole(toy_recipe, tmp_path, capsys):
    encoders = tmp_path / "encoders"
    pretrained = {"backbone": toys.tiny_siglip(encoders / "a"), "detector": toys.tiny_detector(encoders / "b")}
    data, out = toys.write_boxes(tmp_path / "data", 20, 0), tmp_path / "robot"
    train(
        toy_recipe.model_copy(update={"encoder": "open", "epochs": 1, "dataset": data} | pretrained), tmp_path / "model"
    )
    assert main(["export", "--model", str(tmp_path / "model"), "--out", str(out), "--json"]) == 0
    assert list(json.loads(capsys.readouterr().out)["onnx"]) == ["backbone", "detector"]
    for file in (out / "onnx").glob("*.onnx"):
        graph = onnx.load(file).graph
        assert not {node.op_type for node in graph.node} & {"If", "Loop", "NonZero", "Unique", "SplitToSequence"}
        assert all(size.dim_value for one in (*graph.input, *graph.output) for size in one.type.tensor_type.shape.dim)
    pixels = 255 - np.load(out / "onnx" / "backbone.npz")["pixels"]  # not the picture that it was traced with
    (pooled,) = onnxruntime.InferenceSession(out / "onnx" / "backbone.onnx").run(["pooled"], {"pixels": pixels})
    backbone = phier.load(tmp_path / "model", "cpu", runtime="torch").backbone
    assert pooled == pytest.approx(backbone.encode_images(torch.from_numpy(pixels)).pooled.numpy(), abs=1e-3)

    assert main(["export", "--model", str(tmp_path / "model"), "--out", str(out)]) == 1
    assert "already holds" in capsys.readouterr().err
    shutil.rmtree(encoders)
    lesson = toys.write_boxes(
        tmp_path / "lesson", 8, 1, facts=lambda boxes: {"Zorp(red box)": boxes["red box"][0] < 26}
    )
    phier.adapt(lesson, out, out=tmp_path / "adapted")
    assert (
        0 < phier.load(tmp_path / "adapted", runtime="torch").ask(data / "0.png", "Zorp(green box)")[0].probability < 1
    )
