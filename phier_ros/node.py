"""The lifecycle node: it wires cameras, worker and interfaces together, and holds no model code."""

from __future__ import annotations

import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.qos import QoSProfile
from std_srvs.srv import Trigger

import phier
from phier.core.errors import PhierError
from phier_ros.action import Adapt, WaitForCondition
from phier_ros.answering.inference import Inference
from phier_ros.answering.streams import Ids
from phier_ros.common.parameters import NodeSettings, Parameters
from phier_ros.inputs.decoding import Decoder, make_decoder
from phier_ros.outputs.bond import Bond
from phier_ros.outputs.certificate import certificate_status
from phier_ros.outputs.debug_image import DebugImage
from phier_ros.outputs.diagnostics import Diagnostics, Status
from phier_ros.outputs.markers import Markers
from phier_ros.serving import asking, conditions, teaching
from phier_ros.serving.calls import Calls
from phier_ros.serving.replies import Resender
from phier_ros.serving.session import Session
from phier_ros.srv import (
    CorrectAnswer,
    DescribeObject,
    FindObjects,
    ListPredicates,
    QueryCamera,
    QueryPredicates,
    RecallPredicates,
    ReportAction,
    RestoreModel,
    SaveExample,
    WatchPredicates,
)
from phier_ros.teaching.served_model import ServedModel

if TYPE_CHECKING:
    from phier.runtime.model import Model

# DDS drops the oldest request, unanswered, when more than this have arrived and are yet to be taken.
REQUESTS = QoSProfile(depth=10_000)


@dataclass(frozen=True)
class _Configured:
    decoder: Decoder
    served: ServedModel


