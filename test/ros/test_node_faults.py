"""Whatever happens, a call gets a right answer or UNKNOWN with the cause. test_node.py has the cameras' faults."""

import itertools
import re
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from encoding import ENCODINGS
from phier_ros.msg import ErrorCode
from processes import Program
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.time import Time
from ros_rig import FALSE, LIFTED, PATIENCE, SECOND, TRUE, UNKNOWN, check_failure, compressed, raw, toy_rig, wait_until
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from phier_ros.answering.worker import MAX_WAITING_CALLS
from phier_ros.common.parameters import NodeSettings
from phier_ros.common.queries import MAX_QUERIES

pytestmark = pytest.mark.usefixtures("ros")
NOT_FINITE, FULL, SLOW = 1, 2, 3

# The node, with a model that has the fault which a picture's first pixel names.
FAULTY = f"""
import sys, time, torch
from phier.perception.perceiver import Perceiver
from phier_ros.classifier import main
encode = Perceiver.features
def faulty(self, picture):
    features, fault = encode(self, picture), picture[0, :, 0, 0].max()
    if fault == {NOT_FINITE}:
        features.patches.fill_(torch.nan)
    if fault == {FULL}:
        raise torch.cuda.OutOfMemoryError
    if fault == {SLOW}:
        print("inferring", file=sys.stderr, flush=True)
        time.sleep(0.5)
    return features
Perceiver.features = faulty
main()
"""
# The node, with an executor that is nearly always between listing its subscriptions and waiting on them.
DAWDLING = """
import gc, sys, time
from rclpy.event_handler import EventHandler
from phier_ros.classifier import main
add = EventHandler.add_to_wait_set
def dawdling(self, wait_set):
    print("collecting garbage:", gc.isenabled(), file=sys.stderr, flush=True)
    time.sleep(0.02)
    add(self, wait_set)
EventHandler.add_to_wait_set = dawdling
main()
"""
VANISHING = """
import os, sys, rclpy
from phier_ros.client import Client
rclpy.init(args=[])
client = Client(name=sys.argv[1])
assert client.wait_until_ready(60)
client.ask_async("Lifted(red box)", client.now() + rclpy.duration.Duration(seconds=1), 10)
client.ask("Lifted(red box)")  # so the call before it has arrived
os._exit(0)
"""


@pytest.fixture(scope="module")
def rig(ros, toy_folder):
    with toy_rig(toy_folder, program=("-c", FAULTY), max_frame_age=1000) as rig:
        assert rig.ready().set("max_frame_age", NodeSettings().max_frame_age).successful  # a test may raise it again
        yield rig


def marked(picture, fault):
    copy = picture.copy()
    copy[0, 0] = fault
    return copy


def check_serves(rig, lifted):
    rig.play(raw(lifted[True]))
    assert rig.ask_now(LIFTED).states[0].truth == TRUE


@contextmanager
def simulated_time(rig):
    """Gives the message that is published on /clock meanwhile."""
    clock, publisher = Clock(), rig.publisher(Clock, "/clock")
    timer = rig.node.create_timer(0.02, lambda: publisher.publish(clock))
    assert rig.set("use_sim_time", True).successful
    try:
        yield clock
    finally:
        timer.cancel()
        rig.set("use_sim_time", False)


def test_a_camera_that_changes_to_every_colour_encoding_and_jpeg(rig, lifted):
    encodings = [name for name in ENCODINGS if "mono" not in name]
    for index, encoding in enumerate([*encodings, "jpeg"]):
        holds = bool(index % 2)
        rig.play(compressed(lifted[holds], "jpeg") if encoding == "jpeg" else raw(lifted[holds], encoding, 3, True))
        assert rig.ask_now(LIFTED).states[0].probability == pytest.approx(float(holds), abs=0.25), encoding


@pytest.mark.parametrize("level", [2, 253])
def test_black_and_saturated_frames_show_nothing(rig, level):
    rig.play(raw(np.random.default_rng(0).integers(level - 2, level + 3, (48, 64, 3), np.uint8) | np.uint8(4)))
    for state in rig.ask_now([*LIFTED, f"not {LIFTED[0]}"]).states:
        assert (state.truth, "blank" in state.reason) == (UNKNOWN, True)


