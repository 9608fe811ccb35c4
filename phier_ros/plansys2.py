"""Keep PlanSys2's problem expert true to what the phier node sees: `python -m phier_ros.plansys2`."""

from __future__ import annotations

import logging
import signal
import sys
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import rclpy
from pydantic import Field
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from phier.core.answer import Answer
from phier.core.errors import ConfigError, PhierError, PlanningError
from phier.core.settings import Settings, validate
from phier.planning.bindings import Bindings
from phier.planning.knowledge import RefusedError, Synchroniser
from phier.planning.model_terms import ModelTerms
from phier.planning.pddl.domain import Domain
from phier.planning.pddl.initial import Atom
from phier_ros.client import Client
from phier_ros.msg import PredicateState, PredicateStates
from phier_ros.serving_model import ServingModel

CALL_TIMEOUT = 5.0  # seconds
WARN_EVERY = 10.0


class BridgeSettings(Settings):
    domain: str = Field("", description="PlanSys2's model_file: a PDDL domain, or several as a.pddl:b.pddl. Required.")
    bindings: str = Field("", description="A bindings file.")
    node: str = Field("phier", description="The phier node's name.")
    period: float = Field(0.5, ge=0.01, description="Seconds of rest between two readings.")
    confirmations: int = Field(
        2, ge=1, description="Readings in a row that must contradict a fact before it is written."
    )
    unknown: Literal["keep", "remove"] = Field(
        "keep", description="keep leaves an UNKNOWN fact as it is; remove drops it."
    )
    recall: bool = Field(False, description="Also write what the node remembers of hidden objects.")


class ProblemExpert:
    """PlanSys2's knowledge base, through its services."""

    def __init__(self, node: Node) -> None:
        try:
            from plansys2_msgs import msg, srv
        except ImportError as error:
            raise ConfigError("plansys2_msgs cannot be imported. Install PlanSys2, and source it") from error
        kinds = {
            "get_problem_instances": srv.GetProblemInstances,
            "get_problem_predicates": srv.GetStates,
            "add_problem_predicate": srv.AffectNode,
            "remove_problem_predicate": srv.AffectNode,
        }
        self._node, self._msg = node, msg
        self._clients = {name: node.create_client(kind, f"problem_expert/{name}") for name, kind in kinds.items()}

    def objects(self) -> dict[str, str]:
        return {one.name: one.type or "object" for one in self._call("get_problem_instances").instances}

    def facts(self) -> list[Atom]:
        states = self._call("get_problem_predicates").states
        return [Atom(state.name, tuple(one.name for one in state.parameters)) for state in states]

    def write(self, fact: Atom, holds: bool) -> None:
        arguments = [self._msg.Param(name=name) for name in fact.arguments]
        entry = self._msg.Node(node_type=self._msg.Node.PREDICATE, name=fact.predicate, parameters=arguments)
        self._call(f"{'add' if holds else 'remove'}_problem_predicate", node=entry)
        self._node.get_logger().info(f"{'added' if holds else 'removed'} {fact}")

    def _call(self, name: str, **fields: Any) -> Any:
        client = self._clients[name]
        if not client.wait_for_service(1.0):
            raise PlanningError(f"{client.srv_name} is not there. Start PlanSys2, in this namespace")
        future, done = client.call_async(client.srv_type.Request(**fields)), threading.Event()
        future.add_done_callback(lambda _: done.set())
        if not done.wait(CALL_TIMEOUT):
            client.remove_pending_request(future)
            raise PlanningError(f"{client.srv_name} did not reply in {CALL_TIMEOUT:g} s. PlanSys2 is busy, or died")
        if not future.result().success:
            raise RefusedError(f"{client.srv_name} refused: {future.result().error_info}")
        return future.result()


def _run(node: Node, stop: threading.Event) -> None:
    values = {
        name: node.declare_parameter(
            name, field.default, ParameterDescriptor(description=field.description, read_only=True, dynamic_typing=True)
        ).value
        for name, field in BridgeSettings.model_fields.items()
    }
    settings = validate(BridgeSettings, values, "parameter", ConfigError)
    if not settings.domain:
        raise ConfigError("there is no domain. Start the bridge with --ros-args -p domain:=FILE")
    domain = Domain.read(Path(settings.domain))
    bindings = Bindings.read(Path(settings.bindings) if settings.bindings else None)
    model, terms = ServingModel(node, settings.node), lru_cache(1)(ModelTerms.of_node)
    synchroniser = Synchroniser(
        ProblemExpert(node),
        domain,
        bindings,
        lambda: terms(model.name),
        settings.confirmations,
        settings.unknown == "remove",
    )

    denials = node.create_publisher(PredicateStates, "~/denied_effects", 10)

    def ask(queries: list[str]) -> tuple[Answer, ...] | None:
        reply = (client.recall if settings.recall else client.ask)(queries, client.now())
        if reply.error_code:
            node.get_logger().warning(reply.message, throttle_duration_sec=WARN_EVERY)
        return None if reply.error_code else reply.answers

    def end_open_call() -> None:
        stop.wait()
        client.close()

    with Client(node, settings.node) as client:
        threading.Thread(target=end_open_call, daemon=True).start()
        while not stop.wait(settings.period):
            try:
                synchroniser.synchronise(ask)
            except PhierError as error:
                node.get_logger().warning(str(error), throttle_duration_sec=WARN_EVERY)
            _report(node, denials, synchroniser.denied)


def _report(node: Node, publisher: Any, denied: list[Answer]) -> None:
    states = [PredicateState(query=one.query, truth=one.truth.value, probability=one.probability) for one in denied]
    if states:
        effects = " and ".join(one.query for one in denied)
        node.get_logger().warning(f"PlanSys2 wrote {effects}, which the camera denies. Its action may have failed")
        publisher.publish(PredicateStates(stamp=node.get_clock().now().to_msg(), states=states))


def _spin(node: Node, stop: threading.Event) -> None:
    while not stop.is_set():
        rclpy.spin_once(node, timeout_sec=0.1)


def main() -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())  # the main thread may hold its lock
    logging.basicConfig(format="[%(levelname)s] %(message)s")
    logging.getLogger("phier").setLevel(logging.INFO)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("phier_plansys2")
    spinner = threading.Thread(target=_spin, args=(node, stop))
    spinner.start()
    try:
        _run(node, stop)
    except PhierError as error:
        sys.exit(f"phier_plansys2: {error}")
    finally:
        stop.set()
        spinner.join()
        rclpy.shutdown()


if __name__ == "__main__":
    main()
