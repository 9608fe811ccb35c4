"""Results as data files, each with what is needed to repeat it."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from phier.data.layout import read_info
from phier.files import write_json

RESULTS = Path(__file__).parent / "results"


def spread(values: Sequence[float]) -> dict[str, float]:
    return {"mean": round(float(np.mean(values)), 4), "std": round(float(np.std(values, ddof=len(values) > 1)), 4)}


def write_result(path: Path, dataset: Path, content: dict[str, object]) -> None:
    cpu = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpu.read_text()) if cpu.exists() else None
    machine = {
        "processor": named[1] if named else platform.machine(),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "torch": torch.__version__,
    }
    write_json(path, {"data": read_info(dataset).get("source") or dataset.name, "machine": machine, **content})
    print(f"wrote {path}")
