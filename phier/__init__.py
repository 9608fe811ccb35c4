"""Ask what is true in a picture. Importing this package does not load torch."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from phier.answer import Answer, Truth
from phier.errors import PhierError, UnknownTruthError
from phier.shipped_files import DEFAULT_MODEL, find_model

if TYPE_CHECKING:
    from phier.adaptation.report import AdaptReport
    from phier.model import Model

__version__ = "0.1.0"
__all__ = ["Answer", "PhierError", "Truth", "UnknownTruthError", "adapt", "load"]


def load(model: str | PathLike[str] = DEFAULT_MODEL, device: str = "auto") -> Model:
    """Load a shipped model by name, or a model folder.

    `device` is "cpu", "cuda", "cuda:N", or "auto" for a GPU when there is one. The backbone is downloaded
    the first time; after that, loading does not use the network.
    """
    folder = find_model(model)
    from phier.model import Model

    return Model.open(folder, device)


def adapt(
    dataset: str | PathLike[str],
    model: Model | str | PathLike[str] = DEFAULT_MODEL,
    *,
    out: str | PathLike[str],
    device: str = "auto",
    cache: str | PathLike[str] | None = None,
) -> AdaptReport:
    """Teach `model` the predicates, objects and combinations of a few labelled images, and write the result to `out`.

    `model` itself stays as it is. Print the returned report to see what was learned, and how well.
    """
    from phier.adaptation.adapt import adapt_dataset

    def source() -> Model:
        return load(model, device) if isinstance(model, str | PathLike) else model

    return adapt_dataset(Path(dataset), source, Path(out), None if cache is None else Path(cache))
