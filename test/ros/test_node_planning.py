"""Several cameras, watched facts, waiting, the debug image, describing and teaching, over real DDS."""

import math
import time
from pathlib import Path

import numpy as np
import pytest
import toys
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from phier_ros.action import Adapt, WaitForCondition
from phier_ros.msg import ErrorCode, PredicateStates
from phier_ros.srv import DescribeObject, RestoreModel, SaveExample, WatchPredicates
from rclpy.time import Time
from ros_rig import FALSE, LIFTED, PATIENCE, TRUE, UNKNOWN, Rig, raw, toy_rig, wait_until
from sensor_msgs.msg import Image, RegionOfInterest

import phier
from benchmarks.record import memory
from phier.core.answer import Answer, Truth
from phier.core.images import read_image
from phier_ros.answering.reading import Reading
from phier_ros.inputs.topics import LATCHED
from phier_ros.serving.watch import Watch

pytestmark = pytest.mark.usefixtures("ros")
ZORP = ["Zorp(red box)"]
# The node, in which adapting does not end while a file exists.
HESITANT = """
import os, sys, time
from phier.learning.adaptation import adapt as adapting
from phier_ros.classifier import main
adapt, brake = adapting.adapt_dataset, sys.argv.pop(1)
def hesitant(*arguments, **options):
    print("hesitating", file=sys.stderr, flush=True)
    while os.path.exists(brake):
        time.sleep(0.02)
    return adapt(*arguments, **options)
adapting.adapt_dataset = hesitant
main()
"""


@pytest.fixture(scope="module")
def pair(ros, toy_folder):
    with toy_rig(toy_folder, cameras="[left, right]", max_frame_age=1, watch_period=0.05) as rig:
        yield rig.ready()


def show(rig, left, right):
    rig.play_all({name: raw(one) for name, one in {"left": left, "right": right}.items() if one is not None})


def test_cameras_are_fused_and_a_blind_or_dead_one_has_no_say(pair, lifted):
    for right, truth in ((lifted[True], TRUE), (lifted[False], UNKNOWN), (np.zeros_like(lifted[True]), TRUE)):
        show(pair, lifted[True], right)
        assert pair.ask_now(LIFTED).states[0].truth == truth
    show(pair, None, lifted[False])
    reply = pair.ask_until(lambda reply: "left: stale frame" in reply.message, LIFTED)
    assert (reply.error_code, reply.states[0].truth) == (ErrorCode.OK, FALSE)
    for state in pair.ask_now(["LeftOf(red box, blue box)", "Lifted(any red box)"]).states:
        assert (state.truth, "stale frame" in state.reason) == (UNKNOWN, True)


def test_one_bad_frame_flips_nothing():
    watch, seen = Watch(["q"]), ""
    for letter in "TTFTUTFFTUF":
        truth = next(one for one in Truth if one.name[0] == letter)
        watch.observe([Reading(Answer("q", truth, 0.5), None)], 2)
        seen += watch.readings[0].answer.truth.name[0]
    assert seen == "UTTTTTTFFUU"


def test_watched_facts_are_latched_follow_the_scene_and_lapse_with_the_camera(pair, lifted):
    def latest(heard, truth):
        return wait_until(lambda: heard and [one.truth for one in heard[-1].states] == [truth] and heard[-1].states[0])

    assert pair.call(WatchPredicates, "watch", queries=["Open("]).error_code == ErrorCode.ERROR_INVALID_REQUEST
    assert pair.call(WatchPredicates, "watch", queries=LIFTED).error_code == ErrorCode.OK
    heard = pair.listen(PredicateStates, "facts", LATCHED)
    for holds, truth in ((True, TRUE), (False, FALSE)):
        show(pair, lifted[holds], lifted[holds])
        latest(heard, truth)
    show(pair, None, None)
    assert "stale frame" in latest(heard, UNKNOWN).reason
    assert pair.set("watch", [""]).successful
    wait_until(lambda: not heard[-1].states)
    late = pair.listen(PredicateStates, "facts", LATCHED)
    assert not wait_until(lambda: late)[0].states


