"""Depth, intrinsics and up that the frame contradicts are refused, and no right frame is."""

import numpy as np
import pytest
from depth_scenes import shoot

from phier.core.errors import DepthError
from phier.core.observation import Observation

SHOT = shoot()
LAMP = {"red box": ((-0.3, 2.5, 2.2), (0.3, 3.1, 2.6)), "blue box": ((-9, -9, 2.6), (9, 9, 3))}  # and its ceiling
CAMERAS = {
    "head": SHOT,
    "sideways": SHOT.turned(1),
    "upside down": SHOT.turned(2),
    "straight down": shoot(pitch=89, ahead=0.57),
    "across a room": shoot({"red box": ((-0.5, 3.5, 0), (0.5, 4, 0.8))}, pitch=12, height=1.4, wall=6),
}


def observe(shot, **changes):
    return Observation.of(shot.picture, **shot.geometry | changes)


def cropped(shot, left, top, right, bottom):
    (fx, fy, cx, cy), window = shot.intrinsics, np.s_[top:bottom, left:right]
    return shot._replace(
        picture=shot.picture[window], depth=shot.depth[window], intrinsics=(fx, fy, cx - left, cy - top)
    )


RIGHT = CAMERAS | {
    "on a wrist": SHOT._replace(depth=SHOT.millimetres // 6),
    "touching, in floats": SHOT._replace(depth=SHOT.depth / 15),
    "cropped as if halved": cropped(SHOT, 54, 36, 160, 120),
    "cropped nearly to the centre": cropped(SHOT, 0, 0, 90, 120),
    "holes": SHOT._replace(depth=np.where(np.random.default_rng(0).random(SHOT.depth.shape) < 0.5, 0, SHOT.depth)),
    "a pixel off": SHOT._replace(depth=np.roll(SHOT.depth, 1, 1)),
    "a bare wall": shoot({}, pitch=0, height=2, wall=1),
    "a lamp on the ceiling": shoot(LAMP, pitch=-30, height=1, wall=8),
    "a shelf from below": shoot({"red box": ((-2, 0.2, 1), (2, 0.9, 1.03))}, pitch=-45, height=0.6, wall=0.9),
    "up only roughly given": SHOT.turned(2)._replace(up=(0, 1, 0)),
    "dark": SHOT._replace(picture=SHOT.picture // 64),
}


@pytest.mark.parametrize("shot", RIGHT.values(), ids=RIGHT)
def test_a_right_frame_keeps_its_depth(shot):
    assert observe(shot).depth is not None


@pytest.mark.parametrize("camera", ["head", "sideways", "upside down", "straight down"])
def test_gravity_is_refused_as_up(camera):
    with pytest.raises(DepthError, match=r"would hang under .* away from gravity"):
        observe(CAMERAS[camera], up=np.multiply(CAMERAS[camera].up, -9.8))


@pytest.mark.parametrize("up", [(0, 9.8, 0), (0, 0, 1)], ids=["gravity, roughly", "a body frame's"])
def test_a_rough_up_that_is_wrong_is_refused(up):
    with pytest.raises(DepthError, match="cannot be so"):
        observe(SHOT, up=up)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"depth": np.rint(SHOT.depth).astype(np.uint16)}, "whole metres: it puts the scene 1 mm from the lens"),
        ({"depth": np.rint(SHOT.depth).astype(np.uint16), "depth_scale": 0.001}, "whole metres"),
        ({"depth": SHOT.millimetres // 10}, "centimetres.*depth_scale: 0.01"),
        ({"depth": SHOT.depth * 100}, "floats past 25, which seem to be centimetres"),
    ],
)
def test_a_wrong_unit_is_refused(changes, words):
    with pytest.raises(DepthError, match=words):
        observe(SHOT, **changes)


@pytest.mark.parametrize("scale", [0.01, 0.001])
def test_a_unit_that_is_stated_is_believed(scale):
    depth = observe(SHOT, depth=SHOT.millimetres // 10, depth_scale=scale).depth
    np.testing.assert_allclose(depth, SHOT.depth * scale * 100, atol=1.1 * scale)


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize(("by", "words"), [((0, 6), "[5-7] pixels right"), ((-7, 0), "[6-8] pixels up")])
def test_shifted_depth_is_refused(camera, by, words):
    with pytest.raises(DepthError, match=f"not registered .*{words}.* aligned"):
        observe(CAMERAS[camera], depth=np.roll(CAMERAS[camera].depth, by, (0, 1)))


@pytest.mark.parametrize("camera", ["head", "sideways", "across a room"])
@pytest.mark.parametrize("scale", [0.25, 0.5, 2])
def test_intrinsics_of_another_resolution_are_refused(camera, scale):
    with pytest.raises(DepthError, match=r"another resolution. Scale all four"):
        observe(CAMERAS[camera], intrinsics=np.multiply(CAMERAS[camera].intrinsics, scale))
