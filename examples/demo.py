"""Start the real node, play a few renders as its camera, and ask a planner's preconditions over the service."""

from __future__ import annotations

import array
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rclpy
from phier_ros.srv import QueryPredicates
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import Image

from phier import Truth
from phier.data.dataset import Sample, read_dataset
from phier.images import read_image
from phier.query import parse_query

FRAMES = Path(__file__).parent / "calvin"
PRECONDITIONS = {
    "open the drawer": ["(closed drawer)"],
    "stow the blue block": ["(lifted blue_block)", "(open drawer)"],
    "pick up the pink block": ["OnTop(pink block, table)", "not Stacked(red block, pink block)"],
    "switch on the light": ["TurnedOff(lightbulb)"],
}
START_TIMEOUT = 900.0  # seconds; the first start downloads the backbone
CALL_TIMEOUT = 30


class Robot(Node):
    """Plays the camera and the planner."""

    def __init__(self) -> None:
        super().__init__("demo")
        self.planner = self.create_client(QueryPredicates, "/phier/query")
        self._camera = self.create_publisher(Image, "/image", qos_profile_sensor_data)
        self._frame: Image | None = None
        self.create_timer(0.1, self._publish)

    def _publish(self) -> None:
        if self._frame is not None:
            self._frame.header.stamp = self.get_clock().now().to_msg()
            self._camera.publish(self._frame)

    def show(self, path: Path) -> None:
        pixels = read_image(path)
        height, width, _ = pixels.shape
        data = array.array("B", pixels.tobytes())
        self._frame = Image(height=height, width=width, step=3 * width, encoding="rgb8", data=data)

    def ask(self, queries: list[str], not_before: Time) -> QueryPredicates.Response:
        """`not_before` makes sure that the answers are about the scene as it has been since then."""
        request = QueryPredicates.Request(queries=queries, not_before=not_before.to_msg())
        request.timeout.sec = CALL_TIMEOUT
        future = self.planner.call_async(request)
        rclpy.spin_until_future_complete(self, future, timeout_sec=2 * CALL_TIMEOUT)
        if not future.done() or future.result().error_code:
            sys.exit(f"the call failed: {future.result().message if future.done() else 'no reply'}")
        return future.result()


def check_preconditions(robot: Robot, sample: Sample) -> list[str]:
    """Print the answers beside the simulator's truth, and return "right", "wrong" or "unknown" for each."""
    robot.show(sample.image)
    every_query = [query for queries in PRECONDITIONS.values() for query in queries]
    states = iter(robot.ask(every_query, robot.get_clock().now()).states)
    print(f"\n{sample.image.name:<26}{'precondition':<36}{'answer':<9}{'p':<7}truth")
    verdicts = []
    for action, queries in PRECONDITIONS.items():
        for text, state in zip(queries, states, strict=False):
            query, answer = parse_query(text), Truth(state.truth)
            label = (sample.facts | sample.hidden_facts)[query.fact]
            truth = Truth.TRUE if label != query.negated else Truth.FALSE
            print(f"  {action:<24}{text:<36}{answer.name:<9}{state.probability:<7.2f}{truth.name:<9}{state.reason}")
            verdicts.append("unknown" if answer is Truth.UNKNOWN else "right" if answer is truth else "wrong")
    return verdicts


@contextmanager
def running_node(model: str) -> Iterator[tuple[Robot, subprocess.Popen[bytes]]]:
    # The demo's traffic stays on this computer, apart from any robot's. Humble reads the second variable.
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(20 + os.getpid() % 80))
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    node = subprocess.Popen([sys.executable, "-m", "phier_ros.classifier", "--ros-args", "-p", f"model:={model}"])
    try:
        rclpy.init()
        robot = Robot()
        deadline = time.monotonic() + START_TIMEOUT
        while not robot.planner.wait_for_service(timeout_sec=0.5):
            if node.poll() is not None or time.monotonic() > deadline:
                sys.exit("the node did not start; see its messages above")
        yield robot, node
    finally:
        node.terminate()
        node.wait()
        rclpy.try_shutdown()


def main() -> None:
    with running_node("calvin") as (robot, _):
        verdicts = [verdict for sample in read_dataset(FRAMES) for verdict in check_preconditions(robot, sample)]
    print("\n" + ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in ("right", "unknown", "wrong")))


if __name__ == "__main__":
    main()
