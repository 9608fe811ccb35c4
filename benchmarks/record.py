"""Results as data files, each with what is needed to repeat it."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from phier.core.files import write_json
from phier.core.query import Fact
from phier.learning.evaluation import Outcome, measure
from phier.runtime.eight_bit import linear_for_processor
from phier.storage.dataset_folder import read_info

RESULTS = Path(__file__).parent / "results"


def spread(values: Sequence[float]) -> dict[str, float]:
    return {"mean": round(float(np.mean(values)), 4), "std": round(float(np.std(values, ddof=len(values) > 1)), 4)}


def measure_by(outcomes: Sequence[Outcome], group: Callable[[Fact], str]) -> dict[str, dict[str, Any]]:
    """The metrics of each group of facts, in the order of the groups' names."""
    names = sorted({group(one.fact) for one in outcomes})
    return {name: asdict(measure([one for one in outcomes if group(one.fact) == name])) for name in names}


def memory(process: int | str = "self", field: str = "VmHWM") -> float:
    """A process's peak resident memory in GB, or with VmRSS its present one."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) * 1024 / 1e9


def write_result(path: Path, dataset: Path, content: dict[str, object]) -> None:
    cpu = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpu.read_text()) if cpu.exists() else None
    machine = {
        "processor": named[1] if named else platform.machine(),
        "eight_bits": getattr(linear_for_processor(), "runtime", None),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "torch": torch.__version__,
    }
    write_json(path, {"data": read_info(dataset).get("source") or dataset.name, "machine": machine, **content})
    print(f"wrote {path}")
