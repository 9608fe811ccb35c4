"""From a recipe to a model folder."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

import phier
from phier.backbones import load_backbone
from phier.backbones.base import Backbone, Features
from phier.backbones.detector import Detector
from phier.backbones.from_transformers import WEIGHTS
from phier.backbones.hub import locate
from phier.backbones.predicate_text import encode_predicates
from phier.data.cache import cached_class_tokens, cached_features, read_pixels
from phier.data.dataset import Sample, hold_out, read_dataset
from phier.data.layout import read_info
from phier.devices import choose_device
from phier.errors import ConfigError, DatasetError
from phier.hierarchy import Hierarchy
from phier.lexicon import ORDINARY_WORDS
from phier.model_folder import WEIGHTS_FILE, ModelInfo, check_free, write_model
from phier.nn.network import Architecture, Network, Pretrained
from phier.nn.pixel_encoder import PixelEncoder, masked_images, object_sets
from phier.query import name_key
from phier.shipped_files import HIERARCHY
from phier.training.calibrate import calibrate
from phier.training.checkpoint import CHECKPOINT_FILE, Checkpoint
from phier.training.examples import Example, collate, fact_indexer, make_example
from phier.training.loop import fit
from phier.training.recipe import Recipe
from phier.vocabulary import Vocabulary, check_arity

logger = logging.getLogger(__name__)

LOG_FOLDER = "logs"


def train(recipe: Recipe, out: Path, device: str = "auto", cache: Path | None = None) -> ModelInfo:
    """Train on the rows marked train or not marked, and calibrate on val. Test rows are never opened."""
    check_free(out, {LOG_FOLDER, CHECKPOINT_FILE, WEIGHTS_FILE} if (out / LOG_FOLDER).is_dir() else ())
    if not recipe.datasets:
        raise ConfigError("the recipe names no dataset. Add `dataset:` to it, or pass --data")
    train_samples, plain_samples, validation_samples = choose_samples(recipe)
    hierarchy = Hierarchy.read(recipe.hierarchy or HIERARCHY)
    vocabulary = _vocabulary(train_samples + plain_samples, hierarchy, recipe)
    if recipe.encoder in ("shared", "open") and not any(sample.boxes or sample.mask_values for sample in train_samples):
        logger.warning("no image has masks or boxes, without which the model finds objects poorly. Add them if you can")
    backbone = load_backbone(recipe.backbone, recipe.backbone_revision, choose_device(device))
    info, network = _untrained(recipe, vocabulary, hierarchy, backbone)

    examples = _examples(train_samples + validation_samples, plain_samples, vocabulary, backbone, cache)
    if isinstance(network.encoder, PixelEncoder) and not recipe.train_encoders:
        examples = [
            _with_class_tokens(one, network, network.encoder, cache)
            for one in tqdm(examples, "masked images", mininterval=1)
        ]
    end = len(train_samples) + len(validation_samples)
    training, plain = examples[: len(train_samples)], examples[end:]
    validation = [example for example in examples[len(train_samples) : end] if not example.facts[:, 4].all()]
    if not validation:
        raise DatasetError("no val image has a fact whose predicate and objects are in the train images. Label some")

    checkpoint = Checkpoint(out / CHECKPOINT_FILE, _fingerprint(recipe, info, examples))
    with SummaryWriter(out / LOG_FOLDER) as logs:
        fit(network, training + plain, validation, info, recipe, checkpoint, logs.add_scalar)

    calibration = calibrate(network, vocabulary, training, validation, recipe.calibration)
    record = {
        "phier_version": phier.__version__,
        "recipe": recipe.model_dump(mode="json", exclude={"dataset", "hierarchy"}),
        "datasets": [read_info(dataset).get("source") for dataset in recipe.datasets],
        "train_images": len(training) + len(plain),
        "validation_images": len(validation),
    }
    info = info.model_copy(update={"calibration": calibration, "training": record})
    write_model(out, info, network.trained_state())
    checkpoint.path.unlink()
    return info


def choose_samples(recipe: Recipe) -> tuple[list[Sample], list[Sample], list[Sample]]:
    """Training frames that get a backbone pass, those that do not, and validation frames."""
    chosen: tuple[list[Sample], list[Sample], list[Sample]] = [], [], []
    for dataset in recipe.datasets:
        labelled = [sample for sample in read_dataset(dataset) if sample.facts]
        training = [sample for sample in labelled if sample.split in ("train", None)]
        validation = [sample for sample in labelled if sample.split == "val"]
        if not validation:
            training, validation = hold_out(training, recipe.validation_share, recipe.seed)
            logger.info("no row is marked val; holding out %d images for calibration", len(validation))
        if not training:
            raise DatasetError(f"{dataset} leaves no labelled image to train on. Label more, in several groups")
        encoded, checked = (max(1, round(recipe.backbone_share * len(part))) for part in (training, validation))
        for part, samples in zip(chosen, (training[:encoded], training[encoded:], validation[:checked]), strict=True):
            part += samples
    return chosen


def _vocabulary(samples: list[Sample], hierarchy: Hierarchy, recipe: Recipe) -> Vocabulary:
    skipped = set(map(name_key, recipe.skip_predicates))
    labelled = {pair: None for sample in samples for pair in sample.facts.items() if pair[0].key[0] not in skipped}
    facts = {fact: None for fact, _ in labelled}
    if not facts:
        raise ConfigError("skip_predicates leaves no fact to train on. Shorten it")
    check_arity(facts)
    vocabulary = Vocabulary.of(facts, (name for sample in samples for name in (*sample.mask_values, *sample.boxes)))
    if unlisted := [name for name in vocabulary.predicates if not hierarchy.find(name)]:
        logger.warning("not in the hierarchy, so trained without its two losses: %s", ", ".join(unlisted))
    if recipe.mirror and (
        sided := [
            one for one in vocabulary.signatures if len(one.arguments) == 1 and hierarchy.is_handed(one.predicate)
        ]
    ):
        raise ConfigError(f"a mirror would falsify the labels of {sided[0]}. Set `mirror: false` in the recipe")
    labels = {(fact.key[0], label) for fact, label in labelled}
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
    detector = Detector(recipe.detector, recipe.detector_revision) if recipe.encoder == "open" else None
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
            detector=Pretrained(name=detector.name, revision=detector.revision) if detector else None,
            detector_width=detector.width if detector else 0,
            frame_axes=max(1, object_texts.shape[1] // 6) if detector else 1,
            train_encoders=recipe.train_encoders,
        ),
        vocabulary=vocabulary,
        hierarchy=hierarchy,
    )
    torch.manual_seed(recipe.seed)
    network = Network(info.architecture, object_texts, predicate_texts, backbone)
    if detector:
        network.search_texts.copy_(torch.cat([object_texts, detector.encode_names(vocabulary.objects)], -1))
        network.ordinary_text.copy_(backbone.encode_names(ORDINARY_WORDS).mean(0))
    return info, network.to(backbone.device)


def _examples(
    samples: list[Sample], plain: list[Sample], vocabulary: Vocabulary, backbone: Backbone, cache: Path | None
) -> list[Example]:
    """Those of `samples`, then those of `plain`, whose backbone features are zero."""

    def features() -> Iterator[Features]:
        for encoded in cached_features(backbone, [sample.image for sample in samples], cache):
            yield encoded
        blank = torch.zeros_like(encoded.patches), torch.zeros_like(encoded.pooled)
        yield from (Features(read_pixels(sample.image, backbone.preprocessing.size)[None], *blank) for sample in plain)

    indexer, every = fact_indexer(vocabulary), samples + plain
    pairs = tqdm(zip(every, features(), strict=True), "features", len(every), unit="image", mininterval=1)
    return [make_example(sample, one, vocabulary, indexer) for sample, one in pairs]


@torch.no_grad()
def _with_class_tokens(example: Example, network: Network, encoder: PixelEncoder, cache: Path | None) -> Example:
    if not len(example.facts):
        return example
    batch = collate([example], network.device)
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
