"""Depth, intrinsics and up in `Model.look`."""

import numpy as np
import pytest
from depth_scenes import HEIGHT, INTRINSICS, TOWER, WIDTH, shoot
from PIL import Image

import phier
from phier.core.depth import Intrinsics
from phier.perception.cloud import Cloud

SHOT = shoot()
QUERIES = ["Lifted(red box)", "Lifted(blue box)", "LeftOf(red box, blue box)"]


def cloud_of(shot):
    return Cloud.of(shot.depth, Intrinsics(*shot.intrinsics))


@pytest.mark.parametrize("outlines", [SHOT.masks, SHOT.boxes], ids=["masks", "boxes"])
def test_instances_are_placed_and_measured_along_gravity(toy, outlines):
    view = toy.look(SHOT.picture, outlines, SHOT.depth, INTRINSICS)
    for name, (low, high) in TOWER.items():
        (found,) = view.objects(name)
        assert found.position == pytest.approx(SHOT.middle(name), abs=0.015)
        sides = 3 if outlines is SHOT.masks else 2  # a bare box takes in some of what stands on its object
        assert found.extent.size[:sides] == pytest.approx(np.subtract(high, low)[:sides], abs=0.03)
        assert found.extent.axes[2] == pytest.approx(SHOT.up, abs=0.01)
        assert np.linalg.det(found.extent.axes) == pytest.approx(1)
    assert view.ask(QUERIES[1])[0].objects == (found,)
    assert toy.look(SHOT.picture, outlines).objects("red box")[0].position is None


def test_a_loose_box_and_flying_pixels_do_not_move_an_object(toy):
    shot, random = shoot({"red box": ((-0.04, 0.55, 0), (0.04, 0.6, 0.15))}), np.random.default_rng(0)
    depth = np.where(random.random(shot.depth.shape) < 0.05, shot.depth * random.uniform(1, 2), shot.depth)
    depth[random.random(depth.shape) < 0.2] = np.nan
    mask, (x0, y0, x1, y1) = np.zeros(depth.shape, bool), shot.boxes["red box"]
    mask[y0 - 5 : y1 + 5, x0 - 5 : x1 + 5] = True
    (found,) = toy.look(shot.picture, {"red box": mask}, depth, INTRINSICS).objects("red box")
    assert found.position == pytest.approx(shot.middle("red box"), abs=0.015)
    assert found.extent.size == pytest.approx((0.08, 0.05, 0.15), abs=0.015)


def test_glass_and_depth_that_is_all_holes_give_no_position(toy):
    glass = toy.look(SHOT.picture, SHOT.masks, np.where(SHOT.masks["red box"], 0, SHOT.depth), INTRINSICS)
    assert [glass.objects(name)[0].position is None for name in TOWER] == [True, False]
    blind = toy.look(SHOT.picture, SHOT.masks, np.zeros((HEIGHT, WIDTH), np.uint16), INTRINSICS)
    assert blind.ask(QUERIES[:2]) == toy.ask(SHOT.picture, QUERIES[:2], SHOT.masks)


def test_every_form_gives_the_same_place(toy, tmp_path):
    Image.fromarray(SHOT.millimetres).save(file := tmp_path / "depth.png")
    (fx, fy, cx, cy), places = INTRINSICS, []
    matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    forms = SHOT.depth.astype(float), SHOT.millimetres.astype(">u2"), SHOT.depth[..., None], file, str(file)
    for depth, intrinsics in zip(forms, (INTRINSICS, matrix, matrix.tolist(), matrix.ravel(), INTRINSICS), strict=True):
        places.append(toy.look(SHOT.picture, SHOT.masks, depth, intrinsics).objects("red box")[0].position)
    np.testing.assert_allclose(places, [places[0]] * len(forms), atol=0.001)


def test_new_depth_with_the_same_picture_is_read_anew(toy):
    depth = SHOT.depth.copy()
    near = toy.look(SHOT.picture, SHOT.masks, depth, INTRINSICS)
    depth *= 2
    far = toy.look(SHOT.picture, SHOT.masks, depth, INTRINSICS)
    assert far.objects("red box")[0].position[2] == pytest.approx(2 * near.objects("red box")[0].position[2], abs=0.02)


