"""Ask what is true in a picture. Importing this package does not load torch."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from phier.answer import Answer, Truth
from phier.errors import PhierError, UnknownTruthError
from phier.shipped_files import DEFAULT_MODEL, find_model

if TYPE_CHECKING:
    from phier.model import Model

__version__ = "0.1.0"
__all__ = ["Answer", "PhierError", "Truth", "UnknownTruthError", "load"]


def load(model: str | PathLike[str] = DEFAULT_MODEL, device: str = "auto") -> Model:
    """Load a shipped model by name, or a model folder.

    `device` is "cpu", "cuda", "cuda:N", or "auto" for a GPU when there is one. The backbone is downloaded
    the first time; after that, loading does not use the network.
    """
    folder = find_model(model)
    from phier.model import Model

    return Model.open(folder, device)
