"""The shipped models, at their full size, on a real GPU."""

from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pytest
import torch
import toys

import phier
from phier.core.errors import ModelError
from phier.core.images import read_image

pytestmark = toys.ON_A_GPU

PICTURES = [toys.PHOTOGRAPH, toys.ROOT / "examples/blocks/left.png", toys.ROOT / "examples/kitchen/kitchen.png"]
BOXES = {"flag": [5, 5, 60, 150], "hat": [70, 10, 150, 60], "cup": [90, 62, 130, 120], "table": [20, 110, 190, 190]}
QUERIES = [f"{predicate}({a}, {b})" for predicate in ("LeftOf", "OnTop") for a, b in permutations(BOXES, 2)]


def probabilities(view, queries=QUERIES):
    return np.array([answer.probability for answer in view.ask(queries)])


@pytest.fixture(scope="module")
def gpu():
    return phier.load(device="cuda")


@pytest.fixture(scope="module")
def plain():
    return phier.load(device="cpu", runtime="torch")


@pytest.mark.parametrize("given", [None, BOXES])
def test_it_agrees_with_float32_on_the_cpu(gpu, plain, given):
    for picture in PICTURES:
        ours, exact = (model.look(picture, given) for model in (gpu, plain))
        assert np.abs(probabilities(ours) - probabilities(exact)).mean() < 0.005
        np.testing.assert_allclose(ours.scene.frame.pooled, exact.scene.frame.pooled, atol=0.05)
    assert gpu.runtime == "torch float16, CUDA graphs"


def test_depth_states_and_attributes_agree_too(gpu, plain):
    picture = read_image(PICTURES[1])
    height, width = picture.shape[:2]
    depth = np.linspace(2, 1, height)[:, None].repeat(width, 1)
    ours, exact = (model.look(picture, BOXES, depth, [width, width, width / 2, height / 2]) for model in (gpu, plain))
    queries = [*QUERIES, "Full(cup)", "Clear(cup)", "HasAttribute(cup, red)"]
    assert np.abs(probabilities(ours, queries) - probabilities(exact, queries)).mean() < 0.01
    assert ours.objects("cup")[0].position == pytest.approx(exact.objects("cup")[0].position, abs=0.02)


def test_a_model_with_trained_masks_agrees():
    picture, queries = toys.ROOT / "examples/calvin/stacked.png", ["Open(drawer)", "OnTop(red block, blue block)"]
    ours, exact = (phier.load("calvin", device).look(picture) for device in ("cuda", "cpu"))
    assert probabilities(ours, queries) == pytest.approx(probabilities(exact, queries), abs=0.02)


def test_threads_get_their_own_answers_while_graphs_are_recorded(gpu):
    def ask(model, index):
        return probabilities(model.stream().look(PICTURES[index % 3], BOXES), QUERIES[: 1 + 2 * index])

    expected, fresh = [ask(gpu, index) for index in range(12)], phier.load(device="cuda")
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda index: ask(fresh, index), range(12)))
    np.testing.assert_allclose(np.concatenate(found), np.concatenate(expected), atol=1e-3)
    assert "CUDA graphs" in fresh.runtime


def test_a_full_gpu_fails_a_call_and_the_next_is_answered():
    model = phier.load(device="cuda")
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        with pytest.raises(ModelError, match="out of memory"):
            model.ask(read_image(PICTURES[0]).repeat(4, 0).repeat(4, 1), QUERIES)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert np.isfinite(probabilities(model.look(PICTURES[1], BOXES))).all()
    assert "CUDA graphs" in model.runtime
