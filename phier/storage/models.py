"""From a folder to a model that answers, and back."""

from __future__ import annotations

import logging
from functools import cache, partial
from pathlib import Path

import torch

from phier.core.errors import ConfigError
from phier.nn.lpr import PROMPTS, Lpr
from phier.nn.network import Network, PictureNetwork, ShapeNetwork
from phier.predicates.model_info import ModelInfo
from phier.predicates.readout import Readout
from phier.predicates.readout_info import ReadoutInfo
from phier.predicates.states import Contrasts
from phier.pretrained.backbone import Pretrained
from phier.pretrained.from_transformers import WEIGHTS
from phier.pretrained.hub import bundled_with, locate
from phier.runtime.attribute_model import AttributeInfo, AttributeModel
from phier.runtime.devices import choose_device, minding_memory
from phier.runtime.graphs import CudaRecorder
from phier.runtime.model import Model
from phier.runtime.parts import PretrainedParts
from phier.runtime.sharing import backbone_for, learner_for, lexicon_for, outliner_for, zero_shot_for
from phier.storage.model_folder import read_model, refusing_damage, write_model
from phier.storage.shipped import ATTRIBUTES_FILE

logger = logging.getLogger(__name__)


def open_model(
    folder: Path, device: str, attributes: Path | None = None, fast: bool = True, detector: str | None = None
) -> Model:
    """`detector` names a zero-shot detector, which then takes the place of the model's own."""
    target = choose_device(device)
    info, tensors, checksum = read_model(folder, ModelInfo)
    architecture, vocabulary = info.architecture, info.vocabulary
    info = info if detector is None else _with_detector(info, detector)
    frozen = not architecture.train_encoders
    with bundled_with(folder), minding_memory():
        backbone = backbone_for(folder, info.backbone, info.preprocessing, target, fast and frozen, frozen)
        with refusing_damage(folder), torch.random.fork_rng(devices=[]):  # the caller's random numbers stay
            object_texts = torch.zeros(len(vocabulary.objects), architecture.backbone_width)
            predicate_texts = torch.zeros(len(vocabulary.predicates), architecture.predicate_width)
            network: Network = (
                ShapeNetwork(architecture, len(object_texts), predicate_texts)
                if architecture.encoder == "shapes"
                else PictureNetwork(architecture, object_texts, predicate_texts, backbone)
            )
            readouts = [_take_readout(entry, index, tensors) for index, entry in enumerate(info.readouts)]
            network.load_trained_state(tensors)
        if not frozen:
            backbone.revision += f"+{checksum}"  # its features must not share the pretrained backbone's cache
        lessons = info.finding.lessons
        kinds = *info.finding.detectors, lessons and lessons.detector
        source = architecture.detector if "proposals" in kinds or info.finding.things else None
        shape = architecture.detector_size, architecture.detector_patches
        parts = PretrainedParts(
            backbone,
            Contrasts(backbone),
            lexicon_for(backbone, source, *shape, fast) if source else None,
            zero_shot_for(info.finding.zero_shot, target) if info.finding.zero_shot else None,
            outliner_for(info.finding.outlining, target) if info.finding.outlining else None,
            cache(partial(learner_for, folder, target, fast)),
        )
        if parts.learner and info.states and any(readout.reads_crop for readout in readouts):
            parts.learner(info.states.learner)  # now, so that a missing one is an error at the start
        if parts.learner and lessons:
            parts.learner(lessons.learner)
        model = Model(info, network, parts, readouts)
        model.attributes = cache(lambda: open_attribute_model(attributes, device, fast)) if attributes else None
        if fast and target.type == "cuda" and network.encoder.reads_masks:
            model.replay_with(CudaRecorder())
    return model


def save_model(model: Model, folder: Path) -> None:
    tensors = model.network.trained_state()
    for index, readout in enumerate(model.readouts):
        arrays = readout.arrays().items()
        tensors |= {f"readouts.{index}.{name}": torch.from_numpy(array.copy()) for name, array in arrays}
    write_model(folder, model.info, tensors, pretrained=model.backbone.folder)


def open_attribute_model(folder: Path, device: str, fast: bool = True) -> AttributeModel:
    target = choose_device(device)
    info, tensors, _ = read_model(folder, AttributeInfo, ATTRIBUTES_FILE)
    with bundled_with(folder):
        backbone = backbone_for(folder, info.backbone, info.preprocessing, target, fast)
    with refusing_damage(folder), torch.random.fork_rng(devices=[]):
        stored, network = {prompt: tensors.pop(f"texts.{prompt}") for prompt in PROMPTS}, Lpr(info.shape)
        network.load_state_dict(tensors)
        return AttributeModel(info, network, backbone, stored)


def save_attribute_model(model: AttributeModel, folder: Path) -> None:
    tensors = model.network.state_dict() | {f"texts.{prompt}": rows for prompt, rows in model.stored.items()}
    write_model(folder, model.info, {name: one.cpu().contiguous() for name, one in tensors.items()}, ATTRIBUTES_FILE)


def _with_detector(info: ModelInfo, detector: str) -> ModelInfo:
    if not info.finding.takes_any_name:
        raise ConfigError("this model knows only its own objects, and takes no detector. Use one such as household")
    own = info.finding.zero_shot or info.architecture.detector
    if own and own.name == detector:
        return info
    if own and info.finding.lessons and info.finding.lessons.detector == "zero-shot":
        raise ConfigError(f"this model's objects were taught on the boxes of {own.name}. Teach them with {detector}")
    name, _, revision = locate(detector, None, WEIGHTS)
    has_lessons = bool(info.vocabulary.shown and info.finding.scoring)
    finding = info.finding.with_zero_shot(Pretrained(name=name, revision=revision), has_lessons)
    if info.certificate:
        logger.warning("the model was certified with another detector, so its promise is void. Certify it again")
    return info.model_copy(update={"finding": finding, "certificate": None})


def _take_readout(info: ReadoutInfo, index: int, tensors: dict[str, torch.Tensor]) -> Readout:
    prefix = f"readouts.{index}."
    names = [name for name in tensors if name.startswith(prefix)]
    return Readout.from_arrays(info, {name.removeprefix(prefix): tensors.pop(name).numpy() for name in names})
