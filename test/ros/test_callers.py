"""The client, the behaviour-tree condition, the mock and `phier doctor`."""

import json
import re
import subprocess
import sys
import time
import warnings
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from phier_ros.msg import ErrorCode
from processes import Program
from py_trees.common import Status
from rclpy.qos import QoSProfile
from ros_rig import PATIENCE, SECOND, TRUE, Rig, raw, wait_until
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from phier import PhierError, Truth
from phier.core.observation import box_around
from phier.runtime.scripted import Script
from phier_ros.behaviours import Condition
from phier_ros.client import Client
from phier_ros.serving.replies import Resender

pytestmark = pytest.mark.usefixtures("ros")
SCRIPT = """
steps:
  - facts: {Open(drawer): false, (not (lifted cup)): false}
  - facts: {(open drawer): true, Lifted(cup): Unknown}
  - camera: false
"""
LEAVING = """
import sys, rclpy
from phier_ros.client import Client
rclpy.init(args=[])
clients = [Client(name=sys.argv[1]) for _ in range(3)]
assert clients[0].ask("Lifted(cup)").all_true
for client in clients * 3:
    client.ask_async("Lifted(cup)")
"""


@pytest.fixture
def mock(tmp_path):
    (tmp_path / "script.yaml").write_text(SCRIPT)
    with Rig(program=("-m", "phier_ros.mock"), script=tmp_path / "script.yaml", max_frame_age=1) as rig:
        yield rig.ready()


def settled(condition):
    def tick():
        start = time.monotonic()
        condition.tick_once()
        assert time.monotonic() - start < 0.5
        return condition.status is not Status.RUNNING

    wait_until(tick)
    return condition.status


def test_the_mock_plays_its_script_to_a_client(mock):
    def truths():
        return [one.truth.name for one in client.ask(["Open(drawer)", "Lifted(cup)", "Clear(cup)"], client.now())]

    with Client(mock.node) as client:
        assert truths() == ["FALSE", "TRUE", "UNKNOWN"]
        assert mock.call(Trigger, "advance").success
        assert truths() == ["TRUE", "UNKNOWN", "UNKNOWN"]
        assert [mock.call(Trigger, "advance").success for _ in range(2)] == [True, False]
        reply = client.ask("Open(drawer)", client.now(), 0.2)
        assert (reply.error_code, reply.all_true) == (ErrorCode.ERROR_STALE_FRAME, False)
        with pytest.raises(TypeError, match="all_true"):
            bool(reply)


def test_the_mock_shows_one_of_each_object_that_its_script_tells_of(mock):
    with Client(mock.node) as client:
        reply = client.find(["drawer", "giraffe"], ["Lifted(any cup)", "Lifted(cup#2)", "Visible(cup)"], client.now())
        assert [answer.truth.name for answer in reply] == ["TRUE", "UNKNOWN", "TRUE"]
        (drawer, cup), about = reply.objects, reply.answers[0].objects
        assert (str(drawer), str(cup), about, drawer.box != cup.box) == ("drawer#1", "cup#1", (cup,), True)
        assert box_around(cup.mask) == cup.box
        assert {drawer, cup} <= set(client.find(not_before=client.now()).objects)
        assert mock.call(Trigger, "advance").success
        assert client.find("cup", not_before=client.now()).objects == ()


def test_a_blocking_call_works_inside_any_callback_and_a_dead_node_is_a_reply(mock):
    replies = []
    with Client(mock.node, patience=3) as client:
        assert client.wait_until_ready(60)
        timer = mock.node.create_timer(0.01, lambda: (timer.cancel(), replies.append(client.ask("Lifted(cup)"))))
        client.ask_async("Open(drawer)").add_done_callback(lambda _: replies.append(client.ask("Lifted(cup)")))
        wait_until(lambda: len(replies) == 2)
        assert all(reply.all_true for reply in replies)
        mock.process.kill()
        mock.process.wait()
        reply = client.ask("Lifted(cup)")
        assert (reply.error_code, reply.answers[0].truth) == (ErrorCode.ERROR_UNREACHABLE, Truth.UNKNOWN)
        open_call = client.ask_async("Lifted(cup)")
    assert "closed" in open_call.result(10).message
    assert "closed" in client.ask("Lifted(cup)").message


