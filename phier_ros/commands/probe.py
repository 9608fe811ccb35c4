"""The ROS half of `phier doctor`: listen to a camera as the node would, and print the findings as JSON."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterator
from itertools import pairwise

import rclpy
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy

from phier.cli.checkup import Finding
from phier.core.errors import ConfigError, PhierError
from phier.core.settings import validate
from phier.data.ros_images import decode_image
from phier_ros.commands.depth_probe import check_depth
from phier_ros.common.errors import FrameError
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.camera import Camera
from phier_ros.inputs.frames import SECOND, Frame
from phier_ros.inputs.gravity import Gravity
from phier_ros.inputs.topics import is_unheard

CHECKS = ("topic", "qos", "encoding", "frame rate", "clock")
IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}
SETTINGS = NodeSettings()
ANNOUNCEMENT = 3.5  # seconds within which Fast DDS hears of every process, unless a packet is lost
SLOW = 2.0  # frames a second, below which a call with not_before waits noticeably


def examine(node: Node, settings: NodeSettings, seconds: float) -> Iterator[Finding]:
    """Stops at a fault that leaves nothing more to see."""
    frames: list[Frame] = []
    arrivals: list[int] = []

    def note() -> None:
        frames[:] = [camera.newest] if camera.newest else []
        arrivals.extend(frame.arrival.steady for frame in frames)

    def is_published() -> bool:
        return any(map(node.count_publishers, camera.topics))

    def listen(until: float, enough: Callable[[], bool] = lambda: False) -> None:
        while time.monotonic() < until and not enough():
            rclpy.spin_once(node, timeout_sec=0.05)

    camera, start = Camera(node, 0, lambda: settings, decode_image, note, Gravity(node, settings)), time.monotonic()
    listen(start + 2 * ANNOUNCEMENT, is_published)
    if is_published():
        listen(max(time.monotonic() + seconds, start + ANNOUNCEMENT))  # its other subscribers must be known too
    yield (found := _topic(node, camera))
    if found.status == "fault":
        return
    yield _qos(node, camera)
    if not frames:
        remedy = "Check the driver. If the frames are large, use config/fastdds.xml for the camera and the node"
        yield Finding("frame rate", "fault", f"no frame arrived in {seconds:g} s. {remedy}")
        return
    yield _encoding(frames[0])
    yield _rate([*arrivals, time.monotonic_ns()])
    yield _clock(frames[0])
    yield from check_depth(node, next(iter(camera.topics)), frames[0])


def _topic(node: Node, camera: Camera) -> Finding:
    types = {
        name: {one.topic_type for one in node.get_publishers_info_by_topic(name)}
        for name, _ in node.get_topic_names_and_types()
    }
    if heard := [
        name for name, kind in camera.topics.items() if f"sensor_msgs/msg/{kind.__name__}" in types.get(name, ())
    ]:
        return Finding("topic", "ok", " and ".join(heard))
    sent = [f"{name} carries {', '.join(types[name])}" for name in camera.topics if types.get(name)]
    others = [name for name, kinds in types.items() if kinds & IMAGE_TYPES and not name.endswith("/debug_image")]
    remedy = (
        f"Set image_topic:= to one of: {', '.join(others)}" if others else "Start the camera, in this ROS_DOMAIN_ID"
    )
    return Finding("topic", "fault", f"{'; '.join(sent) or f'nothing publishes {next(iter(camera.topics))}'}. {remedy}")


def _qos(node: Node, camera: Camera) -> Finding:
    """The probe itself hears every camera, so it looks at those who listen beside it."""
    for topic in camera.topics:
        for publisher in node.get_publishers_info_by_topic(topic):
            for listener in node.get_subscriptions_info_by_topic(topic):
                offered, wanted = publisher.qos_profile, listener.qos_profile
                names = publisher.node_name, listener.node_name
                if is_unheard(offered.reliability, wanted.reliability):
                    cause = "{} is best effort, so the reliable {} hears nothing".format(*names)
                    return Finding("qos", "fault", f"{cause}. For the phier node, set image_reliability:=best_effort")
                if (offered.durability, wanted.durability) == (
                    DurabilityPolicy.VOLATILE,
                    DurabilityPolicy.TRANSIENT_LOCAL,
                ):
                    return Finding(
                        "qos", "warning", "{} is volatile, so {} hears nothing. Make that volatile".format(*names)
                    )
    return Finding("qos", "ok", "every subscriber can hear the camera")


def _encoding(frame: Frame) -> Finding:
    try:
        height, width, _ = frame.picture.shape
    except FrameError as error:
        return Finding("encoding", "fault", str(error))
    name = frame.encoding
    if (frame.picture.max(2) - frame.picture.min(2)).max() <= 3:
        return Finding("encoding", "warning", f"{name} shows no colour, so colours stay UNKNOWN. Use a colour camera")
    return Finding("encoding", "ok", f"{name}, {width}x{height}")


def _rate(moments: list[int]) -> Finding:
    """`moments` are the arrivals, and then the end of listening."""
    longest = max(later - earlier for earlier, later in pairwise(moments)) / SECOND
    rate = (len(moments) - 2) * SECOND / max(moments[-2] - moments[0], 1)
    if longest > SETTINGS.max_frame_age:
        cause = f"{longest:.1f} s went by with no frame, and max_frame_age is {SETTINGS.max_frame_age:g} s by default"
        return Finding("frame rate", "fault", f"{cause}. Speed the camera up, or raise max_frame_age")
    if rate < SLOW:
        return Finding("frame rate", "warning", f"{rate:.1f} Hz. Speed the camera up, or give calls a longer timeout")
    return Finding("frame rate", "ok", f"{rate:.1f} Hz")


def _clock(frame: Frame) -> Finding:
    try:
        frame.check_fresh(frame.arrival, 0, SETTINGS)
    except FrameError as error:
        return Finding("clock", "fault", str(error))
    if not (stamp := frame.stamp):
        remedy = "Mend the driver, or set use_arrival_time:=true"
        return Finding("clock", "warning", f"frames have zero stamps, so not_before cannot be met. {remedy}")
    return Finding("clock", "ok", f"frames arrive {(frame.arrival.ros - stamp) / 1e6:.0f} ms after their stamps")


def main() -> None:
    seconds, simulated, parameters = json.loads(sys.argv[1])
    rclpy.init(args=[])
    node = rclpy.create_node("phier_doctor", parameter_overrides=[Parameter("use_sim_time", value=simulated)])
    try:
        settings = validate(NodeSettings, parameters, "option", ConfigError)
        found = {finding.check: finding for finding in examine(node, settings, seconds)}
    except PhierError as error:
        found = {"topic": Finding("topic", "fault", str(error))}
    rclpy.shutdown()
    skipped = {check: Finding(check, "skipped", "it needs frames") for check in CHECKS}
    print(json.dumps(list((skipped | found).values())))


if __name__ == "__main__":
    main()
