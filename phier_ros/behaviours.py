"""A py_trees condition and a decorator that ask the phier node, and never block a tick."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from functools import partial

from phier.core.answer import Truth
from phier.core.errors import MissingExtraError
from phier.planning.expectations import Verdict
from phier.planning.grounding import Grounder
from phier_ros.calling.reply import StampedCheck
from phier_ros.client import Client, Reply

try:
    from py_trees.behaviour import Behaviour
    from py_trees.common import Status
    from py_trees.decorators import Decorator
except ImportError as error:
    raise MissingExtraError("py_trees", "py-trees") from error

__all__ = ["CheckedAction", "Condition"]


def _safe(on_unknown: Status) -> Status:
    if on_unknown not in (Status.FAILURE, Status.RUNNING):
        raise ValueError("on_unknown must be FAILURE or RUNNING: a robot must not act on an UNKNOWN")
    return on_unknown


class Condition(Behaviour):
    """RUNNING until the reply; then SUCCESS if every query is TRUE, FAILURE if one is FALSE.

    An UNKNOWN gives `on_unknown`. With RUNNING, it asks again until it knows. A FAILURE may thus mean "cannot tell",
    so write `not Open(drawer)` in the query, and do not put an inverter above the condition.
    With `recall`, what is remembered of hidden objects counts too.
    """

    def __init__(
        self,
        name: str,
        client: Client,
        queries: Iterable[str] | str,
        on_unknown: Status = Status.FAILURE,
        recall: bool = False,
    ) -> None:
        super().__init__(name)
        self._client, self._on_unknown = client, _safe(on_unknown)
        self._ask = client.recall_async if recall else client.ask_async
        self._queries = [queries] if isinstance(queries, str) else list(queries)
        self._asked: Future[Reply] | None = None
        self.reply: Reply | None = None  # the last one

    def initialise(self) -> None:
        """Asks about a frame taken from now on, so that it sees what the behaviours before it did."""
        self._asked = self._ask(self._queries, self._client.now())

    def update(self) -> Status:
        if self._asked is None or not self._asked.done():
            return Status.RUNNING
        reply = self.reply = self._asked.result()
        failing = [answer for answer in reply if answer.truth is not Truth.TRUE]
        self.feedback_message = "; ".join(f"{one.query} is {one.truth.name} {one.reason}".strip() for one in failing)
        if reply.all_true:
            return Status.SUCCESS
        if self._on_unknown is Status.FAILURE or any(answer.truth is Truth.FALSE for answer in failing):
            return Status.FAILURE
        self.initialise()
        return Status.RUNNING


class CheckedAction(Decorator):
    """Starts its child only if the action's preconditions are met, and succeeds only if its effects then are.

    "Cannot tell" gives `on_unknown`; with RUNNING it looks again. Where a camera shows none of the preconditions, or
    none of the effects, that check is passed over. `recall` lets memory count for the preconditions.
    """

    def __init__(
        self,
        name: str,
        child: Behaviour,
        client: Client,
        grounder: Grounder,
        action: str,
        on_unknown: Status = Status.FAILURE,
        recall: bool = False,
    ) -> None:
        super().__init__(name, child)
        grounder.expectations(action)  # a misspelt action raises now, and not in a tick
        self._check_before = partial(client.check_before_async, grounder, action, recall=recall)
        self._check_after = partial(client.check_after_async, grounder, action)
        self._on_unknown, self._has_started = _safe(on_unknown), False
        self._asked: Future[StampedCheck] | None = None  # None while the child runs
        self.before: StampedCheck | None = None  # the last checks
        self.after: StampedCheck | None = None

    def initialise(self) -> None:
        self.before = self.after = None
        self._asked, self._has_started = self._check_before(), False

    def tick(self) -> Iterator[Behaviour]:
        """A decorator's own tick would start the child at once."""
        child_runs = self.status is Status.RUNNING and self._asked is None
        yield from Decorator.tick(self) if child_runs else Behaviour.tick(self)

    def tip(self) -> Behaviour | None:
        """The child only while it is what decides."""
        return Decorator.tip(self) if self._asked is None else Behaviour.tip(self)

    def update(self) -> Status:
        if self._asked is None:
            if self.decorated.status is not Status.SUCCESS:
                return self.decorated.status
            self._asked = self._check_after()
        if not self._asked.done():
            return Status.RUNNING
        check = self._asked.result()
        self.before, self.after = (self.before, check) if self._has_started else (check, None)
        self.feedback_message = f"{'effects' if self._has_started else 'preconditions'} {check}"
        if check.met or not check.facts:
            if self._has_started:
                return Status.SUCCESS
            self._asked, self._has_started = None, True
        elif check.verdict is Verdict.NOT_MET or self._on_unknown is Status.FAILURE:
            return Status.FAILURE
        else:
            self._asked = self._check_after() if self._has_started else self._check_before()
        return Status.RUNNING
