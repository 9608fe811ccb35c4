"""Memories for results that are cheapest to compute in batches."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


def once(kept: dict[Key, Value], keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[Value]]) -> list[Value]:
    """Those that are not yet kept are computed in one batch."""
    if new := list(dict.fromkeys(key for key in keys if key not in kept)):
        kept.update(zip(new, compute(new), strict=True))
    return [kept[key] for key in keys]


class Memo(Generic[Value]):
    """The longest unused entry goes first. A thread that finds all it wants never waits for one that computes."""

    def __init__(self, compute: Callable[[list[str]], Iterable[Value]], size: int) -> None:
        self._compute, self._size = compute, size
        self._entries: OrderedDict[str, Value] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, keys: Sequence[str]) -> list[Value]:
        with self._lock:
            found = {key: self._entries[key] for key in keys if key in self._entries}
        values = once(found, keys, self._compute)
        with self._lock:
            for key, value in found.items():
                self._entries[key] = value
                self._entries.move_to_end(key)
            while len(self._entries) > self._size:
                self._entries.popitem(last=False)
        return values
