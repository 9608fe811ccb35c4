"""Frozen, validated records for what is read from YAML and JSON."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from phier.errors import PhierError
from phier.files import check_version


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
        first: [entry for entry in entries if first not in "oOyYnN" or not entry[0].endswith(":bool")]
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
        with path.open("rb") as stream:
            content = yaml.load(stream, _UniqueKeyLoader)
    except (OSError, RecursionError, ValueError, yaml.YAMLError) as cause:
        raise error(f"cannot read {path} as YAML: {cause}") from cause
    if not isinstance(content, dict):
        raise error(f"{path} must hold `key: value` lines")
    check_version(content.pop("format_version", 1), newest, path, error)
    return validate(kind, content, path, error)
