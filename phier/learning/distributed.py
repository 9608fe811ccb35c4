"""The processes of one `torchrun` job. Without torchrun, there is this one alone."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from statistics import fmean
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from phier.core.errors import ConfigError
from phier.runtime.devices import choose_device

PATIENCE = timedelta(hours=24)  # the others wait while the leader validates, or one caches features

Item = TypeVar("Item")
Losses = Callable[[Tensor], dict[str, Tensor]]  # by name, for some rows of the data


@dataclass(frozen=True)
class Processes:
    """How many there are, and which of them this one is."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone writes results."""
        return self.rank == 0

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.rank :: self.size]

    def gather(self, value: Item) -> list[Item]:
        """Each process's value. It returns once all have called it."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def parts(self, wanted: int | None, batch_size: int) -> int:
        """How many parts a batch is cut into."""
        parts = wanted or self.size
        if parts % self.size or parts > batch_size:
            raise ConfigError(
                f"a batch of {batch_size} cannot go to {self.size} processes in {parts} parts. Make batch_parts a "
                "multiple of the processes, and batch_size no smaller"
            )
        return parts


class _Losses(nn.Module):
    """DistributedDataParallel wraps one module's `forward`."""

    def __init__(self, network: nn.Module, losses: Losses) -> None:
        super().__init__()
        self.network, self.forward = network, losses


class Gradients:
    """A network's gradient for a batch, of which each process computes its share."""

    def __init__(self, network: nn.Module, losses: Losses, processes: Processes) -> None:
        self._processes, module = processes, _Losses(network, losses)
        self._parallel = DistributedDataParallel(module, find_unused_parameters=True) if processes.size > 1 else None
        self._losses = self._parallel or module

    def compute(self, parts: Sequence[Tensor]) -> dict[str, float]:
        """Leave the mean gradient over `parts` in the network. Return the mean losses of this process's parts.

        Each part has its own seed, and only the first moves the batch statistics, so it does not matter who takes it.
        """
        self._losses.zero_grad()
        if len(parts) == 1:
            return self._add(parts[0], 1)
        seed, own, results = int(torch.randint(1 << 62, ())), self._processes.share(range(len(parts))), []
        for index in own:
            unsent = self._parallel.no_sync() if self._parallel and index != own[-1] else nullcontext()
            with torch.random.fork_rng(devices=[]), unsent:
                torch.manual_seed(seed + index)
                results.append(self._add(parts[index], len(own)))
            if index == own[0]:
                statistics = [(buffer, buffer.clone()) for buffer in self._losses.buffers()]
        for buffer, kept in statistics:
            buffer.copy_(kept)
        return {name: fmean(one[name] for one in results) for name in results[0]}

    def _add(self, rows: Tensor, count: int) -> dict[str, float]:
        terms = self._losses(rows)
        (torch.stack(list(terms.values())).sum() / count).backward()
        return {name: term.item() for name, term in terms.items()}


@contextmanager
def joined(device: str) -> Iterator[tuple[Processes, torch.device]]:
    """The job's processes, and this one's device. Under torchrun, each process of a machine takes a GPU of its own."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or "LOCAL_RANK" not in os.environ:
        yield Processes(), choose_device(device)
        return
    chosen = choose_device(device, int(os.environ["LOCAL_RANK"]))
    if chosen.type == "cuda":
        torch.cuda.set_device(chosen)
    distributed.init_process_group("nccl" if chosen.type == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield Processes(distributed.get_rank(), distributed.get_world_size()), chosen
    finally:
        distributed.destroy_process_group()
