"""Weights that are in memory only while their layer runs, for a network that seldom does, such as a text tower."""

from __future__ import annotations

import json
import mmap
from pathlib import Path

import torch
from torch import nn

from phier.core.errors import ModelError


def leave_on_disk(tower: nn.Module, folder: Path, prefix: str) -> None:
    """`prefix` begins the tower's names in the checkpoint. Weights that are not stored as float32 stay in memory."""
    weights = {prefix + name: one for name, one in tower.named_parameters()}
    files = [_Mapped(path, weights) for path in folder.glob("model*.safetensors")]
    for rest in weights.values():
        rest.data = rest.clone()

    def check(*_: object) -> None:
        for file in files:
            file.check()

    def release(*_: object) -> None:
        for file in files:
            file.release()

    tower.register_forward_pre_hook(check)
    for layer in (tower, *tower.get_submodule("encoder.layers").children()):
        layer.register_forward_hook(release)


class _Mapped:
    def __init__(self, path: Path, weights: dict[str, nn.Parameter]) -> None:
        """Those of `weights` that it holds are pointed into it, and taken out of that dict."""
        with path.open("rb") as file:
            self._path, self._pages = path, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        self._version, start = self._status(), 8 + int.from_bytes(self._pages[:8], "little")
        for name, entry in json.loads(self._pages[8:start]).items():
            if name in weights and entry["dtype"] == "F32":
                one, offset = weights.pop(name), start + entry["data_offsets"][0]
                one.data = torch.frombuffer(self._pages, dtype=one.dtype, count=one.numel(), offset=offset).view_as(one)

    def check(self) -> None:
        if self._status() != self._version:
            raise ModelError(f"{self._path} was changed or removed while its model was loaded. Restart the program")

    def release(self) -> None:
        self._pages.madvise(mmap.MADV_DONTNEED)

    def _status(self) -> tuple[int, int] | None:
        return (self._path.stat().st_size, self._path.stat().st_mtime_ns) if self._path.exists() else None
