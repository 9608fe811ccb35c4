"""The real node in a process of its own, and cameras that show it whatever they are given."""

from __future__ import annotations

import array
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rclpy
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

from phier_ros.client import Client

PROFILE = Path(__file__).resolve().parents[1] / "config" / "fastdds.xml"
START_TIMEOUT = 900.0  # seconds; the first start downloads the pretrained models
PATIENCE = 900.0  # seconds for a call, as on a loaded computer. One to a node that has left ends sooner


class Cameras:
    def __init__(self, node: Node, topics: Sequence[str], rate: float) -> None:
        self._node, self._frames, self._lock, self._closed = node, list[Image](), threading.Lock(), threading.Event()
        self._publishers = [node.create_publisher(Image, topic, qos_profile_sensor_data) for topic in topics]
        self._thread = threading.Thread(target=self._run, args=(1 / rate,), daemon=True)
        self._thread.start()

    def show(self, pictures: Sequence[np.ndarray]) -> None:
        """One for each camera. Every frame that is stamped after this returns shows them."""
        frames = [
            Image(
                height=len(one),
                width=one.shape[1],
                step=one[0].size,
                encoding="rgb8",
                data=array.array("B", one.tobytes()),
            )
            for one in pictures
        ]
        with self._lock:
            self._frames = frames

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _run(self, period: float) -> None:
        while not self._closed.wait(period - time.monotonic() % period) and rclpy.ok():
            with self._lock:
                for publisher, frame in zip(self._publishers, self._frames, strict=False):
                    frame.header.stamp = self._node.get_clock().now().to_msg()
                    publisher.publish(frame)


@dataclass(frozen=True)
class Rig:
    cameras: Cameras
    client: Client
    node: Node  # the cameras'; nothing spins it
    process: subprocess.Popen[bytes]


@contextmanager
def running_node(model: str, topics: Sequence[str] = ("/image",), rate: float = 10.0, **more: str) -> Iterator[Rig]:
    """`more` are parameters of the node."""
    # The traffic stays on this computer, apart from any robot's. Humble reads ROS_LOCALHOST_ONLY instead.
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(20 + os.getpid() % 80))
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(PROFILE))
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    with TemporaryDirectory() as untaught:
        parameters = {"model": model, "cameras": f"[{', '.join(topics)}]", "teaching_folder": untaught, **more}
        options = [part for name, value in parameters.items() for part in ("-p", f"{name}:={value}")]
        process = subprocess.Popen([sys.executable, "-m", "phier_ros.classifier", "--ros-args", *options])
        rclpy.init(args=[])
        node, deadline = rclpy.create_node("rig"), time.monotonic() + START_TIMEOUT
        rig = Rig(Cameras(node, topics, rate), Client(node, patience=PATIENCE), node, process)
        try:
            while not rig.client.wait_until_ready(0.5):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit("the node did not start; see its messages above")
            yield rig
        finally:
            process.terminate()
            process.wait()
            rig.cameras.close()
            rig.client.close()
            rclpy.try_shutdown()


@contextmanager
def taught_node(model: str, topics: Sequence[str], write_lesson: Callable[[Path], None]) -> Iterator[Rig]:
    """`write_lesson` makes a dataset in the folder that it is given."""
    with TemporaryDirectory() as folder:
        write_lesson(Path(folder) / "examples")
        with running_node(model, topics, teaching="true", teaching_folder=folder) as rig:
            print("First the node is taught this place, from six other scenes with the simulator's boxes and labels.")
            print((lesson := rig.client.adapt()).message, end="\n\n", flush=True)
            if lesson.error_code:
                sys.exit("the node could not be taught")
            yield rig