def test_waiting_succeeds_times_out_and_is_canceled(pair, lifted):
    def wait(queries=LIFTED, **options):
        return pair.start(WaitForCondition, "wait_for", queries=queries, **options)

    show(pair, lifted[False], lifted[False])
    feedback = []
    goal, doomed = wait(feedback=feedback.append), wait()
    wait_until(lambda: feedback and feedback[-1].feedback.states[0].truth == FALSE)
    late = pair.outcome(wait(timeout=Duration(sec=1)))
    assert (late.error_code, late.message) == (ErrorCode.ERROR_TIMEOUT, "Lifted(red box) is FALSE.")
    pair.cancel(doomed)
    assert pair.result(pair.ending(doomed)).status == GoalStatus.STATUS_CANCELED
    for queries in ([], ["Open("], ZORP):
        assert pair.outcome(wait(queries)).error_code == ErrorCode.ERROR_INVALID_REQUEST
    show(pair, lifted[True], lifted[True])
    done = pair.result(pair.ending(goal))
    assert (done.status, done.result.error_code, done.result.states[0].truth) == (GoalStatus.STATUS_SUCCEEDED, 0, TRUE)


def test_the_debug_image_comes_to_a_subscriber(pair, lifted):
    show(pair, lifted[True], lifted[True])
    heard = pair.listen(Image, "debug_image")
    image = wait_until(lambda: pair.ask_now(LIFTED) and heard)[0]
    assert (image.encoding, len(image.data)) == ("rgb8", image.height * image.width * 3)
    assert image.width > 2 * toys.SIZE


def test_teaching_is_off_by_default_and_no_caller_can_turn_it_on_or_move_it(pair):
    replies = [pair.call(SaveExample, "save_example", true_facts=ZORP), pair.call(RestoreModel, "restore_model")]
    for reply in (*replies, pair.outcome(pair.start(Adapt, "adapt"))):
        assert (reply.error_code, "teaching:=true" in reply.message) == (ErrorCode.ERROR_TEACHING, True)
    assert all(map(pair.transition, ["deactivate", "cleanup"]))
    for name, value in {"teaching": True, "teaching_folder": "elsewhere", "model": "/", "attribute_model": "/"}.items():
        assert not pair.set(name, value).successful, name
    assert all(map(pair.transition, ["configure", "activate"]))


def check_an_aborted_goal_changes_nothing(rig, folder):
    (folder / "brake").touch()
    ending = rig.ending(rig.start(Adapt, "adapt"))
    wait_until(lambda: "hesitating" in rig.log)
    assert all(map(rig.transition, ["deactivate", "activate"]))
    assert rig.result(ending).status == GoalStatus.STATUS_ABORTED
    (folder / "brake").unlink()
    refusal = wait_until(
        lambda: (one := rig.call(RestoreModel, "restore_model")).error_code != ErrorCode.ERROR_BUSY and one
    )
    assert ("no earlier model" in refusal.message, (folder / "models" / "0001" / "model.json").exists()) == (True, True)


