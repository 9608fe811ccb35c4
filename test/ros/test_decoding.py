import importlib.util
import io
import json
import os
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from encoding import ENCODINGS, encode
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from toys import ROOT

from phier.core.errors import ConfigError, ImageError
from phier.data import ros_images
from phier_ros.inputs import decoding

ROWS, COLUMNS = np.mgrid[:24, :32]
PICTURE = np.dstack([220 - 2 * COLUMNS, 90 + 2 * ROWS, 20 + ROWS + COLUMNS]).astype(np.uint8)
SYSTEM_PYTHON = "/usr/bin/python3"

# Debian's cv_bridge runs in Debian's Python, with the NumPy that it was built for.
CV_BRIDGE_SCRIPT = """
import json, sys, types, cv_bridge
from phier_ros.inputs.decoding import make_decoder
results = []
for pair in json.load(sys.stdin):
    tight, padded = (types.SimpleNamespace(**dict(fields, data=bytes(fields["data"]))) for fields in pair)
    reference = cv_bridge.CvBridge().imgmsg_to_cv2(tight, "rgb8")
    results.append([reference.tolist(), make_decoder("cv_bridge")(padded).tolist()])
print(json.dumps(results))
"""


def decode(fields):
    return ros_images.decode_image(SimpleNamespace(**fields))


def error(picture, expected=PICTURE):
    return np.abs(picture.astype(int) - expected)[1:-1, 1:-1].max()


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("padding", [0, 1, 7])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_with_any_padding_and_byte_order(encoding, padding, big_endian):
    picture = decode(encode(PICTURE, encoding, padding, big_endian))
    assert (picture.dtype, picture.shape) == (np.uint8, PICTURE.shape)
    tolerance = 0 if encoding.startswith(("rgb", "bgr", "mono")) else 4
    assert error(picture, PICTURE[..., [1, 1, 1]] if "mono" in encoding else PICTURE) <= tolerance


@pytest.mark.parametrize(("encoding", "planes"), [("nv12", 1.5), ("nv24", 3)])
def test_a_step_that_counts_both_planes(encoding, planes):
    assert error(decode(encode(PICTURE, encoding) | {"step": int(32 * planes)})) <= 4


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoding": "8UC3"}, "no channel order"),
        ({"encoding": "16UC1"}, "depth"),
        ({"encoding": "32FC1"}, "depth"),
        ({"encoding": "h264"}, "not known"),
        ({"step": 95}, "step"),
        ({"height": 25}, "cut short"),
        ({"width": 0}, "0x24"),
        ({"encoding": "yuyv", "width": 31}, "even size"),
    ],
)
def test_a_broken_frame_names_its_fault(changes, cause):
    with pytest.raises(ImageError, match=cause):
        decode(encode(PICTURE, "rgb8") | changes)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.sampled_from(ENCODINGS), st.integers(0, 8), st.integers(0, 8), st.integers(0, 70), st.integers(0, 600))
def test_any_header_gives_a_picture_or_an_image_error(encoding, width, height, step, size):
    fields = {"encoding": encoding, "width": width, "height": height, "step": step, "is_bigendian": 0}
    try:
        assert decode(fields | {"data": bytes(size)}).shape == (height, width, 3)
    except ImageError as refusal:
        assert str(refusal)


def compressed(picture, kind, label):
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, kind, quality=98)
    return SimpleNamespace(format=label, data=buffer.getvalue())


@pytest.mark.parametrize(
    ("kind", "label"), [("JPEG", "jpeg"), ("JPEG", "rgb8; jpeg compressed bgr8"), ("PNG", "bgr8; png compressed bgr8")]
)
def test_a_compressed_payload_is_an_ordinary_picture(kind, label):
    assert error(ros_images.decode_compressed(compressed(PICTURE, kind, label))) <= 6


def test_a_compressed_mosaic_is_demosaiced():
    mosaic = np.frombuffer(encode(PICTURE, "bayer_grbg8")["data"], np.uint8).reshape(24, 32)
    assert error(ros_images.decode_compressed(compressed(mosaic, "PNG", "bayer_grbg8; png compressed "))) <= 4


@pytest.mark.parametrize(("kind", "end"), [("JPEG", "jpeg compressed mono8"), ("PNG", "png compressed mono16")])
def test_a_mosaic_that_was_converted_to_grey_stays_as_it_is(kind, end):
    stripes = (60 + 120 * (COLUMNS % 2)).astype(np.uint8)  # as a mosaic, this would be strongly coloured
    found = ros_images.decode_compressed(compressed(stripes, kind, f"bayer_rggb8; {end}"))
    assert error(found, np.dstack([stripes] * 3)) <= 6


def test_depth_and_truncated_payloads_are_refused():
    with pytest.raises(ImageError, match="depth"):
        ros_images.decode_compressed(compressed(PICTURE, "PNG", "16UC1; compressedDepth png"))
    message = compressed(PICTURE, "JPEG", "jpeg")
    with pytest.raises(ImageError, match="cut short"):
        ros_images.decode_compressed(SimpleNamespace(format="jpeg", data=message.data[:-60]))


def test_against_debians_cv_bridge():
    environment = {"PYTHONPATH": str(ROOT)}
    found = subprocess.run([SYSTEM_PYTHON, "-c", "import cv_bridge, PIL"], env=environment, check=False).returncode == 0
    if not found and not os.environ.get("CI"):
        pytest.skip("Debian's python3-cv-bridge is not installed")
    noise = np.random.default_rng(0).integers(256, size=(8, 12, 3), dtype=np.uint8)
    encodings = [name for name in ENCODINGS if name not in ("uyvy", "yuyv", "yuv422_yuy2") and "nv" not in name]
    pairs = [[encode(noise, name), encode(noise, name, 5, big_endian=True)] for name in encodings]
    run = subprocess.run(
        [SYSTEM_PYTHON, "-c", CV_BRIDGE_SCRIPT],
        input=json.dumps(pairs, default=list),
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr
    for (tight, _), (reference, through_option) in zip(pairs, json.loads(run.stdout), strict=True):
        assert np.abs(decode(tight).astype(int) - reference).max() <= 2, tight["encoding"]
        assert through_option == reference, tight["encoding"]


@pytest.mark.skipif(importlib.util.find_spec("cv_bridge") is not None, reason="cv_bridge is installed")
def test_a_missing_cv_bridge_names_the_remedy():
    with pytest.raises(ConfigError, match="image_decoder:=builtin"):
        decoding.make_decoder("cv_bridge")
