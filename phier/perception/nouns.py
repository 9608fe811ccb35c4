"""The file of nouns with which a name competes for a box."""

from __future__ import annotations

from pathlib import Path

from phier.core.errors import ConfigError, RequestError
from phier.core.query import MAX_NAMES, parse_term
from phier.core.settings import Settings, read_yaml

FORMAT_VERSION = 1
FEWEST = 20


class _Nouns(Settings):
    source: str = ""  # who or what made the list
    nouns: tuple[str, ...]


def read_nouns(path: Path) -> tuple[str, ...]:
    try:
        nouns = tuple(dict.fromkeys(map(parse_term, read_yaml(_Nouns, path, FORMAT_VERSION, ConfigError).nouns)))
    except RequestError as error:
        raise ConfigError(f"{path}: {error}") from error
    if not FEWEST <= len(nouns) <= MAX_NAMES:
        raise ConfigError(f"{path} has {len(nouns)} nouns. List from {FEWEST} to {MAX_NAMES} things of your rooms")
    return nouns
