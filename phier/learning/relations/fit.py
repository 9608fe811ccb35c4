"""Give a model a relation head."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path

import torch

from phier.core.errors import DatasetError, ModelError
from phier.core.names import ANYTHING
from phier.data.outlines import PREDICATES, Outlines, shard_files
from phier.learning.relations.batches import Pairs, Senses
from phier.learning.relations.finding import NOUNS, for_shapes
from phier.learning.relations.train import RelationRecipe, score_relations, train_relations
from phier.learning.training.calibrate import fit_temperature
from phier.nn.network import ShapeNetwork
from phier.nn.relations import RelationNetwork
from phier.perception.forms import Forms
from phier.predicates.calibration import Calibration
from phier.predicates.hierarchy import Hierarchy
from phier.predicates.relations import CLEAR, HOLDING, LIFTED, Relations, Support
from phier.predicates.vocabulary import Signature, Vocabulary
from phier.pretrained.predicate_text import encode_predicates
from phier.runtime.model import Model

logger = logging.getLogger(__name__)

HELD_OUT = 40  # one shard in so many, from the first, is for validation


def read_pairs(datasets: Sequence[Path], forms: Forms, hierarchy: Hierarchy) -> tuple[Pairs, Pairs]:
    """For training, and for validation."""
    if few := next((one for one in datasets if len(shard_files(one)) < 2), None):
        raise DatasetError(f"{few} has too few outlines. Run: phier render rooms --out {few}")
    files = [file for one in datasets for file in shard_files(one)]
    parts = [file for at, file in enumerate(files) if at % HELD_OUT], files[::HELD_OUT]
    training, validation = (Pairs(Outlines.join(list(map(Outlines.read, part))), forms, hierarchy) for part in parts)
    return training, validation


def fit_relations(
    model: Model, datasets: Sequence[Path], forms: Forms, hierarchy: Hierarchy, recipe: RelationRecipe
) -> Model:
    """A model with this head alone. Of a picture model it keeps the detector, and the layers that name colours.

    A head whose forms begin the new ones is trained further. `hierarchy` adds to the model's own.
    """
    info = model.info
    if not info.finding.takes_any_name or info.architecture.train_encoders:
        raise ModelError("a relation head needs a model with a detector and frozen encoders. Start from household")
    if model.readouts or info.finding.lessons or info.vocabulary.shown or info.calibration.leniency:
        raise ModelError("a new relation head would change what this model was taught. Fit first, and adapt afterwards")
    training, validation = read_pairs(datasets, forms, hierarchy)
    shaped = _of_shapes(model, forms, recipe.hyperbolic)
    names, network = shaped.info.vocabulary.predicates, shaped.network
    if lost := set(info.vocabulary.predicates) - {*names, *(hierarchy.predicates if info.states else ())}:
        logger.warning("the new model has no picture head, and so will not know %s", ", ".join(sorted(lost)))
    texts, start = network.predicate_texts.detach().cpu(), _start(model, shaped)
    head = network.relations = train_relations(training, len(forms.forms), names, texts, hierarchy, recipe, start)
    scores = [one for senses in Senses for one in score_relations(head, validation, names, texts, senses).values()]
    temperature = fit_temperature(*(torch.cat(column).numpy() for column in zip(*scores, strict=True)))
    record = {
        "recipe": recipe.model_dump(mode="json"),
        "train_pairs": len(training),
        "validation_pairs": len(validation),
        "before": info.training.get("relations") if start else None,
    }
    assert shaped.info.relations
    return shaped.changed(
        relations=shaped.info.relations.model_copy(update={"temperature": temperature}),
        hierarchy=hierarchy.model_copy(update={"predicates": info.hierarchy.predicates | hierarchy.predicates}),
        training=info.training | {"relations": record},
    )


def _of_shapes(model: Model, forms: Forms, hyperbolic: bool) -> Model:
    """With a head that is not yet trained."""
    info, lexicon, old = model.info, model.parts.lexicon, model.network.state_dict()
    is_new = info.architecture.encoder != "shapes"
    finding = for_shapes(info.finding, lexicon is not None) if is_new else info.finding
    arities = dict.fromkeys(PREDICATES, 2) | ({CLEAR: 1, LIFTED: 1, HOLDING: 2} if finding.things else {})
    signatures = [Signature(predicate=name, arguments=((ANYTHING,),) * count) for name, count in arities.items()]
    vocabulary = Vocabulary(predicates=tuple(arities), objects=NOUNS, signatures=tuple(signatures))
    texts = dict(zip(info.vocabulary.predicates, old["predicate_texts"].cpu(), strict=True))
    if added := [name for name in arities if name not in texts]:
        texts |= zip(added, encode_predicates(added, info.predicate_encoder.name)[0], strict=True)
    changes = {"encoder": "shapes", "forms": len(forms.forms), "hyperbolic_relations": hyperbolic}
    architecture = info.architecture.model_copy(update=changes)
    network = ShapeNetwork(architecture, len(NOUNS), torch.stack([texts[name] for name in arities]))
    palette = "encoder.grounder." if is_new else "encoder."
    network.encoder.load_state_dict({name: old[palette + name] for name in network.encoder.state_dict()})
    network.noun_texts = old["noun_texts"]
    if lexicon:
        network.search_texts, network.ordinary_text = torch.stack(lexicon.encode(NOUNS)), old["ordinary_text"]
    settings = info.relations.model_dump(include={"band", "rivals", "support"}) if info.relations and not is_new else {}
    relations = {"predicates": PREDICATES, "forms": forms, "support": finding.things and Support()} | settings
    return model.changed(
        network,
        architecture=architecture,
        vocabulary=vocabulary,
        finding=finding,
        calibration=Calibration(),
        relations=Relations.model_validate(relations),
        two_heads=None,
    )


def _start(model: Model, shaped: Model) -> RelationNetwork | None:
    """The head that `model` has, with room for the new forms; None if it does not fit."""
    old, new, earlier, relations = (
        model.network.relations,
        shaped.network.relations,
        model.info.relations,
        shaped.info.relations,
    )
    if not (old and new and earlier and relations) or old.head.hyperbolic != new.head.hyperbolic:
        return None
    if list(earlier.forms.forms) != list(relations.forms.forms)[: len(earlier.forms.forms)]:
        return None
    table, state = new.encoder.forms.weight.detach().clone(), old.state_dict()
    table[: len(old.encoder.forms.weight)] = old.encoder.forms.weight
    new.load_state_dict(state | {"encoder.forms.weight": table, "priors": new.priors})
    return new
