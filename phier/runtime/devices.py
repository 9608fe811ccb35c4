"""Choose where and how a model runs."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from phier.core.errors import ConfigError, ModelError

logger = logging.getLogger(__name__)


def choose_device(name: str, rank: int | None = None) -> torch.device:
    """Only "auto" may settle for the CPU; a GPU that was asked for and does not work is an error.

    The process of a `rank` takes the GPU that many after the one named, and touches no other.
    """
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name):
        raise ConfigError(f"there is no device {name!r}. Use auto, cpu, cuda or cuda:N")
    found = 0 if name == "cpu" else torch.cuda.device_count()
    if name == "cpu" or (name == "auto" and not found):
        return torch.device("cpu")
    if name == "auto" and rank is None:
        return _first_that_works(found)
    device = torch.device("cuda" if name == "auto" else name)
    device = device if rank is None else torch.device("cuda", (device.index or 0) + rank)
    if (device.index or 0) >= found:
        raise ConfigError(
            f"device {device} was asked for, but torch {torch.__version__} sees {found} CUDA devices. "
            "Check the driver and that torch is a CUDA build, or use device cpu"
        )
    if fault := _fault(device):
        raise ConfigError(f"{fault}, or use device cpu")
    return device


def _first_that_works(count: int) -> torch.device:
    for index in range(count):
        if not (fault := _fault(device := torch.device(f"cuda:{index}" if index else "cuda"))):
            return device
        logger.warning("%s. Going on without it", fault)
    return torch.device("cpu")


def _fault(device: torch.device) -> str:
    """torch also lists a card that it has no kernels for, so one is tried."""
    try:
        torch.ones(2, device=device).sum().item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        return f"torch {torch.__version__} cannot run on {device} ({cause}). Check that it is built for this GPU"
    return ""


def is_fast(runtime: str) -> bool:
    if runtime not in ("auto", "torch"):
        raise ConfigError(f"there is no runtime {runtime!r}. Use auto for the fastest, or torch for plain float32")
    return runtime == "auto"


def use_threads(threads: int | None) -> None:
    """For the whole process, as torch has it."""
    if threads is None:
        return
    if not isinstance(threads, int) or not 1 <= threads <= 1024:
        raise ConfigError(f"threads is {threads!r}. Give a number from 1 to 1024, or leave it out for one a core")
    torch.set_num_threads(threads)


@contextmanager
def minding_memory() -> Iterator[None]:
    """A GPU that is full fails this call, and leaves the model fit for the next."""
    try:
        yield
    except torch.cuda.OutOfMemoryError as error:
        torch.cuda.empty_cache()
        raise ModelError("the GPU is out of memory. Free some, ask fewer facts at once, or use device cpu") from error
