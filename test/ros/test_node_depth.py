"""Depth, CameraInfo and up into the node, and places in metres out of it, over real DDS."""

import json
from contextlib import contextmanager

import numpy as np
import pytest
from depth_messages import FRAME, depth_fields, info_fields
from depth_scenes import shoot
from diagnostic_msgs.msg import DiagnosticStatus
from phier_ros.msg import ErrorCode, Objects
from phier_ros.srv import SaveExample, WatchPredicates
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from ros_rig import LIFTED, SECOND, image_message, raw, toy_rig, wait_until
from sensor_msgs.msg import CameraInfo
from visualization_msgs.msg import Marker, MarkerArray

from phier.cli import main
from phier.core.depth import read_depth
from phier.data.dataset import read_dataset
from phier_ros.client import Client

pytestmark = pytest.mark.usefixtures("ros")
SHOT = shoot()
SIDEWAYS = SHOT.turned(1)
COLOUR, DEPTH, INFO = "rgbd/color/image_raw", "rgbd/aligned_depth_to_color/image_raw", "rgbd/color/camera_info"


def framed(message, frame_id=FRAME):
    message.header.frame_id = frame_id
    return message


def depth_message(values=SHOT.millimetres, frame_id=FRAME):
    return framed(image_message(depth_fields(values)), frame_id)


def camera(**changes):
    messages = {"colour": framed(raw(SHOT.picture)), "depth": depth_message()}
    messages |= {"info": framed(CameraInfo(**info_fields(SHOT))), **changes}
    return {topic: one for topic, one in zip((COLOUR, DEPTH, INFO), messages.values(), strict=True) if one}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return tmp_path_factory.mktemp("taught")


@contextmanager
def started(toy_folder, taught):
    """The first camera is remapped as the launch file does it. The second has no depth. The third lies on its side."""
    options = {"cameras": "[image, plain/image, side/image]", "depths": "[depth, '', side/depth]"}
    options |= {"up": [0.0] * 6 + list(SIDEWAYS.up), "depth_scale": [0.001, 0.001, 0.00025]}
    options |= {"max_frame_age": 1, "watch_period": 0.05, "teaching": True, "teaching_folder": taught}
    with (
        toy_rig(toy_folder, "-r", f"image:={COLOUR}", "-r", f"depth:={DEPTH}", **options) as rig,
        Client(rig.ready().node) as rig.caller,
    ):
        yield rig


@pytest.fixture(scope="module")
def shared_rig(ros, toy_folder, taught):
    with started(toy_folder, taught) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    yield shared_rig
    assert "Traceback" not in shared_rig.log


