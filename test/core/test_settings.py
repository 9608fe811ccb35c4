import subprocess
import sys

# As a program does that reads ${VARIABLES} in its own files. It must come before the import, so in a new process.
PROGRAM = r"""
import re, sys, yaml
from pathlib import Path
yaml.SafeLoader.add_implicit_resolver("!env", re.compile(r"\$\{\w+\}"), None)
from phier.core.errors import ConfigError
from phier.core.settings import Settings, read_yaml

class Words(Settings):
    words: list[str | bool]

print(read_yaml(Words, Path(sys.argv[1]), 1, ConfigError).words)
"""


def test_only_true_and_false_are_booleans_even_in_a_program_that_extends_pyyaml(tmp_path):
    (tmp_path / "words.yaml").write_text("words: [on, Off, yes, NO, true, False]")
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM, tmp_path / "words.yaml"], text=True)
    assert printed.strip() == str(["on", "Off", "yes", "NO", True, False])
