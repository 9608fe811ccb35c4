"""The default runtime and graph replay against plain torch. Only the tests marked cuda need a GPU."""

import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import permutations
from unittest import mock

import numpy as np
import pytest
import torch
import toys
from fake_gpu import Capturable
from PIL import Image
from torch.fx.experimental.proxy_tensor import make_fx

import phier
from phier.core.errors import ConfigError, ModelError, RequestError
from phier.core.images import read_image
from phier.perception import scene
from phier.predicates.model_info import ModelInfo
from phier.pretrained.blocks import PLAIN
from phier.runtime import graphs
from phier.storage.model_folder import read_model
from phier.storage.shipped import find_model

PAIRS = list(permutations(("flag", "hat", "woman", "glasses", "giraffe"), 2))
QUERIES = [f"{predicate}({a}, {b})" for predicate in ("LeftOf", "OnTop") for a, b in PAIRS] + ["Clear(hat)"]


def probabilities(answers):
    return np.array([answer.probability for answer in answers])


@pytest.fixture(scope="module")
def plain():
    return phier.load(device="cpu", runtime="torch")


def test_the_default_runtime_keeps_the_answers(household, plain):
    fast, exact = (probabilities(model.ask(toys.PHOTOGRAPH, QUERIES)) for model in (household, plain))
    assert household.runtime != plain.runtime == PLAIN
    assert np.abs(fast - exact).mean() < 0.01


def test_the_fast_model_is_the_default_with_a_smaller_detector():
    (default, _, weights), (fast, _, same) = (
        read_model(find_model(name), ModelInfo) for name in ("household", "household-fast")
    )
    smaller = default.architecture.model_copy(update={"detector_patches": 154})
    own = {"architecture": smaller, "finding": fast.finding, "training": fast.training}
    assert (fast, same) == (default.model_copy(update=own), weights)
    assert fast.finding.model_copy(update={"chances": default.finding.chances}) == default.finding != fast.finding
    answers = phier.load("household-fast", "cpu").ask(toys.PHOTOGRAPH, ["LeftOf(flag, hat)", "LeftOf(hat, flag)"])
    assert [answer.truth.name for answer in answers] == ["TRUE", "FALSE"]


def test_the_last_picture_is_not_encoded_again_and_its_findings_stay_bounded(household, monkeypatch):
    picture = read_image(toys.PHOTOGRAPH).copy()
    first = household.ask(picture, QUERIES)
    monkeypatch.setattr(scene, "KEPT_PLACES", 2)
    with mock.patch.object(household.backbone, "encode_images", side_effect=AssertionError("a pass")):
        household.ask(picture.copy(), "Visible(cup)")
        assert household.look(picture).scene.names == ["cup"]
        assert probabilities(household.ask(picture, QUERIES)) == pytest.approx(probabilities(first), abs=1e-3)
        picture[0, 0] += 1
        with pytest.raises(AssertionError, match="a pass"):
            household.ask(picture, QUERIES)


def test_no_network_runs_whose_output_no_query_reads(household):
    given = {"flag": [0, 0, 150, 400], "hat": [170, 20, 370, 160]}
    with (
        mock.patch.object(household.backbone, "encode_images", side_effect=AssertionError("a pass")),
        mock.patch.object(household.parts.lexicon.detector, "propose", side_effect=AssertionError("a pass")),
    ):
        for looker in (household.changed(), household.stream()):
            view = looker.look(toys.PHOTOGRAPH, given)
            assert [one.truth.name for one in view.ask(["LeftOf(flag, hat)", "Visible(hat)"])] == ["TRUE"] * 2


def test_a_frame_is_freed_without_the_garbage_collector(household):
    """Python seldom looks for cycles among old objects, so a busy node's frames would pile up."""
    picture, stream = read_image(toys.PHOTOGRAPH), household.stream()
    gc.disable()
    try:
        view = stream.look(picture, time=1)
        view.recall([*QUERIES, "Visible(left hat)", "OnTop(any hat, woman)", "Open(door)"])
        frame, view = weakref.ref(view.scene.frame), stream.look(picture[::2, ::2], time=2)
        assert frame() is None
    finally:
        gc.enable()


def test_too_many_names_are_refused_before_any_is_encoded(household):
    nouns = household.info.vocabulary.objects[:40]
    with mock.patch.object(household.parts.lexicon, "encode", None), pytest.raises(RequestError, match="limit is 1000"):
        household.ask(toys.PHOTOGRAPH, [f"Clear({first} {second})" for first in nouns for second in nouns])


@pytest.mark.parametrize(("options", "cause"), [({"runtime": "onnx"}, "no runtime"), ({"threads": 0}, "threads is 0")])
def test_wrong_options_name_the_right_ones(options, cause):
    with pytest.raises(ConfigError, match=cause):
        phier.load("calvin", **options)


