"""The service, called across processes over real DDS."""

import math
import re
import signal
import time

import numpy as np
import pytest
import toys
from diagnostic_msgs.msg import DiagnosticStatus
from encoding import encode
from phier_ros.msg import ErrorCode
from PIL import Image as Picture
from rcl_interfaces.srv import DescribeParameters
from ros_rig import (
    FALSE,
    LIFTED,
    PATIENCE,
    SECOND,
    TRUE,
    UNKNOWN,
    Rig,
    check_failure,
    image_message,
    raw,
    toy_rig,
    wait_until,
)
from sensor_msgs.msg import Image

import phier
from phier.core.images import read_image
from phier.core.query import Fact
from phier.storage.shipped import CONFIG
from phier_ros.common.parameters import NodeSettings

OPEN = ["Open(drawer)"]
# The node as beside Nav2. Its package `bond` has no wheel, so the heartbeats go to the log.
BONDED = """
import sys, types
from rclpy.node import Node
from phier_ros.classifier import main
sys.modules["bond.msg"], create = types.SimpleNamespace(Status=dict), Node.create_publisher
def publisher(node, kind, topic, *more, **options):
    log = lambda one: print("beat", topic, one["id"], one["instance_id"], one["active"], flush=True)
    return types.SimpleNamespace(publish=log) if kind is dict else create(node, kind, topic, *more, **options)
Node.create_publisher = publisher
main()
"""

pytestmark = pytest.mark.usefixtures("ros")


@pytest.fixture(scope="module")
def shared_rig(ros, calvin):
    """Loading `calvin` here first means that the node does not have to download the backbone."""
    with Rig(model="calvin", max_frame_age=1, use_arrival_time=True) as rig:
        assert rig.ready().set("use_arrival_time", False).successful  # now a test may turn it on
        yield rig


@pytest.fixture
def rig(shared_rig):
    yield shared_rig
    shared_rig.play(None)
    assert shared_rig.process.poll() is None


@pytest.fixture(scope="module")
def drawer(frames):
    """A 200x200 picture with the drawer open, and one with it closed."""
    pictures = [(frame.facts.get(Fact("Open", ("drawer",))), read_image(frame.image)) for frame in frames]
    return {
        wanted: next(one for label, one in pictures if label is wanted and len(one) == 200) for wanted in (True, False)
    }


@pytest.fixture
def box():
    return raw(toys.draw_boxes(np.random.default_rng(0))[0])


def test_the_message_and_the_library_agree_on_truth_values():
    assert (
        [truth.value for truth in (phier.Truth.UNKNOWN, phier.Truth.TRUE, phier.Truth.FALSE)]
        == [UNKNOWN, TRUE, FALSE]
        == [0, 1, 2]
    )


def test_answers_match_the_library_in_order_and_bad_queries_spoil_nothing(rig, calvin, frames):
    queries = ["Open(", "Zorp(drawer)", "", "OnTop(cup, table)", *map(str, frames[0].facts)]
    message = raw(read_image(frames[0].image))
    message.header.frame_id = "static_camera"
    rig.play(message)
    reply, expected = rig.ask_now(queries), calvin.ask(frames[0].image, queries)
    assert (reply.error_code, reply.message) == (ErrorCode.OK, "")
    assert [(one.query, one.truth, one.reason) for one in reply.states] == [
        (one.query, one.truth.value, one.reason) for one in expected
    ]
    assert [one.probability for one in reply.states] == pytest.approx(
        [one.probability for one in expected], abs=1e-3, nan_ok=True
    )
    assert {TRUE, FALSE, UNKNOWN} == {one.truth for one in reply.states}
    assert all(one.header == reply.states[0].header and one.header.frame_id == "static_camera" for one in reply.states)
    assert (rig.ask_now([]).error_code, list(rig.ask_now([]).states)) == (ErrorCode.OK, [])


@pytest.mark.parametrize("encoding", ["mono8", "mono16"])
def test_a_grey_camera_works_but_the_calvin_model_wants_colour(rig, drawer, encoding):
    rig.play(raw(drawer[True], encoding))
    reply = rig.ask_now(OPEN)
    assert (reply.error_code, reply.states[0].truth) == (ErrorCode.OK, UNKNOWN)
    assert reply.states[0].probability > 0.5


