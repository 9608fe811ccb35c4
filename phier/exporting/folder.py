"""A model's folder with its pretrained models inside."""

from __future__ import annotations

import logging
import shutil
from pathlib import Path

from phier.attributes.model import AttributeModel
from phier.backbones.hub import BUNDLE
from phier.errors import OutputExistsError
from phier.files import PARTIAL
from phier.model import Model
from phier.model_folder import WEIGHTS_FILE
from phier.nn.pixel_encoder import PixelEncoder
from phier.shipped_files import ATTRIBUTES_FILE, MODEL_FILE

logger = logging.getLogger(__name__)

ONNX_FOLDER = "onnx"


def export(source: Path, out: Path, onnx: bool) -> dict[str, float]:
    """Return each ONNX graph's error against torch. `out` appears only once it is whole."""
    if out.is_file() or any(out.glob("*")):
        raise OutputExistsError(out, "files")
    if onnx:
        from phier.exporting.onnx_graphs import write_graphs
    file = MODEL_FILE if (source / MODEL_FILE).is_file() else ATTRIBUTES_FILE
    model = (Model if file == MODEL_FILE else AttributeModel).open(source, "cpu", fast=False)
    scratch = out.resolve().with_name(PARTIAL + out.resolve().name)
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        scratch.mkdir(parents=True)
        for name in (file, WEIGHTS_FILE):
            shutil.copyfile(source / name, scratch / name)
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
    if isinstance(model, Model) and model.lexicon:
        folders[model.lexicon.detector.revision] = model.lexicon.detector.folder
    if isinstance(model, Model) and isinstance(encoder := model.network.encoder, PixelEncoder):
        folders[encoder.vit.revision] = encoder.vit.folder
    return folders
