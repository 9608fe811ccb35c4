"""The library away from the checkout, as pip installs it. The node's tests run the package that colcon built."""

import os
import re
import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import urljoin, urlsplit

import pytest
import requests
import torch
import toys
import transformers
from PIL import Image
from torch.torch_version import TorchVersion

from phier.core.errors import ModelError
from phier.core.images import read_image
from phier.data.recordings.video_writer import writing_video
from phier.pretrained.from_transformers import load_tokenizer

FRAME = toys.ROOT / "examples" / "calvin" / "stacked.png"
OFFLINE = f"""{toys.NO_NETWORK}
import phier, torch
model = phier.load("calvin", "cpu", threads=1)
model.warm_up()
answer = model.ask(sys.argv[1], "Open(drawer)")[0]
beside = ("phier.learning", "phier.data", "phier.sim")
loaded = [name for name in ("rclpy", *beside) if name in sys.modules]
print(phier.__file__, answer.truth.name, attempts, loaded)
print(torch.get_num_threads(), "_text_side" in vars(model.backbone))
from phier.cli import main
for source in sys.argv[2:]:
    print("---")
    assert main(["watch", source, "Open(drawer)", "--model", "calvin", "--device", "cpu"]) == 0
"""


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Where pip has installed the wheel that it built from a git URL."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in ("phier", "config", "models"):
        shutil.copytree(toys.ROOT / name, source / name)
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml", "setup.py"):
        shutil.copy(toys.ROOT / name, source)
    for step in (["init", "-q"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "All"]):
        run("git", *step, cwd=source)
    options = ["--no-deps", "--no-build-isolation", "--no-cache-dir", "--target", site]
    run(sys.executable, "-m", "pip", "install", *options, f"git+file://{source}")
    return site


@pytest.fixture(scope="module")
def away(site, tmp_path_factory):
    """The options for a process that finds the installed package, and not the checkout."""
    return {
        "cwd": tmp_path_factory.mktemp("away"),
        "env": os.environ | {"PYTHONPATH": str(site), "OMP_NUM_THREADS": "2"},
    }


@pytest.fixture(scope="module")
def video(away):
    with writing_video(away["cwd"] / "desk.mp4", 10) as add_picture:
        for _ in range(3):
            add_picture(read_image(FRAME))
    return away["cwd"] / "desk.mp4"


@pytest.fixture(scope="module")
def printed(calvin, away, video):
    """The words of one process, since starting it is most of the cost: it asks, and watches a folder and a video."""
    (folder := away["cwd"] / "frames").mkdir()
    shutil.copy(FRAME, folder)
    return [part.split() for part in run(sys.executable, "-c", OFFLINE, FRAME, folder, video, **away).split("---")]


def test_it_holds_the_shipped_files_and_lists_its_commands(site, away):
    for folder in ("config", "models"):
        for file in filter(Path.is_file, (toys.ROOT / folder).rglob("*")):
            assert (site / "phier" / "shipped" / file.relative_to(toys.ROOT)).is_file()
    assert "ground" in run(site / "bin" / "phier", "--help", **away)


def test_it_answers_with_no_network_and_loads_only_what_it_needs(calvin, site, printed):
    truth = calvin.ask(FRAME, "Open(drawer)")[0].truth.name
    assert printed[0] == [str(site / "phier" / "__init__.py"), truth, "[]", "[]", "1", "False"]


def test_it_watches_a_folder_and_a_video(calvin, printed):
    assert printed[1:] == [["0.00", "s", calvin.ask(FRAME, "Open(drawer)")[0].truth.name, "Open(drawer)"]] * 2


def test_it_serves_the_page_with_all_its_parts(site, away, video):
    command = [site / "bin" / "phier", "label", video, "--query", "Open(drawer)", "--model", "calvin"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **away) as process:
        try:
            link = process.stdout.readline().strip()
            parts = re.findall(r'(?:src|href)="(/[^"]+)"', requests.get(link).text)
            served = {Path(urlsplit(part).path).name: requests.get(urljoin(link, part)).content for part in parts}
            picture = requests.get(link.replace("?", "pictures/1.jpg?")).content
        finally:
            process.kill()
    page = toys.ROOT / "phier" / "labelling" / "page"
    assert served == {file.name: file.read_bytes() for file in page.iterdir() if file.suffix != ".html"}
    assert Image.open(BytesIO(picture)).size == Image.open(FRAME).size


@pytest.mark.parametrize(("numpy", "kept"), [("1.21.5", "numpy<2"), ("1.26.4", "numpy==1.26.4")])
def test_the_constraints_keep_a_robots_own_versions(tmp_path, numpy, kept):
    for name, number in {"torch": "2.5.0a0+872d972e41.nv24.08", "numpy": numpy}.items():
        (info := tmp_path / f"{name}-{number}.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: {number}\n")
    lines = run(sys.executable, "-S", toys.ROOT / "scripts" / "keep.py", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert lines.split() == ["torch==2.5.0a0+872d972e41.nv24.08", kept]


def test_a_transformers_that_is_too_new_for_torch_names_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(transformers.AutoTokenizer, "from_pretrained", Mock(side_effect=ImportError))
    monkeypatch.setattr(torch, "__version__", TorchVersion("2.5.0a0+872d972e41.nv24.08"))
    with pytest.raises(ModelError, match=r'torch 2\.5\.0a0.*pip install "transformers<5\.14"'):
        load_tokenizer(tmp_path)
