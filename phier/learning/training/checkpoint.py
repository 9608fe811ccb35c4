"""The state of a run after a whole epoch, as one safetensors file."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save

from phier.core.errors import ModelError, OutputExistsError
from phier.core.files import check_version, replacing
from phier.nn.network import PictureNetwork

FORMAT_VERSION = 1
CHECKPOINT_FILE = "checkpoint.safetensors"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # of the recipe and the data; a run resumes only its own checkpoint

    def write(self, epochs_done: int, network: PictureNetwork, optimiser: torch.optim.Optimizer) -> None:
        tensors = {f"network/{name}": tensor for name, tensor in network.trained_state().items()}
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": tensor for name, tensor in state.items()}
        run = {"format_version": FORMAT_VERSION, "fingerprint": self.fingerprint, "epochs_done": epochs_done}
        content = save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, {"run": json.dumps(run)})
        with replacing(self.path) as scratch:
            scratch.write_bytes(content)

    def restore(self, network: PictureNetwork, optimiser: torch.optim.Optimizer) -> int:
        """Return the number of epochs done, which is 0 if there is no checkpoint."""
        if not self.path.exists():
            return 0
        try:
            with safe_open(self.path, "pt") as file:
                run = json.loads(file.metadata()["run"])
            tensors = load(self.path.read_bytes())
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{self.path} is damaged ({error}). Remove it to train from the start") from error
        check_version(run.get("format_version"), FORMAT_VERSION, self.path, ModelError)
        if run["fingerprint"] != self.fingerprint:
            raise OutputExistsError(self.path.parent, "an unfinished run with another recipe or other data")
        parts: dict[str, dict[str, Any]] = {}
        for key, tensor in tensors.items():
            owner, name = key.split("/", 1)
            parts.setdefault(owner, {})[name] = tensor
        network.load_trained_state(parts.pop("network"))
        optimiser.load_state_dict(optimiser.state_dict() | {"state": {int(key): part for key, part in parts.items()}})
        return int(run["epochs_done"])
