"""Reading YAML whose aliases may stand for far more than the file holds."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

MAX_DEPTH = 50
MAX_GROWTH = 100_000  # values and characters by which aliases may exceed the file's own size


def load_yaml(path: Path, kind: type[yaml.BaseLoader | yaml.SafeLoader] = yaml.SafeLoader) -> Any:
    """Raises OSError, yaml.YAMLError, or ValueError for a date that does not exist."""
    with path.open("rb") as stream:
        loader = kind(stream)
        try:
            root = loader.get_single_node()
        except RecursionError:
            raise _too_deep(None) from None
    if root is None:
        return None
    _check_size(root, 2 * path.stat().st_size + MAX_GROWTH)
    return loader.construct_document(root)


def _check_size(root: yaml.Node, room: int) -> None:
    """Walks it as if each alias were written out, and stops at the limits."""
    waiting: list[tuple[yaml.Node, tuple[yaml.Node, ...]]] = [(root, ())]
    while waiting:
        node, around = waiting.pop()
        if node in around:
            raise yaml.MarkedYAMLError(problem="an alias refers to itself. Remove it", problem_mark=node.start_mark)
        if len(around) > MAX_DEPTH:
            raise _too_deep(node.start_mark)
        if (room := room - len(node.value)) < 0:
            problem = f"its aliases repeat more than {MAX_GROWTH} values and characters. Use fewer"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        if isinstance(node, yaml.CollectionNode):
            parts = [one for pair in node.value for one in pair] if isinstance(node, yaml.MappingNode) else node.value
            inside = (*around, node)
            waiting += [(part, inside) for part in parts]


def _too_deep(mark: Any) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=f"it is nested more than {MAX_DEPTH} deep. Flatten it", problem_mark=mark)
