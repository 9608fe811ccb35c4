"""Choose where torch runs."""

from __future__ import annotations

import re

import torch

from phier.errors import ConfigError


def choose_device(name: str) -> torch.device:
    """Only "auto" may settle for the CPU; a GPU that was asked for and is missing is an error."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise ConfigError(f"there is no device {name!r}. Use auto, cpu, cuda or cuda:N")
    device = torch.device(name)
    found = torch.cuda.device_count() if device.type == "cuda" and torch.cuda.is_available() else 0
    if device.type == "cuda" and (device.index or 0) >= found:
        raise ConfigError(
            f"device {name} was asked for, but torch {torch.__version__} sees {found} CUDA devices. "
            "Check the driver and that torch is a CUDA build, or use device cpu"
        )
    return device
