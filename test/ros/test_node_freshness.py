"""No truth outlives its frames, whatever the load, and no caller holds up the others."""

import itertools
import json
import shutil
import time

import pytest
from phier_ros.action import WaitForCondition
from phier_ros.msg import ErrorCode, PredicateStates
from phier_ros.srv import WatchPredicates
from rclpy.time import Time
from ros_rig import FALSE, LIFTED, SECOND, TRUE, UNKNOWN, raw, toy_rig, wait_until

from phier.core.query import MAX_NAMES
from phier_ros.client import Client
from phier_ros.inputs.topics import LATCHED

pytestmark = pytest.mark.usefixtures("ros")
MAX_AGE = 1.0
STALL = "Lifted(stall)"

# The node, with a model to which each new name costs 20 ms. STALL stops it for as long as a file exists.
SLOW = f"""
import os, sys, time
from phier.runtime.model import Model
from phier.runtime.view import View
from phier_ros.classifier import main
encoded, ask, brake = set(), View.ask, sys.argv.pop(1)
def encode(_, queries):
    new = {{query for query in queries if "part" in query}} - encoded
    encoded.update(new)
    time.sleep(0.02 * len(new))
def slow_ask(view, queries):
    encode(None, queries)
    if {STALL!r} in queries:
        print("stalled", file=sys.stderr, flush=True)
        while os.path.exists(brake):
            time.sleep(0.02)
    return ask(view, queries)
Model.prepare, View.ask = encode, slow_ask
main()
"""
_parts = itertools.count()


@pytest.fixture(scope="module")
def brake(tmp_path_factory):
    return tmp_path_factory.mktemp("freshness") / "brake"


@pytest.fixture(scope="module")
def shared_rig(ros, toy_folder, brake):
    """Its model knows Grounded only as the opposite of Lifted."""
    file = shutil.copytree(toy_folder, brake.parent / "model") / "model.json"
    description = json.loads(file.read_text())
    description["hierarchy"]["predicates"]["Grounded"] = {"opposite": "Lifted"}
    file.write_text(json.dumps(description))
    options = {"cameras": "[image, other]", "max_frame_age": MAX_AGE, "watch_confirmations": 1, "watch_period": 3000}
    with toy_rig(file.parent, program=("-c", SLOW, str(brake)), **options) as rig:
        rig.facts = rig.ready().listen(PredicateStates, "facts", LATCHED)
        watch(rig, [])
        yield rig


@pytest.fixture
def rig(shared_rig, lifted, brake):
    shared_rig.play(raw(lifted[True]))
    assert shared_rig.ask_now(LIFTED).states[0].truth == TRUE
    yield shared_rig
    brake.unlink(missing_ok=True)
    watch(shared_rig, [])
    wait_until(lambda: not shared_rig.facts[-1].states)


def new_names(count):
    return [f"Lifted(part {next(_parts)})" for _ in range(count)]


def watch(rig, queries, period=0.05):
    assert rig.set("watch_period", period).successful
    return rig.call(WatchPredicates, "watch", queries=queries)


def published(rig, truth):
    """The first message since the latest one at which the first watched fact has this truth."""
    start = max(len(rig.facts) - 1, 0)
    return wait_until(lambda: [one for one in rig.facts[start:] if one.states and one.states[0].truth == truth])[0]


def stall(rig, brake):
    brake.touch()
    before, call = rig.log.count("stalled"), rig.send([STALL], timeout=60)
    wait_until(lambda: rig.log.count("stalled") > before)
    return call


def nanoseconds(stamp):
    return Time.from_msg(stamp).nanoseconds


@pytest.mark.parametrize("obstacle", ["a stalled worker", "a long period"])
def test_watched_facts_expire_with_the_camera_despite(rig, brake, obstacle):
    watch(rig, LIFTED, 0.05 if "worker" in obstacle else 3000)
    published(rig, TRUE)
    if "worker" in obstacle:
        stall(rig, brake)
    rig.play(None)
    stopped, expired = rig.now(), published(rig, UNKNOWN)
    assert nanoseconds(expired.stamp) - stopped < (MAX_AGE + 1) * SECOND
    assert "stale frame" in expired.states[0].reason


def test_a_truth_that_is_not_read_again_expires_though_the_camera_works(rig, brake):
    watch(rig, LIFTED)
    published(rig, TRUE)
    stall(rig, brake)
    assert "too busy" in published(rig, UNKNOWN).states[0].reason
    brake.unlink()
    published(rig, TRUE)


def test_the_client_tells_a_node_that_is_slow_from_one_that_is_not_there(rig, brake):
    with Client(rig.node, patience=4) as client, Client(rig.node, "nobody", patience=1) as lost:
        assert client.ask(LIFTED, timeout=60).all_true
        brake.touch()
        gone, slow = lost.ask_async(LIFTED), client.ask(STALL)
        brake.unlink()
        assert (slow.error_code, "the node runs, but" in slow.message) == (ErrorCode.ERROR_BUSY, True)
        assert (gone.result().error_code, "not there" in gone.result().message) == (ErrorCode.ERROR_UNREACHABLE, True)


