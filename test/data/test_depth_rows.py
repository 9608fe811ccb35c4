"""A row's depth, intrinsics and up reach the model as a caller's do."""

import numpy as np
import pytest
import toys
from depth_scenes import shoot, write_row
from PIL import Image

from phier.core.errors import DatasetError
from phier.data.cache import cached_frames, read_pixels
from phier.data.dataset import read_dataset
from phier.data.masks import read_boxes, read_masks
from phier.data.observing import observe
from phier.learning.evaluation import answer_samples

SHOT, FACTS = shoot(), {"Lifted(red box)": True}


def test_evaluation_sees_what_a_caller_sees(toy, tmp_path):
    shots = SHOT, SHOT.turned(1)
    samples = read_dataset(toys.write_rows(tmp_path, [write_row(tmp_path, *one, FACTS) for one in enumerate(shots)]))
    for given in (False, True):
        for shot, (outcome,) in zip(shots, answer_samples(toy, samples, given_boxes=given), strict=True):
            (own,) = toy.ask(shot.picture, list(FACTS), shot.boxes if given else None, **shot.geometry)
            assert outcome.answer.probability == pytest.approx(own.probability, abs=0.01)
            assert outcome.answer.objects[0].position == pytest.approx(own.objects[0].position, abs=0.002)


def test_depth_in_another_unit_gives_the_same_metres(toy, tmp_path):
    row, units = write_row(tmp_path, 0, SHOT, FACTS), np.rint(SHOT.depth * 5000).astype(np.uint16)
    Image.fromarray(units).save(tmp_path / row["depth"])
    (sample,) = read_dataset(toys.write_rows(tmp_path, [row | {"depth_scale": 0.0002}]))
    np.testing.assert_allclose(observe(sample, SHOT.picture).depth, SHOT.depth, atol=0.0002)
    for depth in (units, SHOT.depth):  # floats stay metres
        given = SHOT.geometry | {"objects": SHOT.boxes, "depth": depth, "depth_scale": 0.0002}
        (answer,) = toy.ask(SHOT.picture, list(FACTS), **given)
        for found in (answer.objects, toy.stream().look(SHOT.picture, **given).objects("red box")):
            assert found[0].position == pytest.approx(SHOT.middle("red box"), abs=0.02)


def test_a_turned_row_is_learned_from_upright(tmp_path):
    rows = [write_row(tmp_path, quarters, SHOT.turned(quarters), FACTS) for quarters in (0, 3)]
    upright, turned = read_dataset(toys.write_rows(tmp_path, rows))
    assert np.array_equal(read_pixels(turned, 32), read_pixels(upright, 32))
    np.testing.assert_allclose(read_boxes(turned)["red box"], read_boxes(upright)["red box"])
    np.testing.assert_allclose(read_masks(turned, 16)["red box"], read_masks(upright, 16)["red box"], atol=1e-5)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"depth": "gone.png"}, "cannot open the depth .*gone.png"),
        ({"depth": "0.png"}, "0.png has the shape"),
        ({"intrinsics": [0, 0, 0, 0]}, "0.png: the intrinsics"),
        ({"intrinsics": [75, 70, 40.5, 28.5]}, "0.png: .*another resolution"),
        ({"up": [-one for one in SHOT.up]}, "0.png: up .*cannot be so"),
        ({"up": [0, 0, 0]}, "line 1: up"),
        ({"depth_scale": 5000}, "line 1: depth_scale.*0.0002"),
    ],
)
def test_bad_geometry_names_its_row(toy, tmp_path, change, words):
    with pytest.raises(DatasetError, match=words):
        list(
            cached_frames(toy, read_dataset(toys.write_rows(tmp_path, [write_row(tmp_path, 0, SHOT, FACTS) | change])))
        )


@pytest.mark.parametrize("own", [{"depth": 0.7, "up": True}, {"depth": "raw/0.exr"}, {"intrinsics": {"fx": 500}}])
def test_a_users_own_keys_of_these_names_still_open(tmp_path, caplog, own):
    row = {"image": write_row(tmp_path, 0, SHOT, FACTS)["image"], "facts": FACTS, **own}
    (sample,) = read_dataset(toys.write_rows(tmp_path, [row]))
    assert (sample.depth, sample.intrinsics, sample.up, "is not used" in caplog.text) == (None, None, None, True)
