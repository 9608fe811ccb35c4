"""From a recipe to a model folder."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

import phier
from phier.backbones import load_backbone
from phier.backbones.base import Backbone
from phier.backbones.from_transformers import WEIGHTS
from phier.backbones.hub import locate
from phier.backbones.predicate_text import encode_predicates
from phier.data.cache import cached_class_tokens, cached_features
from phier.data.dataset import Sample, hold_out, read_dataset
from phier.data.layout import read_info
from phier.devices import choose_device
from phier.errors import ConfigError, DatasetError
from phier.hierarchy import Hierarchy
from phier.model_folder import WEIGHTS_FILE, ModelInfo, check_free, write_model
from phier.nn.network import Architecture, Network, Pretrained
from phier.nn.pixel_encoder import PixelEncoder, masked_images, object_sets
from phier.shipped_files import HIERARCHY
from phier.training.calibrate import calibrate
from phier.training.checkpoint import CHECKPOINT_FILE, Checkpoint
from phier.training.examples import Example, collate, make_example
from phier.training.loop import fit
from phier.training.losses import HierarchyJudge
from phier.training.recipe import Recipe
from phier.vocabulary import Vocabulary, check_arity

logger = logging.getLogger(__name__)

LOG_FOLDER = "logs"


def train(recipe: Recipe, out: Path, device: str = "auto", cache: Path | None = None) -> ModelInfo:
    """Train on the rows marked train or not marked, and calibrate on val. Test rows are never opened."""
    check_free(out, {LOG_FOLDER, CHECKPOINT_FILE, WEIGHTS_FILE} if (out / LOG_FOLDER).is_dir() else ())
    if recipe.dataset is None:
        raise ConfigError("the recipe names no dataset. Add `dataset:` to it, or pass --data")
    train_samples, validation_samples = _split(read_dataset(recipe.dataset), recipe)
    hierarchy = Hierarchy.read(recipe.hierarchy or HIERARCHY)
    vocabulary = _vocabulary(train_samples, hierarchy)
    if recipe.encoder == "shared" and not any(sample.boxes or sample.mask_values for sample in train_samples):
        logger.warning("no image has masks or boxes, without which the model finds objects poorly. Add them if you can")
    backbone = load_backbone(recipe.backbone, recipe.backbone_revision, choose_device(device))
    info, network = _untrained(recipe, vocabulary, hierarchy, backbone)

    examples = _examples(train_samples + validation_samples, vocabulary, backbone, cache)
    if isinstance(network.encoder, PixelEncoder) and not recipe.train_encoders:
        examples = [
            _with_class_tokens(one, network, network.encoder, cache)
            for one in tqdm(examples, "masked images", mininterval=1)
        ]
    training, validation = examples[: len(train_samples)], examples[len(train_samples) :]
    validation = [example for example in validation if not example.facts[:, 4].all()]
    if not validation:
        raise DatasetError("no val image has a fact whose predicate and objects are in the train images. Label some")

    checkpoint = Checkpoint(out / CHECKPOINT_FILE, _fingerprint(recipe, info, examples))
    with SummaryWriter(out / LOG_FOLDER) as logs:
        judge = HierarchyJudge(hierarchy, vocabulary.predicates)
        fit(network, training, validation, judge, recipe, checkpoint, logs.add_scalar)

    calibration = calibrate(network, vocabulary, training, validation, recipe.calibration)
    record = {
        "phier_version": phier.__version__,
        "recipe": recipe.model_dump(mode="json", exclude={"dataset", "hierarchy"}),
        "dataset": read_info(recipe.dataset).get("source"),
        "train_images": len(training),
        "validation_images": len(validation),
    }
    info = info.model_copy(update={"calibration": calibration, "training": record})
    write_model(out, info, network.trained_state())
    checkpoint.path.unlink()
    return info


def _split(samples: list[Sample], recipe: Recipe) -> tuple[list[Sample], list[Sample]]:
    labelled = [sample for sample in samples if sample.facts]
    training = [sample for sample in labelled if sample.split in ("train", None)]
    validation = [sample for sample in labelled if sample.split == "val"]
    if not validation:
        training, validation = hold_out(training, recipe.validation_share, recipe.seed)
        logger.info("no row is marked val; holding out %d images for calibration", len(validation))
    if not training:
        raise DatasetError(f"{recipe.dataset} leaves no labelled image to train on. Label more, in several groups")
    return training, validation


def _vocabulary(samples: list[Sample], hierarchy: Hierarchy) -> Vocabulary:
    facts = {fact: None for sample in samples for fact in sample.facts}
    check_arity(facts)
    vocabulary = Vocabulary.of(facts, (name for sample in samples for name in (*sample.mask_values, *sample.boxes)))
    if unlisted := [name for name in vocabulary.predicates if not hierarchy.find(name)]:
        logger.warning("not in the hierarchy, so trained without its two losses: %s", ", ".join(unlisted))
    labels = {(fact.key[0], label) for sample in samples for fact, label in sample.facts.items()}
    if one_sided := [fact for fact in facts if not {(fact.key[0], True), (fact.key[0], False)} <= labels]:
        raise DatasetError(
            f"every training label of {one_sided[0].predicate} is the same, so the model would always give that "
            "answer. Label images of the other case, or remove the predicate"
        )
    return vocabulary


def _untrained(
    recipe: Recipe, vocabulary: Vocabulary, hierarchy: Hierarchy, backbone: Backbone
) -> tuple[ModelInfo, Network]:
    object_texts = backbone.encode_names(vocabulary.objects)
    predicate_texts, revision = encode_predicates(vocabulary.predicates, recipe.predicate_encoder)
    image_encoder = None
    if recipe.encoder == "pixel":
        name, _, found = locate(recipe.image_encoder, None, WEIGHTS)
        image_encoder = Pretrained(name=name, revision=found)
    info = ModelInfo(
        backbone=Pretrained(name=backbone.name, revision=backbone.revision),
        predicate_encoder=Pretrained(name=recipe.predicate_encoder, revision=revision),
        preprocessing=backbone.preprocessing,
        architecture=Architecture(
            encoder=recipe.encoder,
            backbone_width=object_texts.shape[1],
            predicate_width=predicate_texts.shape[1],
            appearance_dropout=recipe.appearance_dropout,
            hyperbolic=recipe.hyperbolic,
            image_encoder=image_encoder,
            train_encoders=recipe.train_encoders,
        ),
        vocabulary=vocabulary,
        hierarchy=hierarchy,
    )
    torch.manual_seed(recipe.seed)
    return info, Network(info.architecture, object_texts, predicate_texts, backbone).to(backbone.device)


def _examples(samples: list[Sample], vocabulary: Vocabulary, backbone: Backbone, cache: Path | None) -> list[Example]:
    features = cached_features(backbone, [sample.image for sample in samples], cache)
    pairs = tqdm(zip(samples, features, strict=True), "features", len(samples), unit="image", mininterval=1)
    return [make_example(sample, one, vocabulary) for sample, one in pairs]


@torch.no_grad()
def _with_class_tokens(example: Example, network: Network, encoder: PixelEncoder, cache: Path | None) -> Example:
    if not len(example.facts):
        return example
    batch = collate([example], network.frame_mean.device)
    sets, rows = object_sets(batch.questions)
    images = masked_images(encoder.ground(batch.features, network.object_texts[batch.objects]), sets)
    return replace(example, encoded=cached_class_tokens(encoder.vit, images, cache)[rows.cpu()])


def _fingerprint(recipe: Recipe, info: ModelInfo, examples: Sequence[Example]) -> str:
    digest = hashlib.sha256(
        (recipe.model_dump_json(exclude={"dataset", "hierarchy"}) + info.model_dump_json()).encode()
    )
    for example in examples:
        for tensor in (example.features.pixels, example.objects, example.facts, example.masks):
            digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()
