"""Frozen, validated records for what is read from YAML and JSON."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from phier.core.errors import PhierError
from phier.core.files import check_version
from phier.core.yaml_text import load_yaml


class Settings(BaseModel):
    """A misspelt key is an error, not a default applied in silence."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


S = TypeVar("S", bound=BaseModel)


def validate(kind: type[S], content: object, where: object, error: type[PhierError]) -> S:
    try:
        return kind.model_validate(content)
    except ValidationError as invalid:
        faults = [
            ": ".join(filter(None, [".".join(map(str, fault["loc"])), _explain(fault)])) for fault in invalid.errors()
        ]
        raise error(f"{where}: {'; '.join(faults[:5])}") from None


def _explain(fault: Any) -> str:
    if fault["type"] == "extra_forbidden":
        return "there is no such key; check its spelling"
    return str(fault["msg"]).removeprefix("Value error, ")


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a user's entry without a word."""

    # Only true and false are booleans, as in YAML 1.2: `on` is a predicate.
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [entry for entry in entries if first in set("tTfF") or not entry[0].endswith(":bool")]
        for first, entries in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(kind: type[S], path: Path, newest: int, error: type[PhierError]) -> S:
    """Read a file that people write; one with no `format_version` has version 1."""
    try:
        content = load_yaml(path, _UniqueKeyLoader)
    except (OSError, ValueError, yaml.YAMLError) as cause:
        raise error(f"cannot read {path} as YAML: {cause}") from cause
    if not isinstance(content, dict):
        raise error(f"{path} must hold `key: value` lines")
    check_version(content.pop(_spelling("format_version", content), 1), newest, path, error)
    return validate(kind, _respelt(kind, content), path, error)


def _spelling(key: str, content: dict[Any, Any]) -> Any:
    return next((one for one in content if str(one).lower() == key), key)


def _respelt(kind: Any, value: Any) -> Any:
    """With the keys and keywords that `kind` declares in its own case. Names that the user chose stay as they are."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is None and isinstance(kind, type) and issubclass(kind, BaseModel) and isinstance(value, dict):
        keys = {_spelling(key, value): key for key in kind.model_fields if key not in value}
        named = {keys.get(key, key): one for key, one in value.items()}
        types: dict[Any, Any] = {key: field.annotation for key, field in kind.model_fields.items()}
        return {key: _respelt(types.get(key), one) for key, one in named.items()}
    if origin is Literal:
        return value.lower() if isinstance(value, str) and value.lower() in arguments else value
    if origin is dict:
        return {key: _respelt(arguments[1], one) for key, one in value.items()} if isinstance(value, dict) else value
    if origin is tuple:
        return [_respelt(arguments[0], one) for one in value] if isinstance(value, list) else value
    for alternative in arguments:
        value = _respelt(alternative, value)
    return value
