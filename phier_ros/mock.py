"""The phier node with a script in place of the model and the camera: `python -m phier_ros.mock`."""

from __future__ import annotations

import array
import time
from pathlib import Path
from typing import Any, NoReturn

from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from phier.core.errors import ConfigError
from phier.runtime.scripted import HEIGHT, WIDTH, Script, ScriptedModel
from phier_ros import classifier
from phier_ros.common.parameters import NodeSettings
from phier_ros.node import ClassifierNode

TOPIC, PERIOD = "~/mock_image", 0.05


class MockNode(ClassifierNode):
    """Feeds itself blank frames, so that freshness, watching and waiting work as in the real node."""

    def __init__(self) -> None:
        fixed = {"cameras": [TOPIC], "teaching": False, "vlm": "", "vlm_url": ""}
        super().__init__(parameter_overrides=[Parameter(name, value=value) for name, value in fixed.items()])
        if not (script := self.declare_parameter("script", "").value):
            raise ConfigError("there is no script. Start the mock with --ros-args -p script:=FILE")
        self._model, self._stepped = ScriptedModel(Script.read(Path(script))), time.monotonic()
        self._frames = self.create_publisher(Image, TOPIC, 1)
        self.create_timer(PERIOD, self._tick)
        self.create_service(Trigger, "~/advance", self._advance)

    def load_model(self, settings: NodeSettings, name: str) -> Any:
        self._stepped = time.monotonic()
        return self._model

    def _tick(self) -> None:
        if (seconds := self._model.step.seconds) and time.monotonic() - self._stepped >= seconds:
            self._advance(None, Trigger.Response())
        if self._model.step.camera:
            frame = Image(height=HEIGHT, width=WIDTH, step=WIDTH, encoding="mono8")
            frame.data = array.array("B", bytes(HEIGHT * WIDTH))
            frame.header.stamp, frame.header.frame_id = self.get_clock().now().to_msg(), "mock"
            self._frames.publish(frame)

    def _advance(self, request: Any, response: Any) -> Any:
        response.success, self._stepped = self._model.advance(), time.monotonic()
        response.message = f"at step {self._model.position + 1}{'' if response.success else ', which is the last'}"
        return response


def main() -> NoReturn:
    classifier.main(MockNode, needs_model=False)


if __name__ == "__main__":
    main()