def record_on_the_cpu(function, inputs):
    """As in a CUDA graph, only the recorded operations run again, and they always write to the same outputs."""
    with Capturable():
        outputs = function(*inputs)
    graph = make_fx(lambda *tensors: function(*tensors))(*inputs)
    return lambda: [output.copy_(value) for output, value in zip(outputs, graph(*inputs), strict=True)]


def replaying(model, record=record_on_the_cpu):
    copy = model.changed()
    copy.replay_with(record)
    return copy


def check_same(replayed, model, image, queries, tolerance):
    ours, theirs = replayed.ask(image, queries), model.ask(image, queries)
    assert probabilities(ours) == pytest.approx(probabilities(theirs), abs=tolerance)
    assert np.mean([a.reason == b.reason for a, b in zip(ours, theirs, strict=True)]) >= 1 - 2 * tolerance
    assert "CUDA graphs" in replayed.runtime


def test_replay_gives_the_plain_answers_and_records_each_step_once_a_size(plain, renders):
    record = mock.Mock(wraps=record_on_the_cpu)
    replayed = replaying(plain, record)
    sample = renders["household"][0]
    picture = np.asarray(Image.open(sample.image).resize((640, 480)))
    facts = [str(fact) for fact in sample.facts if fact.predicate not in ("Open", "Closed")]  # states use no graph
    check_same(replayed, plain, picture, [*facts[:60], "Clear(giraffe)"], 2e-3)
    picture = np.asarray(Image.open(toys.PHOTOGRAPH).resize((640, 480)))
    earlier = replayed.look(picture)
    check_same(replayed, plain, picture, QUERIES, 2e-3)
    recorded = record.call_count
    again = replayed.view(earlier.scene.frame).ask(QUERIES)
    assert (record.call_count, [one.truth for one in again]) == (recorded, [one.truth for one in earlier.ask(QUERIES)])
    assert earlier.ask("RightOf(hat, flag)")[0].truth is phier.Truth.TRUE
    assert [one.box for one in earlier.objects("hat")] == [
        pytest.approx(one.box, abs=0.5) for one in plain.look(picture).objects("hat")
    ]


@pytest.fixture(scope="module")
def plain_toy(toy_folder):
    return phier.load(toy_folder, "cpu", runtime="torch")


def test_replay_serves_a_model_with_no_detector_at_any_size(plain_toy):
    replayed, (picture, boxes) = replaying(plain_toy), toys.draw_boxes(np.random.default_rng(0))
    for image in (picture, picture.repeat(2, 1)):
        check_same(replayed, plain_toy, image, list(toys.box_facts(boxes)), 1e-4)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (mock.Mock(side_effect=RuntimeError("capture failed")), "capture failed"),
        (lambda function, inputs: lambda: [-one if one.ndim == 2 else one for one in function(*inputs)], "differs"),
    ],
)
def test_replay_that_fails_or_disagrees_gives_way_with_a_warning(plain_toy, caplog, record, cause):
    replayed, picture = replaying(plain_toy, record), toys.draw_boxes(np.random.default_rng(0))[0]
    assert cause in caplog.text
    assert replayed.runtime == PLAIN
    ours, plain = (one.ask(picture, "Lifted(red box)")[0] for one in (replayed, plain_toy.changed()))
    assert (ours.truth, ours.probability) == (plain.truth, pytest.approx(plain.probability, abs=1e-6))


def test_a_full_gpu_fails_one_call_and_no_more(plain_toy):
    record, picture = mock.Mock(wraps=record_on_the_cpu), toys.draw_boxes(np.random.default_rng(0))[0]
    replayed = replaying(plain_toy, record)
    replayed.perceiver.runner._graphs.clear()  # as when a step has fallen out of use
    record.side_effect = torch.cuda.OutOfMemoryError
    with pytest.raises(ModelError, match="GPU is out of memory"):
        replayed.ask(picture, "Lifted(red box)")
    record.side_effect = None
    check_same(replayed, plain_toy, picture, ["Lifted(red box)"], 1e-4)


def test_two_models_never_record_at_once_and_use_one_stream(monkeypatch):
    recording, overlaps = threading.Lock(), []

    def record(function, inputs):
        overlaps.append(not recording.acquire(blocking=False))
        time.sleep(0.05)
        recording.release()
        outputs = function(*inputs)
        return lambda: outputs

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda runner: runner(torch.neg, torch.ones(1)), [graphs.GraphRunner(record) for _ in "ab"]))
    assert overlaps == [False, False]

    monkeypatch.setattr(graphs, "_stream", cache(graphs._stream.__wrapped__))
    with mock.patch.object(torch, "cuda") as cuda:
        cuda.Stream.side_effect = lambda *_: mock.Mock()
        for _ in range(2):
            graphs.CudaRecorder()(torch.neg, [torch.ones(1)])
    first, second = (call.args[2] for call in cuda.graph.call_args_list)
    assert first is second
