"""From a recipe to a model folder."""

from __future__ import annotations

import hashlib
import json
import logging
from pathlib import Path

import torch
from torch.utils.tensorboard import SummaryWriter

import phier
from phier.core.errors import ConfigError, DatasetError
from phier.core.query import name_key
from phier.data.dataset import Sample, hold_out, read_dataset
from phier.learning.certification.taught_pictures import trained_on
from phier.learning.distributed import joined
from phier.learning.training.calibrate import calibrate
from phier.learning.training.checkpoint import CHECKPOINT_FILE, Checkpoint
from phier.learning.training.loop import fit
from phier.learning.training.recipe import Recipe
from phier.learning.training.source import Source
from phier.nn.network import Architecture, PictureNetwork
from phier.perception.lexicon import ORDINARY_WORDS, embed_nouns
from phier.perception.nouns import read_nouns
from phier.perception.settings import Chances, Finding, Placing
from phier.predicates.calibration import Judging
from phier.predicates.hierarchy import Hierarchy
from phier.predicates.model_info import ModelInfo
from phier.predicates.vocabulary import Vocabulary, check_learnable
from phier.pretrained.backbone import Backbone, Pretrained
from phier.pretrained.from_transformers import WEIGHTS
from phier.pretrained.hub import locate, model_family
from phier.pretrained.loading import load_backbone
from phier.pretrained.owl_vit import OwlVit
from phier.pretrained.predicate_text import encode_predicates
from phier.pretrained.zero_shot import check_zero_shot
from phier.runtime.acceleration import accelerate
from phier.storage.dataset_folder import read_info
from phier.storage.model_folder import check_free, write_model
from phier.storage.shipped import DEFAULT_GIGABYTES, HIERARCHY, NOUNS

logger = logging.getLogger(__name__)

LOG_FOLDER = "logs"


def train(
    recipe: Recipe, out: Path, device: str = "auto", cache: Path | None = None, gigabytes: float = DEFAULT_GIGABYTES
) -> ModelInfo | None:
    """Train on the rows marked train or not marked, and calibrate on val. Test rows are never opened.

    Up to `gigabytes` of examples stay in memory. Under torchrun, only the leader writes and returns the model.
    """
    check_free(out, {LOG_FOLDER, CHECKPOINT_FILE} if (out / LOG_FOLDER).is_dir() else ())
    if not recipe.datasets:
        raise ConfigError("the recipe names no dataset. Add `dataset:` to it, or pass --data")
    train_samples, plain_samples, validation_samples = choose_samples(recipe)
    hierarchy = Hierarchy.read(recipe.hierarchy or HIERARCHY)
    vocabulary = _vocabulary(train_samples + plain_samples, hierarchy, recipe)
    if recipe.encoder in ("shared", "open") and not any(sample.boxes or sample.mask_values for sample in train_samples):
        logger.warning("no image has masks or boxes, without which the model finds objects poorly. Add them if you can")
    with joined(device) as (processes, target):
        parts = processes.parts(recipe.batch_parts, recipe.batch_size)
        backbone = load_backbone(recipe.backbone, recipe.backbone_revision, target)
        if not recipe.train_encoders:
            accelerate(backbone)
        info, network = untrained(recipe, vocabulary, hierarchy, backbone)
        source = Source(network, backbone, vocabulary, cache, gigabytes)
        data, encoded, digest = source.prepare(train_samples, plain_samples, validation_samples, processes)
        settings = recipe.model_copy(update={"batch_parts": parts}).model_dump_json(exclude={"dataset", "hierarchy"})
        fingerprint = hashlib.sha256(
            (
                settings + info.model_dump_json(exclude={"finding", "judging", "taught_from", "certificate"}) + digest
            ).encode()
        ).hexdigest()
        checkpoint = Checkpoint(out / CHECKPOINT_FILE, fingerprint)
        if not processes.leads:
            fit(network, data, info, recipe, checkpoint, lambda *_: None, processes)
            return None
        with SummaryWriter(out / LOG_FOLDER) as logs:
            fit(network, data, info, recipe, checkpoint, logs.add_scalar, processes)

    calibration = calibrate(network, info, encoded, data.validation, recipe.calibration)
    record = {
        "phier_version": phier.__version__,
        "recipe": json.loads(settings),
        "datasets": [read_info(dataset).get("source") for dataset in recipe.datasets],
        "train_images": len(data.train),
        "validation_images": len(data.validation),
    }
    seen = trained_on([*train_samples, *plain_samples, *validation_samples])
    info = info.model_copy(update={"calibration": calibration, "training": record, "taught_from": seen})
    write_model(out, info, network.trained_state())
    checkpoint.path.unlink()
    return info


