"""Objects out of the node, and into it from a detector of the user's, over real DDS."""

import array

import numpy as np
import pytest
import toys
from builtin_interfaces.msg import Duration
from phier_ros.msg import ErrorCode, Instance, Objects
from phier_ros.srv import FindObjects, SaveExample, WatchPredicates
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from ros_rig import FALSE, LIFTED, SECOND, TRUE, UNKNOWN, raw, toy_rig, wait_until
from sensor_msgs.msg import Image, RegionOfInterest

from phier.core.observation import box_around
from phier.data.dataset import read_dataset
from phier_ros.client import Client

pytestmark = pytest.mark.usefixtures("ros")
BOX = [2.0, 3.0, 14.0, 15.0]


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return tmp_path_factory.mktemp("taught")


@pytest.fixture(scope="module")
def shared_rig(ros, toy_folder, taught):
    """A detector looks at the camera `first`, and sends what `rig.detect` makes of each image's header."""
    options = {"given_objects": "found", "given_names": "[blue box]", "teaching": True, "teaching_folder": taught}
    with toy_rig(toy_folder, cameras="[first, second]", max_frame_age=1, watch_period=0.05, **options) as rig:
        publisher, rig.detect = rig.node.create_publisher(Objects, "found", 10), lambda header: None

        def detect(image):
            if message := rig.detect(image.header):
                publisher.publish(message)

        rig.node.create_subscription(Image, "first", detect, qos_profile_sensor_data)
        with Client(rig.ready().node) as rig.caller:
            yield rig


@pytest.fixture
def rig(shared_rig):
    yield shared_rig
    shared_rig.detect = lambda header: None
    assert "Traceback" not in shared_rig.log


def sends(*instances, **fields):
    return lambda header: Objects(header=header, instances=instances, **fields)


