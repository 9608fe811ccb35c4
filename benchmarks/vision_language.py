"""A local vision-language model, asked each state as a yes-or-no question, with no training."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from PIL import Image
from tqdm import tqdm
from transformers import AutoModelForImageTextToText, AutoProcessor

from benchmarks.protocol import Examples
from benchmarks.runner import mean_over
from phier.images import read_image

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


@torch.no_grad()
def run_vision_language_model(examples: Examples, per_state: int) -> dict[str, Any]:
    """Uses the first `per_state` test examples of each state, half of them true."""
    protocol = examples.protocol
    processor = AutoProcessor.from_pretrained(MODEL, do_image_splitting=False)
    model = AutoModelForImageTextToText.from_pretrained(MODEL, dtype=torch.float32).eval()
    yes, no = (processor.tokenizer.encode(word, add_special_tokens=False)[0] for word in (" Yes", " No"))
    accuracy, said_yes = {}, []
    for state in tqdm(protocol.seen + protocol.unseen, "asking", unit="state"):
        items, right = examples.test(state), []
        for item in items[: per_state // 2] + items[-(per_state // 2) :]:
            question = protocol.questions[item.fact.predicate].format(*item.fact.arguments)
            turn = {
                "role": "user",
                "content": [{"type": "image"}, {"type": "text", "text": f"{question} Answer yes or no."}],
            }
            prompt = processor.apply_chat_template([turn], add_generation_prompt=True)
            inputs = processor(
                text=prompt, images=[Image.fromarray(read_image(item.sample.image))], return_tensors="pt"
            )
            scores = model(**inputs, logits_to_keep=1).logits[0, -1]
            said_yes.append(bool(scores[yes] > scores[no]))
            right.append(said_yes[-1] == item.label)
        accuracy[state] = float(np.mean(right))
    return {
        "seen": mean_over([accuracy], protocol.seen),
        "unseen_zero_shot": mean_over([accuracy], protocol.unseen),
        "examples_per_state": per_state,
        "share_of_yes": float(np.mean(said_yes)),
    }
