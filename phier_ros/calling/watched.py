"""The watched facts, as a caller last heard them."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from phier_ros.calling.caller import Caller
from phier_ros.calling.reply import Reply, failure, read_reply
from phier_ros.msg import ErrorCode

logger = logging.getLogger("phier.ros")


class Watched:
    def __init__(self, caller: Caller) -> None:
        self._caller, self._queries, self._is_listening = caller, list[str](), False
        self._heard, self._told = (Reply(()), 0.0), Reply(())  # the first with its time.monotonic
        self._on_reading: Callable[[Reply], object] | None = None
        self._teller = ThreadPoolExecutor(1, "phier-watch")

    def follow(self, queries: list[str], on_reading: Callable[[Reply], object] | None) -> Reply:
        reply = self._caller.call("watch", queries=queries).result()
        if not reply.error_code:
            self._queries, self._on_reading = list(dict.fromkeys(filter(None, queries))), on_reading
            if not self._is_listening:
                self._is_listening = True
                self._caller.listen_to_facts(self._hear)
        return reply

    def latest(self, max_age: float) -> Reply:
        (reply, when), queries = self._heard, self._queries
        if not queries:
            return failure((), ErrorCode.ERROR_INVALID_REQUEST, "nothing is watched. Call watch first")
        if [answer.query for answer in reply] != queries:
            cause = "the node has not read these facts yet, or another caller has replaced its list"
            return failure(queries, ErrorCode.ERROR_NO_FRAME, cause)
        if (silence := time.monotonic() - when) > max_age:
            cause = f"the node has sent no reading for {silence:.0f} s. Check that it runs, or raise max_age"
            return failure(queries, ErrorCode.ERROR_UNREACHABLE, cause)
        return reply

    def _hear(self, message: Any) -> None:
        self._heard = read_reply(message), time.monotonic()
        if self._on_reading:
            self._teller.submit(self._tell)

    def _tell(self) -> None:
        """A slow callback gets the newest reading, and misses those between."""
        reply = self._heard[0]
        if self._on_reading and reply is not self._told and [answer.query for answer in reply] == self._queries:
            self._told = reply
            try:
                self._on_reading(reply)
            except Exception:  # the pool would swallow it
                logger.exception("on_reading failed")
