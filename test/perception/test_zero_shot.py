"""Detectors that a user chooses by name. Their architectures are real, and their weights small and random."""

import json
import shutil

import numpy as np
import pytest
import torch
import toys
import transformers
from PIL import Image

import phier
from phier.cli import main
from phier.data.dataset import Sample
from phier.learning.adaptation.detection import teach_detector
from phier.learning.training.train import train
from phier.perception.boxes import overlap
from phier.pretrained.zero_shot import ZeroShotModel
from phier.storage.models import save_model

PICTURE = np.random.default_rng(0).integers(256, size=(6, 12, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
SIZE = {"height": toys.SIZE, "width": toys.SIZE}


def owlv2(folder):
    tokenizer, text = toys.letters()
    vision = toys.TOWER | {"image_size": toys.SIZE, "patch_size": 16}
    config = transformers.Owlv2Config(
        vision_config=vision, text_config=text | {"max_position_embeddings": 32}, projection_dim=32
    )
    torch.manual_seed(0)
    model = transformers.Owlv2ForObjectDetection(config)
    for layer in (model.box_head.dense2, model.class_head.logit_shift, model.class_head.logit_scale):
        layer.weight.data.zero_()  # so that boxes stay on their patches, and scores near a half
    model.save_pretrained(folder)
    transformers.Owlv2Processor(transformers.Owlv2ImageProcessor(size=SIZE), tokenizer).save_pretrained(folder)
    return folder


def grounding_dino(folder):
    swin = transformers.SwinConfig(embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=2, out_indices=[2, 3, 4])
    sizes = {"d_model": 32, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "encoder_layers": 1, "decoder_layers": 2}
    config = transformers.GroundingDinoConfig(backbone_config=swin, text_config=toys.TOWER, num_queries=8, **sizes)
    torch.manual_seed(0)
    transformers.GroundingDinoForObjectDetection(config).save_pretrained(folder)
    images = transformers.GroundingDinoImageProcessor(size={"shortest_edge": 128, "longest_edge": 256})
    transformers.GroundingDinoProcessor(images, toys.real_tokenizer("google-bert/bert-base-uncased")).save_pretrained(
        folder
    )
    return folder


@pytest.mark.parametrize("make", [owlv2, grounding_dino])
def test_boxes_are_those_of_transformers_whatever_else_is_asked(make, tmp_path):
    ours = ZeroShotModel(str(make(tmp_path)), None, torch.device("cpu"))
    if ours.shares_boxes:
        look = ours.look(PICTURE)
        boxes, chances = look.boxes, ours.logits(look, ["kettle", "cup", "very " * 300])[1].sigmoid()
    else:
        boxes, (logits,) = ours.ground(PICTURE, ["cup"])
        chances = logits.sigmoid()
    prompt = "a photo of a cup." if make is owlv2 else "cup."
    theirs = transformers.pipeline("zero-shot-object-detection", str(tmp_path))(
        Image.fromarray(PICTURE), [prompt], threshold=0.0
    )
    assert len(boxes) > 2
    corners = np.array([list(one["box"].values()) for one in theirs]).clip(0, [96, 48, 96, 48])
    for box, chance in zip(boxes.numpy() * [96, 48, 96, 48], chances.tolist(), strict=True):
        near = np.abs(corners - box).max(1) <= 1
        scores = np.array([one["score"] for one in theirs])[near]
        if ours.shares_boxes:
            assert np.abs(scores - chance).min() < 1e-3
        else:  # theirs is that of the best token, which may be a full stop
            assert chance <= scores.max() + 1e-3


def test_a_prompt_takes_any_name_beside_its_rivals(tmp_path):
    ours = ZeroShotModel(str(grounding_dino(tmp_path)), None, torch.device("cpu"))
    boxes, logits = ours.ground(PICTURE, ["1.5 l bottle", "very " * 300, "door?"])
    assert logits.shape == (3, len(boxes))
    assert logits.min() > -30  # each phrase has tokens of its own


def test_an_object_is_taught_under_a_detector_whose_boxes_depend_on_the_prompt(tmp_path):
    model = phier.load(device="cpu", detector=str(grounding_dino(tmp_path / "detector")))
    sample = Sample(tmp_path / "a.png", boxes={"zorp": (0, 0, 32, 32)})
    Image.fromarray(PICTURE).save(sample.image)
    frames = [model.frame(PICTURE)]
    boxes = next(model.perceiver.detectors["zero-shot"].scored(frames[0], ["zorp"]))[0].candidates.boxes
    sample.boxes["zorp"] = wanted = tuple((boxes[3] * torch.tensor([96, 48, 96, 48])).tolist())
    taught, (lesson,), _ = teach_detector(model, [sample], frames)
    assert (lesson.found_before, lesson.found_after) == (0, 1)
    assert overlap(np.array(taught.look(PICTURE).objects("zorp")[0].box), np.array(wanted)) > 0.5
    save_model(taught, tmp_path / "taught")
    with pytest.raises(phier.PhierError, match="taught on the boxes of"):
        phier.load(tmp_path / "taught", detector="google/owlvit-base-patch32")


def test_a_recipe_names_one_and_its_model_is_adapted_and_exported_with_it(toy_recipe, tmp_path):
    data, detector = toys.write_boxes(tmp_path / "data", 20, 0), owlv2(tmp_path / "owl")
    changes = {"encoder": "open", "epochs": 1, "dataset": data, "detector": str(detector)}
    train(toy_recipe.model_copy(update=changes), tmp_path / "model")
    lesson = toys.write_boxes(
        tmp_path / "lesson", 8, 1, facts=lambda boxes: {"Zorp(red box)": boxes["red box"][0] < 26}
    )
    phier.adapt(lesson, tmp_path / "model", out=tmp_path / "adapted")
    before = phier.load(tmp_path / "adapted", runtime="torch").look(PICTURE).objects("teapot")
    assert main(["export", "--model", str(tmp_path / "adapted"), "--out", str(tmp_path / "robot"), "--no-onnx"]) == 0
    shutil.rmtree(detector)
    assert phier.load(tmp_path / "robot", runtime="torch").look(PICTURE).objects("teapot") == before != []


def test_it_takes_the_place_of_the_default_models_own(household, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(household.parts.lexicon.detector, "propose", None)
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    assert main(["find", str(tmp_path / "a.png"), "teapot", "--detector", str(owlv2(tmp_path / "owl")), "--json"]) == 0
    assert {one["name"] for one in json.loads(capsys.readouterr().out)} == {"teapot"}


def test_a_wrong_choice_names_the_right_ones(toy_recipe, toy_folder, household):
    with pytest.raises(phier.PhierError, match=r"siglip model.*grounding-dino.*owlv2"):
        phier.load(detector=toy_recipe.backbone)
    with pytest.raises(phier.PhierError, match="takes no detector"):
        phier.load(toy_folder, detector="google/owlv2-base-patch16")
