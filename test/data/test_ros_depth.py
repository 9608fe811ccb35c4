"""Depth and CameraInfo messages in every form, and those that must not be read."""

from types import SimpleNamespace

import numpy as np
import pytest
import zstandard
from depth_messages import (
    FRAME,
    compressed_depth_fields,
    depth_fields,
    info_fields,
    picture_file_fields,
    rvl_fields,
    zstd_fields,
)
from depth_scenes import HEIGHT, INTRINSICS, WIDTH, shoot

from phier.core.errors import DepthError
from phier.data.ros_depth import intrinsics_of, registered_depth

SHOT = shoot()
HOLED = SHOT._replace(depth=np.where(SHOT.masks["red box"], np.float32(np.nan), SHOT.depth))


def message(fields, frame_id=FRAME):
    return SimpleNamespace(header=SimpleNamespace(frame_id=frame_id), **fields)


def intrinsics(frame_id=FRAME, size=(WIDTH, HEIGHT), roi=(0, 0, 0, 0), rectified=False, **changes):
    window = SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True)))
    return intrinsics_of(message(info_fields(SHOT) | changes | {"roi": window}, frame_id), FRAME, *size, rectified)


@pytest.mark.parametrize(
    "fields",
    [
        depth_fields(HOLED.millimetres),
        depth_fields(HOLED.millimetres, "mono16", padding=3, big_endian=True),
        depth_fields(HOLED.depth, padding=1, big_endian=True),
        depth_fields(np.nan_to_num(HOLED.depth, nan=np.inf)),
        depth_fields(np.nan_to_num(HOLED.depth, nan=-np.inf).astype(float)),
        compressed_depth_fields(HOLED.millimetres),
        compressed_depth_fields(HOLED.depth),
        {"format": "png", "data": compressed_depth_fields(HOLED.millimetres)["data"][12:]},
        picture_file_fields(HOLED.millimetres, "tiff"),
        rvl_fields(HOLED.millimetres),
        rvl_fields(HOLED.depth),
        zstd_fields(depth_fields(HOLED.millimetres, padding=3, big_endian=True)),
        zstd_fields(depth_fields(HOLED.depth), zstandard.compress),
    ],
)
def test_every_encoding_gives_metres(fields):
    metres = registered_depth(message(fields, f"/{FRAME}"), FRAME, WIDTH, HEIGHT)
    np.testing.assert_allclose(metres, HOLED.depth, atol=0.001)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (depth_fields(SHOT.millimetres[::2]), "160x60, and the picture 160x120"),
        (depth_fields(SHOT.millimetres) | {"width": 0}, "all holes"),
        (depth_fields(SHOT.millimetres) | {"data": b"cut"}, "cut short"),
        (depth_fields(SHOT.millimetres, "rgb8"), "encoding is 'rgb8'"),
        (depth_fields(SHOT.depth * 1000), "millimetres"),
        (depth_fields(SHOT.depth * np.nan), "all holes"),
        (
            {"format": "16UC1; compressedDepth rvl", "data": rvl_fields(SHOT.millimetres)["data"][:999]},
            "RVL is cut short",
        ),
        ({"format": "zstd", "data": zstd_fields(depth_fields(SHOT.depth))["data"][:999]}, "zstd image is cut short"),
        (picture_file_fields(SHOT.picture[..., 0], "jpeg"), "all but 8 bits"),
        ({"format": "16UC1; compressedDepth", "data": compressed_depth_fields(SHOT.depth)["data"][:99]}, "broken"),
    ],
)
def test_depth_that_would_be_misread_is_refused(fields, words):
    with pytest.raises(DepthError, match=words):
        registered_depth(message(fields), FRAME, WIDTH, HEIGHT)


def test_aligned_depth_of_another_size_is_scaled_without_blending():
    small = HOLED.millimetres[::2, ::2]
    metres = registered_depth(message(depth_fields(small)), FRAME, WIDTH, HEIGHT, 0.00025)
    np.testing.assert_allclose(np.nan_to_num(metres), small.repeat(2, 0).repeat(2, 1) / 4000)
    with pytest.raises(DepthError, match="another size"):
        registered_depth(message(depth_fields(small), ""), "", WIDTH, HEIGHT)


def test_camera_info_is_brought_to_the_pictures_pixels():
    assert intrinsics() == intrinsics("", width=0, height=0) == INTRINSICS
    assert intrinsics(size=(80, 60)) == (75, 70, 40.5, 28.5)
    assert intrinsics(size=(100, 100), roi=(30, 10, 100, 100)) == (150, 140, 51.5, 47.5)
    assert intrinsics(rectified=True, k=np.ones(9)) == INTRINSICS


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"k": np.zeros(9)}, "uncalibrated"), ({"height": 90}, "for 160x90"), ({"frame_id": "other"}, "another camera's")],
)
def test_camera_info_that_does_not_fit_is_refused(changes, words):
    with pytest.raises(DepthError, match=words):
        intrinsics(**changes)
