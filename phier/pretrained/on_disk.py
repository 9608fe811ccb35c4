"""Weights that stay in their safetensors file until a layer runs."""

from __future__ import annotations

import json
from collections import ChainMap
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import OffloadedWeightsLoader
from torch import Tensor, nn

from phier.core.errors import ModelError

_FLOATS = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}


def map_weights(model: nn.Module) -> None:
    """accelerate would fetch them through safetensors, which leaks two objects for each tensor at each call."""
    maps = (getattr(getattr(module, "_hf_hook", None), "weights_map", None) for module in model.modules())
    loaders = {id(loader): loader for one in maps if (loader := getattr(one, "dataset", one)) is not None}
    for loader in loaders.values():
        if isinstance(loader, OffloadedWeightsLoader):
            loader.state_dict = ChainMap(loader.state_dict, _Mapped(loader.index))  # type: ignore[arg-type]


class _Mapped(Mapping[str, Tensor]):
    """Each tensor maps its own part of the file, for as long as it lives."""

    def __init__(self, index: Mapping[str, Mapping[str, Any]]) -> None:
        """`index` is accelerate's."""
        header = cache(_header)
        self._entries = {
            key: (file, header(file)[0], entry)
            for key, listed in index.items()
            if (file := listed.get("safetensors_file"))
            and (entry := header(file)[1].get(listed.get("weight_name", key)))
            and entry["dtype"] in _FLOATS
        }
        self._versions = {file: _version(file) for file, _, _ in self._entries.values()}

    def __getitem__(self, key: str) -> Tensor:
        file, start, entry = self._entries[key]
        if _version(file) != self._versions[file]:
            raise ModelError(f"{file} was changed or removed while its model was loaded. Restart the program")
        first, end = entry["data_offsets"]
        data = torch.from_numpy(np.memmap(file, np.uint8, "c", start + first, (end - first,)))
        return data.view(_FLOATS[entry["dtype"]]).view(entry["shape"]).float()

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def _header(file: str) -> tuple[int, dict[str, Any]]:
    """Where the file's data begin, and its entry for each tensor."""
    with Path(file).open("rb") as stream:
        size = int.from_bytes(stream.read(8), "little")
        return 8 + size, json.loads(stream.read(size))


def _version(file: str) -> tuple[int, int] | None:
    try:
        status = Path(file).stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns
