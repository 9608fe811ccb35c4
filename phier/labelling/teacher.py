"""Labels for a whole dataset from a model and its second opinion, with no one at the page."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from phier.core.answer import Truth
from phier.core.errors import DatasetError
from phier.core.query import Fact
from phier.labelling.store import Store
from phier.learning.opinions import consulted

if TYPE_CHECKING:
    from phier.predicates.vlm.scorer import VlmScorer
    from phier.runtime.model import Model


def label_all(store: Store, model: Model, name: str, vlm: VlmScorer) -> Counter[tuple[Fact, Truth]]:
    """Give each fact that has no mark its answer, and count those. `name` is the model's, for those it is sure of."""
    if not (queries := store.queries()):
        raise DatasetError('there is nothing to label. Give the facts, as in --query "Dirty(plate)"')
    unmarked = (one for one in store.pictures().values() if not all(map(one.mark, queries)))
    pictures = [one for one in unmarked if one.sample.split != "test"]  # which are a person's to label
    asked = [(one.sample, [fact for fact in queries if not one.mark(fact)]) for one in pictures]
    counts = Counter[tuple[Fact, Truth]]()
    for picture, (_, facts), (_, answers) in zip(pictures, asked, consulted(model, vlm, asked, None), strict=True):
        labels: dict[str, dict[Fact, bool]] = {}
        for fact, answer in zip(facts, answers, strict=True):
            counts[fact, answer.truth] += 1
            if answer.truth is not Truth.UNKNOWN:
                labels.setdefault(answer.source or name, {})[fact] = bool(answer)
        for source, some in labels.items():
            store.add_model_labels(picture.number, some, source)
    return counts
