"""Training and teaching a model with a detector, on toys."""

import json
from dataclasses import replace

import pytest
import torch
import toys

import phier
from phier.core.errors import ConfigError
from phier.data.dataset import read_dataset
from phier.learning.adaptation import check
from phier.learning.evaluation import answer_samples, measure
from phier.learning.training import augment
from phier.learning.training.examples import collate, fact_indexer, make_example
from phier.learning.training.recipe import Recipe
from phier.learning.training.train import choose_samples, train
from phier.perception import lexicon
from phier.predicates.calibration import Band
from phier.predicates.hierarchy import Hierarchy
from phier.predicates.vocabulary import Vocabulary
from phier.pretrained.backbone import Features
from phier.storage.shipped import CONFIG, HIERARCHY


@pytest.fixture(scope="module")
def recipe(toy_recipe, tmp_path_factory):
    """The BEHAVIOR recipe, with tiny encoders."""
    folder = tmp_path_factory.mktemp("open")
    tiny = toy_recipe.model_dump(include={"backbone", "predicate_encoder", "batch_size", "calibration"})
    changes = {"detector": toys.tiny_detector(folder / "owl"), "backbone_share": 0.5, "epochs": 14}
    datasets = {"dataset": (toy_recipe.dataset, toys.write_boxes(folder / "more", 20, seed=5))}
    return Recipe.model_validate(
        Recipe.read(CONFIG / "recipes" / "behavior.yaml").model_dump() | tiny | changes | datasets
    )