def test_what_is_taught_serves_at_once_survives_a_kill_and_can_be_undone(toy_folder, lifted, tmp_path):
    def guess(rig):
        rig.play(raw(lifted[True]))
        return rig.ask_now(ZORP).states[0].probability

    program = ("-c", HESITANT, str(tmp_path / "brake"))
    with toy_rig(toy_folder, teaching=True, teaching_folder=tmp_path, program=program) as rig:
        assert math.isnan(guess(rig.ready()))
        assert "save_example first" in rig.outcome(rig.start(Adapt, "adapt")).message
        for labels in ({}, {"true_facts": ZORP, "false_facts": ZORP}, {"true_facts": ["Zorp(../../x)"]}):
            assert rig.call(SaveExample, "save_example", **labels).error_code == ErrorCode.ERROR_INVALID_REQUEST
        for name in ("any red box", "every red box", "red box#1"):
            reply = rig.call(SaveExample, "save_example", true_facts=[f"Zorp({name})"])
            assert (reply.error_code, "plainly" in reply.message) == (
                ErrorCode.ERROR_TEACHING,
                True,
            )
        rig.play(raw(lifted[True] // 20))
        rig.ask_now(ZORP)
        spoilt = rig.call(SaveExample, "save_example", true_facts=ZORP, timeout=Duration(nanosec=10**8))
        assert (spoilt.error_code, "frame spoilt" in spoilt.message) == (ErrorCode.ERROR_BROKEN_FRAME, True)
        assert not any(tmp_path.iterdir())
        for seed in range(100, 112):
            picture, boxes = toys.draw_boxes(np.random.default_rng(seed))
            rig.play(raw(picture))
            label = {"true_facts" if boxes["red box"][1] < 26 else "false_facts": ZORP}
            moment = Time(nanoseconds=rig.now() + 60_000_000).to_msg()
            saved = rig.call(SaveExample, "save_example", not_before=moment, **label)
            assert np.array_equal(read_image(saved.image), picture)
        assert (saved.examples, Path(saved.image).is_relative_to(tmp_path)) == (12, True)
        assert "predicate not known: Zorp. Nearest known" in saved.message
        check_an_aborted_goal_changes_nothing(rig, tmp_path)
        assert math.isnan(guess(rig))
        ending = rig.ending(rig.start(Adapt, "adapt"))
        while not ending.done():
            assert rig.ask(LIFTED).error_code == ErrorCode.OK
            time.sleep(0.05)
        (comparison,) = ending.result().result.comparisons
        assert (math.isnan(comparison.before), comparison.after > 0.8) == (True, True)
        assert (taught := guess(rig)) > 0.7
        rig.process.kill()
    with toy_rig(toy_folder, teaching_folder=tmp_path) as rig:
        (stored,) = phier.load(tmp_path / "models" / "0002", "cpu").ask(lifted[True], ZORP)
        assert guess(rig.ready()) == pytest.approx(stored.probability, abs=1e-5)
        assert taught == pytest.approx(stored.probability, abs=0.01)  # the first node had seen other frames before
    with toy_rig(toy_folder, teaching=True, teaching_folder=tmp_path) as rig:
        assert rig.ready().call(RestoreModel, "restore_model").model == str(toy_folder)
        assert math.isnan(guess(rig))
        assert "no earlier model" in rig.call(RestoreModel, "restore_model").message


def test_the_default_node_answers_and_describes_a_photograph_in_bounded_memory(household):
    def describe(**fields):
        return rig.call(DescribeObject, "describe", **fields)

    words = {"attributes": ["striped", "plain"], "objects": ["flag", "woman"]}
    with Rig(device="cpu", cold=True) as rig:
        assert rig.ready().call(DescribeObject, "describe").error_code == ErrorCode.ERROR_NO_FRAME
        rig.play(raw(read_image(toys.PHOTOGRAPH)))
        reply = rig.ask_now(
            ["LeftOf(flag, hat)", "(left-of hat flag)", "LeftOf(giraffe, hat)", "HasAttribute(hat, pink)"]
        )
        assert [state.truth for state in reply.states] == [TRUE, FALSE, UNKNOWN, FALSE]
        assert (len(describe().results), describe(**words).results[0].object) == (10, "woman")
        assert rig.status("model")[1]["backbone_passes"] == "1"
        for part in ({"target": "flag"}, {"region": RegionOfInterest(width=130, height=400)}):
            best = describe(**words, **part).results[0]
            assert (best.attribute, best.object) == ("striped", "flag")
        for fields, code in [
            ({"target": "giraffe"}, ErrorCode.ERROR_NOT_SEEN),
            ({"region": RegionOfInterest(x_offset=900, width=9, height=9)}, ErrorCode.ERROR_INVALID_REQUEST),
            ({"objects": ["cup"] * 5000}, ErrorCode.ERROR_INVALID_REQUEST),
            ({"camera": "other"}, ErrorCode.ERROR_INVALID_REQUEST),
        ]:
            assert (describe(**fields).error_code, list(describe(**fields).results)) == (code, [])
        assert memory(rig.process.pid, "RssAnon") < 1.5  # GB; the benchmarks give the peak with libraries
        rig.process.terminate()
        assert (rig.process.wait(PATIENCE), "Traceback" in rig.log) == (0, False)
