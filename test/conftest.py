import os

import pytest
import toys
from filelock import FileLock

import phier
from phier.cli import main
from phier.data.cache import cached_frames
from phier.data.dataset import read_dataset
from phier.learning.training.recipe import Recipe
from phier.learning.training.train import train
from phier.storage.shipped import CONFIG

# Every ROS process of the tests stays on this computer, in a domain of its own.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps features and teaching out of the user's folders, while pretrained models still come from theirs."""
    from huggingface_hub.constants import HF_HOME

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ROS_HOME", str(tmp_path_factory.mktemp("ros_home")))
        yield


@pytest.fixture(scope="module")
def ros():
    import rclpy

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(CONFIG / "fastdds.xml"))
        rclpy.init()
        yield
        rclpy.shutdown()


@pytest.fixture(scope="session")
def calvin():
    return phier.load("calvin", device="cpu")


@pytest.fixture(scope="session")
def household():
    return phier.load(device="cpu")


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Gives a folder that `fill` has filled, in this worker or in another."""
    own = tmp_path_factory.getbasetemp()
    common = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def make(name, fill):
        with FileLock(common / f"{name}.lock"):
            if not (common / f"{name}.done").exists():
                fill(common / name)
                (common / f"{name}.done").touch()
        return common / name

    return make


@pytest.fixture(scope="session")
def renders(made_once):
    """Household and block frames of a seed that the shipped model was not trained on."""

    def render(folder):
        assert (
            main(["render", folder.name, "--out", str(folder), "--count", "24", "--seed", "7", "--split", "test"]) == 0
        )

    return {scene: read_dataset(made_once(scene, render)) for scene in ("household", "blocks")}


@pytest.fixture(scope="session")
def frames():
    """Renders that the shipped model never saw."""
    return read_dataset(toys.CALVIN_FRAMES)


@pytest.fixture(scope="session")
def desk_views(calvin, frames):
    return [calvin.view(one) for one in cached_frames(calvin, [frame.image for frame in frames])]


@pytest.fixture(scope="session")
def toy_recipe(made_once):
    """A recipe with tiny random encoders, on drawings of coloured boxes."""
    return Recipe.read(made_once("toy", toys.write_recipe) / "recipe.yaml")


@pytest.fixture(scope="session")
def toy_folder(toy_recipe, made_once):
    return made_once("toy_model", lambda out: train(toy_recipe, out, "cpu"))


@pytest.fixture(scope="session")
def toy(toy_folder):
    return phier.load(toy_folder, "cpu")


@pytest.fixture(scope="session")
def lifted(toy):
    return {holds: toys.find_lifted(toy, holds) for holds in (True, False)}


@pytest.fixture(scope="session")
def certified(toy, tmp_path_factory):
    """A folder and its report. LeftOf has labels enough, Lifted has three, and OnTop has none."""
    site, counter = tmp_path_factory.mktemp("site"), iter(range(40))

    def facts(boxes):
        kept = ("LeftOf", "Lifted") if next(counter) < 3 else "LeftOf"
        return {text: label for text, label in toys.box_facts(boxes).items() if text.startswith(kept)}

    toys.write_boxes(site, 40, seed=1, facts=facts)
    return site / "model", phier.certify(site, toy, out=site / "model", wrong_true=0.2)
