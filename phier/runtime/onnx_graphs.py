"""The pretrained networks as ONNX graphs with fixed shapes and no control flow. Each is run and compared with torch."""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from phier.core.errors import MissingExtraError, ModelError
from phier.core.files import write_json
from phier.core.images import probe_picture
from phier.pretrained.backbone import Features
from phier.runtime.attribute_model import AttributeModel
from phier.runtime.model import Model

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # which is read at the import
if missing := [name for name in ("onnx", "onnxscript", "onnxruntime") if not find_spec(name)]:
    raise MissingExtraError(missing[0], "export")

import onnxruntime

logger = logging.getLogger(__name__)
logging.getLogger("onnxscript").setLevel(logging.ERROR)  # it warns of each constant that it does not fold

FORMAT_VERSION = 1
OPSET = 18
TOLERANCE = 2e-3  # of an output's largest value


class _Graph(nn.Module):
    def __init__(self, owner: nn.Module, function: Callable[..., Sequence[Tensor]]) -> None:
        super().__init__()
        self.owner, self._function = owner, function

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(self._function(self.owner, pixels))


@torch.no_grad()
def write_graphs(model: Model | AttributeModel, folder: Path) -> dict[str, float]:
    """Return each graph's largest error, as a share of its output's largest value."""
    folder.mkdir()
    errors: dict[str, float] = {}

    def write(name: str, graph: _Graph, pixels: Tensor, outputs: Sequence[str]) -> None:
        logger.info("writing %s.onnx", name)
        errors[name] = _write(folder / f"{name}.onnx", graph, pixels, dict(zip(outputs, graph(pixels), strict=True)))

    graph = _Graph(model.backbone, lambda backbone, pixels: _pair(backbone.encode_images(pixels)))
    write("backbone", graph, model.backbone.preprocessing.probe(model.device).float(), ["patches", "pooled"])
    if isinstance(model, Model) and model.parts.lexicon:
        detector = model.parts.lexicon.detector
        graph = _Graph(detector, lambda owner, pixels: vars(owner.propose(pixels[0])).values())
        write("detector", graph, detector.resized(probe_picture())[None].float(), ["boxes", "directions", "offsets"])
    write_json(folder / "graphs.json", {"format_version": FORMAT_VERSION, "opset": OPSET, "errors": errors})
    return errors


def _pair(features: Features) -> tuple[Tensor, Tensor]:
    return features.patches, features.pooled


def _write(file: Path, graph: _Graph, pixels: Tensor, outputs: Mapping[str, Tensor]) -> float:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            names: dict[str, Any] = {"input_names": ["pixels"], "output_names": list(outputs)}
            program = torch.onnx.export(
                graph.eval(), (pixels,), opset_version=OPSET, dynamo=True, verbose=False, **names
            )
        assert program is not None
        program.save(file)
        session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
        found = session.run(None, {"pixels": pixels.numpy()})
    except OSError:
        raise
    except Exception as error:  # the exporter and the runtime raise many kinds
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"cannot write {file.name} ({cause}). Export with --no-onnx") from error
    pairs = zip(found, outputs.values(), strict=True)
    gaps = [np.abs(theirs - ours.numpy()).max() / max(ours.abs().max().item(), 1) for theirs, ours in pairs]
    gap = float(np.max(gaps))  # Python's max would pass over a NaN
    if not gap <= TOLERANCE:
        raise ModelError(f"{file.name} differs from torch by {gap:.2g}. Export with --no-onnx, or upgrade onnxscript")
    example = {name: one.numpy() for name, one in {"pixels": pixels, **outputs}.items()}
    np.savez(file.with_suffix(".npz"), allow_pickle=False, **example)
    return gap
