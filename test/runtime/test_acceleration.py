"""OpenVINO and half precision against plain torch."""

import copy
import gc
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch
import toys

from phier.core.errors import ModelError
from phier.pretrained.blocks import PLAIN
from phier.pretrained.from_transformers import load_pretrained
from phier.pretrained.loading import load_backbone
from phier.pretrained.owl_vit import OwlVit
from phier.runtime import acceleration, openvino_blocks
from phier.runtime.acceleration import accelerate, halved

CPU = torch.device("cpu")


def noise(count):
    return torch.randint(256, (count, 3, toys.SIZE, toys.SIZE), generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize("kind", ["SiglipVisionModel", "CLIPVisionModelWithProjection"])
def test_both_runtimes_give_the_features_of_transformers(tmp_path, monkeypatch, kind, bfloat16):
    monkeypatch.setattr(acceleration, "has_bfloat16", lambda: bfloat16)  # without it, OpenVINO runs in float32
    name, options = (
        (toys.tiny_siglip(tmp_path), {}) if "Sig" in kind else (toys.tiny_clip(tmp_path), {"projection_dim": 24})
    )
    exact, fast = load_backbone(name, None, CPU), accelerate(load_backbone(name, None, CPU))
    reference = load_pretrained(kind, tmp_path, **options)(noise(2) / 127.5 - 1)
    ours, quick = exact.encode_images(noise(2)), fast.encode_images(noise(2))
    torch.testing.assert_close(
        ours.pooled, reference.get("image_embeds", reference.get("pooler_output")), atol=1e-4, rtol=0
    )
    assert (exact.runtime, fast.runtime) == (PLAIN, "openvino bfloat16" if bfloat16 else f"{PLAIN}, 16-bit weights")
    assert (quick.patches - ours.patches).norm() < 0.02 * ours.patches.norm()


@pytest.mark.parametrize("size", [64, 32])
def test_the_detector_proposes_what_transformers_does(tmp_path, size):
    detector = OwlVit(toys.tiny_detector(tmp_path), None, size)
    whole, pixels = load_pretrained("OwlViTForObjectDetection", tmp_path), noise(1)[..., :size, :size]
    grid, text = whole.image_embedder(pixels / 127.5 - 1, True)[0], detector.encode_names(["cup"])
    centres, sizes = whole.box_predictor(grid.flatten(1, 2), grid, True)[0].chunk(2, -1)
    ours, logits = detector.propose(pixels[0]), whole.class_predictor(grid.flatten(1, 2), text[None])[0]
    torch.testing.assert_close(ours.boxes[:, 2:], (centres + sizes / 2).clamp(0, 1), atol=1e-3, rtol=0)
    torch.testing.assert_close(ours.directions @ text[0] + ours.offsets, logits[0, :, 0], atol=1e-3, rtol=1e-3)


def test_a_runtime_that_fails_gives_way_with_a_warning(toy_recipe, caplog, monkeypatch):
    monkeypatch.setattr(acceleration, "has_bfloat16", lambda: True)
    with mock.patch.object(openvino_blocks.openvino, "Core", side_effect=RuntimeError("unknown processor")):
        assert accelerate(load_backbone(toy_recipe.backbone, None, CPU)).runtime == f"{PLAIN}, 16-bit weights"
    assert "unknown processor" in caplog.text


def test_half_precision_checks_itself(toy_recipe):
    exact, tokens = load_backbone(toy_recipe.backbone, None, CPU).blocks, torch.randn(1, 16, 32)
    half = halved(exact, tokens)
    assert (half(tokens).dtype, next(half.parameters()).dtype) == (torch.float32, torch.float16)
    torch.testing.assert_close(half(tokens), exact(tokens), atol=0.02, rtol=0)
    with pytest.raises(ArithmeticError, match="half precision"):
        halved(exact, 1e5 * tokens)


def mapped(folder):
    gc.collect()
    return str(folder / "model.safetensors") in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize("bfloat16", [False, True])
def test_no_checkpoint_stays_in_memory_and_names_keep_their_embeddings(tmp_path, monkeypatch, bfloat16):
    monkeypatch.setattr(acceleration, "has_bfloat16", lambda: bfloat16)
    backbone = load_backbone(toys.tiny_siglip(tmp_path / "backbone"), None, CPU)
    detector = OwlVit(toys.tiny_detector(tmp_path / "detector"), None)
    boxes = detector.propose(noise(1)[0]).boxes
    for encoder in (backbone, detector):
        assert mapped(encoder.folder)
        accelerate(encoder).encode_names(["cup"])
        assert not mapped(encoder.folder)
    torch.testing.assert_close(detector.propose(noise(1)[0]).boxes, boxes, atol=0.05, rtol=0)
    assert ("openvino" in detector.runtime) == bfloat16


def test_new_names_leave_nothing_behind_in_the_text_towers(tmp_path):
    def blocks_after(names):
        for name in names:
            backbone.encode_names([name])
            detector.encode_names([name])
        gc.collect()
        return sys.getallocatedblocks()

    backbone = load_backbone(toys.tiny_clip(tmp_path / "backbone"), None, CPU)
    detector = OwlVit(toys.tiny_detector(tmp_path / "detector"), None)
    warm = blocks_after("abcde")
    assert blocks_after("fghij") - warm < 300  # the leak was two for each of a name's 74 tensors


def test_a_checkpoint_that_changes_under_a_loaded_model_is_not_read(tmp_path):
    backbone, file = load_backbone(toys.tiny_clip(tmp_path), None, CPU), tmp_path / "model.safetensors"
    backbone.encode_names(["mug"])
    for change in (lambda: file.write_bytes(file.read_bytes()[::-1]), file.unlink):
        change()
        with pytest.raises(ModelError, match="changed or removed"):
            backbone.encode_names(["cup"])


@pytest.mark.parametrize("stored", ["float16", "pickle"])
def test_a_text_tower_is_read_from_any_checkpoint(tmp_path, stored):
    expected = load_backbone(toys.tiny_clip(tmp_path), None, CPU).encode_names(["cup", "red box"])
    whole = copy.deepcopy(load_pretrained("CLIPModel", tmp_path))
    (tmp_path / "model.safetensors").unlink()
    if stored == "pickle":
        torch.save(whole.state_dict(), tmp_path / "pytorch_model.bin")
    else:
        whole.half().save_pretrained(tmp_path)
    found = load_backbone(str(tmp_path), None, CPU).encode_names(["cup", "red box"])
    torch.testing.assert_close(found, expected, atol=2e-3, rtol=0)
