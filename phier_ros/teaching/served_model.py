"""The model that serves: the one that was asked for, or the last that was adapted from it."""

from __future__ import annotations

import errno
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from phier.core.cause import Cause
from phier.core.errors import PhierError
from phier.core.query import parse_query
from phier.predicates.vlm.scorer import VlmScorer
from phier.storage.teaching_folder import TeachingFolder
from phier_ros.common.errors import BusyError, TeachingError
from phier_ros.common.parameters import NodeSettings

if TYPE_CHECKING:
    from phier.learning.adaptation.report import AdaptReport
    from phier.runtime.model import Model

LISTED_REFUSALS = 5


class Successor(NamedTuple):
    """A model that has loaded from its folder, and run. Nothing changes until it is served."""

    name: str
    model: Model
    record: Callable[[], None]  # makes it the one that serves after a restart, too


class ServedModel:
    def __init__(self, settings: NodeSettings, node_name: str, load: Callable[[str], Model]) -> None:
        home = Path(os.environ.get("ROS_HOME") or "~/.ros") / "phier" / node_name.strip("/")
        root = Path(settings.teaching_folder or home).expanduser().resolve()
        base = Path(settings.model).expanduser()
        self.folder = TeachingFolder(root, str(base.resolve()) if os.sep in settings.model else settings.model)
        self._load, self._changing = load, threading.Lock()
        self.name = self.folder.models[-1]
        self.vlm = VlmScorer.of(settings.vlm, settings.vlm_url)  # not the model's, or the worker would wait for it
        self.model = load(self.name)

    def refusals(self, queries: Iterable[str]) -> str:
        """Which predicates of these well-formed queries the model does not know, each with the nearest that it does."""
        facts = ((query, parse_query(query).fact) for query in queries)
        reasons: list[str] = []
        for query in {(fact.key[0], len(fact.arguments)): query for query, fact in facts}.values():
            refusal = self.model.refusal(query) if len(reasons) < LISTED_REFUSALS else None
            if refusal is not None and refusal.cause is Cause.UNKNOWN_PREDICATE:
                reasons.append(refusal.reason)
        return "; ".join(reasons)

    def adapted(self, stage: Callable[[str], None]) -> tuple[Successor, AdaptReport]:
        from phier.learning.adaptation.adapt import adapt_dataset

        with self._alone():
            if not self.folder.examples.is_dir():
                raise TeachingError("no example is saved. Call save_example first, with each fact true and false")
            stage("adapting")
            with self.folder.new_model() as out:
                # From the base, so that a label that was cleared leaves the model.
                serving = self.model if self.name != (base := self.folder.models[0]) else None
                source = partial(self._load, base) if serving else lambda: self.model
                report = adapt_dataset(self.folder.examples, source, out, self.folder.cache, serving)
            stage("loading")
            return Successor(report.model, self._load(report.model), partial(self.folder.add, report.model)), report

    def earlier(self) -> Successor:
        """Another node on this folder may have added models, or gone back already."""
        with self._alone():
            models = self.folder.models
            if not (before := models[: models.index(self.name)] if self.name in models else models):
                raise TeachingError(f"there is no earlier model: {self.name} has not been adapted")
            return Successor(before[-1], self._load(before[-1]), partial(self.folder.drop, self.name))

    def serve(self, successor: Successor) -> None:
        with self.teaching_errors():
            successor.record()
        self.name, self.model = successor.name, successor.model

    @contextmanager
    def teaching_errors(self) -> Iterator[None]:
        try:
            yield
        except (PhierError, OSError) as error:
            if any(getattr(one, "errno", None) in (errno.ENOSPC, errno.EDQUOT) for one in (error, error.__cause__)):
                raise TeachingError(
                    f"the disk is full, so nothing more fits in {self.folder.path}. What was taught before is kept. "
                    "Free some space, and try again"
                ) from error
            raise TeachingError(str(error)) from error

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if not self._changing.acquire(blocking=False):
            raise BusyError("busy: the model is being adapted or restored. Try again when that has ended")
        try:
            with self.teaching_errors():
                yield
        finally:
            self._changing.release()
