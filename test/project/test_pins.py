"""scripts/constraints.txt, which keeps a new release of a package from changing what `make` installs."""

from importlib import metadata

import toys
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def names(lines):
    return {canonicalize_name(Requirement(text).name) for line in lines if (text := line.split("#")[0])}


def test_every_dependency_and_tool_is_pinned():
    pinned = names((toys.ROOT / "scripts" / "constraints.txt").read_text().splitlines())
    assert names(metadata.requires("phier")) - pinned == set()
