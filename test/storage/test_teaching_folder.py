"""A teaching folder that several nodes share, or whose disk is full."""

import errno
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from toys import ROOT

import phier
from phier.core.query import Fact
from phier.data.dataset import read_dataset
from phier.storage.teaching_folder import TeachingFolder
from phier_ros.common.errors import TeachingError
from phier_ros.common.parameters import NodeSettings
from phier_ros.teaching.served_model import ServedModel

SAVING = """
import pathlib, sys, numpy
from phier.core.query import Fact
from phier.storage.teaching_folder import TeachingFolder
folder, first = TeachingFolder(pathlib.Path(sys.argv[1]), sys.argv[2]), int(sys.argv[2])
print(flush=True)
sys.stdin.readline()
for shade in range(first, first + 15):
    folder.save_example(numpy.full((64, 64, 3), shade, numpy.uint8), {Fact("Open", ("door",)): True})
    with folder.new_model() as model:
        (model / "file").touch(exist_ok=False)
    folder.add(str(model))
"""


def served(folder):
    """Its models are their names."""
    return ServedModel(NodeSettings(teaching_folder=str(folder)), "phier", str)


def test_two_processes_lose_no_example_and_no_model(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    savers = [subprocess.Popen([sys.executable, "-c", SAVING, tmp_path, first], **pipes) for first in ("0", "100")]
    for saver in savers:
        saver.stdout.readline()
    for saver in savers:
        saver.stdin.close()
    assert [saver.wait(120) for saver in savers] == [0, 0]
    assert len(read_dataset(tmp_path / "examples")) == 30
    assert len({model for base in ("0", "100") for model in TeachingFolder(tmp_path, base).models[1:]}) == 30


def test_a_node_goes_back_from_its_own_model_and_keeps_another_nodes(tmp_path):
    untaught = served(tmp_path)
    untaught.folder.add("0001")
    taught = served(tmp_path)
    untaught.folder.add("0002")
    with pytest.raises(TeachingError, match="no earlier model"):
        untaught.earlier()
    taught.serve(taught.earlier())
    assert (taught.model, Path(served(tmp_path).model).name) == ("household", "0002")


def test_what_was_taught_to_a_model_that_is_no_longer_shipped_still_serves(household, tmp_path):
    shutil.copytree(ROOT / "test" / "released" / "0.1.0" / "teaching", tmp_path, dirs_exist_ok=True)
    (tmp_path / "teaching.json").write_text('{"format_version": 1, "history": {"household-0.1": ["0001"]}}')
    node = ServedModel(NodeSettings(model="household-0.1", teaching_folder=str(tmp_path)), "phier", phier.load)
    assert node.model.ask(tmp_path / "examples" / "0.png", "Westward(red block)")[0].probability > 0.5
    with pytest.raises(TeachingError, match=r"there is no model 'household-0\.1'.*one of: .*household"):
        node.earlier()
    assert node.name == node.folder.models[-1] == str(tmp_path / "models" / "0001")


def test_a_full_disk_is_named_and_the_examples_stay(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    node, labels = served(tmp_path), {Fact("Open", ("door",)): True}
    node.folder.save_example(np.zeros((8, 8, 3), np.uint8), labels)
    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(TeachingError, match="the disk is full"), node.teaching_errors():
        node.folder.save_example(np.ones((8, 8, 3), np.uint8), labels)
    assert len(read_dataset(node.folder.examples)) == 1


def test_saving_an_example_keeps_the_nanoseconds_of_the_other_rows(tmp_path):
    folder, fact = TeachingFolder(tmp_path, "household"), Fact("Open", ("drawer",))
    folder.save_example(np.zeros((8, 8, 3), np.uint8), {fact: True})
    file = folder.examples / "labels.jsonl"
    file.write_text(file.read_text().replace("{", '{"stamp": 1700000000.123456789, ', 1))
    folder.save_example(np.ones((8, 8, 3), np.uint8), {fact: False})
    assert "1700000000.123456789" in file.read_text()
