"""The node in a process of its own, and a camera and a planner that reach it over DDS."""

import array
import io
import itertools
import math
import os
import threading
import time

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from encoding import encode
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from phier_ros.msg import PredicateState
from phier_ros.srv import QueryPredicates
from PIL import Image as Picture
from processes import Program
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import CompressedImage, Image

TRUE, FALSE, UNKNOWN = PredicateState.TRUTH_TRUE, PredicateState.TRUTH_FALSE, PredicateState.TRUTH_UNKNOWN
SECOND = 10**9
PATIENCE = 120  # seconds; only a failing test waits this long
LIFTED = ["Lifted(red box)"]  # a query for the toy model
_namespaces = (f"/rig{os.getpid()}_{index}" for index in itertools.count())


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def image_message(fields):
    return Image(**fields | {"data": array.array("B", fields["data"])})


def raw(picture, *how):
    return image_message(encode(picture, *how or ["rgb8"]))


def compressed(picture, kind):
    buffer = io.BytesIO()
    Picture.fromarray(picture).save(buffer, kind, quality=95)
    return CompressedImage(format=f"rgb8; {kind} compressed bgr8", data=array.array("B", buffer.getvalue()))


def check_failure(reply, code, cause):
    assert (reply.error_code, len(reply.states)) == (code, 1)
    assert cause in reply.message
    assert (reply.states[0].truth, reply.states[0].reason) == (UNKNOWN, reply.message)
    assert math.isnan(reply.states[0].probability)


def toy_rig(folder, *ros_arguments, **options):
    """It starts quickly, with no pretrained model."""
    return Rig(*ros_arguments, model=folder, attribute_model="''", **options)


class Rig(Program):
    """A node in a namespace of its own. A `cold` one is the built package, not the checkout's modules."""

    def __init__(self, *ros_arguments, program=("-m", "phier_ros.classifier"), cold=False, **parameters):
        self.namespace = next(_namespaces)
        settings = [part for name, value in parameters.items() for part in ("-p", f"{name}:={value}")]
        super().__init__(*program, "--ros-args", "-r", f"__ns:={self.namespace}", *settings, *ros_arguments, cold=cold)
        self.node = rclpy.create_node("rig", namespace=self.namespace)
        self.client = self.node.create_client(QueryPredicates, "phier/query", qos_profile=QoSProfile(depth=1000))
        self._statuses, self._publishers, self._playing = {}, {}, {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_statuses, 10)
        self.node.create_timer(0.05, self._tick)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._spinning, self._actions, self._services = True, {}, {}
        self._spinner = threading.Thread(target=self._spin, daemon=True)
        self._spinner.start()

    def __exit__(self, *_):
        try:
            super().__exit__()
        finally:
            self._spinning = False
            self._spinner.join()
            for client in self._actions.values():
                client.destroy()
            self.node.destroy_node()

    def _spin(self):
        while self._spinning:
            self._executor.spin_once(timeout_sec=0.05)

    def _note_statuses(self, message):
        own = (one for one in message.status if one.hardware_id == f"{self.namespace}/phier")
        self._statuses |= {one.name: (Time.from_msg(message.header.stamp).nanoseconds, one) for one in own}

    def _tick(self):
        now = self.now()  # first, so that a picture which has been replaced never gets a later stamp
        for topic, (message, stamp, delay) in self._playing.items():
            message.header.stamp = Time(nanoseconds=stamp(now) - delay).to_msg()
            self.publisher(type(message), topic).publish(message)

    def now(self):
        return self.node.get_clock().now().nanoseconds

    def ready(self):
        wait_until(lambda: self.client.service_is_ready() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def publisher(self, kind, topic):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(kind, topic, qos_profile_sensor_data)
        return self._publishers[topic]

    def play(self, message, stamp=lambda now: now, topic=None):
        """Publish `message` at 20 Hz, best effort, until the next call; None stops the camera."""
        topic = topic or ("image/compressed" if isinstance(message, CompressedImage) else "image")
        self.play_all({topic: message} if message else {}, stamp)

    def play_all(self, messages, stamp=lambda now: now, delays=None):
        """`delays` are by topic: nanoseconds by which its stamps are older."""
        self._playing = {topic: (one, stamp, (delays or {}).get(topic, 0)) for topic, one in messages.items()}

    def listen(self, kind, topic, qos=10):
        """A list that grows with the topic's messages."""
        heard = []
        self.node.create_subscription(kind, f"phier/{topic}", heard.append, qos)
        return heard

    def _in_spinner(self, function, *arguments):
        """rclpy's action client sends a request before it records it, so another thread's spin can lose the reply."""
        return self.result(self._executor.create_task(function, *arguments))

    def start(self, kind, name, feedback=None, **fields):
        """Return the goal's handle."""
        if name not in self._actions:
            self._actions[name] = self._in_spinner(ActionClient, self.node, kind, f"phier/{name}")
        client = self._actions[name]
        wait_until(client.server_is_ready)
        return self.result(self._in_spinner(client.send_goal_async, kind.Goal(**fields), feedback))

    def cancel(self, goal):
        self.result(self._in_spinner(goal.cancel_goal_async))

    def ending(self, goal):
        """The future of its status and result."""
        return self._in_spinner(goal.get_result_async)

    def outcome(self, goal):
        return self.result(self.ending(goal)).result

    def send(self, queries, not_before=0, timeout=0.0):
        wait = Duration(nanoseconds=round(timeout * 1e9)).to_msg()
        request = QueryPredicates.Request(
            queries=queries, not_before=Time(nanoseconds=not_before).to_msg(), timeout=wait
        )
        return self.client.call_async(request)

    def ask(self, *arguments, **options):
        return self.result(self.send(*arguments, **options))

    def ask_now(self, queries):
        """About a frame published after this moment."""
        return self.ask(queries, self.now() + 60_000_000, PATIENCE / 2)

    def ask_until(self, condition, queries=("Open(drawer)",), **options):
        return wait_until(lambda: condition(reply := self.ask(list(queries), **{"timeout": 0.1} | options)) and reply)

    @staticmethod
    def result(future):
        wait_until(future.done)
        return future.result()

    def call(self, kind, name, **fields):
        if name not in self._services:
            self._services[name] = self.node.create_client(kind, f"phier/{name}")
        client = self._services[name]
        wait_until(client.service_is_ready)
        return self.result(client.call_async(kind.Request(**fields)))

    def set(self, name, value):
        return self.call(
            SetParameters, "set_parameters", parameters=[Parameter(name, value=value).to_parameter_msg()]
        ).results[0]

    def transition(self, label):
        return self.call(ChangeState, "change_state", transition=Transition(label=label)).success

    def status(self, component):
        """One that the node drew up after this moment."""
        name, moment = f"phier: {component}", self.now()
        wait_until(lambda: name in self._statuses and self._statuses[name][0] > moment)
        _, status = self._statuses[name]
        return status, {entry.key: entry.value for entry in status.values}
