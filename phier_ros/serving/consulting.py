"""A call's UNKNOWN answers, put to the vision-language model. Only that call waits for it."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from phier.core.answer import Answer, Truth
from phier_ros.answering.inference import WORDS_TO_ENCODE
from phier_ros.answering.reading import Reading
from phier_ros.answering.worker import Sliced
from phier_ros.common.queries import slices
from phier_ros.inputs.snapshot import Snapshot
from phier_ros.serving.calls import Calls, checked_timeout

if TYPE_CHECKING:
    from phier.predicates.vlm.referral import Referral
    from phier.runtime.view import View


class Consultation:
    """Of one call, from its arrival. Each camera's frame is asked about, and the answers are fused as usual."""

    def __init__(self, calls: Calls, request: Any) -> None:
        self._calls, self._vlm, self._inference = calls, calls.active().served.vlm, calls.active().inference
        self._deadline = time.monotonic() + checked_timeout(request, calls.settings().vlm_timeout)
        self._cameras: list[tuple[Referral, list[Answer]]] = []  # each with its own answers
        self._fuse: Callable[[list[list[Answer]]], list[Reading]] | None = None

    def refer(
        self, snapshot: Snapshot, views: dict[str, View], readings: list[Reading], recall: bool = False
    ) -> Sliced[None]:
        """In the worker."""
        unknown = {one.answer.query: None for one in readings if one.answer.truth is Truth.UNKNOWN and one.answer.cause}
        self._fuse = None
        if not (self._vlm and unknown):
            return
        self._cameras = [(view.referral(self._vlm), []) for view in views.values()]
        for part in slices(unknown, WORDS_TO_ENCODE):
            for view, (referral, own) in zip(views.values(), self._cameras, strict=True):
                yield
                own += (answers := view.own_answers(part, recall))
                view.refer(referral, answers, recall)
        self._fuse = partial(self._inference.fused, snapshot, list(unknown), views)

    async def readings(self, own: list[Reading]) -> list[Reading]:
        """In the executor, which goes on with other calls meanwhile."""
        if not self._fuse:
            return own
        pending = [referral.answers(answers, self._deadline - time.monotonic()) for referral, answers in self._cameras]
        revised = {one.answer.query: one for one in self._fuse([await self._calls.result(one) for one in pending])}
        return [revised.get(one.answer.query, one) for one in own]
