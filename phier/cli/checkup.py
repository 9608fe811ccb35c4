"""The checks of `phier doctor` that need no ROS."""

from __future__ import annotations

import importlib.util
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import phier

REQUIRED_MODULES = ("rclpy", "phier_ros", "torch", "transformers", "pydantic", "cv2")


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "warning", "fault", "skipped"]
    message: str  # of a fault or a warning, with its remedy


def check_interpreter() -> Finding:
    if missing := [name for name in REQUIRED_MODULES if importlib.util.find_spec(name) is None]:
        remedy = "Source ROS 2 and your workspace, and activate the environment in which you ran `pip install`"
        return Finding("interpreter", "fault", f"{sys.executable} cannot import {', '.join(missing)}. {remedy}")
    first = shutil.which("python3")
    if not first or Path(first).parent.resolve() != Path(sys.executable).parent.resolve():
        cause = f"`ros2 launch` would start the node with {first or 'no python3'}, not with {sys.executable}"
        return Finding("interpreter", "warning", f"{cause}. Activate that environment first")
    return Finding("interpreter", "ok", sys.executable)


def check_model(model: str, device: str) -> Iterator[Finding]:
    """The device, then the model on it."""
    try:
        import numpy as np
        import torch

        from phier.runtime.devices import choose_device

        chosen = choose_device(device)
    except (phier.PhierError, ImportError) as error:
        yield Finding("device", "fault", str(error))
        yield Finding("model", "skipped", "it needs a device")
        return
    if chosen.type == "cpu" and device == "auto" and shutil.which("nvidia-smi"):
        cause = f"there is an NVIDIA driver, but torch {torch.__version__} sees no GPU"
        yield Finding("device", "warning", f"{cause}. Install the CUDA build of torch that suits the driver")
    else:
        yield Finding("device", "ok", torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else "cpu")
    try:
        loaded = phier.load(model, device)
        loaded.warm_up()
        start = time.monotonic()
        loaded.look(np.zeros((480, 640, 3), np.uint8))
    except (phier.PhierError, ImportError, RuntimeError) as error:
        yield Finding("model", "fault", str(error))
    else:
        yield Finding("model", "ok", f"{model} runs; its backbone takes {time.monotonic() - start:.2f} s a frame")


def check_vlm(name: str | None, url: str | None, timeout: float) -> list[Finding]:
    """Nothing, unless one is named."""
    from phier.predicates.vlm.scorer import VlmScorer

    try:
        if not (vlm := VlmScorer.of(name, url, timeout)):
            return []
        start = time.monotonic()
        flaw = vlm.check()
    except phier.PhierError as error:
        return [Finding("vlm", "fault", str(error))]
    if flaw:
        return [Finding("vlm", "warning", f"{name} {flaw} about a plain red picture. Use a larger vision model")]
    return [Finding("vlm", "ok", f"{name} tells red from blue, in {time.monotonic() - start:.1f} s")]
