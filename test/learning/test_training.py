import json
import shutil

import numpy as np
import pytest
import torch
import toys
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import phier
from phier.core.errors import DatasetError, ModelError, OutputExistsError
from phier.data.dataset import read_dataset
from phier.learning.evaluation import answer_samples, report
from phier.learning.training.checkpoint import Checkpoint
from phier.learning.training.train import train
from phier.nn.encoder import Questions
from phier.nn.pixel_encoder import masked_images, object_sets


@pytest.fixture(scope="module")
def short(toy_recipe, tmp_path_factory):
    dataset = toys.write_boxes(tmp_path_factory.mktemp("few"), 20, seed=3)
    return toy_recipe.model_copy(update={"epochs": 2, "dataset": dataset})


def weights(folder):
    return load_file(folder / "weights.safetensors")


def test_a_trained_model_answers_about_new_pictures(toy, tmp_path):
    samples = read_dataset(toys.write_boxes(tmp_path, 40, seed=1))
    result = report(outcome for image in answer_samples(toy, samples) for outcome in image)
    assert result.mean_balanced_accuracy > 0.95
    assert result.overall.unknown_rate < 0.2


def test_every_loss_is_logged_and_falls(toy_folder):
    logs = EventAccumulator(str(toy_folder / "logs")).Reload()
    for name in ("supervised", "triplet", "norm", "mask"):
        values = [event.value for event in logs.Scalars(f"loss/{name}")]
        assert np.mean(values[-10:]) < 0.7 * np.mean(values[:10]), name
    assert len(logs.Scalars("validation/accuracy")) == 12


def test_a_resumed_run_ends_where_an_unbroken_one_does(short, tmp_path, monkeypatch):
    train(short, tmp_path / "whole", "cpu")
    write, epochs = Checkpoint.write, []

    def write_then_stop(self, epochs_done, *state):
        write(self, epochs_done, *state)
        epochs.append(epochs_done)
        if epochs_done == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "write", write_then_stop)
    with pytest.raises(KeyboardInterrupt):
        train(short, tmp_path / "broken", "cpu")
    with pytest.raises(OutputExistsError, match="another recipe"):
        train(short.model_copy(update={"seed": 1}), tmp_path / "broken", "cpu")
    train(short, tmp_path / "broken", "cpu")
    assert epochs == [1, 2]
    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "whole"), atol=1e-4, rtol=1e-3)


def test_nothing_is_overwritten(short, toy_folder, tmp_path):
    with pytest.raises(OutputExistsError, match="a model"):
        train(short, toy_folder)
    (tmp_path / "weights.safetensors").write_text("mine")
    with pytest.raises(OutputExistsError, match="other files"):
        train(short, tmp_path)


def test_test_rows_are_never_opened(short, tmp_path):
    dataset = shutil.copytree(short.dataset, tmp_path / "data")
    (dataset / "secret.png").write_text("not a picture")
    with (dataset / "labels.jsonl").open("a") as labels:
        labels.write(json.dumps({"image": "secret.png", "facts": {"Secret(box)": True}, "split": "test"}))
    info = train(short.model_copy(update={"dataset": dataset, "epochs": 1}), tmp_path / "out", "cpu")
    assert "Secret" not in info.vocabulary.predicates


@pytest.mark.parametrize(
    ("facts", "cause"), [({"Open(a)": True}, "label of Open is the same"), ({"Between(a, b, c)": True}, "more than 2")]
)
def test_data_that_cannot_teach_is_refused(short, tmp_path, facts, cause):
    dataset = toys.write_boxes(tmp_path / "data", 5, 0, facts=lambda _: facts)
    with pytest.raises(DatasetError, match=cause):
        train(short.model_copy(update={"dataset": dataset}), tmp_path / "out", "cpu")


@pytest.mark.parametrize("changes", [{"encoder": "whole"}, {"hyperbolic": False}, {"backbone": "open_clip"}])
def test_variants_train_and_load(short, tmp_path, changes):
    if "backbone" in changes:
        vision = {"width": 32, "head_width": 16, "layers": 2, "patch_size": 16}
        changes = {"backbone": toys.tiny_open_clip(tmp_path / "clip", vision)}
    train(short.model_copy(update=changes), tmp_path / "out", "cpu")
    model = phier.load(tmp_path / "out", "cpu")
    first, second = (model.ask(short.dataset / f"{index}.png", "Lifted(red box)")[0].probability for index in range(2))
    assert 0 < first < 1
    assert first != second


def test_the_pixel_encoder_is_the_papers(short, tmp_path):
    train(short.model_copy(update={"encoder": "pixel"}), tmp_path, "cpu")
    model = phier.load(tmp_path, "cpu")
    assert not any("vit" in name for name in weights(tmp_path))
    passes = []
    model.network.encoder.vit.register_forward_hook(lambda _, __, tokens: passes.append(len(tokens)))
    view = model.look(short.dataset / "0.png")
    forward, backward = view.ask(["LeftOf(red box, blue box)", "LeftOf(blue box, red box)"])
    view.ask("OnTop(red box, blue box)")
    assert forward.probability == pytest.approx(backward.probability, abs=1e-6)  # the maximum forgets the order
    assert passes == [1]

    features = model.backbone.encode_images(torch.full((1, 3, 64, 64), 200.0))
    objects = model.network.ground(features, torch.tensor([[0, 1]]))
    zeros = torch.zeros(3, dtype=torch.long)
    sets, rows = object_sets(Questions(zeros, torch.tensor([[0, -1], [1, -1], [0, 1]]), zeros))
    a, b, both = masked_images(objects, sets)[rows]
    assert torch.equal(both, a.maximum(b))
    assert (a.min(), a.max()) == (0, 200)


def test_the_switch_trains_and_stores_the_encoders(short, tmp_path):
    train(short.model_copy(update={"encoder": "pixel"}), tmp_path / "frozen", "cpu")
    train(short.model_copy(update={"encoder": "pixel", "train_encoders": True}), tmp_path / "tuned", "cpu")
    frozen, tuned = (phier.load(tmp_path / name, "cpu") for name in ("frozen", "tuned"))
    for part in (
        lambda model: next(model.backbone.parameters()),
        lambda model: next(model.network.encoder.vit.parameters()),
        lambda model: model.network.object_texts,
        lambda model: model.network.predicate_texts,
    ):
        assert not torch.equal(part(frozen), part(tuned))
    assert tuned.backbone.revision != frozen.backbone.revision  # or they would share cached features


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("weights.safetensors", lambda content: content[:-1] + b"x", "checksum"),
        ("model.json", lambda content: content[:50], "damaged"),
        ("model.json", lambda content: content.replace(b'"format_version": 3', b'"format_version": 4'), "Upgrade"),
        ("model.json", lambda content: content.replace(b'"backbone_width": 32', b'"backbone_width": 8'), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(toy_folder, tmp_path, file, damage, cause):
    folder = shutil.copytree(toy_folder, tmp_path / "model")
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    with pytest.raises(ModelError, match=cause):
        phier.load(folder, "cpu")