class ClassifierNode(LifecycleNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("phier", **options)
        self._configured: _Configured | None = None
        self._servers: list[Any] = []
        self._ids: Ids = {}
        self._unloaded = Status(DiagnosticStatus.WARN, "not configured")
        self.settings = Parameters(self, lambda: self._configured is not None, self._changed)
        self._calls = Calls(self, self.settings.read)
        self._facts = conditions.WatchedFacts(self._calls)
        self._debug_image, self._markers = DebugImage(self), Markers(self, self.settings.read)
        self._diagnostics = Diagnostics(self, self._statuses)
        self._bond: Bond | None = None
        if not self.settings.read().autostart:
            with suppress(ImportError):  # then there is no Nav2 to want it
                self._bond = Bond(self, lambda: self._calls.session is not None)
        self._service_change_state.callback = partial(self._change_state, self._service_change_state.callback)
        self._resender = Resender(self)
        self._resender.guard(self.services)

    def load_model(self, settings: NodeSettings, name: str) -> Model:
        model = phier.load(
            name,
            settings.device,
            attributes=settings.attribute_model or None,
            detector=settings.detector or None,
            runtime=settings.runtime,
            threads=settings.threads or None,
        )
        if self._configured:  # a swap keeps the attribute model, with the words that it has encoded
            model.attributes = self._configured.served.model.attributes
        model.warm_up()
        return model

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        settings = self.settings.read()
        self._unloaded = Status(DiagnosticStatus.WARN, f"loading {settings.model}")
        self.get_logger().info(self._unloaded.message)
        try:
            decoder, load = make_decoder(settings.image_decoder), partial(self.load_model, settings)
            # A thread that has run torch keeps a pool of helpers until it ends, and a second pool slows the worker's.
            with ThreadPoolExecutor(1) as loader:
                served = loader.submit(ServedModel, settings, self.get_fully_qualified_name(), load).result()
            self._configured = _Configured(decoder, served)
        except Exception as error:  # rclpy would swallow it without a word
            self._unloaded = Status(DiagnosticStatus.ERROR, f"cannot configure: {error}")
            self.get_logger().error(self._unloaded.message if isinstance(error, PhierError) else traceback.format_exc())
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            assert self._configured is not None
            served, decoder = self._configured.served, self._configured.decoder
            session = self._calls.session = Session(self, self.settings.read, served, decoder, self._ids, self._show)
            self._facts.follow(self.settings.read().watch)
            # Once there, they stay: removing one would leave calls that are on their way without a reply.
            self._servers = self._servers or self._serve()
        except Exception as error:
            self.get_logger().error(
                f"cannot activate: {error if isinstance(error, PhierError) else traceback.format_exc()}"
            )
            self.stop_answering()
            return TransitionCallbackReturn.FAILURE
        topics = " and ".join(" or ".join(camera.topics) for camera in session.subscribed.values())
        model, service = served.model, self.resolve_service_name("~/query")
        self.get_logger().info(
            f"ready on {model.device} ({model.runtime}): {served.name} answers {service} from {topics}"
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
        """Reply to every open call, and turn the watched facts UNKNOWN."""
        self._calls.close(lambda: self._facts.follow(self.settings.read().watch))

    @property
    def is_replying(self) -> bool:
        return self._calls.is_replying

    def destroy_node(self) -> None:
        """rclpy leaves actions and the state machine alive. DDS would then keep its shared memory past the process."""
        self._diagnostics.close()
        if self._bond:
            self._bond.close()
        for server in self._servers:
            if isinstance(server, ActionServer):
                server.destroy()
        super().destroy_node()
        self._state_machine.destroy_when_not_in_use()

    def _change_state(self, change: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
        """rclpy raises, and sends no reply, for the id of a transition that is not possible now."""
        possible = [transition[0] for transition in self._state_machine.available_transitions]
        if request.transition.label or request.transition.id in possible:
            return change(request, response)
        state = self._state_machine.current_state[1]
        self.get_logger().warning(f"there is no transition {request.transition.id} from the state {state}")
        response.success = False
        return response

    def _show(self, inference: Inference) -> None:
        self._markers.show(inference)
        self._debug_image.show(inference)
        inference.last = None

    def _changed(self, old: NodeSettings, new: NodeSettings) -> None:
        if new.watch != old.watch:
            self._facts.follow(new.watch)

    def _serve(self) -> list[Any]:
        """~/query comes last, since callers take it as the sign of readiness."""
        options = {f"{name}_service_qos_profile": REQUESTS for name in ("goal", "result", "cancel")}
        options["callback_group"] = ReentrantCallbackGroup()

        def started(handler: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
            """A plain function, so that rclpy does not await the coroutine itself."""
            return lambda request, response: handler(self._calls, request, response)

        def bound(handler: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
            async def callback(*arguments: Any) -> Any:
                return await handler(self._calls, *arguments)

            return callback

        actions = (
            (WaitForCondition, "~/wait_for", bound(conditions.wait_for), CancelResponse.ACCEPT),
            (Adapt, "~/adapt", bound(teaching.adapt), CancelResponse.REJECT),
        )
        servers: list[Any] = [
            ActionServer(self, kind, name, run, cancel_callback=lambda _, reply=reply: reply, **options)
            for kind, name, run, reply in actions
        ]
        watch = self.create_service(WatchPredicates, "~/watch", self._facts.set, qos_profile=REQUESTS)
        self._resender.guard([watch])
        for kind, name, handler in (
            (SaveExample, "~/save_example", teaching.save_example),
            (CorrectAnswer, "~/correct_answer", teaching.save_example),
            (ReportAction, "~/report_action", teaching.report_action),
            (ListPredicates, "~/list_predicates", asking.list_predicates),
            (RestoreModel, "~/restore_model", teaching.restore_model),
            (DescribeObject, "~/describe", asking.describe),
            (FindObjects, "~/find", asking.find),
            (Trigger, "~/forget", asking.forget),
            (RecallPredicates, "~/recall", asking.query),
            (QueryCamera, "~/query_camera", asking.query),
            (QueryPredicates, "~/query", asking.query),
        ):
            service = self.create_service(kind, name, started(handler), qos_profile=REQUESTS)
            self._resender.guard([service])
            self._calls.detach(service)
            servers.append(service)
        return servers

    def _statuses(self) -> dict[str, Status]:
        session, settings = self._calls.session, self.settings.read()
        if session is None:
            inactive = Status(DiagnosticStatus.WARN, "not active")
            return {
                "camera": inactive,
                "certificate": inactive,
                "model": inactive if self._configured else self._unloaded,
            }
        statistics = session.worker.statistics
        values = {
            "model": session.served.name,
            "device": session.served.model.device,
            "runtime": session.served.model.runtime,
            "calls": statistics.calls,
            "backbone_passes": session.inference.streams.searches,
            "last_pass_ms": round(session.inference.streams.search_seconds * 1000),
        }
        level = DiagnosticStatus.ERROR if statistics.fault else DiagnosticStatus.OK
        cameras = {
            "camera" if len(session.monitors) == 1 else f"camera {name}": monitor.status(settings)
            for name, monitor in session.monitors.items()
        }
        promise = certificate_status(session.served.model.info.certificate, session.inference.streams.alike)
        return cameras | {"model": Status(level, statistics.fault or "ready", values), "certificate": promise}
