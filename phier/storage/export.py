"""A model's folder with its pretrained models inside."""

from __future__ import annotations

import logging
import shutil
from pathlib import Path

from phier.core.errors import OutputExistsError
from phier.core.files import PARTIAL, write_json
from phier.nn.pixel_encoder import PixelEncoder
from phier.pretrained.hub import BUNDLE
from phier.runtime.attribute_model import AttributeModel
from phier.runtime.model import Model
from phier.storage.model_folder import WEIGHTS_FILE
from phier.storage.models import open_attribute_model, open_model
from phier.storage.shipped import ATTRIBUTES_FILE, MODEL_FILE, read_description

logger = logging.getLogger(__name__)

ONNX_FOLDER = "onnx"


def export(source: Path, out: Path, onnx: bool) -> dict[str, float]:
    """Return each ONNX graph's error against torch. `out` appears only once it is whole."""
    if out.is_file() or any(out.glob("*")):
        raise OutputExistsError(out, "files")
    if onnx:
        from phier.runtime.onnx_graphs import write_graphs
    file = MODEL_FILE if (source / MODEL_FILE).is_file() else ATTRIBUTES_FILE
    model = (open_model if file == MODEL_FILE else open_attribute_model)(source, "cpu", fast=False)
    scratch = out.resolve().with_name(PARTIAL + out.resolve().name)
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        scratch.mkdir(parents=True)
        description, weights = read_description(source, file)
        write_json(scratch / file, description)
        shutil.copyfile(weights / WEIGHTS_FILE, scratch / WEIGHTS_FILE)
        for revision, folder in _pretrained(model).items():
            logger.info("copying %s", folder)
            (target := scratch / BUNDLE / revision).mkdir(parents=True)
            for path in filter(Path.is_file, folder.iterdir()):
                shutil.copyfile(path, target / path.name)
        errors = write_graphs(model, scratch / ONNX_FOLDER) if onnx else {}
        scratch.replace(out.resolve())
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return errors


def _pretrained(model: Model | AttributeModel) -> dict[str, Path]:
    folders = {model.info.backbone.revision: model.backbone.folder}
    if isinstance(model, Model) and model.parts.lexicon:
        folders[model.parts.lexicon.detector.revision] = model.parts.lexicon.detector.folder
    if isinstance(model, Model) and model.parts.zero_shot:
        folders[model.parts.zero_shot.revision] = model.parts.zero_shot.folder
    if isinstance(model, Model) and model.parts.outliner and model.info.finding.outlining:
        folders[model.info.finding.outlining.model.revision] = model.parts.outliner.folder
    if isinstance(model, Model) and model.parts.learner and model.info.states:
        folders[model.info.states.learner.revision] = model.parts.learner(model.info.states.learner).folder
    if isinstance(model, Model) and model.parts.learner and (lessons := model.info.finding.lessons):
        folders[lessons.learner.revision] = model.parts.learner(lessons.learner).folder
    if isinstance(model, Model) and isinstance(encoder := model.network.encoder, PixelEncoder):
        folders[encoder.vit.revision] = encoder.vit.folder
    return folders
