"""Eight bits and half precision against plain torch."""

import copy
import gc
import re
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
import toys

from phier.core.errors import ModelError
from phier.pretrained.blocks import PLAIN
from phier.pretrained.from_transformers import load_pretrained
from phier.pretrained.loading import load_backbone
from phier.pretrained.owl_vit import OwlVit
from phier.pretrained.vit import ImageEncoder
from phier.runtime import acceleration, eight_bit
from phier.runtime.acceleration import accelerate, halved
from phier.runtime.eight_bit import Avx2Linear, EightBitLinear

CPU = torch.device("cpu")
# Any processor can run the first, slowly.
LINEARS = [EightBitLinear, *([Avx2Linear] if eight_bit.linear_for_processor() else [])]


def noise(count):
    return torch.randint(256, (count, 3, toys.SIZE, toys.SIZE), generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("linear", [None, *LINEARS])
@pytest.mark.parametrize("kind", ["SiglipVisionModel", "CLIPVisionModelWithProjection"])
def test_both_runtimes_give_the_features_of_transformers(tmp_path, monkeypatch, kind, linear):
    monkeypatch.setattr(acceleration, "linear_for_processor", lambda: linear)
    name, options = (
        (toys.tiny_siglip(tmp_path), {}) if "Sig" in kind else (toys.tiny_clip(tmp_path), {"projection_dim": 24})
    )
    exact, fast = load_backbone(name, None, CPU), accelerate(load_backbone(name, None, CPU))
    reference = load_pretrained(kind, tmp_path, **options)(noise(2) / 127.5 - 1)
    ours, quick = exact.encode_images(noise(2)), fast.encode_images(noise(2))
    torch.testing.assert_close(
        ours.pooled, reference.get("image_embeds", reference.get("pooler_output")), atol=1e-4, rtol=0
    )
    assert (exact.runtime, fast.runtime) == (PLAIN, linear.runtime if linear else PLAIN)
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


def test_a_detector_with_few_patches_keeps_the_pictures_shape_and_its_trained_places(tmp_path):
    whole, few = (OwlVit(toys.tiny_detector(tmp_path), None, patches=patches) for patches in (None, 8))
    shapes = [few.resized(np.zeros((*size, 3), np.uint8)).shape[1:] for size in ((100, 200), (200, 100), (2, 900))]
    assert shapes == [(32, 64), (64, 32), (16, 64)]
    for detector in (whole, few):
        detector.blocks = torch.nn.Identity()  # so that no patch sees another
    square, top = whole.propose(noise(1)[0]), few.propose(noise(1)[0, :, :32])
    torch.testing.assert_close(top.directions, square.directions[:8])
    torch.testing.assert_close(top.boxes, (square.boxes[:8] * torch.tensor([1, 2, 1, 2])).clamp(0, 1))


@pytest.mark.parametrize("linear", LINEARS)
@pytest.mark.parametrize("seed", range(3))
def test_eight_bits_bear_a_few_huge_channels_and_keep_what_is_not_a_number(seed, linear, monkeypatch):
    torch.manual_seed(seed)
    inputs, weight = torch.randn(2, 9, 256), torch.randn(40, 256)
    inputs[..., ::64], weight[:, ::64] = 100, 0
    layer, exact = linear(weight, None), inputs @ weight.T
    monkeypatch.setattr(eight_bit, "MIXED", 1)
    share = {EightBitLinear: 0.5, Avx2Linear: 0.6}[linear]  # more of AVX2's error is the weights', which no turn cuts
    assert (layer(inputs) - exact).norm() < share * (linear(weight, None)(inputs) - exact).norm()
    inputs[0, 0, 5], inputs[0, 1] = torch.nan, 0
    assert layer(inputs)[0, 0].isnan().all()
    assert not layer(inputs)[0, 1].any()


@pytest.mark.parametrize("linear", LINEARS)
@pytest.mark.parametrize("tokens", [1, 70])
def test_the_largest_products_do_not_clip(linear, tokens, monkeypatch):
    monkeypatch.setattr(eight_bit, "MIXED", 1)
    signs = torch.randint(2, (64, 768), generator=torch.Generator().manual_seed(0)) * 2.0 - 1
    signs[0], signs[1], signs[2, ::2], signs[2, 1::2] = 1, -1, 1, -1
    for weight in (signs[:2], signs[2:3], signs):
        inputs = signs[torch.arange(tokens) % len(signs)]
        torch.testing.assert_close(linear(weight, None)(inputs), inputs @ weight.T, rtol=0.01, atol=0.01)


@pytest.mark.parametrize(
    ("flags", "linear"), [("avx2 avx512_vnni", EightBitLinear), ("avx2 avx_vnni", Avx2Linear), ("fp asimd", None)]
)
def test_each_processor_gets_a_product_that_it_has_instructions_for(tmp_path, monkeypatch, flags, linear):
    monkeypatch.setattr(eight_bit, "_PROCESSOR", tmp_path / "cpuinfo")
    (tmp_path / "cpuinfo").write_text(f"flags : {flags}\n")
    assert eight_bit.linear_for_processor() is linear


@pytest.mark.parametrize(
    ("product", "cause"),
    [
        (mock.Mock(side_effect=RuntimeError("no kernel")), "no kernel"),
        (lambda a, b: -50 * a.int() @ b.int(), "likeness"),
    ],
)
@pytest.mark.parametrize("network", ["backbone", "learner"])
def test_a_runtime_that_fails_or_errs_gives_way_with_a_warning(tmp_path, caplog, monkeypatch, network, product, cause):
    monkeypatch.setattr(acceleration, "linear_for_processor", lambda: EightBitLinear)
    monkeypatch.setattr(torch, "_int_mm", product)
    if network == "backbone":
        encoder = load_backbone(toys.tiny_siglip(tmp_path), None, CPU)
    else:
        encoder = ImageEncoder(toys.tiny_dinov2(tmp_path), None)
    assert accelerate(encoder).runtime == PLAIN
    assert not any(isinstance(layer, EightBitLinear) for layer in encoder.modules())
    assert cause in caplog.text


@pytest.mark.parametrize("linear", LINEARS)
def test_the_learner_keeps_its_features_in_eight_bits(tmp_path, monkeypatch, linear):
    monkeypatch.setattr(acceleration, "linear_for_processor", lambda: linear)
    learner = ImageEncoder(toys.tiny_dinov2(tmp_path), None)
    exact = learner.mean_patches(noise(2))
    assert accelerate(learner).runtime == linear.runtime
    assert 0 < (learner.mean_patches(noise(2)) - exact).norm() < 0.02 * exact.norm()
    assert not mapped(learner.folder)


def test_half_precision_checks_itself(toy_recipe):
    exact, tokens = load_backbone(toy_recipe.backbone, None, CPU).blocks, torch.randn(1, 16, 32)
    half = halved(exact, tokens)
    assert (half(tokens).dtype, next(half.parameters()).dtype) == (torch.float32, torch.float16)
    torch.testing.assert_close(half(tokens), exact(tokens), atol=0.02, rtol=0)
    with pytest.raises(ArithmeticError, match="in torch float16"):
        halved(exact, 1e5 * tokens)


def mapped(folder):
    """Kilobytes of its checkpoint that are in memory."""
    gc.collect()
    name = re.escape(str(folder / "model.safetensors"))
    return sum(map(int, re.findall(rf"{name}\n(?s:.*?)Rss: +(\d+)", Path("/proc/self/smaps").read_text())))


@pytest.mark.parametrize("linear", [None, *LINEARS])
def test_no_checkpoint_stays_in_memory_and_names_keep_their_embeddings(tmp_path, monkeypatch, linear):
    monkeypatch.setattr(acceleration, "linear_for_processor", lambda: linear)
    backbone = load_backbone(toys.tiny_siglip(tmp_path / "backbone"), None, CPU)
    detector = OwlVit(toys.tiny_detector(tmp_path / "detector"), None)
    boxes = detector.propose(noise(1)[0]).boxes
    for encoder in (backbone, detector):
        assert mapped(encoder.folder)
        accelerate(encoder).encode_names(["cup"])
        assert not mapped(encoder.folder)
    assert (detector.propose(noise(1)[0]).boxes - boxes).abs().mean() < 0.01
    assert detector.runtime == (linear.runtime if linear else PLAIN)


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