@pytest.mark.parametrize(("fault", "cause"), [(NOT_FINITE, "not a number"), (FULL, "out of memory")])
def test_a_failing_model_is_an_error_reply_and_the_next_frame_is_served(rig, lifted, fault, cause):
    check_serves(rig, lifted)
    rig.play(raw(marked(lifted[False], fault)))  # a scene that has changed, so the model runs
    check_failure(rig.ask_now(LIFTED), ErrorCode.ERROR_INTERNAL, cause)
    assert cause in rig.status("model")[0].message
    check_serves(rig, lifted)


def test_a_client_that_vanishes_harms_no_other(rig, lifted):
    check_serves(rig, lifted)
    calls = int(rig.status("model")[1]["calls"])
    with Program("-c", VANISHING, f"{rig.namespace}/phier") as caller:
        assert caller.process.wait(PATIENCE) == 0
    wait_until(lambda: int(rig.status("model")[1]["calls"]) == calls + 2)
    check_serves(rig, lifted)


def test_waiting_calls_share_a_frame_unless_they_need_a_later_one(rig, lifted):
    message, shades = raw(marked(lifted[True], SLOW)), itertools.count()

    def stamp(now):  # no two frames are alike
        message.data[3] = next(shades) % 256
        return now

    rig.play(message, stamp)
    moment = rig.now() + SECOND
    calls = [rig.send(LIFTED, moment + delay, 60) for delay in [0] * 6 + [SECOND // 4]]
    states = [rig.result(call).states[0] for call in calls]
    *shared, late = (Time.from_msg(state.header.stamp).nanoseconds for state in states)
    assert {state.truth for state in states} == {TRUE}
    assert len(set(shared)) <= 2  # a frame may arrive while the node goes through the calls
    assert (min(shared) >= moment, late >= moment + SECOND // 4) == (True, True)


def test_past_the_limits_calls_are_refused_and_all_are_answered(rig, lifted):
    check_serves(rig, lifted)
    reply = rig.ask(LIFTED * (MAX_QUERIES + 1))
    assert (reply.error_code, len(reply.states)) == (ErrorCode.ERROR_INVALID_REQUEST, MAX_QUERIES + 1)
    assert "longer than" in rig.ask(["not " * 10**5 + LIFTED[0]]).states[0].reason
    rig.play(None)
    moment = rig.now() + SECOND // 2
    calls = [rig.send(LIFTED, moment, 100) for _ in range(MAX_WAITING_CALLS + 5)]
    check_failure(rig.result(calls[-1]), ErrorCode.ERROR_BUSY, "busy")
    rig.play(raw(lifted[False]))
    assert [rig.result(call).states[0].truth for call in calls] == [FALSE] * MAX_WAITING_CALLS + [UNKNOWN] * 5


def test_simulated_time_that_is_missing_stands_still_or_jumps_back(rig, lifted):
    assert rig.set("use_sim_time", True).successful
    rig.play(raw(lifted[True]), stamp=lambda _: 50 * SECOND)
    rig.ask_until(lambda reply: "/clock is silent" in reply.message, LIFTED)
    with simulated_time(rig) as clock:
        clock.clock.sec = 50
        rig.ask_until(lambda reply: reply.error_code == ErrorCode.OK, LIFTED, not_before=50 * SECOND)
        check_failure(rig.ask(LIFTED, 51 * SECOND, timeout=0.2), ErrorCode.ERROR_STALE_FRAME, "not_before")
        rig.play(None)
        assert rig.set("max_frame_age", 1000).successful
        time.sleep(0.3)
        clock.clock.sec = 10
        rig.ask_until(lambda reply: "jumped back" in reply.message, LIFTED)
    assert rig.set("max_frame_age", NodeSettings().max_frame_age).successful


def test_a_bag_that_is_replayed_in_a_loop(rig, lifted, tmp_path):
    start, story = 10**18, [True, True, False]
    with rosbag2.Writer(tmp_path / "bag", version=9) as bag:
        topic = bag.add_connection("image", "sensor_msgs/msg/Image", typestore=get_typestore(Stores.LATEST))
        for index, holds in enumerate(story):
            bag.write(topic, start + index * SECOND, serialize_message(raw(lifted[holds])))
    rig.play(raw(lifted[True]), lambda _: start)
    rig.ask_until(lambda reply: "use_sim_time:=true" in reply.message, LIFTED)
    with simulated_time(rig) as clock:
        for _ in range(2):
            with rosbag2.Reader(tmp_path / "bag") as bag:
                for (_, stamp, data), holds in zip(bag.messages(), story, strict=True):
                    clock.clock = Time(nanoseconds=stamp).to_msg()
                    rig.play(deserialize_message(bytes(data), Image), lambda _, stamp=stamp: stamp)
                    reply = rig.ask_until(
                        lambda reply: reply.states[0].header.stamp == clock.clock, LIFTED, not_before=stamp
                    )
                    assert reply.states[0].truth == (TRUE if holds else FALSE)


def test_every_transition_during_a_query(toy_folder, lifted):
    steps = [["configure"], ["activate"], ["cleanup"], ["deactivate", "activate"]]
    steps += [["deactivate", "cleanup", "configure", "activate"], ["shutdown"]]
    with toy_rig(toy_folder, program=("-c", FAULTY)) as rig:
        rig.ready()
        for turn, labels in enumerate(steps):
            holds = bool(turn % 2)  # a still scene would not run the model
            rig.play(raw(marked(lifted[holds], SLOW)))
            running, waiting = (rig.send(LIFTED, rig.now() + SECOND // 10 + delay, 4) for delay in (0, SECOND))
            wait_until(lambda turn=turn: rig.log.count("inferring") > turn)
            assert all(map(rig.transition, labels)) == (turn >= 3)
            for reply in map(rig.result, (running, waiting)):
                right = [(0, TRUE if holds else FALSE), (ErrorCode.ERROR_INACTIVE, UNKNOWN)]
                assert (reply.error_code, reply.states[0].truth) in right
        check_failure(rig.ask(LIFTED), ErrorCode.ERROR_INACTIVE, "not active")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_inference_ends_the_node_quietly_with_every_call_answered(toy_folder, lifted, number):
    with toy_rig(toy_folder, "-r", "image:=camera/compressed", program=("-c", FAULTY)) as rig:
        rig.ready().play(compressed(lifted[True], "jpeg"), topic="camera/compressed")
        waiting = rig.send(LIFTED, rig.now() + 1000 * SECOND, timeout=1000)
        assert rig.ask_now(LIFTED).states[0].truth == TRUE
        maps = Path(f"/proc/{rig.process.pid}/maps").read_text()
        segments = set(map(Path, re.findall(r"/dev/shm/fastrtps_[0-9a-f]{16}$", maps, re.MULTILINE)))
        rig.play(compressed(marked(lifted[False], SLOW), "png"), topic="camera/compressed")
        running = rig.send(LIFTED, rig.now() + SECOND // 10, timeout=60)
        wait_until(lambda: "inferring" in rig.log)
        rig.process.send_signal(number)
        assert rig.process.wait(PATIENCE) == 0
        assert rig.result(waiting).error_code == ErrorCode.ERROR_INACTIVE
        assert rig.result(running).error_code in (ErrorCode.OK, ErrorCode.ERROR_INACTIVE)
        assert "Traceback" not in rig.log
        assert not all(map(Path.exists, segments)), "the node left its shared memory behind"


def test_a_signal_takes_no_subscription_from_under_the_executor(toy_folder, lifted):
    with toy_rig(toy_folder, "-r", "image:=camera/compressed", program=("-c", DAWDLING)) as rig:
        rig.ready().play(compressed(lifted[True], "jpeg"), topic="camera/compressed")
        wait_until(lambda: rig.log.count("collecting garbage: True") > 50)
        rig.process.send_signal(signal.SIGINT)
        assert rig.process.wait(PATIENCE) == 0
        assert "Traceback" not in rig.log
