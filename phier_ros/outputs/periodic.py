"""A thread for what must go on while the executor is held up, or simulated time stands still."""

from __future__ import annotations

import threading
from collections.abc import Callable


class Periodic:
    def __init__(self, name: str, seconds: float, step: Callable[[], None]) -> None:
        def run() -> None:
            while not self._closed.wait(seconds):
                step()

        self._closed = threading.Event()
        self._thread = threading.Thread(target=run, name=name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
