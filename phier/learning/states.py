"""Give a model states that it reads by their words."""

from __future__ import annotations

from phier.core.errors import ConfigError, ModelError
from phier.predicates.hierarchy import Hierarchy
from phier.predicates.states import States
from phier.pretrained.vit import LEARNER
from phier.runtime.model import Model

MEASURED = {"Open": ("open", "closed")}  # with these words, and SigLIP: see benchmarks/README.md


def add_states(model: Model, hierarchy: Hierarchy) -> Model:
    """`hierarchy` adds to the model's own. What it leaves out of an entry stays, and so do the nouns under `of`."""
    info = model.info
    if not info.finding.takes_any_name:
        raise ModelError("states need a model that finds any object. Start from one such as household")
    if not any(entry.words or entry.of for entry in hierarchy.predicates.values()):
        raise ConfigError("no predicate has words. Write each state as Dirty: {words: dirty, opposite_words: clean}")
    merged = info.hierarchy.with_entries(hierarchy)
    words = {name: (entry.words, entry.opposite_words) for name, entry in merged.predicates.items()}
    measured = tuple(name for name in MEASURED if words.get(name) == MEASURED[name])
    states = (info.states or States(learner=LEARNER)).model_copy(update={"measured": measured})
    return model.changed(hierarchy=merged, states=states)