def choose_samples(recipe: Recipe) -> tuple[list[Sample], list[Sample], list[Sample]]:
    """Training frames that get a backbone pass, those that do not, and validation frames."""
    chosen: tuple[list[Sample], list[Sample], list[Sample]] = [], [], []
    for dataset in recipe.datasets:
        rows = read_dataset(dataset)
        labelled = [sample for sample in rows if sample.facts]
        training = [sample for sample in labelled if sample.split in ("train", None)]
        validation = [sample for sample in labelled if sample.split == "val"]
        if not validation:
            training, validation = hold_out(training, recipe.validation_share, recipe.seed)
            logger.info("no row is marked val; holding out %d images for calibration", len(validation))
        if not training:
            raise DatasetError(f"{dataset} leaves no labelled image to train on. Label more, in several groups")
        if recipe.unlabelled_masks:
            held = {sample.group for sample in validation if sample.group}
            outlined = (one for one in rows if not one.facts and (one.boxes or one.mask_values))
            training += [one for one in outlined if one.split in ("train", None) and one.group not in held]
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
    check_learnable(facts)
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


def untrained(
    recipe: Recipe, vocabulary: Vocabulary, hierarchy: Hierarchy, backbone: Backbone
) -> tuple[ModelInfo, PictureNetwork]:
    object_texts = backbone.encode_names(vocabulary.objects)
    predicate_texts, revision = encode_predicates(vocabulary.predicates, recipe.predicate_encoder)
    image_encoder = None
    if recipe.encoder == "pixel":
        name, _, found = locate(recipe.image_encoder, None, WEIGHTS)
        image_encoder = Pretrained(name=name, revision=found)
    finding, detector = _finding(recipe)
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
            detector_size=recipe.detector_size,
            detector_width=detector.width if detector else 0,
            nouns=len(finding.chances.nouns) if finding.chances else 0,
            frame_axes=max(1, object_texts.shape[1] // 6) if finding.takes_any_name else 1,
            train_encoders=recipe.train_encoders,
        ),
        vocabulary=vocabulary,
        hierarchy=hierarchy,
        finding=finding,
        judging=Judging(head_takes_any_object=finding.takes_any_name, answers_unfamiliar_frames=finding.takes_any_name),
    )
    torch.manual_seed(recipe.seed)
    network = PictureNetwork(info.architecture, object_texts, predicate_texts, backbone)
    if finding.chances:
        network.noun_texts.copy_(embed_nouns(backbone, detector, finding.chances.nouns))
    if detector:
        network.search_texts.copy_(torch.cat([object_texts, detector.encode_names(vocabulary.objects)], -1))
        network.ordinary_text.copy_(backbone.encode_names(ORDINARY_WORDS).mean(0))
    return info, network.to(backbone.device)


def _finding(recipe: Recipe) -> tuple[Finding, OwlVit | None]:
    if recipe.encoder != "open":  # its names are all different objects, wherever their masks lie
        return Finding(placing=Placing(coincident=0)), None
    finding = Finding(
        detectors=("trained-masks", "proposals"), segmenter="colour-cut", chances=Chances(nouns=read_nouns(NOUNS))
    )
    name, folder, revision = locate(recipe.detector, recipe.detector_revision, WEIGHTS)
    if model_family(folder) == "owlvit":
        return finding, OwlVit(recipe.detector, recipe.detector_revision, recipe.detector_size)
    check_zero_shot(name, folder)
    return finding.with_zero_shot(Pretrained(name=name, revision=revision), keeps_proposals=False), None