def test_one_backbone_pass_serves_while_the_frame_stays_the_same(rig, drawer):
    rig.play(raw(drawer[True]))
    rig.ask_now(OPEN)
    passes = int(rig.status("model")[1]["backbone_passes"])
    replies = [rig.result(future) for future in [rig.send(OPEN, timeout=10) for _ in range(30)]]
    assert {reply.states[0].truth for reply in replies} == {TRUE}
    rig.play(raw(drawer[False]))
    rig.ask_now(OPEN * 50)
    model, values = rig.status("model")
    assert (model.level, int(values["backbone_passes"])) == (DiagnosticStatus.OK, passes + 1)
    camera, values = rig.status("camera")
    assert (camera.level, values["size"], values["encoding"]) == (DiagnosticStatus.OK, "200x200", "rgb8")


def test_a_call_that_waits_for_a_later_frame_holds_up_nobody(rig, drawer):
    rig.play(raw(drawer[True]))
    rig.ask_now(OPEN)
    moment = rig.now() + 3 * SECOND
    waiting = rig.send(OPEN, moment, timeout=30)
    assert rig.ask(OPEN).states[0].truth == TRUE
    assert not waiting.done()
    rig.play(raw(drawer[False]))
    state = rig.result(waiting).states[0]
    assert state.truth == FALSE
    assert state.header.stamp.sec * SECOND + state.header.stamp.nanosec >= moment
    check_failure(rig.ask(OPEN, rig.now() + 60 * SECOND, timeout=0.3), ErrorCode.ERROR_STALE_FRAME, "not_before")


def test_a_camera_that_dies_and_returns_at_1080p(rig, drawer):
    rig.play(raw(drawer[True]))
    rig.ask_now(OPEN)
    rig.play(None)
    time.sleep(1.2)  # past max_frame_age, so the very next reply must fail
    check_failure(rig.ask(OPEN, timeout=0.1), ErrorCode.ERROR_STALE_FRAME, "max_frame_age")
    rig.ask_until(lambda reply: "camera is still running" in reply.message)
    assert rig.status("camera")[0].level == DiagnosticStatus.ERROR
    rig.play(raw(np.asarray(Picture.fromarray(drawer[False]).resize((1920, 1080)))))
    assert rig.ask_now(OPEN).states[0].truth == FALSE


@pytest.mark.parametrize(("changes", "cause"), [({"height": 300}, "cut short"), ({"encoding": "16UC1"}, "depth")])
def test_a_broken_frame_is_not_answered_from_the_last_good_one(rig, drawer, changes, cause):
    rig.play(raw(drawer[True]))
    rig.ask_now(OPEN)
    rig.play(image_message(encode(drawer[True], "rgb8") | changes))
    check_failure(rig.ask_until(lambda reply: reply.error_code), ErrorCode.ERROR_BROKEN_FRAME, cause)


@pytest.mark.parametrize(("shift", "cause"), [(-100, "use_sim_time"), (100, "in the future")])
def test_late_and_future_stamps_are_named_and_can_be_overridden(rig, drawer, shift, cause):
    rig.play(raw(drawer[True]), stamp=lambda now: now + shift * SECOND)
    check_failure(rig.ask_until(lambda reply: cause in reply.message), ErrorCode.ERROR_STALE_FRAME, "use_arrival_time")
    assert rig.set("use_arrival_time", True).successful
    try:
        assert rig.ask_now(OPEN).states[0].truth == TRUE
    finally:
        rig.set("use_arrival_time", False)


def test_zero_stamps_serve_any_fresh_frame_but_not_not_before(rig, drawer):
    rig.play(raw(drawer[False]), stamp=lambda _: 0)
    assert (
        rig.ask_until(lambda reply: not reply.error_code and not reply.states[0].header.stamp.sec).states[0].truth
        == FALSE
    )
    check_failure(rig.ask(OPEN, rig.now(), timeout=0.2), ErrorCode.ERROR_STALE_FRAME, "zero stamp")


