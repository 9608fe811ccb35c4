"""Find the models and configuration that come with the package."""

from __future__ import annotations

import json
from os import PathLike
from pathlib import Path
from typing import Any

from phier.core.errors import ConfigError, ModelError

DEFAULT_BACKBONE = "google/siglip-base-patch16-224"
DEFAULT_MODEL = "household"
DEFAULT_ATTRIBUTES = "attributes"
DEFAULT_GIGABYTES = 4.0  # of training examples that are kept in memory
MODEL_FILE = "model.json"
ATTRIBUTES_FILE = "attributes.json"  # takes its place in an attribute model

# An installation holds copies of models/ and config/ under phier/shipped; a checkout has them at its root.
_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
CONFIG = _ROOT / "config"
HIERARCHY = CONFIG / "predicates.yaml"
FORMS = CONFIG / "forms.yaml"
NOUNS = CONFIG / "nouns.yaml"
GROUPS = CONFIG / "attributes.yaml"


def shipped_models(file: str) -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(_ROOT.glob(f"models/*/{file}"))}


def find_model(model: str | PathLike[str], file: str = MODEL_FILE) -> Path:
    """A bare shipped name always means the shipped model; write ./calvin for a folder of that name."""
    shipped = shipped_models(file)
    folder = shipped.get(model, Path(model)) if isinstance(model, str) else Path(model)
    if not (folder.expanduser() / file).is_file():
        raise ModelError(
            f"there is no model {str(model)!r}. Give a folder with its {file}, or one of: {', '.join(shipped)}"
        )
    return folder.expanduser()


def read_description(folder: Path, file: str = MODEL_FILE) -> tuple[dict[str, Any], Path]:
    """A model's JSON, and the folder of its weights. A shipped variant holds only how it differs from another."""
    content = dict(json.loads((folder / file).read_bytes()))
    if (name := content.pop("variant_of", None)) is None:
        return content, folder
    original, folder = read_description(shipped_models(file)[name], file)
    return _changed(original, content), folder


def _changed(original: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    nested = {key: _changed(original[key], part) for key, part in changes.items() if isinstance(part, dict)}
    return original | changes | nested


def find_recipe(recipe: str, folder: str = "recipes") -> Path:
    shipped = {path.stem: path for path in sorted(CONFIG.glob(f"{folder}/*.yaml"))}
    path = shipped.get(recipe, Path(recipe))
    if not path.is_file():
        raise ConfigError(f"there is no recipe {recipe!r}. Give a YAML file, or one of: {', '.join(shipped)}")
    return path