def test_an_old_truth_is_not_published_again_for_a_new_list(rig, lifted):
    watch(rig, LIFTED, 3000)
    published(rig, TRUE)
    rig.play(raw(lifted[False]))
    rig.ask(LIFTED, rig.now() + round(1.2 * MAX_AGE * SECOND), timeout=60)
    watch(rig, [*LIFTED, "Lifted(blue box)"], 3000)
    assert wait_until(lambda: [one for one in rig.facts if len(one.states) == 2])[0].states[0].truth != TRUE
    published(rig, FALSE)


def test_a_call_with_many_new_names_holds_up_nobody_and_gets_a_frame_from_after_them(rig, lifted):
    watch(rig, LIFTED)
    sent, slow = rig.now(), rig.send([*LIFTED, *new_names(200)], timeout=60)
    assert rig.ask_now(LIFTED).states[0].truth == TRUE
    rig.play(raw(lifted[False]))
    published(rig, FALSE)
    assert not slow.done()
    state = rig.result(slow).states[0]
    assert (state.truth, nanoseconds(state.header.stamp) - sent > (4 - MAX_AGE) * SECOND) == (FALSE, True)


def test_no_caller_can_loosen_a_limit_so_a_dead_camera_gives_no_truth(rig, lifted):
    looser = {"max_frame_age": 1e9, "max_camera_skew": 1, "max_depth_skew": 0.06, "memory": 301, "watch_period": 3001}
    assert rig.set("max_frame_age", MAX_AGE / 2).successful
    assert rig.set("max_frame_age", MAX_AGE).successful
    rig.play(None)
    assert all(map(rig.transition, ["deactivate", "cleanup"]))
    assert not rig.set("max_frame_age", 1e9).successful
    assert all(map(rig.transition, ["configure", "activate"]))
    for name, value in (looser | {"use_arrival_time": True}).items():
        result = rig.set(name, value)
        assert (result.successful, "Restart the node" in result.reason) == (False, True), name
    rig.play(raw(lifted[True]))
    assert rig.ask_now(LIFTED).states[0].truth == TRUE
    rig.play(None)
    rig.ask_until(lambda reply: reply.error_code == ErrorCode.ERROR_STALE_FRAME, LIFTED)


def test_too_many_names_are_refused_on_arrival(rig):
    queries = new_names(MAX_NAMES + 1)
    goal = rig.outcome(rig.start(WaitForCondition, "wait_for", queries=queries))
    for reply in (goal, rig.ask(queries), watch(rig, queries)):
        assert (reply.error_code, "limit is 1000" in reply.message) == (ErrorCode.ERROR_INVALID_REQUEST, True)


def test_a_misspelt_predicate_is_watched_with_a_warning(rig):
    assert watch(rig, LIFTED).message == ""
    reply = watch(rig, ["Litfed(red box)"])
    assert (reply.error_code, "Nearest known: Lifted" in reply.message) == (ErrorCode.OK, True)


def test_an_opposite_that_can_only_be_denied_can_be_waited_for_in_the_negative(rig, lifted):
    rig.play(raw(lifted[False]))
    rig.ask_now(LIFTED)
    feedback = []
    goal = rig.start(WaitForCondition, "wait_for", feedback.append, queries=["not Grounded(red box)"])
    hopeless = rig.outcome(rig.start(WaitForCondition, "wait_for", queries=["Grounded(red box)"]))
    assert hopeless.error_code == ErrorCode.ERROR_INVALID_REQUEST
    wait_until(lambda: feedback and "does not prove it" in feedback[-1].feedback.states[0].reason)
    rig.play(raw(lifted[True]))
    assert rig.outcome(goal).error_code == ErrorCode.OK


def test_an_older_frame_from_a_second_publisher_does_not_replace_a_newer(rig, lifted):
    late, publisher = raw(lifted[False]), rig.node.create_publisher(type(raw(lifted[False])), "image", 1)
    wait_until(publisher.get_subscription_count)
    for _ in range(10):
        late.header.stamp = Time(nanoseconds=rig.now() - round(0.7 * MAX_AGE * SECOND)).to_msg()
        publisher.publish(late)
        time.sleep(0.01)
        assert rig.ask(LIFTED, timeout=60).states[0].truth == TRUE


def test_a_camera_that_lags_behind_another_is_not_fused_with_it(rig, lifted):
    rig.play_all({"image": raw(lifted[True]), "other": raw(lifted[False])}, delays={"image": round(0.7 * SECOND)})
    reply = rig.ask_until(lambda reply: "image: stale frame: it was taken" in reply.message, LIFTED)
    assert (reply.error_code, reply.states[0].truth) == (ErrorCode.OK, FALSE)
    assert "max_camera_skew" in reply.message
