"""Find the models and configuration that come with the package."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from phier.errors import ConfigError, ModelError

DEFAULT_MODEL = "household"
MODEL_FILE = "model.json"

# An installation holds copies of models/ and config/ under phier/shipped; a checkout has them at its root.
_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
CONFIG = _ROOT / "config"
HIERARCHY = CONFIG / "predicates.yaml"


def find_model(model: str | PathLike[str]) -> Path:
    """A bare shipped name always means the shipped model; write ./calvin for a folder of that name."""
    shipped = {path.parent.name: path.parent for path in sorted(_ROOT.glob(f"models/*/{MODEL_FILE}"))}
    folder = shipped.get(model, Path(model)) if isinstance(model, str) else Path(model)
    if not (folder.expanduser() / MODEL_FILE).is_file():
        raise ModelError(
            f"there is no model {str(model)!r}. Give a folder with a {MODEL_FILE}, or one of: {', '.join(shipped)}"
        )
    return folder.expanduser()


def find_recipe(recipe: str) -> Path:
    shipped = {path.stem: path for path in sorted(CONFIG.glob("recipes/*.yaml"))}
    path = shipped.get(recipe, Path(recipe))
    if not path.is_file():
        raise ConfigError(f"there is no recipe {recipe!r}. Give a YAML file, or one of: {', '.join(shipped)}")
    return path
