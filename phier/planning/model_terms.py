"""What grounding must know of the model that answers, read without loading it."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from phier.core.errors import ModelError
from phier.core.query import HAS_ATTRIBUTE, VISIBLE, name_key
from phier.core.settings import validate
from phier.predicates.hierarchy import Hierarchy
from phier.storage.shipped import HIERARCHY, MODEL_FILE, find_model, read_description

if TYPE_CHECKING:
    from phier.runtime.model import Model


class ModelTerms(NamedTuple):
    hierarchy: Hierarchy
    objects: tuple[str, ...] = ()  # the names that it was taught
    predicates: frozenset[str] | None = None  # the keys of all that it may answer; None if that is not known

    @staticmethod
    def of(model: Model | str | PathLike[str] | None) -> ModelTerms:
        """From a loaded model, a shipped model's name or a folder. None gives the hierarchy of the shipped models."""
        if model is None:
            return ModelTerms(Hierarchy.read(HIERARCHY))
        if not isinstance(model, str | PathLike):
            return ModelTerms._of_info(model.info.model_dump(), "the model")
        file = find_model(model) / MODEL_FILE
        try:
            return ModelTerms._of_info(read_description(file.parent)[0], file)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise ModelError(f"{file} is damaged ({error!r:.80}). Copy the model again") from error

    @staticmethod
    def _of_info(info: dict[str, Any], where: object) -> ModelTerms:
        """From plain values, since the type that holds them imports torch."""
        hierarchy, vocabulary = validate(Hierarchy, info["hierarchy"], where, ModelError), info["vocabulary"]
        adapted = (readout["signature"]["predicate"] for readout in info.get("readouts", ()))
        predicates = [*hierarchy.predicates, *vocabulary["predicates"], *adapted, HAS_ATTRIBUTE, VISIBLE]
        return ModelTerms(hierarchy, tuple(vocabulary["objects"]), frozenset(map(name_key, predicates)))

    @staticmethod
    def of_node(model: str | None) -> ModelTerms:
        """`model` is as the node names it. If it is not on this computer, no hierarchy is better than another's.

        The node's answers obey its model's hierarchy either way.
        """
        try:
            return ModelTerms.of(model) if model else ModelTerms(Hierarchy())
        except ModelError:
            return ModelTerms(Hierarchy())
