"""An action checked before and after it, and what the node learns from those that succeeded."""

import numpy as np
import pytest
import toys
from phier_ros.msg import ErrorCode
from problems import make
from py_trees.behaviours import StatusQueue
from py_trees.common import Status
from rclpy.time import Time
from ros_rig import LIFTED, PATIENCE, Rig, raw, toy_rig, wait_until
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from phier.core.images import read_image
from phier.data.dataset import read_dataset
from phier.planning import Verdict
from phier_ros.answering import answered
from phier_ros.behaviours import CheckedAction
from phier_ros.client import Client
from phier_ros.common.errors import CallError
from phier_ros.inputs.frames import Frame, Moment
from phier_ros.inputs.snapshot import Snapshot

pytestmark = pytest.mark.usefixtures("ros")
DOMAIN = """(define (domain d) (:predicates (open ?d) (zorp ?d) (charged))
  (:action pull :parameters (?d) :precondition (and (charged) (not (open ?d))) :effect (open ?d))
  (:action charge :effect (charged))
  (:action raise :parameters (?d) :precondition (not (zorp ?d)) :effect (zorp ?d)))"""
PROBLEM = "(define (problem p) (:domain d) (:objects drawer door red_box) (:init))"
SCRIPT = "steps: [{facts: {Open(drawer): false}}, {facts: {Open(drawer): true}}]"


def test_an_action_runs_only_if_it_may_and_succeeds_only_if_it_worked(tmp_path):
    def run(action, outcome=Status.SUCCESS, works=False):
        child = StatusQueue("arm", [Status.RUNNING], outcome)
        child.initialise = lambda: (started.append(action), works and rig.call(Trigger, "advance"))
        tree = CheckedAction("", child, client, grounder, action)
        wait_until(lambda: tree.tick_once() or tree.status is not Status.RUNNING)
        return tree.status.name, tree.feedback_message

    (tmp_path / "script.yaml").write_text(SCRIPT)
    grounder, started, readings = make(DOMAIN, PROBLEM), [], []
    with (
        Rig(program=("-m", "phier_ros.mock"), script=tmp_path / "script.yaml", watch_period=0.05) as rig,
        Client(rig.ready().node) as client,
    ):
        assert [(one.name, one.arguments) for one in client.predicates().predicates] == [("Open", 1)]
        assert (client.watched().all_true, client.watch("Open(drawer)", readings.append).error_code) == (False, 0)
        wait_until(lambda: client.watched().answers[0].truth.name == "FALSE")
        opened = client.wait_for_async("Open(drawer)", PATIENCE)
        assert client.wait_for("Open(drawer)", 0.2).error_code == ErrorCode.ERROR_TIMEOUT

        assert client.check_before(grounder, "(pull door)").verdict is Verdict.CANNOT_TELL
        assert run("(pull door)")[0] == "FAILURE"
        assert started == []
        assert run("(charge)")[0] == "SUCCESS"
        assert run("(pull drawer)") == ("FAILURE", "effects not met: (open drawer) is FALSE")
        assert run("(pull drawer)", Status.FAILURE) == ("FAILURE", "preconditions met")
        assert run("(pull drawer)", works=True) == ("SUCCESS", "effects met")
        assert run("(pull drawer)") == ("FAILURE", "preconditions not met: (not (open drawer)) is FALSE")
        assert started == ["(charge)", *["(pull drawer)"] * 3]

        assert opened.result(PATIENCE).all_true
        wait_until(lambda: readings and readings[-1].all_true and client.watched().all_true)
        assert client.watched(max_age=0).error_code == ErrorCode.ERROR_UNREACHABLE
        assert client.correct(client.now(), "Open(drawer)").error_code == ErrorCode.ERROR_TEACHING


def test_the_node_learns_from_actions_that_succeeded_and_from_corrected_answers(toy_folder, tmp_path):
    def show(picture):
        rig.play(raw(picture))
        rig.ask_now(LIFTED)

    drawn = [toys.draw_boxes(np.random.default_rng(seed)) for seed in range(100, 130)]
    low, high = ([one for one, boxes in drawn if (boxes["red box"][1] < 26) == side][:6] for side in (False, True))
    grounder, action = make(DOMAIN, PROBLEM), "(raise red_box)"
    with toy_rig(toy_folder, teaching=True, teaching_folder=tmp_path) as rig, Client(rig.ready().node) as client:
        for first, second in zip(low[1:], high[1:], strict=True):
            show(first)
            before = client.check_before(grounder, action, PATIENCE)
            show(second)
            assert client.report_success(grounder, action, before, PATIENCE).error_code == ErrorCode.OK
        show(low[0])
        (stamp,) = client.ask("Zorp(red box)", client.now(), PATIENCE).stamps
        show(high[0])
        assert client.correct(stamp, false_facts="Zorp(red box)").examples == 11
        assert client.save_example("Zorp(red box)", not_before=client.now(), timeout=PATIENCE).examples == 12
        assert client.correct(Time(seconds=5), "Zorp(red box)").error_code == ErrorCode.ERROR_NO_FRAME

        samples = read_dataset(tmp_path / "examples")
        labels = {read_image(one.image).tobytes(): list(one.facts.values()) for one in samples}
        assert labels == {one.tobytes(): [holds] for holds, side in ((False, low), (True, high)) for one in side}
        groups = [one.group for one in samples[:10]]
        assert (groups[::2], len(set(groups)), groups[0].endswith(action)) == (groups[1::2], 5, True)

        adapted = client.adapt()
        listed = {one.name.lower(): one for one in client.predicates().predicates}
        assert (adapted.error_code, listed["zorp"].taught, listed["lifted"].taught) == (ErrorCode.OK, True, False)
        assert (listed["visible"].meaning, listed["zorp"].certified) == ("a is in view", False)
        assert client.restore_model().model == str(toy_folder)


def test_the_store_of_frames_is_bounded_and_no_watch_pushes_out_a_call_s(monkeypatch):
    def keep(stamp, watched, shade=0):
        serialised = b"\0\1\0\0" + bytes(4) + stamp.to_bytes(4, "little") + bytes([shade] * 88)
        store.keep(Snapshot({"image": Frame(serialised, Image, None, Moment(stamp, shade))}, {}), watched)

    def finds(stamp):
        try:
            return store.find(stamp, ("image",))[1].stamp == stamp
        except CallError:
            return False

    monkeypatch.setattr(answered, "MAX_BYTES", 250)
    store = answered.AnsweredFrames()
    for stamp in range(1, 9):
        keep(stamp, watched=stamp > 3)
    assert list(filter(finds, range(9))) == [2, 3, 7, 8]
    keep(8, False, shade=1)
    assert not finds(8)  # since two pictures have that stamp
    monkeypatch.setattr(answered, "WATCHED_SECONDS", 0)
    for watched in (False, True):
        keep(9, watched, shade=2)
    assert (finds(7), finds(8), finds(9)) == (False, True, True)  # that 8 is the call's