def test_every_call_of_a_burst_gets_a_reply_or_busy(mock):
    mock.ask_now(["Lifted(cup)"])
    calls = [mock.send(["Lifted(cup)"], timeout=60) for _ in range(1000)]
    outcomes = {(reply.error_code, reply.states[0].truth == TRUE) for reply in map(mock.result, calls)}
    assert outcomes - {(ErrorCode.ERROR_BUSY, False)} == {(ErrorCode.OK, True)}


def test_a_transition_that_is_not_possible_is_refused_and_the_node_stays_active(mock):
    for number in (Transition.TRANSITION_ACTIVATE, 99):
        assert not mock.call(ChangeState, "change_state", transition=Transition(id=number)).success
    assert mock.ask_now(["Lifted(cup)"]).states[0].truth == TRUE
    assert mock.call(ChangeState, "change_state", transition=Transition(id=Transition.TRANSITION_DEACTIVATE)).success
    assert "Traceback" not in mock.log


def test_a_program_that_leaves_its_clients_open_ends_quietly(mock):
    for _ in range(3):
        command = [sys.executable, "-c", LEAVING, f"{mock.namespace}/phier"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stderr) == (0, "")


def test_a_reply_that_dds_could_not_send_yet_is_sent_again(mock):
    def send(response, header):
        tries.append(response)
        if len(tries) < 3:
            warnings.warn("failed to send response (timeout): client will not receive response", RuntimeWarning, 1)

    tries, service = [], SimpleNamespace(send_response=send)
    Resender(mock.node).guard([service])
    service.send_response("reply", None)
    wait_until(lambda: tries == ["reply"] * 3)


def test_the_condition_never_blocks_and_never_succeeds_on_unknown(mock):
    with Client(mock.node) as client:
        for query, status in (("Lifted(cup)", "SUCCESS"), ("Open(drawer)", "FAILURE"), ("not Clear(cup)", "FAILURE")):
            assert settled(Condition("", client, ["Lifted(cup)", query])).name == status
        patient = Condition("", client, "Clear(cup)", Status.RUNNING)
        wait_until(lambda: patient.tick_once() or patient.reply is not None)
        assert (patient.status, "UNKNOWN" in patient.feedback_message) == (Status.RUNNING, True)
        with pytest.raises(ValueError, match="must not act"):
            Condition("", client, "Clear(cup)", Status.SUCCESS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("steps: []", "at least 1"), ("steps: [{facts: {Open: true}}]", "malformed"), ("unlisted: true", "unlisted")],
)
def test_a_faulty_script_names_its_cause(tmp_path, text, cause):
    (tmp_path / "script.yaml").write_text(text)
    with pytest.raises(PhierError, match=cause):
        Script.read(tmp_path / "script.yaml")


def test_callers_import_no_torch():
    script = "import sys, phier_ros.behaviours, phier_ros.mock, phier_ros.plansys2; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_the_doctor_names_each_fault_and_its_remedy(mock, toy_folder, lifted):
    """The doctors mostly listen, so they run side by side."""

    def doctor(topic, *options):
        arguments = ["--model", str(toy_folder), "--topic", f"{mock.namespace}/{topic}", "--seconds", "1", "--json"]
        return stack.enter_context(Program("-m", "phier", "doctor", *arguments, *options))

    def faults_of(one):
        status = one.process.wait(PATIENCE)
        findings = json.loads(re.search(r"^\[$.*^\]$", one.log, re.MULTILINE | re.DOTALL)[0])
        faults = {one["check"]: one["message"] for one in findings if one["status"] == "fault"}
        assert (status, len(findings)) == (int(bool(faults)), 8), findings
        return faults

    depth = raw(lifted[True])
    depth.encoding = "16UC1"
    mock.play_all({"image": raw(lifted[True]), "wrong": depth}, delays={"wrong": 100 * SECOND})
    mock.node.create_subscription(Image, "wrong", print, QoSProfile(depth=1))
    mock.publisher(Image, "silent")
    with ExitStack() as stack:
        cases = ["image"], ["typo", "--device", "cuda:63"], ["wrong", "--model", "nowhere"], ["silent"]
        sound, typo, wrong, silent = map(faults_of, [doctor(*case) for case in cases])
    assert sound == {}
    assert (list(typo), f"{mock.namespace}/image" in typo["topic"]) == (["device", "topic"], True)
    remedies = {"model": "one of", "qos": "best_effort", "encoding": "colour topic", "clock": "use_sim_time"}
    assert list(wrong) == list(remedies), wrong
    assert all(remedy in wrong[check] for check, remedy in remedies.items()), wrong
    assert "no frame arrived" in silent["frame rate"]