def find(rig, *arguments, **options):
    return rig.caller.find(*arguments, not_before=Time(nanoseconds=rig.now() + SECOND // 10), timeout=60, **options)


def failure(rig, words):
    def ask():
        return rig.caller.find("red box", timeout=0.05)

    return wait_until(lambda: [reply.error_code] if words in (reply := ask()).message else None)[0]


def test_a_detector_that_has_yet_to_start_is_named(toy_folder, lifted):
    with toy_rig(toy_folder, given_objects="found") as rig, Client(rig.ready().node) as rig.caller:
        rig.play(raw(lifted[True]))
        assert failure(rig, f"none have arrived on {rig.namespace}/found (0 publishers)") == ErrorCode.ERROR_NO_FRAME
        rig.publisher(Objects, "found")
        assert failure(rig, "(1 publishers). Start the detector") == ErrorCode.ERROR_NO_FRAME


def test_find_returns_the_librarys_objects_and_those_of_each_answer(rig, toy, lifted):
    rig.play(raw(lifted[True]), topic="second")
    queries, view = [*LIFTED, "LeftOf(blue box, red box)", "Open("], toy.look(lifted[True])
    reply = find(rig, ["RedBox", "giraffe"], queries, camera="second")
    assert (reply.error_code, "giraffe" in reply.message) == (ErrorCode.OK, True)
    for ours, theirs in zip(reply.objects, [*view.objects("red box"), *view.objects("blue box")], strict=True):
        assert (str(ours), ours.position, np.array_equal(ours.mask, theirs.mask)) == (str(theirs), None, True)
        assert (*ours.box, ours.score) == pytest.approx((*theirs.box, theirs.score), abs=1e-3)
    assert [answer.truth for answer in reply] == [answer.truth for answer in view.ask(queries)]
    assert [list(map(str, one.objects)) for one in reply] == [["red box#1"], ["blue box#1", "red box#1"], []]
    bare = rig.call(FindObjects, "find", names=["red box", "giraffe"], camera="second", omit_masks=True).objects
    assert (bare.camera, bare.width, bare.names, len(bare.instances[0].mask)) == ("second", toys.SIZE, ["red box"], 0)
    assert sorted(map(str, find(rig, camera="second").objects)) == ["blue box#1", "red box#1"]


def test_a_find_that_cannot_be_done_has_no_objects_and_unknown_answers(rig, lifted):
    for fields in ({"names": ["cup)"]}, {"camera": "third"}, {"names": [f"part {one}" for one in range(1001)]}):
        reply = rig.call(FindObjects, "find", queries=LIFTED, **fields)
        assert (reply.error_code, reply.answers[0].state.truth) == (ErrorCode.ERROR_INVALID_REQUEST, UNKNOWN)
    rig.play(raw(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)), topic="second")
    find_now = {"names": ["red box"], "camera": "second"}
    reply = wait_until(lambda: "frame spoilt" in (one := rig.call(FindObjects, "find", **find_now)).message and one)
    assert (reply.error_code, reply.objects.names) == (ErrorCode.ERROR_BROKEN_FRAME, [])
    assert rig.call(FindObjects, "find", camera="second").error_code == ErrorCode.ERROR_BROKEN_FRAME


def test_the_objects_of_watched_facts_are_published_for_each_camera(rig, lifted):
    def heard_of(camera, condition):
        return wait_until(lambda: [one for one in heard if one.camera == camera and condition(one)])[0]

    rig.play(raw(lifted[True]), topic="second")
    heard = rig.listen(Objects, "objects")
    rig.call(WatchPredicates, "watch", queries=LIFTED)
    (instance,) = heard_of("second", lambda one: one.names == ["red box"] and one.instances[0].mask).instances
    assert len(instance.mask) == instance.mask_region.width * instance.mask_region.height
    assert not heard_of("first", lambda one: one.reason).names
    rig.play(None)
    assert not heard_of("second", lambda one: "stale frame" in one.reason).instances
    rig.call(WatchPredicates, "watch", queries=[])


def test_given_boxes_and_masks_replace_the_models_own_and_are_saved_with_an_example(rig, lifted, taught):
    region = RegionOfInterest(x_offset=40, y_offset=50, width=2, height=2)
    masked = Instance(name="red_box", mask_region=region, mask=array.array("B", [1, 0, 0, 255]))
    rig.play(raw(lifted[True]), topic="first")
    rig.detect = sends(masked, Instance(name="red box", box=BOX))
    reply = find(rig, "red box", "Visible(blue box)")
    left, right = sorted(reply.objects, key=lambda one: one.id)
    assert (list(left.box), box_around(right.mask), right.mask.sum()) == (BOX, (40, 50, 42, 52), 2)
    assert reply.answers[0].truth.value == FALSE
    rig.detect = sends(Instance(name="red box", box=BOX))
    assert len(find(rig, "red box").objects) == 1
    assert rig.call(SaveExample, "save_example", true_facts=LIFTED).message == ""
    assert list(read_dataset(taught / "examples")[0].boxes["red box"]) == BOX


def test_objects_that_come_late_meet_their_own_frame(rig, lifted):
    def edge(stamp):
        return float(stamp.nanosec % 40)

    def late(header):
        waiting.append(header)
        if len(waiting) > 4:
            old = waiting.pop(0)
            return Objects(header=old, instances=[Instance(name="red box", box=[edge(old.stamp), 0.0, 60.0, 9.0])])
        return None

    waiting, rig.detect = [], late
    rig.play(raw(lifted[True]), topic="first")
    for _ in range(3):
        moment, patience = Time(nanoseconds=rig.now()).to_msg(), Duration(sec=60)
        found = rig.call(FindObjects, "find", names=["red box"], not_before=moment, timeout=patience).objects
        assert found.instances[0].box[0] == edge(found.header.stamp)


@pytest.mark.parametrize(
    ("detect", "words"),
    [
        (sends(Instance(name="red box", box=[9.0, 9.0, 1.0, 1.0])), "red box, 9, 9, 1, 1, is reversed"),
        (sends(Instance(name="red box", box=[100.0, 0.0, 200.0, 9.0])), "outside the image"),
        (sends(Instance(name="red box", mask=[1, 1])), "has 2 bytes, for 0 x 0"),
        (sends(width=640, height=480), "a frame of 640 x 480"),
    ],
)
def test_bad_objects_are_refused_with_the_cause(rig, lifted, detect, words):
    rig.play(raw(lifted[True]), topic="first")
    rig.detect = detect
    assert failure(rig, words) == ErrorCode.ERROR_BROKEN_FRAME


def test_a_detector_that_stamps_wrongly_or_dies_gives_no_answers(rig, lifted):
    def restamped(header):
        header.stamp.nanosec ^= 1
        return Objects(header=header)

    rig.play(raw(lifted[True]), topic="first")
    rig.detect = sends()
    assert find(rig, "red box").error_code == ErrorCode.OK
    for rig.detect, words in ((restamped, "Copy the image's header"), (lambda _: None, "detector is still running")):
        assert failure(rig, words) == ErrorCode.ERROR_STALE_FRAME


def test_a_query_with_an_id_is_answered_from_the_first_camera_alone(rig, lifted):
    rig.detect = sends()
    rig.play_all({"first": raw(lifted[True]), "second": raw(lifted[False])})
    queries = [f"Lifted({wait_until(lambda: find(rig, 'red box').objects)[0]})", *LIFTED]
    reply = wait_until(lambda: not (one := rig.ask_now(queries)).message and one)
    assert [state.truth for state in reply.states] == [TRUE, UNKNOWN]
    rig.play(raw(lifted[False]), topic="second")
    reply = rig.ask_until(lambda reply: "first: stale" in reply.message, queries)
    assert [state.truth for state in reply.states] == [UNKNOWN, FALSE]