def test_a_negative_timeout_is_refused(rig):
    check_failure(rig.ask(OPEN, timeout=-1), ErrorCode.ERROR_INVALID_REQUEST, "timeout")


def test_parameters_are_described_and_validated(rig):
    descriptors = rig.call(DescribeParameters, "describe_parameters", names=list(NodeSettings.model_fields)).descriptors
    assert len(descriptors) == len(NodeSettings.model_fields)
    assert all(one.description and one.type for one in descriptors)
    assert rig.set("default_timeout", 2).successful
    for name, value, cause in [
        ("max_frame_age", -1.0, "greater than 0"),
        ("max_frame_age", math.nan, "max_frame_age"),
        ("max_frame_age", "long", "valid number"),
        ("watch_confirmations", 1, "no lower than 2"),
        ("image_decoder", "opencv", "builtin"),
        ("model", "other", "clean up"),
    ]:
        result = rig.set(name, value)
        assert not result.successful
        assert cause in result.reason


def test_silence_names_the_topic_the_publishers_and_the_mismatch(toy_folder, box):
    with toy_rig(toy_folder, "-r", "image:=camera", image_reliability="reliable") as rig:
        check_failure(
            rig.ready().ask(LIFTED, timeout=0.1), ErrorCode.ERROR_NO_FRAME, f"{rig.namespace}/camera (0 publishers)"
        )
        rig.play(box, topic="camera")
        rig.publisher(Image, "camera/compressed")
        reply = rig.ask_until(
            lambda reply: "not sensor_msgs/msg/CompressedImage" in reply.message and "QoS" in reply.message
        )
        check_failure(reply, ErrorCode.ERROR_NO_FRAME, "1 publisher; QoS mismatch")


def test_lifecycle_under_a_manager(toy_folder, box, tmp_path):
    def bonds(active):
        return set(re.findall(rf"beat bond phier (\S+) {active}", rig.log))

    options = {"autostart": "false", "program": ("-c", BONDED)}
    with toy_rig(tmp_path / "late", "--params-file", str(CONFIG / "classifier.yaml"), **options) as rig:
        rig.play(box)
        assert not rig.transition("configure")
        assert "there is no model" in rig.status("model")[0].message
        assert all(rig.set("model", name).successful for name in ("calvin", str(tmp_path / "late")))
        (tmp_path / "late").symlink_to(toy_folder)
        assert rig.transition("configure")
        assert not (rig.client.service_is_ready() or bonds(True))
        assert rig.transition("activate")
        first = wait_until(lambda: bonds(True))
        assert rig.ready().ask_now(LIFTED).error_code == ErrorCode.OK

        waiting = rig.send(LIFTED, rig.now() + 1000 * SECOND, timeout=1000)
        rig.ask_now(LIFTED)
        assert rig.transition("deactivate")
        check_failure(rig.result(waiting), ErrorCode.ERROR_INACTIVE, "not active")
        check_failure(rig.ask(LIFTED), ErrorCode.ERROR_INACTIVE, "not active")
        assert wait_until(lambda: bonds(False)) == first
        assert all(map(rig.transition, ["cleanup", "configure", "activate"]))
        wait_until(lambda: bonds(True) > first)
        assert rig.ask_now(LIFTED).error_code == ErrorCode.OK


def test_a_signal_while_loading_ends_the_node_quietly():
    with Rig(model="calvin", cold=True) as rig:
        wait_until(lambda: "loading" in rig.log)
        rig.process.send_signal(signal.SIGINT)
        assert rig.process.wait(PATIENCE) == 0
        assert "Traceback" not in rig.log


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "nowhere"}, "there is no model"),
        ({"device": "cuda:63"}, "CUDA devices"),
        ({"max_frame_age": 0, "cold": True}, "max_frame_age"),
        ({"autostart": 3}, "wrong type"),
    ],
)
def test_a_node_that_cannot_start_says_why_and_fails(options, cause):
    with Rig(**options) as rig:
        assert rig.process.wait(PATIENCE) == 1
        assert cause in rig.log
        assert "Traceback" not in rig.log
