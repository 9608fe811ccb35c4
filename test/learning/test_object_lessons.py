"""Objects that are taught from their boxes, on drawings of two mugs that differ only in their stripes."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import toys
from PIL import Image

import phier
from phier.core.images import read_image
from phier.core.query import Fact
from phier.data.cache import cached_frames
from phier.data.dataset import Sample
from phier.learning.adaptation.detection import teach_detector
from phier.perception.boxes import overlap
from phier.storage.models import save_model

SHOWN = [("zorp", "zorp"), ("dax",), ("zorp",), ("dax", "dax"), ("dax", "zorp", "zorp"), ("dax",)]


def draw(rng, names):
    picture = cv2.resize(rng.integers(150, 200, (3, 4, 3), np.uint8), (400, 300))
    boxes = {}
    for number, (name, column) in enumerate(zip(names, rng.permutation(3), strict=False), 1):
        x, y = int(20 + 128 * column + rng.integers(10)), int(rng.integers(30, 180))
        cv2.ellipse(picture, (x + 70, y + 45), (22, 25), 0, 0, 360, (240, 240, 235), 8)
        picture[y : y + 90, x : x + 70] = 240, 240, 235
        stripes = np.arange(90)[:, None] if name == "zorp" else np.arange(70)
        picture[y : y + 90, x : x + 70][np.broadcast_to(stripes // 10 % 2 == 1, (90, 70))] = 30, 50, 140
        boxes[f"{name}#{number}"] = x, y, x + 96, y + 90
    return picture, boxes


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The model, and samples with their frames. The last two are not taught from."""
    folder, rng, samples = tmp_path_factory.mktemp("mugs"), np.random.default_rng(0), []
    for number, names in enumerate(SHOWN):
        picture, boxes = draw(rng, names)
        Image.fromarray(picture).save(folder / f"{number}.png")
        samples.append(Sample(folder / f"{number}.png", numbered_boxes=boxes))
    model = phier.load("household-fast", "cpu")
    return model, samples, list(cached_frames(model, samples))


def listed(model, sample, frame, name):
    """For each listed box, whether it is right."""
    boxes = np.array(sample.boxes_by_name().get(name, []))
    return [any(overlap(np.array(one.box), box) > 0.4 for box in boxes) for one in model.view(frame).objects(name)]


def test_look_alikes_are_told_apart_under_names_that_mean_nothing(site, tmp_path):
    model, samples, frames = site
    taught, lessons, warnings = teach_detector(model, samples[:4], frames[:4])
    assert ([(one.name, one.found_before, one.found_after) for one in lessons], warnings) == (
        [("dax", 0, 2), ("zorp", 0, 2)],
        [],
    )
    save_model(taught, tmp_path / "taught")
    taught = phier.load(tmp_path / "taught", "cpu")
    found = [[listed(taught, samples[row], frames[row], name) for name in ("zorp", "dax")] for row in (4, 5)]
    assert found == [[[True, True], [True]], [[], [True]]]
    assert sorted(one.name for one in taught.view(frames[4]).objects())[:1] == ["dax"]


def test_a_later_lesson_adds_to_an_earlier_one(site):
    model, samples, frames = site
    first = teach_detector(model, samples[0:4:2], frames[0:4:2])[0]
    second = teach_detector(first, samples[1:4:2], frames[1:4:2])[0]
    assert listed(second, samples[2], frames[2], "zorp") == listed(second, samples[5], frames[5], "dax") == [True]
    before, after = (one.view(frames[5]).ask("Visible(zorp)")[0].probability for one in (first, second))
    assert after < before - 0.1  # that picture has only its look-alike
    assert True not in listed(model, samples[2], frames[2], "zorp")


def test_a_lesson_from_wrong_boxes_is_not_used(site):
    model, picture = site[0], read_image(toys.PHOTOGRAPH)
    rows = [Sample(toys.PHOTOGRAPH, boxes={"hat": (130, 20, 390, 180)}, group=str(group)) for group in range(2)]
    rows[1].boxes["hat"] = 0, 0, 130, 400
    taught, lessons, (warning,) = teach_detector(model, rows, [model.frame(picture)] * 2)
    assert (taught is model, lessons) == (True, [])
    assert "lesson of hat is not used" in warning


def test_facts_and_absences_alone_change_nothing_that_is_found(site):
    model, samples, frames = site
    rows = [replace(one, numbered_boxes={}, absent={"bowl"}) for one in samples]
    rows = [replace(one, facts={Fact("OnTop", ("cup", "table")): False}) for one in rows]
    assert teach_detector(model, rows, frames) == (model, [], [])
