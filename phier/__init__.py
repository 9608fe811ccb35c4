"""Ask what is true in a picture. Importing this package does not load torch."""

from __future__ import annotations

from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from phier.core.answer import VLM_TIMEOUT, WRONG_TRUE, Answer, Description, Truth
from phier.core.errors import PhierError, UnknownTruthError
from phier.core.instance import Instance
from phier.storage.shipped import ATTRIBUTES_FILE, DEFAULT_ATTRIBUTES, DEFAULT_MODEL, find_model

if TYPE_CHECKING:
    from phier.learning.adaptation.report import AdaptReport
    from phier.learning.certification.report import CertifyReport
    from phier.runtime.attribute_model import AttributeModel
    from phier.runtime.model import Model

__version__ = "0.3.0"
__all__ = [
    "Answer",
    "Description",
    "Instance",
    "PhierError",
    "Truth",
    "UnknownTruthError",
    "adapt",
    "certify",
    "load",
    "load_attributes",
]


def load(
    model: str | PathLike[str] = DEFAULT_MODEL,
    device: str = "auto",
    *,
    attributes: str | PathLike[str] | None = DEFAULT_ATTRIBUTES,
    runtime: str = "auto",
    threads: int | None = None,
    detector: str | PathLike[str] | None = None,
    vlm: str | None = None,
    vlm_url: str | None = None,
    vlm_timeout: float = VLM_TIMEOUT,
) -> Model:
    """Load a shipped model by name, or a model folder.

    `device` is "cpu", "cuda", "cuda:N", or "auto" for a GPU when there is one. The backbone is downloaded
    the first time; after that, loading does not use the network. The attribute model `attributes` answers
    HasAttribute, and is loaded when that is first asked. `runtime` is "auto" for the fastest that keeps the answers,
    or "torch" for plain float32. `threads` is the number of CPU threads, for the whole process. `detector` is the
    name or folder of any zero-shot object detector of transformers, to find objects in place of the model's own.

    `vlm` names a vision-language model on the OpenAI-compatible server at `vlm_url`. Facts that would be UNKNOWN are
    then sent there, with the picture, and each `ask` waits up to `vlm_timeout` seconds for it.
    """
    folders = find_model(model), None if attributes is None else find_model(attributes, ATTRIBUTES_FILE)
    from phier.predicates.vlm.scorer import VlmScorer

    scorer = VlmScorer.of(vlm, vlm_url, vlm_timeout)
    from phier.runtime.devices import is_fast, use_threads
    from phier.storage.models import open_model

    use_threads(threads)
    loaded = open_model(folders[0], device, folders[1], is_fast(runtime), None if detector is None else str(detector))
    loaded.vlm = scorer
    return loaded


def load_attributes(
    model: str | PathLike[str] = DEFAULT_ATTRIBUTES, device: str = "auto", *, runtime: str = "auto"
) -> AttributeModel:
    """Load a shipped attribute model by name, or its folder. It shares its backbone with the models of `load`.

    The first `describe` with a `target` loads the default model, to find the object.
    """
    folder = find_model(model, ATTRIBUTES_FILE)
    from phier.runtime.devices import is_fast
    from phier.storage.models import open_attribute_model

    loaded = open_attribute_model(folder, device, is_fast(runtime))
    finder = cache(lambda: load(device=device, attributes=None, runtime=runtime))
    loaded.locator = lambda picture, name: finder().view(finder().frame(picture)).locate(name)
    return loaded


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
    from phier.learning.adaptation.adapt import adapt_dataset

    def source() -> Model:
        return load(model, device) if isinstance(model, str | PathLike) else model

    return adapt_dataset(Path(dataset), source, Path(out), None if cache is None else Path(cache))


def certify(
    dataset: str | PathLike[str],
    model: Model | str | PathLike[str] = DEFAULT_MODEL,
    *,
    out: str | PathLike[str],
    wrong_true: float = WRONG_TRUE,
    device: str = "auto",
    cache: str | PathLike[str] | None = None,
) -> CertifyReport:
    """Write a copy of `model` to `out`, in which at most `wrong_true` of each predicate's TRUEs are wrong.

    That holds with 90% confidence on pictures like those of `dataset`, and so it does of the FALSEs. All else is
    UNKNOWN. Print the returned report to see what is promised, and how many more labels the rest needs. If `model`
    was loaded with a `vlm`, that one's answers get promises of their own.
    """
    from phier.learning.certification.certify import certify_dataset

    def source() -> Model:
        return load(model, device) if isinstance(model, str | PathLike) else model

    return certify_dataset(Path(dataset), source, Path(out), wrong_true, None if cache is None else Path(cache))
