import numpy as np
import pytest
import toys
from PIL import Image

from phier import Answer
from phier.core.query import Fact
from phier.data.recordings.footage import Footage
from phier.labelling.lesson import _deal
from phier.labelling.order import ENOUGH, draw, rank
from phier.labelling.store import Store
from phier.labelling.thumbnails import Thumbnails

LIT = Fact("TurnedOn", ("lamp",))


def pictures(folder, images, labels):
    rows = [{"image": f"{index}.png", "facts": {str(LIT): labels.get(index + 1)}} for index in range(len(images))]
    for row, image in zip(rows, images, strict=True):
        Image.fromarray(image).save(folder / row["image"], compress_level=0)
    found, thumbnails = [*Store(toys.write_rows(folder, rows)).pictures().values()], Thumbnails()
    assert all(thumbnails.readable(one.sample.image) for one in found)
    return found, thumbnails


def test_sensor_noise_makes_a_near_copy_and_a_small_lamp_does_not(tmp_path):
    rng = np.random.default_rng(0)
    scene = toys.draw_boxes(rng)[0].repeat(8, 0).repeat(10, 1)
    noisy, lit = ((scene + rng.normal(0, 6, scene.shape)).clip(0, 255).astype(np.uint8) for _ in range(2))
    lit[20:30, 20:30] = 255
    found, thumbnails = pictures(tmp_path, [scene, noisy, lit], {1: False})
    best, copies = rank(found, [LIT], {}, thumbnails)
    assert ([one.number for one in best], copies) == ([3], 1)
    assert rank(found, [LIT], {}, thumbnails, passed=[3]) == ([], 1)
    parts = [{one.number for one in part} for part in _deal(found, thumbnails) if part]
    assert sorted(parts, key=min) == [{1, 2}, {3}]  # so a check never asks about a copy of what was learned


def test_the_tutorials_video_has_enough_different_pictures_of_each_label(tmp_path):
    frames = [picture for _, picture, _ in Footage.open(toys.ROOT / "examples/kitchen/kitchen.mp4", None, 1).pictures()]
    (found, thumbnails), offered = pictures(tmp_path, frames, {}), []
    while best := rank(found, [LIT], {}, thumbnails, passed=offered).best:
        offered.append(best[0].number)
    wide_open, shut = range(6, 15), [*range(1, 5), *range(16, 25)]
    assert min(len({*offered} & {*numbers}) for numbers in (wide_open, shut)) >= ENOUGH


@pytest.mark.parametrize(("true", "false", "first"), [(0, 5, 0.97), (5, 0, 0.02), (5, 5, 0.55)])
def test_the_label_that_is_lacking_comes_first_and_then_what_the_model_is_unsure_of(tmp_path, true, false, first):
    rng, chances = np.random.default_rng(0), {11: 0.02, 12: 0.55, 13: 0.97}
    labels = dict(enumerate([True] * true + [False] * false, 1))
    found, thumbnails = pictures(tmp_path, [toys.draw_boxes(rng)[0] for _ in range(13)], labels)
    guesses = {number: {LIT: Answer("", probability=chance)} for number, chance in chances.items()}
    assert chances[rank(found, [LIT], guesses, thumbnails, passed=range(11)).best[0].number] == first


def test_one_picture_of_each_new_scene_is_drawn_and_set_aside_with_its_group(tmp_path):
    rng = np.random.default_rng(0)
    images = [toys.draw_boxes(rng)[0] for _ in range(6)]
    _, thumbnails = pictures(tmp_path, [*images, images[0]], {})
    (tmp_path / "labels.jsonl").unlink()
    cells = ["true,a,", ",a,", ",b,", ",b,", ",,train", ",,", ",,"]
    rows = (f"{at}.png,{LIT},{one}\n" for at, one in enumerate(cells))
    (tmp_path / "labels.csv").write_text("".join(["image,query,label,group,split\n", *rows]))
    store, drawn = Store(tmp_path), []
    while best := draw(store.pictures().values(), [LIT], thumbnails).best:
        drawn.append(best[0].number)
        store.set_aside(drawn[-1])
        store.set_mark(drawn[-1], LIT, "false", was=None)
    assert sorted(drawn) in ([3, 6], [4, 6])
    for number in (1, 2, 5):
        store.set_aside(number)
    for one in (store, Store(tmp_path)):
        splits = [picture.sample.split for picture in one.pictures().values()]
        assert splits == [None, None, "test", "test", "train", "test", None]
