"""Recordings of the RealSense SDK. The two fixtures are its own, of a software device: a box before a wall at 1 m."""

import struct
from types import SimpleNamespace

import numpy as np
import pytest
import zstandard
from PIL import Image
from rosbags import rosbag1
from scipy.spatial.transform import Rotation
from toys import ROOT

from phier.data.recordings.realsense import Calibration
from phier.data.ros_images import decode_image
from phier.data.ros_transports import unwrapped

BAGS = ROOT / "test" / "fixtures" / "bags"
DEPTH, COLOUR = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"


def rewritten(folder, change):
    """viewer.bag, with each message's bytes through `change`, which may drop it."""
    with rosbag1.Reader(BAGS / "viewer.bag") as reader, rosbag1.Writer(folder / "changed.bag") as writer:
        copies = {
            one.id: writer.add_connection(one.topic, one.msgtype, msgdef=one.msgdef.data, md5sum=one.digest)
            for one in reader.connections
        }
        for connection, time, data in reader.messages():
            if changed := change(connection.topic, data):
                writer.write(copies[connection.id], time, changed)
    return folder / "changed.bag"


@pytest.mark.parametrize("bag", ["viewer.bag", "viewer.db3"])
def test_the_viewers_depth_is_aligned_and_in_its_own_unit(run, caplog, bag):
    samples = run("bag", BAGS / bag)
    assert ([one.intrinsics for one in samples], caplog.text) == ([(60, 60, 31.5, 23.5)] * 3, "")
    depth = np.asarray(Image.open(samples[1].depth))
    rows, columns = np.nonzero(depth == 800)
    assert np.unique(depth).tolist() == [800, 1000]
    # The box is at 14, 16, 29, 31 as recorded, with a focal length of 38, and 15 mm to the side.
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == pytest.approx((5, 11, 29, 36), abs=1)


def test_an_older_sdk_has_the_unit_only_among_the_options(run, tmp_path):
    def change(topic, data):
        unit = struct.pack("<f", 0.00025)
        return data[:-4] if topic.endswith("image/data") else unit if topic.endswith("Units/value") else data

    assert np.max(Image.open(run("bag", rewritten(tmp_path, change))[0].depth)) == 250


def test_depth_that_cannot_be_aligned_is_never_paired_as_it_is(run, tmp_path, caplog):
    samples = run("bag", rewritten(tmp_path, lambda topic, data: None if "/tf/" in topic else data))
    assert ([one.depth for one in samples], "does not say where" in caplog.text) == ([None] * 3, True)


def test_a_point_lands_where_the_turned_colour_camera_sees_it():
    calibration, turn, shift = Calibration(), Rotation.from_euler("y", 5, degrees=True), np.array([0.05, 0.02, 0])
    for stream, columns, offset, focal in ((DEPTH, np.eye(3), 0 * shift, 50), (COLOUR, turn.as_matrix().T, shift, 100)):
        pose = f"rotation={','.join(map(str, columns.ravel()))};translation={','.join(map(str, offset))}"
        lens = f"width=101;height=81;fx={focal};fy={focal};ppx=50;ppy=40"
        for topic, text in {"tf/ref_0": pose, "camera_info": lens}.items():
            calibration.add(f"{stream}/{topic}", 0, SimpleNamespace(data=text))
    metres = np.full((81, 101), 2, np.float32)
    metres[45, 40] = 0.5
    aligned = calibration.aligned(metres, f"{DEPTH}/image/data", f"{COLOUR}/image/data", (101, 81))
    x, y, z = turn.apply([-0.1, 0.05, 0.5]) + shift
    assert np.argwhere(aligned < 1).mean(0) == pytest.approx([40 + 100 * y / z, 50 + 100 * x / z], abs=0.5)
    assert np.nanmin(aligned) == pytest.approx(z)
    assert np.isnan(aligned).mean() < 0.01


def test_yuyv_that_the_sdk_packed():
    data = zstandard.compress(bytes([235, 128] * 8))
    message = SimpleNamespace(header=None, format="YUYV; zstd; 4x2 step=8", data=data)
    assert np.array_equal(decode_image(unwrapped(message)), np.full((2, 4, 3), 255))