@pytest.mark.parametrize("quarters", [1, 2, 3])
@pytest.mark.parametrize("given", ["masks", "boxes", "nothing"])
def test_a_turned_camera_gives_the_upright_answers_in_its_own_pixels(toy, quarters, given):
    turned = SHOT.turned(quarters)
    upright, other = (toy.look(one.picture, getattr(one, given, None), **one.geometry) for one in (SHOT, turned))
    for one, two in zip(upright.ask(QUERIES[:2]), other.ask(QUERIES[:2]), strict=True):
        assert (two.truth, two.probability) == (one.truth, pytest.approx(one.probability, abs=1e-5))
    (one,), (two,) = upright.objects("red box"), other.objects("red box")
    assert np.array_equal(two.mask, np.rot90(one.mask, quarters))
    assert two.box == pytest.approx(turned.boxes["red box"], abs=5 * (given == "nothing"))
    assert two.position == pytest.approx(turned.middle("red box"), abs=0.02)
    assert two.extent.axes[2] == pytest.approx(turned.up)


def test_up_alone_sets_a_picture_upright_unless_the_camera_looks_straight_down(toy, lifted):
    upside_down = lifted[True][::-1, ::-1]
    ups = (0, 9.8, 0), None, (0, 0.1, -1)
    assert [toy.ask(upside_down, QUERIES[0], up=up)[0].truth.name for up in ups] == ["TRUE", "FALSE", "FALSE"]


@pytest.mark.parametrize(
    "shot", [SHOT, shoot(pitch=10, wall=1.4), shoot(pitch=88, ahead=0.55)], ids=["table", "mostly wall", "overhead"]
)
def test_up_is_the_normal_of_the_table(shot):
    assert (cloud_of(shot).up, cloud_of(shot).up_is_known) == (pytest.approx(shot.up, abs=0.02), True)


def test_an_up_that_only_says_upside_down_takes_its_tilt_from_the_table(toy):
    shot = SHOT.turned(2)
    rough, exact = (
        toy.look(shot.picture, shot.masks, shot.depth, shot.intrinsics, up).objects("red box")[0].extent.axes[2]
        for up in ((0, 1, 0), (0, 0.96, -0.28))
    )
    assert (rough, exact) == (pytest.approx(shot.up, abs=0.01), pytest.approx((0, 0.96, -0.28)))


@pytest.mark.parametrize("shot", [shoot({}, pitch=0, wall=0.8), shoot(pitch=8, wall=3)], ids=["wall", "table"])
def test_a_camera_that_is_said_to_be_level_stays_so_if_it_may_be(shot):
    assert Cloud.of(shot.depth, Intrinsics(*shot.intrinsics), (0, -1, 0)).up.tolist() == [0, -1, 0]


@pytest.mark.parametrize(
    "shot",
    [shoot({}, pitch=0, height=2, wall=2), SHOT.turned(1), shoot(pitch=0, height=0.16, ahead=0.3, wall=0.7)],
    ids=["wall", "sideways", "things close before a wall"],
)
def test_a_wall_is_not_taken_for_the_floor(shot):
    assert (cloud_of(shot).up.tolist(), cloud_of(shot).up_is_known) == ([0, -1, 0], False)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"intrinsics": None}, "without intrinsics"),
        ({"depth": SHOT.depth[::2, ::2]}, r"shape \(60, 80\), and the image \(120, 160\)"),
        ({"depth": SHOT.picture}, "shape"),
        ({"depth": SHOT.picture[..., 0]}, "is uint8"),
        ({"depth": SHOT.depth * 1000}, "seem to be millimetres"),
        ({"depth": [[1.0]]}, "is a list"),
        ({"depth": "missing.png"}, "cannot open the depth missing.png"),
        ({"intrinsics": np.zeros((3, 3))}, "Calibrate"),
        ({"intrinsics": [1, 1, 0.5, 0.5]}, "give pixels"),
        ({"intrinsics": [525, 525, 319.5, 239.5]}, "outside 160x120"),
        ({"intrinsics": [[150, 0, 0], [0, 150, 0], [80, 60, 1]]}, "not intrinsics"),
        ({"intrinsics": [150, np.nan, 80, 60]}, "not intrinsics"),
        ({"up": (0, 0, 0)}, "not a direction"),
        ({"up": "up"}, "not a direction"),
    ],
)
def test_what_would_be_misread_is_refused(toy, change, words):
    with pytest.raises(phier.PhierError, match=words):
        toy.ask(SHOT.picture, QUERIES, **(SHOT.geometry | change))
