"""What exists only while the node is active: the cameras' subscriptions, the worker and the watcher."""

from __future__ import annotations

from collections.abc import Callable

from rclpy.node import Node

from phier_ros.answering.inference import Inference
from phier_ros.answering.streams import Ids
from phier_ros.answering.worker import Worker
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.camera import Camera
from phier_ros.inputs.decoding import Decoder
from phier_ros.inputs.gravity import Gravity
from phier_ros.inputs.snapshot import Cameras
from phier_ros.outputs.diagnostics import CameraMonitor
from phier_ros.serving.watching import Watcher
from phier_ros.teaching.served_model import ServedModel


class Session:
    def __init__(
        self,
        node: Node,
        settings: Callable[[], NodeSettings],
        served: ServedModel,
        decoder: Decoder,
        ids: Ids,
        show: Callable[[Inference], None],
    ) -> None:
        """`show` is called after each job, to publish what is for people to look at."""
        self.served, start = served, settings()
        self.subscribed: dict[str, Camera] = {}
        self.cameras = Cameras(self.subscribed, settings)
        self.inference = Inference(lambda: served.model, settings, ids)
        self.worker = Worker(self.cameras, settings, lambda: show(self.inference))
        self.watcher = Watcher(self.worker, self.inference, self.cameras, settings)
        self._gravity = Gravity(node, start)
        try:
            for index, name in enumerate(start.cameras):
                self.subscribed[name] = Camera(node, index, settings, decoder, self.worker.notify_frame, self._gravity)
        except Exception:
            self.close()
            raise
        self.monitors = {name: CameraMonitor(camera) for name, camera in self.subscribed.items()}

    def close(self, on_blind: Callable[[], None] = lambda: None) -> None:
        """Reply to every waiting call, and drop the cameras. `on_blind` does not wait for the worker."""
        self.watcher.close()
        on_blind()
        self.worker.close()
        self.inference.streams.hand_over()
        for camera in self.subscribed.values():
            camera.close()
        self._gravity.close()