def found(rig, condition=lambda reply: not reply.message, **options):
    def find():
        reply = rig.caller.find("red box", LIFTED, Time(nanoseconds=rig.now() + SECOND // 10), 60, **options)
        return [reply] if not reply.error_code and condition(reply) else None

    return wait_until(find)[0]


def check_colour_alone(rig, toy, words):
    reply = found(rig, lambda reply: words in reply.message)
    assert ("colour alone" in reply.message, reply.objects[0].position) == (True, None)
    assert reply.answers[0].probability == pytest.approx(toy.ask(SHOT.picture, LIFTED)[0].probability, abs=1e-3)


def test_depth_and_camera_info_that_never_came_are_named(toy_folder, toy, tmp_path):
    with started(toy_folder, tmp_path) as rig:
        rig.play_all(camera(depth=None, info=None))
        check_colour_alone(rig, toy, f"no depth has arrived on {rig.namespace}/{DEPTH}")
        rig.play_all(camera(info=None))
        check_colour_alone(rig, toy, f"{rig.namespace}/{INFO}")
        status, _ = rig.status("camera image")
        assert (status.level, "no CameraInfo" in status.message) == (DiagnosticStatus.WARN, True)
        assert "no CameraInfo" in rig.caller.ask(LIFTED).message
        assert "Traceback" not in rig.log


def test_find_gives_the_librarys_places(rig, toy):
    rig.play_all(camera(), delays={DEPTH: SECOND // 100})
    (ours,) = found(rig).objects
    (theirs,) = toy.look(SHOT.picture, None, SHOT.millimetres, SHOT.intrinsics).objects("red box")
    assert ours.position == pytest.approx(theirs.position)
    for mine, wanted in zip(ours.extent, theirs.extent, strict=True):
        np.testing.assert_allclose(mine, wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "delay", "words"),
    [
        ({}, 3 * SECOND, "s late by its stamp"),
        ({"depth": None}, 0, "still running"),
        ({"depth": depth_message(frame_id="depth_optical_frame")}, 0, "not registered"),
        ({"depth": depth_message(0 * SHOT.millimetres)}, 0, "all holes"),
        ({"depth": depth_message(np.roll(SHOT.millimetres, 7, 1))}, 0, "pixels right"),
    ],
    ids=["late", "dead", "unregistered", "holes", "shifted"],
)
def test_depth_that_will_not_do_leaves_colour_until_it_is_mended(rig, toy, changes, delay, words):
    rig.play_all(camera())
    found(rig)
    rig.play_all(camera(**changes), delays={DEPTH: delay})
    check_colour_alone(rig, toy, words)
    rig.play_all(camera())
    assert found(rig).objects[0].position


def test_a_named_camera_on_its_side_with_a_latched_camera_info(rig, toy):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    rig.node.create_publisher(CameraInfo, "side/camera_info", latched).publish(CameraInfo(**info_fields(SIDEWAYS)))
    side = {"side/image": framed(raw(SIDEWAYS.picture)), "side/depth": depth_message(4 * SIDEWAYS.millimetres)}
    rig.play_all(side | camera(colour=framed(raw(SHOT.picture[::-1]))))
    assert found(rig, camera="side/image").objects[0].position == pytest.approx(SIDEWAYS.middle("red box"), abs=0.02)
    (ours,), (theirs,) = rig.caller.ask(LIFTED, camera="side/image"), toy.ask(SHOT.picture, LIFTED, **SHOT.geometry)
    assert ours.probability == pytest.approx(theirs.probability, abs=1e-3)
    (by_topic,) = rig.caller.ask(LIFTED, camera=f"{rig.namespace}/side/image")
    assert by_topic.probability == pytest.approx(ours.probability, abs=1e-3)
    assert rig.caller.ask(LIFTED, camera="fourth").error_code == ErrorCode.ERROR_INVALID_REQUEST


def test_a_camera_whose_up_the_depth_contradicts_is_refused(rig):
    other_way = shoot(pitch=20, height=0.3).turned(3)
    side = {"side/image": raw(other_way.picture), "side/depth": depth_message(4 * other_way.millimetres)}
    side["side/camera_info"] = CameraInfo(**info_fields(other_way))
    rig.play_all({topic: framed(one) for topic, one in side.items()})
    replies = iter(lambda: rig.caller.ask(LIFTED, camera="side/image", timeout=0.1), None)
    (reply,) = wait_until(lambda: [one] if "by the parameter, up" in (one := next(replies)).message else None)
    assert (reply.error_code, reply.answers[0].truth.name) == (ErrorCode.ERROR_BROKEN_FRAME, "UNKNOWN")
    assert wait_until(lambda: "away from gravity" in rig.status("camera side/image")[0].message)


def test_a_body_frames_places_are_along_its_own_axes(toy_folder, toy):
    topics = {"cameras": f"[{COLOUR}]", "depths": f"[{DEPTH}]"}
    with toy_rig(toy_folder, frame_axes="body", **topics) as rig, Client(rig.ready().node) as rig.caller:
        rig.play_all(camera())
        (ours,) = found(rig).objects
    (theirs,) = toy.look(SHOT.picture, None, SHOT.millimetres, SHOT.intrinsics).objects("red box")
    right, down, forward = theirs.position
    assert ours.position == pytest.approx((forward, -right, -down))
    assert ours.extent.axes[2] == pytest.approx((-0.643, 0, 0.766), abs=0.01)  # it looks 40 degrees down


def test_watched_objects_and_true_relations_are_published_in_space(rig, toy):
    shot = shoot({"red box": ((-0.2, 0.55, 0), (-0.1, 0.65, 0.1)), "blue box": ((0.1, 0.55, 0), (0.2, 0.65, 0.1))})
    rig.play_all(camera(colour=framed(raw(shot.picture)), depth=depth_message(shot.depth)))
    objects, arrays = rig.listen(Objects, "objects"), rig.listen(MarkerArray, "markers")
    queries = ["LeftOf(red box, blue box)", "LeftOf(blue box, red box)", "not LeftOf(blue box, red box)"]
    rig.call(WatchPredicates, "watch", queries=queries)
    clear, *markers = wait_until(lambda: [one.markers for one in arrays if len(one.markers) == 7])[0]
    wait_until(lambda: [one for one in objects if one.instances and one.instances[0].has_position])
    rig.call(WatchPredicates, "watch", queries=[])
    assert (clear.action, {one.header.frame_id for one in markers}) == (Marker.DELETEALL, {FRAME})
    assert [one.text for one in markers if one.text] == ["red box#1", "blue box#1", "LeftOf"]
    assert all(0 < one.scale.x < one.scale.z for one in markers if one.text)  # the width of a space
    (arrow,) = (one for one in markers if one.type == Marker.ARROW)
    assert [one.x for one in arrow.points] == pytest.approx([-0.15, 0.15], abs=0.03)
    assert [one.scale.z for one in markers if one.type == Marker.CUBE] == pytest.approx([0.1, 0.1], abs=0.03)


def test_an_example_is_saved_with_its_depth(rig, taught):
    rig.play_all(camera())
    found(rig)
    for _ in range(2):
        assert rig.call(SaveExample, "save_example", true_facts=LIFTED).message == ""
    (sample,) = read_dataset(taught / "examples")
    assert (sample.intrinsics, len((taught / "examples/labels.jsonl").read_text().splitlines())) == (SHOT.intrinsics, 1)
    np.testing.assert_allclose(read_depth(sample.depth, *SHOT.depth.shape[::-1]), SHOT.depth, atol=0.001)


def test_the_doctor_checks_depth_and_up(rig, toy_folder, capsys):
    rig.play_all(camera())
    topics = ["--topic", f"{rig.namespace}/{COLOUR}", "--depth-topic", f"{rig.namespace}/{DEPTH}"]
    main(["doctor", "--model", str(toy_folder), *topics, "--seconds", "1", "--json"])
    depth, up = json.loads(capsys.readouterr().out)[-2:]
    assert (depth["status"], "150, 140, 81.5, 57.5" in depth["message"]) == ("ok", True)
    assert (up["status"], "40 degrees down" in up["message"]) == ("ok", True)