@pytest.fixture(scope="module")
def model(recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("open_model")
    train(recipe, out, "cpu")
    return phier.load(out, "cpu")


@pytest.fixture
def batch(tmp_path):
    samples = read_dataset(toys.write_boxes(tmp_path, 8, seed=2))
    vocabulary = Vocabulary.of(fact for sample in samples for fact in sample.facts)
    blank = Features(torch.zeros(1, 3, 8, 8), torch.zeros(1, 2, 2, 4), torch.zeros(1, 4))
    return vocabulary, collate(
        [make_example(one, blank, vocabulary, fact_indexer(vocabulary)) for one in samples], "cpu"
    )


def test_it_learns_and_leaves_the_detector_idle_on_its_own_objects(model, tmp_path, monkeypatch):
    passes, propose = [], model.parts.lexicon.detector.propose
    monkeypatch.setattr(model.parts.lexicon.detector, "propose", lambda pixels: passes.append(1) or propose(pixels))
    samples = read_dataset(toys.write_boxes(tmp_path, 30, seed=1))
    assert measure([one for image in answer_samples(model, samples) for one in image]).balanced_accuracy > 0.85
    view = model.look(samples[0].image)
    view.ask("LeftOf(red box, blue box)")
    assert not passes
    view.ask(["LeftOf(teapot, blue box)", "Lifted(anything at all)"])
    teapot, kettle = (view.objects(name)[0] for name in ("teapot", "kettle"))
    assert teapot.score != kettle.score  # each name has its own scores of the one pass's boxes
    assert len(passes) == 1


def test_a_predicate_keeps_its_cues_when_later_examples_name_other_objects(model, tmp_path):
    def zorp(boxes):
        return {"Zorp(red box)": boxes["red box"][0] < boxes["blue box"][0]}

    def adapted(source, name, dataset):
        report = phier.adapt(dataset, source, out=tmp_path / name)
        taught = phier.load(tmp_path / name, "cpu")
        *_, last = (one for one in taught.info.readouts if one.signature.predicate == "Zorp")  # it has all the examples
        return taught, set(last.cues), report

    with_blue = toys.write_boxes(tmp_path / "a", 12, 3, facts=lambda boxes: zorp(boxes) | {"Dax(blue box)": True})
    first, cues, _ = adapted(model, "first", with_blue)
    assert any("blue box" in cue for cue in cues)
    _, later, report = adapted(first, "second", toys.write_boxes(tmp_path / "b", 4, 4, facts=zorp))
    assert (later, report.taught[0].true_examples + report.taught[0].false_examples) == (cues, 16)
    _, again, _ = adapted(first, "third", toys.write_boxes(tmp_path / "c", 12, 3, facts=zorp))
    assert again > cues


def test_a_lesson_that_can_never_say_true_says_so(model, tmp_path, monkeypatch):
    def zorp(boxes):
        return {"Zorp(red box, blue box)": boxes["red box"][0] < boxes["blue box"][0]}

    def warning(name):
        return phier.adapt(dataset, model, out=tmp_path / name).taught[0].warning

    dataset = toys.write_boxes(tmp_path / "shots", 30, seed=3, facts=zorp)
    assert warning("sure") == ""
    monkeypatch.setattr(check, "BAND", Band(true_above=1))
    assert warning("doubting").startswith("it will seldom answer TRUE,")


def test_only_a_share_of_each_dataset_gets_a_backbone_pass(recipe):
    assert [len(part) for part in choose_samples(recipe)] == [90 + 9, 90 + 9, 10 + 1]
    with pytest.raises(ValueError, match="needs `encoder: open`"):
        Recipe(backbone_share=0.5)


def test_a_mirror_is_refused_where_it_would_falsify_labels(recipe, tmp_path):
    dataset = toys.write_boxes(
        tmp_path / "data", 10, 0, facts=lambda boxes: {"OnLeft(red box)": boxes["red box"][0] < 26}
    )
    with pytest.raises(ConfigError, match="mirror: false"):
        train(recipe.model_copy(update={"dataset": dataset}), tmp_path / "out")


def test_each_name_is_encoded_once_and_few_are_kept(model, monkeypatch):
    asked, encode = [], model.backbone.encode_names
    monkeypatch.setattr(model.backbone, "encode_names", lambda names: asked.extend(names) or encode(names))
    monkeypatch.setattr(lexicon, "KEPT_NAMES", 3)
    words = lexicon.Lexicon(model.backbone, model.parts.lexicon.detector)
    for names in (["a", "b", "a"], ["c", "a"], ["d"], ["a", "b"]):
        assert len(words.encode(names)) == len(names)
    assert asked == ["a", "b", "c", "d", "b"]


def test_a_mirrored_batch_keeps_its_labels_true(batch):
    vocabulary, plain = batch
    mirrored = augment.mirror(
        plain, torch.tensor(list(map(Hierarchy.read(HIERARCHY).is_handed, vocabulary.predicates)))
    )
    questions = mirrored.questions
    for name, axis in (("LeftOf", 2), ("OnTop", 3)):
        profiles = mirrored.masks.float().sum(axis)
        middles = (profiles @ torch.arange(56.0) / profiles.sum(-1))[questions.frames[:, None], questions.arguments]
        rows = questions.predicates == vocabulary.predicates.index(name)
        assert torch.equal((middles[:, 0] < middles[:, 1])[rows], mirrored.labels[rows].bool())
    assert not torch.equal(mirrored.masks, plain.masks)


def test_a_zoom_moves_pixels_patches_and_masks_together(batch):
    torch.manual_seed(0)
    first = batch[1].masks[:, :1]
    painted = replace(batch[1], features=Features(first.repeat(1, 3, 1, 1), first.permute(0, 2, 3, 1), torch.zeros(8)))
    zoomed = augment.zoom(painted, 0.2)
    assert not torch.equal(zoomed.masks, painted.masks)
    for maps in (zoomed.features.pixels[:, 0], zoomed.features.patches[..., 0]):
        assert (maps - zoomed.masks[:, 0]).abs().max() <= 0.51


def test_images_with_boxes_and_no_fact_are_trained_on_if_the_recipe_asks(recipe, tmp_path):
    folder = toys.write_boxes(tmp_path / "data", 60, 0)
    rows = list(map(json.loads, (folder / "labels.jsonl").read_text().splitlines()))
    splits = ["train"] * 8 + ["val"] * 4 + ["train"] * 40 + ["test"] * 4 + ["val"] * 4
    rows = [row | {"split": splits[at]} | ({"facts": {}} if at >= 12 else {}) for at, row in enumerate(rows)]
    toys.write_rows(folder, rows)
    plain = recipe.model_copy(update={"dataset": folder, "epochs": 1, "batch_size": 2, "backbone_share": 1.0})
    assert [len(part) for part in choose_samples(plain)] == [8, 0, 4]
    info = train(plain.model_copy(update={"unlabelled_masks": True, "zoom": 0.1}), tmp_path / "out", "cpu")
    assert (info.training["train_images"], info.training["validation_images"]) == (48, 4)


def test_thinning_keeps_each_facts_expected_weight(batch):
    torch.manual_seed(0)
    whole = replace(batch[1], labels=torch.arange(len(batch[1].labels)))
    weights, total = torch.rand(len(whole.labels)) + 0.5, torch.zeros(len(whole.labels))
    for _ in range(1000):
        thinned, kept = augment.thin(whole, weights, 2)
        total[thinned.labels] += kept / 1000
    assert len(kept) < len(weights)
    torch.testing.assert_close(total, weights, rtol=0.25, atol=0)
