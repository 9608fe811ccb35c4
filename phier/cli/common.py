"""Options and output that the subcommands share."""

from __future__ import annotations

import argparse
import importlib.util
import json
import math
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from phier.core.answer import VLM_TIMEOUT
from phier.core.errors import ConfigError
from phier.storage.shipped import DEFAULT_MODEL

if TYPE_CHECKING:
    Commands = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = Any

_OPTIONS: dict[str, dict[str, Any]] = {
    "model": {"default": DEFAULT_MODEL, "help": "a shipped model's name, or a model folder (default: %(default)s)"},
    "device": {"default": "auto", "help": "auto, cpu, cuda or cuda:N (default: %(default)s)"},
    "detector": {"metavar": "NAME", "help": "a zero-shot detector of transformers, in place of the model's own"},
    "draw": {"type": Path, "metavar": "OUT.png", "help": "write the image with its objects drawn on it"},
    "cache": {"type": Path, "metavar": "DIR", "help": "where features are cached (default: ~/.cache/phier/features)"},
    "out": {"type": Path, "metavar": "DIR", "required": True, "help": "the folder to write"},
    "vlm": {"metavar": "NAME", "help": "a vision-language model, which is asked about what would be UNKNOWN"},
    "vlm-url": {"metavar": "URL", "help": "its OpenAI-compatible server, such as http://localhost:11434/v1"},
    "vlm-timeout": {
        "type": float,
        "default": VLM_TIMEOUT,
        "metavar": "SECONDS",
        "help": "how long to wait for it, for each picture (default: %(default)s)",
    },
    "json": {"action": "store_true", "help": "print JSON, for programs"},
}
VLM = ("vlm", "vlm-url", "vlm-timeout")


def vlm_of(options: argparse.Namespace) -> dict[str, Any]:
    """As `phier.load` takes them."""
    return {"vlm": options.vlm, "vlm_url": options.vlm_url, "vlm_timeout": options.vlm_timeout}


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], None], *options: str
) -> argparse.ArgumentParser:
    """The docstring of `run` is the command's help. Every command takes --json."""
    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    for option in (*options, "json"):
        parser.add_argument(f"--{option}", **_OPTIONS[option])
    return parser


def at_least(lowest: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text} is too small; give {lowest} or more")
        return int(text)

    return whole_number


def positive(text: str) -> float:
    if not 1e-6 <= (number := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return number


def show(options: argparse.Namespace, content: object, text: str) -> None:
    print(json.dumps(content, indent=2, allow_nan=False) if options.json else text)


def run_with_ros(module: str, arguments: Sequence[str], given: str = "") -> str:
    """Run one of phier_ros.commands in a process of its own, since this package never imports ROS. Give its output."""
    if missing := [name for name in ("rclpy", "phier_ros") if importlib.util.find_spec(name) is None]:
        raise ConfigError(f"{sys.executable} cannot import {missing[0]}. Source ROS 2 and the workspace with phier_ros")
    command = [sys.executable, "-m", f"phier_ros.commands.{module}", *arguments]
    done = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ConfigError(done.stderr.strip().rpartition("\n")[2] or f"{command[2]} ended with {done.returncode}")
    return done.stdout
