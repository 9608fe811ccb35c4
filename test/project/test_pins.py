"""scripts/constraints.txt, which keeps a new release of a package from changing what `make` installs."""

from importlib import metadata

import toys
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

LINES = (toys.ROOT / "scripts" / "constraints.txt").read_text().splitlines()
PINS = {
    canonicalize_name(pin.name): pin for line in LINES if (text := line.split("#")[0]) and (pin := Requirement(text))
}


def test_every_dependency_and_tool_is_pinned():
    assert {canonicalize_name(Requirement(one).name) for one in metadata.requires("phier")} - PINS.keys() == set()


def test_no_pin_shuts_out_the_oldest_python():
    oldest = metadata.metadata("phier")["Requires-Python"].removeprefix(">=")
    too_new = [
        str(pin)
        for package in metadata.distributions()
        if (pin := PINS.get(canonicalize_name(package.name)))
        and package.version in pin.specifier
        and (not pin.marker or pin.marker.evaluate({"python_version": oldest}))
        and oldest not in SpecifierSet(package.metadata["Requires-Python"] or "")
    ]
    assert too_new == []
