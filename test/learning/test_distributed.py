"""Both trainers in two processes, on loopback, and with less memory than their data."""

import os
import socket
import subprocess
import sys
from datetime import timedelta
from unittest import mock

import pytest
import torch
import toys
import yaml
from safetensors.torch import load_file

from phier.cli import main
from phier.core.errors import ConfigError
from phier.learning.distributed import Gradients, Processes
from phier.learning.training.source import Source
from phier.learning.training.train import train


def weights(folder):
    return load_file(folder / "weights.safetensors")


def torchrun(*arguments):
    launcher = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, *launcher, "--local-addr=127.0.0.1", "-m", "phier", *map(str, arguments)]
    return subprocess.check_output(command, env=environment, text=True, timeout=300)


@pytest.fixture
def beside_this_process(monkeypatch, capsys):
    """Runs a command as `torchrun` does, but with this process as the leader, which saves two imports of torch."""

    def run(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as free:
            job = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": "2"}
        job |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
        leading, following = (job | {"RANK": rank, "LOCAL_RANK": rank} for rank in "01")
        command = [sys.executable, "-m", "phier", *map(str, arguments)]
        with subprocess.Popen(command, env=os.environ | following, stdout=subprocess.PIPE, text=True) as other:
            try:
                with mock.patch.dict(os.environ, leading):
                    assert main(command[3:]) == 0
                printed = other.communicate(timeout=300)[0]
            finally:
                other.kill()
        assert other.returncode == 0
        return capsys.readouterr().out + printed

    monkeypatch.setattr("phier.learning.distributed.PATIENCE", timedelta(seconds=300))
    return run


@pytest.fixture
def one_thread():
    """As each process of torchrun has, so that sums are taken in the same order."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def short(toy_recipe, tmp_path_factory):
    return toy_recipe.model_copy(
        update={"epochs": 2, "dataset": toys.write_boxes(tmp_path_factory.mktemp("few"), 30, 3)}
    )


def check_two_processes_match_one(launch, command, recipe, tmp_path, parts):
    """`parts` are the batch_parts of two processes, and of one."""
    for name, count in zip(("two", "one"), parts, strict=True):
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(recipe | {"batch_parts": count}))
    two, one = (
        [
            *command,
            tmp_path / f"{name}.yaml",
            "--out",
            tmp_path / name,
            "--cache",
            tmp_path / f"{name}_cache",
            "--device",
            "cpu",
        ]
        for name in ("two", "one")
    )
    assert launch(*two).count("Wrote") == 1
    assert main(list(map(str, one))) == 0
    torch.testing.assert_close(
        weights(tmp_path / "two"), weights(tmp_path / "one"), atol=5e-4, rtol=0
    )  # of about 0.01 learned
    cached = [
        sorted(file.name for file in (tmp_path / name).rglob("*.safetensors")) for name in ("two_cache", "one_cache")
    ]
    assert cached[0] == cached[1] != []


def test_phier_trains_the_same_in_two_processes(short, tmp_path, one_thread):
    check_two_processes_match_one(torchrun, ["train"], short.model_dump(mode="json"), tmp_path, (4, 4))


def test_lpr_trains_the_same_in_two_processes(short, tmp_path, one_thread, beside_this_process):
    pairs = [f"{attribute},{thing}" for attribute in ("red", "blue") for thing in ("box", "ball")]
    rows = "".join(f"{short.dataset}/{index}.png,{pairs[index % 4]}\n" for index in range(24))
    (tmp_path / "labels.csv").write_text(f"image,attribute,object\n{rows}")
    recipe = {"backbone": short.backbone, "steps": 32, "folds": 2, "learning_rate": 0.01}
    check_two_processes_match_one(
        beside_this_process, ["attributes", "train", tmp_path / "labels.csv", "--recipe"], recipe, tmp_path, (None, 2)
    )


def test_parts_of_a_batch_give_the_whole_batchs_gradient():
    torch.manual_seed(0)
    layer, inputs, gradients = torch.nn.Linear(3, 1), torch.randn(8, 3), []
    for parts in (1, 4):
        Gradients(layer, lambda rows: {"": layer(inputs[rows]).square().mean()}, Processes()).compute(
            torch.arange(8).tensor_split(parts)
        )
        gradients.append(layer.weight.grad.clone())
    torch.testing.assert_close(*gradients)
    with pytest.raises(ConfigError, match="multiple of the processes"):
        Processes(0, 2).parts(3, 8)


def test_streaming_gives_the_same_model(short, tmp_path):
    reads = []
    for name, gigabytes in (("kept", 1), ("streamed", 1e-4)):
        with mock.patch.object(Source, "_make", autospec=True, side_effect=Source._make) as make:
            train(short, tmp_path / name, "cpu", gigabytes=gigabytes)
        reads.append(make.call_count)
    assert reads[0] == 30
    assert reads[1] > 70
    torch.testing.assert_close(weights(tmp_path / "kept"), weights(tmp_path / "streamed"), atol=1e-4, rtol=1e-3)
