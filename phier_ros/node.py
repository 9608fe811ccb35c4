"""The lifecycle node: it wires camera, worker and service together, and holds no model code."""

from __future__ import annotations

import time
import traceback
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.qos import QoSProfile
from rclpy.task import Future
from std_msgs.msg import Header

import phier
from phier.answer import Answer
from phier.errors import PhierError
from phier_ros.camera import Camera
from phier_ros.decoding import Decoder, make_decoder
from phier_ros.diagnostics import CameraMonitor, Diagnostics, Status
from phier_ros.errors import CallError, InactiveError, InvalidRequestError
from phier_ros.frames import SECOND, Frame, nanoseconds
from phier_ros.msg import PredicateState
from phier_ros.parameters import MAX_WAIT, Parameters
from phier_ros.srv import QueryPredicates
from phier_ros.worker import Call, Result, Worker

if TYPE_CHECKING:
    from phier.model import Model


@dataclass(frozen=True)
class _Configured:
    model: Model
    decoder: Decoder


class _Active:
    """What exists only while the node is active."""

    def __init__(self, node: LifecycleNode, parameters: Parameters, configured: _Configured) -> None:
        self._parameters = parameters
        self.worker = Worker(configured.model, self._fresh_frame)
        self.camera = Camera(node, parameters.read(), configured.decoder, self.worker.notify_frame)
        self.monitor = CameraMonitor(self.camera)

    def _fresh_frame(self, not_before: int) -> Frame:
        return self.camera.fresh_frame(not_before, self._parameters.read())


class ClassifierNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("phier")
        self._configured: _Configured | None = None
        self._active: _Active | None = None
        self._query_service: Any = None
        self._unloaded = Status(DiagnosticStatus.WARN, "not configured")
        self.settings = Parameters(self, lambda: self._configured is not None)
        self._wake = self.create_guard_condition(lambda: None)
        self._diagnostics = Diagnostics(self, self._statuses)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        settings = self.settings.read()
        self._unloaded = Status(DiagnosticStatus.WARN, f"loading {settings.model}")
        self.get_logger().info(self._unloaded.message)
        try:
            self._configured = _Configured(
                decoder=make_decoder(settings.image_decoder), model=_warm_model(settings.model, settings.device)
            )
        except Exception as error:  # rclpy would swallow it without a word
            self._unloaded = Status(DiagnosticStatus.ERROR, f"cannot configure: {error}")
            self.get_logger().error(self._unloaded.message if isinstance(error, PhierError) else traceback.format_exc())
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            assert self._configured is not None
            self._active = _Active(self, self.settings, self._configured)
            # Once there, the service stays: removing it would leave calls that are on their way without a reply.
            self._query_service = self._query_service or self.create_service(
                QueryPredicates,
                "~/query",
                self._query,
                callback_group=ReentrantCallbackGroup(),
                qos_profile=QoSProfile(depth=100),
            )
        except Exception:
            self.get_logger().error(f"cannot activate: {traceback.format_exc()}")
            self.stop_answering()
            return TransitionCallbackReturn.FAILURE
        self.get_logger().info(
            f"ready on {self._configured.model.device}: answering {self.resolve_service_name('~/query')} "
            f"from {' or '.join(self._active.camera.topics)}"
        )
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stop_answering()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stop_answering()
        self._configured, self._unloaded = None, Status(DiagnosticStatus.WARN, "not configured")
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def stop_answering(self) -> None:
        """Reply to every open call, and drop the camera with its last frame."""
        active, self._active = self._active, None
        if active:
            active.worker.close()
            active.camera.close()

    def destroy_node(self) -> None:
        self._diagnostics.close()
        super().destroy_node()

    async def _query(self, request: Any, response: Any) -> Any:
        """Awaits the worker, which leaves the executor free to take frames and other calls."""
        done = Future()

        def reply(outcome: Result | CallError) -> None:
            done.set_result(outcome)
            self._wake.trigger()

        timeout = nanoseconds(request.timeout) / SECOND or self.settings.read().default_timeout
        if not 0 <= timeout <= MAX_WAIT or request.not_before.sec < 0:
            reply(InvalidRequestError(f"timeout must be from 0 to {MAX_WAIT:g} s, and not_before not negative"))
        elif active := self._active:
            active.worker.submit(
                Call(list(request.queries), nanoseconds(request.not_before), time.monotonic() + timeout, reply)
            )
        else:
            reply(InactiveError())

        outcome = await done
        if isinstance(outcome, CallError):
            response.error_code, response.message = outcome.code, str(outcome)
            outcome = Result([Answer(query, reason=str(outcome)) for query in request.queries], Header())
        response.states = [
            PredicateState(
                header=outcome.header,
                query=answer.query,
                truth=answer.truth.value,
                probability=answer.probability,
                reason=answer.reason,
            )
            for answer in outcome.answers
        ]
        return response

    def _statuses(self) -> dict[str, Status]:
        configured, active, settings = self._configured, self._active, self.settings.read()
        if configured is None or active is None:
            inactive = Status(DiagnosticStatus.WARN, "not active")
            return {"camera": inactive, "model": inactive if configured else self._unloaded}
        statistics = active.worker.statistics
        values = {
            "model": settings.model,
            "device": configured.model.device,
            "calls": statistics.calls,
            "backbone_passes": statistics.backbone_passes,
            "last_pass_ms": round(statistics.backbone_seconds * 1000),
        }
        level = DiagnosticStatus.ERROR if statistics.fault else DiagnosticStatus.OK
        return {"camera": active.monitor.status(settings), "model": Status(level, statistics.fault or "ready", values)}


def _warm_model(name: str, device: str) -> Model:
    model = phier.load(name, device)
    model.warm_up()
    return model
