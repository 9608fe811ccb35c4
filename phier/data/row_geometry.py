"""The keys `depth`, `depth_scale`, `intrinsics` and `up` of a dataset's row."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from phier.core.depth import read_depth_scale, read_up
from phier.core.errors import DatasetError, DepthError

logger = logging.getLogger(__name__)

_FORMS: dict[str, tuple[TypeAdapter[Any], str]] = {
    "depth": (TypeAdapter(str), "the path of a 16-bit PNG"),
    "depth_scale": (TypeAdapter(float), "a number"),
    "intrinsics": (TypeAdapter(tuple[float, ...] | tuple[tuple[float, ...], ...]), "[fx, fy, cx, cy]"),
    "up": (TypeAdapter(tuple[float, float, float]), "[x, y, z]"),
}


def read_geometry(row: Mapping[str, object], folder: Path, where: str) -> dict[str, Any]:
    """Those that the row has. One of another form is passed over with a warning: it may be a key of the user's own."""
    read = {}
    for key, (form, words) in _FORMS.items():
        try:
            if row.get(key) not in (None, ""):
                read[key] = form.validate_python(row[key])
        except ValidationError:
            _warn(f"{folder}: `{key}` is not used where it is not {words}")
    if "depth" in read and "intrinsics" not in read:
        del read["depth"]
        _warn(f"{folder}: `depth` is not used in rows that have no `intrinsics`. Add [fx, fy, cx, cy] to them")
    try:
        if "depth" in read:
            read_depth_scale(read.get("depth_scale"))
        return read | ({"up": read_up(read["up"])} if "up" in read else {})
    except DepthError as error:
        raise DatasetError(f"{where}: {error}") from error


@lru_cache
def _warn(text: str) -> None:
    logger.warning("%s", text)
