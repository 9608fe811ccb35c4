"""Serving, adapting and training on a GPU, and on a fake that holds the CPU to CUDA's rules."""

from contextlib import nullcontext
from unittest import mock

import numpy as np
import pytest
import torch
import toys
import transformers
from fake_gpu import FakeGpu

import phier
from phier.core.errors import ConfigError
from phier.learning.training.train import train
from phier.pretrained.from_transformers import WEIGHTS
from phier.pretrained.hub import locate
from phier.pretrained.vit import ImageEncoder
from phier.runtime.devices import choose_device
from phier.storage import models

PICTURE, BOXES = toys.draw_boxes(np.random.default_rng(0))
RELATIONS = ["LeftOf(red box, blue box)", "OnTop(red box, blue box)", "Lifted(red box)"]


class RealGpu(nullcontext):
    faults = ()

    def __init__(self):
        super().__init__()
        self.record = mock.Mock(wraps=models.CudaRecorder())

    @property
    def graphs(self):
        return self.record.call_count


@pytest.fixture(params=[FakeGpu, pytest.param(RealGpu, marks=toys.ON_A_GPU)])
def gpu(request, monkeypatch):
    one = request.param()
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(models, "CudaRecorder", lambda: one.record)
    fetch = mock.Mock(side_effect=AssertionError("transformers would fetch kernels"))
    monkeypatch.setattr(transformers.modeling_utils, "kernelize", fetch, raising=False)
    yield one
    assert not one.faults


@pytest.fixture(scope="module")
def hollow_household(tmp_path_factory):
    """The default model, on random encoders that are as wide as its own."""

    def pretrained(name):
        return {"name": name, "revision": locate(name, None, WEIGHTS)[2]}

    def change(content):
        widths = content["architecture"]
        content["backbone"] = pretrained(toys.tiny_clip(folder / "backbone", widths["backbone_width"]))
        widths["detector"] = pretrained(toys.tiny_detector(folder / "detector", widths["detector_width"]))
        content["preprocessing"]["size"], content["finding"]["outlining"]["size"] = toys.SIZE, 128

    folder = tmp_path_factory.mktemp("hollow")
    return toys.edited_model("household", folder / "model", change)


def test_the_fake_refuses_what_cuda_does():
    with FakeGpu() as fake:
        there, here = torch.ones(2, device="cuda"), torch.ones(2)
        assert ((there * here[0])[here.long()].device.type, (there.cpu() + here).device.type) == ("cuda", "cpu")
        mistakes = [lambda: there + here, lambda: here[there.long()], (there * 2).numpy]
        for mistake in (*mistakes, lambda: fake.record(lambda: there + here.to(there), [])):
            with pytest.raises(RuntimeError, match=r"GPU|capture"):
                mistake()


def test_a_card_that_torch_has_no_kernels_for_is_not_taken(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    with FakeGpu(too_old={0}):
        assert [str(choose_device("auto", rank)) for rank in (None, 1)] == ["cuda:1"] * 2
        with pytest.raises(ConfigError, match=r"no kernel image .* or use device cpu"):
            choose_device("cuda")
    with FakeGpu(too_old={0, 1}):
        assert choose_device("auto").type == "cpu"
    assert "cannot run on cuda:1 (CUDA error: no kernel image" in caplog.text


def probabilities(model, queries, picture=PICTURE, **given):
    return [answer.probability for answer in model.ask(picture, queries, **given)]


def test_the_default_model_serves_and_new_picture_sizes_record_no_graphs(gpu, hollow_household):
    queries = [*RELATIONS, "Open(red box)", "Clear(blue box)", "Visible(teapot)"]
    expected = probabilities(phier.load(hollow_household, "cpu", runtime="torch"), queries, objects=BOXES)
    with gpu:
        model = phier.load(hollow_household)
        assert probabilities(model, queries, objects=BOXES) == pytest.approx(expected, abs=0.05)
        view = model.look(PICTURE, BOXES, depth=np.ones(PICTURE.shape[:2]), intrinsics=[60, 60, 32, 32])
        assert view.objects("red box")[0].mask.any()
        model.stream().look(PICTURE).ask(queries)
        probabilities(model, ["Visible(teapot)"], PICTURE.repeat(2, 0))
        recorded = gpu.graphs
        for times in (2, 3):
            probabilities(model, ["Visible(teapot)"], PICTURE.repeat(times, 1))
        assert (model.device.type, model.runtime, gpu.graphs) == ("cuda", "torch float16, CUDA graphs", recorded)


@pytest.mark.parametrize("kind", ["hollow_household", "toy_folder"])
def test_adapting(gpu, kind, request, tmp_path, monkeypatch):
    def facts(boxes):
        high = boxes["red box"][1] < 26
        return {"Zorp(red box)": high, "Dax(red box, green box)": high, "Open(red box)": high}

    learner = toys.tiny_dinov2(tmp_path / "learner")
    monkeypatch.setattr(models, "learner_for", lambda _, device, *__: ImageEncoder(learner, None).to(device))
    dataset = toys.write_boxes(tmp_path / "data", 8, 3, ("red box", "green box"), facts)
    folder = request.getfixturevalue(kind)
    with gpu:
        phier.adapt(dataset, phier.load(folder, "cuda"), out=tmp_path / "taught")
        model = phier.load(tmp_path / "taught", "cuda")
        assert np.isfinite(probabilities(model, list(facts(BOXES)), dataset / "0.png")).all()
        assert "CUDA graphs" in model.runtime


@pytest.mark.parametrize("encoder", ["pixel", "shared", "open"])
def test_training(gpu, toy_recipe, tmp_path, encoder):
    changes = {"encoder": encoder, "epochs": 1, "dataset": toys.write_boxes(tmp_path / "data", 12, seed=3)}
    changes |= {"detector": toys.tiny_detector(tmp_path / "owl"), "zoom": 0.1} if encoder == "open" else {}
    with gpu:
        train(toy_recipe.model_copy(update=changes), tmp_path / "model", "cuda")
        served = probabilities(phier.load(tmp_path / "model", "cuda"), RELATIONS)
    assert served == pytest.approx(probabilities(phier.load(tmp_path / "model", "cpu"), RELATIONS), abs=0.05)
