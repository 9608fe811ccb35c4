"""Ask the phier node from your own. Nothing here imports torch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time

from phier.planning.expectations import Expectation
from phier.planning.grounding import Grounder
from phier_ros.calling.caller import Caller, detached
from phier_ros.calling.reply import Reply, StampedCheck
from phier_ros.calling.watched import Watched

__all__ = ["Client", "Reply"]

LONGEST = 3600.0  # seconds that a goal is waited for, unless it has a timeout

Texts = Iterable[str] | str


class Client:
    """It has a node and a thread of its own, so it works from any callback of yours, and whether or not you spin."""

    def __init__(self, node: Node | None = None, name: str = "phier", patience: float = 30.0) -> None:
        """`name` is the phier node's, relative to `node`'s namespace. A call ends `patience` s after its timeout."""
        self._caller = Caller(node, name, patience)
        self._watched = Watched(self._caller)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._caller.close()

    def wait_until_ready(self, timeout: float) -> bool:
        """The service appears once the model is warm."""
        return self._caller.wait_until_ready(timeout)

    def now(self) -> Time:
        """By your node's clock; for `not_before`."""
        return self._caller.clock.now()

    def ask(
        self,
        queries: Texts,
        not_before: Time | None = None,
        timeout: float = 0.0,
        camera: str | None = None,
    ) -> Reply:
        """Block until the reply. `timeout` is how long the node may wait for a frame; zero is its default.

        With a `camera`, which is one of the node's `cameras`, that one answers alone.
        """
        return self._ask(queries, not_before, timeout, camera).result()

    def ask_async(
        self,
        queries: Texts,
        not_before: Time | None = None,
        timeout: float = 0.0,
        camera: str | None = None,
    ) -> Future[Reply]:
        """Return at once. The future always gets a reply; its callbacks run in a thread of their own."""
        return detached(self._ask(queries, not_before, timeout, camera), _itself)

    def recall(self, queries: Texts, not_before: Time | None = None, timeout: float = 0.0) -> Reply:
        """As `ask`, and also about hidden objects. An answer's `age` tells how old its evidence is."""
        return self._on_frame("recall", not_before, timeout, queries=_listed(queries)).result()

    def recall_async(self, queries: Texts, not_before: Time | None = None, timeout: float = 0.0) -> Future[Reply]:
        return detached(self._on_frame("recall", not_before, timeout, queries=_listed(queries)), _itself)

    def find(
        self,
        names: Texts = (),
        queries: Texts = (),
        not_before: Time | None = None,
        timeout: float = 0.0,
        camera: str = "",
    ) -> Reply:
        """As `ask`, on one camera. The reply has the `objects` of all the names, and each answer has its own."""
        fields = {"names": _listed(names), "queries": _listed(queries), "camera": camera}
        return self._on_frame("find", not_before, timeout, **fields).result()

    def predicates(self) -> Reply:
        """The reply's `predicates` are all that the node can be asked."""
        return self._caller.call("list_predicates").result()

    def check_before(self, grounder: Grounder, action: str, timeout: float = 0.0, recall: bool = False) -> StampedCheck:
        """Whether a new frame shows the action's preconditions. With `recall`, memory counts too."""
        return self.check_before_async(grounder, action, timeout, recall).result()

    def check_before_async(
        self, grounder: Grounder, action: str, timeout: float = 0.0, recall: bool = False
    ) -> Future[StampedCheck]:
        """The effects are asked too, so that the node follows their objects through the action."""
        before, after = grounder.expectations(action)
        return self._check("recall" if recall else "query", before, timeout, after.asked)

    def check_after(self, grounder: Grounder, action: str, timeout: float = 0.0) -> StampedCheck:
        """Whether a new frame shows its effects. Memory never counts, since it may be from before the action."""
        return self.check_after_async(grounder, action, timeout).result()

    def check_after_async(self, grounder: Grounder, action: str, timeout: float = 0.0) -> Future[StampedCheck]:
        return self._check("query", grounder.expectations(action).after, timeout)

    def wait_for(self, queries: Texts, timeout: float = 0.0) -> Reply:
        """Block until all are TRUE in frames from now on. Else the reply has ERROR_TIMEOUT; zero is an hour."""
        return self.wait_for_async(queries, timeout).result()

    def wait_for_async(self, queries: Texts, timeout: float = 0.0) -> Future[Reply]:
        fields = {"queries": _listed(queries), "timeout": _duration(timeout)}
        return detached(self._caller.call("wait_for", timeout or LONGEST, **fields), _itself)

    def watch(self, queries: Texts, on_reading: Callable[[Reply], object] | None = None) -> Reply:
        """Replace the node's one list of watched facts. `on_reading` runs in a thread of its own, and may block."""
        return self._watched.follow(_listed(queries), on_reading)

    def watched(self, max_age: float = 10.0) -> Reply:
        """The last reading of those, at once. All are UNKNOWN if the node has been silent for `max_age` seconds."""
        return self._watched.latest(max_age)

    def save_example(
        self,
        true_facts: Texts = (),
        false_facts: Texts = (),
        not_before: Time | None = None,
        timeout: float = 0.0,
        camera: str = "",
    ) -> Reply:
        """Label the present frame. This and the calls below need a node with teaching on."""
        labels = {"true_facts": _listed(true_facts), "false_facts": _listed(false_facts)}
        return self._on_frame("save_example", not_before, timeout, camera=camera, **labels).result()

    def correct(self, stamp: Time, true_facts: Texts = (), false_facts: Texts = (), camera: str = "") -> Reply:
        """Label the frame of an earlier answer. `stamp` is one of a reply's `stamps`, or a check's."""
        fields = {"true_facts": _listed(true_facts), "false_facts": _listed(false_facts), "camera": camera}
        return self._caller.call("correct_answer", 0.0, stamp=stamp.to_msg(), **fields).result()

    def report_success(self, grounder: Grounder, action: str, before: StampedCheck, timeout: float = 0.0) -> Reply:
        """Label the frame of the check `before` with the action's preconditions, and a new one with its effects.

        Call it only on evidence of your own, and never because a check was met: the model would learn its mistakes.
        """
        preconditions, effects = (one.labels for one in grounder.expectations(action))
        fields = {"action": action, "preconditions": preconditions, "effects": effects, "before": before.stamp.to_msg()}
        return self._on_frame("report_action", self.now(), timeout, **fields).result()

    def adapt(self) -> Reply:
        """Block until the node has learned from its examples. The reply's `message` is the report."""
        return self._caller.call("adapt", LONGEST).result()

    def restore_model(self) -> Reply:
        """Undo the last `adapt`."""
        return self._caller.call("restore_model", LONGEST).result()

    def _check(
        self, service: str, expected: Expectation, timeout: float, others: Sequence[str] = ()
    ) -> Future[StampedCheck]:
        def read(reply: Reply) -> StampedCheck:
            check = expected.check(reply.answers[: len(expected.asked)])
            return StampedCheck(check.facts, check.left_out, next(iter(reply.stamps), Time()))

        return detached(self._on_frame(service, self.now(), timeout, queries=[*expected.asked, *others]), read)

    def _ask(self, queries: Texts, not_before: Time | None, timeout: float, camera: str | None) -> Future[Reply]:
        if camera is None:
            return self._on_frame("query", not_before, timeout, queries=_listed(queries))
        return self._on_frame("query_camera", not_before, timeout, queries=_listed(queries), camera=camera)

    def _on_frame(self, service: str, not_before: Time | None, timeout: float, **fields: object) -> Future[Reply]:
        moment = (Time() if not_before is None else not_before).to_msg()
        return self._caller.call(service, timeout, not_before=moment, timeout=_duration(timeout), **fields)


def _itself(reply: Reply) -> Reply:
    return reply


def _duration(seconds: float) -> Any:
    return Duration(nanoseconds=round(seconds * 1e9)).to_msg()


def _listed(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)
