"""Small stand-ins for datasets and pretrained encoders."""

import json
import shutil
import string
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from matplotlib import cbook
from PIL import Image

from phier.learning.training.recipe import Recipe
from phier.pretrained.from_transformers import WEIGHTS, load_tokenizer
from phier.pretrained.hub import locate
from phier.storage.shipped import find_model

ROOT = Path(__file__).parent.parent
CALVIN_FRAMES = ROOT / "test" / "fixtures" / "calvin"
# A portrait of Grace Hopper (US Navy, public domain) that comes with matplotlib. A flag hangs to the left of her.
PHOTOGRAPH = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
COLOURS = {"red box": (230, 30, 30), "blue box": (30, 30, 230), "green box": (30, 200, 30)}
TRAINED = ("red box", "blue box")
SIZE, SIDE = 64, 12
TOWER = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
ON_A_GPU = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]
# The start of a script, after which each use of the network fails and is listed in `attempts`.
NO_NETWORK = """
import sys
attempts = []
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        attempts.append(arguments)
        raise OSError("no network")
sys.addaudithook(refuse)
"""


def draw_boxes(rng, names=TRAINED):
    """A picture of boxes that do not overlap, and each one's box."""
    while True:
        corners = rng.integers(0, SIZE - SIDE, (len(names), 2))
        if all(np.abs(a - b).max() >= SIDE for a, b in permutations(corners, 2)):
            break
    picture = rng.integers(100, 140, (SIZE, SIZE, 1), np.uint8).repeat(3, 2)
    boxes = {}
    for name, (x, y) in zip(names, corners.tolist(), strict=True):
        picture[y : y + SIDE, x : x + SIDE] = COLOURS[name]
        boxes[name] = [x, y, x + SIDE, y + SIDE]
    return picture, boxes


def box_facts(boxes):
    facts = {f"Lifted({name})": box[1] < 26 for name, box in boxes.items() if abs(box[1] - 26) > 3}
    for (a, first), (b, second) in permutations(boxes.items(), 2):
        if abs(first[0] - second[0]) > 4:
            facts[f"LeftOf({a}, {b})"] = first[0] < second[0]
        if abs(first[1] - second[1]) > 4:
            facts[f"OnTop({a}, {b})"] = first[1] < second[1]
    return facts


def write_rows(folder, rows):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "labels.jsonl").write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
    return folder


def write_boxes(folder, count, seed, names=TRAINED, facts=box_facts):
    folder.mkdir(parents=True, exist_ok=True)
    rng, rows = np.random.default_rng(seed), []
    for index in range(count):
        picture, boxes = draw_boxes(rng, names)
        Image.fromarray(picture).save(folder / f"{index}.png")
        rows.append({"image": f"{index}.png", "facts": facts(boxes), "boxes": boxes})
    return write_rows(folder, rows)


def _save(model, folder, tokenizer=None):
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
    if tokenizer:
        tokenizer.save_pretrained(folder)
    return str(folder)


def real_tokenizer(name):
    return load_tokenizer(locate(name, None, WEIGHTS)[1])


def tiny_siglip(folder):
    torch.manual_seed(0)
    vision, text = TOWER | {"image_size": SIZE, "patch_size": 16}, TOWER | {"max_position_embeddings": 16}
    model = transformers.SiglipModel(transformers.SiglipConfig(vision_config=vision, text_config=text))
    return _save(model, folder, real_tokenizer(Recipe().backbone))


def letters():
    """A tokenizer of single letters, and the configuration of a text tower for it."""
    symbols = [letter + end for letter in string.ascii_lowercase + "." for end in ("", "</w>")]
    vocabulary = {symbol: index for index, symbol in enumerate([*symbols, "<|startoftext|>", "<|endoftext|>"])}
    last = len(vocabulary) - 1
    text = TOWER | {"vocab_size": last + 1, "bos_token_id": last - 1, "eos_token_id": last}
    return transformers.CLIPTokenizer(vocab=vocabulary, merges=[]), text


def tiny_clip(folder, width=24):
    torch.manual_seed(0)
    tokenizer, text = letters()
    vision = TOWER | {"image_size": SIZE, "patch_size": 16}
    config = transformers.CLIPConfig(vision_config=vision, text_config=text, projection_dim=width)
    return _save(transformers.CLIPModel(config), folder, tokenizer)


def tiny_detector(folder, width=32):
    torch.manual_seed(0)
    tokenizer, text = letters()
    vision = TOWER | {"image_size": SIZE, "patch_size": 16}
    text |= {"max_position_embeddings": 32, "hidden_size": width}
    config = transformers.OwlViTConfig(vision_config=vision, text_config=text, projection_dim=width)
    return _save(transformers.OwlViTForObjectDetection(config), folder, tokenizer)


def tiny_bert(folder):
    torch.manual_seed(0)
    tokenizer = real_tokenizer(Recipe().predicate_encoder)
    return _save(transformers.BertModel(transformers.BertConfig(**TOWER)), folder, tokenizer)


def tiny_vit(folder):
    torch.manual_seed(0)
    return _save(transformers.ViTModel(transformers.ViTConfig(**TOWER, image_size=32, patch_size=8)), folder)


def tiny_dinov2(folder):
    torch.manual_seed(0)
    return _save(transformers.Dinov2Model(transformers.Dinov2Config(**TOWER, image_size=28)), folder)


def tiny_open_clip(folder, vision):
    import open_clip
    from safetensors.torch import save_file

    torch.manual_seed(0)
    config = {
        "embed_dim": 24,
        "vision_cfg": vision | {"image_size": SIZE},
        "text_cfg": {"width": 32, "heads": 2, "layers": 1},
    }
    folder.mkdir()
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    weights = {name: value.contiguous() for name, value in open_clip.CLIP(**config).state_dict().items()}
    for name, value in weights.items():
        if name.endswith("bn3.weight"):  # open_clip starts a ResNet's blocks switched off
            value.fill_(1)
    save_file(weights, folder / "open_clip_model.safetensors")
    return f"open_clip:{folder}"


def write_recipe(folder):
    recipe = Recipe(
        dataset=write_boxes(folder / "data", 200, seed=0),
        backbone=tiny_siglip(folder / "siglip"),
        predicate_encoder=tiny_bert(folder / "bert"),
        image_encoder=tiny_vit(folder / "vit"),
        epochs=12,
        batch_size=8,
        calibration={"frame_margin": None, "max_error": 0.1},  # so that one mistake in validation moves no band
    )
    (folder / "recipe.yaml").write_text(recipe.model_dump_json(exclude_unset=True))


def find_lifted(model, holds):
    """A drawing in which the red box is plainly lifted, or plainly not, and the model says so."""
    drawings = (draw_boxes(np.random.default_rng(seed)) for seed in range(100))
    plain = (picture for picture, boxes in drawings if (26 - boxes["red box"][1]) * (1 if holds else -1) > 12)
    return next(one for one in plain if model.ask(one, "Lifted(red box)")[0].truth.name == str(holds).upper())


def edited_model(name, folder, change):
    """A copy of a shipped model, with `change` applied to the content of its model.json."""
    content = json.loads((shutil.copytree(find_model(name), folder) / "model.json").read_text())
    change(content)
    (folder / "model.json").write_text(json.dumps(content))
    return folder
