"""Language models that answer a multiple-choice question: behind an OpenAI-compatible endpoint, or local."""

from __future__ import annotations

import asyncio
import json
from typing import Any, Protocol

from phier.core.errors import LanguageModelError
from phier.pretrained.server import Server

TIMEOUT, RETRIES = 600, 4  # seconds for one question, with its retries


class Chat(Protocol):
    name: str  # for people to read
    identity: str  # separates one model's cached replies from another's

    def reply(self, prompt: str, letters: str) -> str:
        """`letters` are the answers that the prompt allows."""


class Endpoint:
    def __init__(self, url: str, name: str) -> None:
        self._server = Server(name, url, RETRIES)
        self.name, self.identity = name, f"{self._server.url}/chat/completions {name}"

    def reply(self, prompt: str, letters: str) -> str:
        try:
            return self._server.start(asyncio.wait_for(self._server.reply(prompt), TIMEOUT)).result().text
        except asyncio.TimeoutError:
            fault = f"{self._server.url} gave no reply in {TIMEOUT} s. Check the server"
        except LanguageModelError as error:
            fault = str(error)
        raise LanguageModelError(f"{fault}. The replies so far are kept")


class LocalModel:
    """Reads the likeliest letter off one forward pass, so even a small model always answers in form."""

    def __init__(self, name: str, device: str) -> None:
        from phier.pretrained.from_transformers import WEIGHTS, load_pretrained, load_tokenizer
        from phier.pretrained.hub import locate
        from phier.runtime.devices import choose_device

        _, folder, revision = locate(name, None, WEIGHTS)
        self.name, self.identity = name, f"{name} {revision}"
        self._two_part = json.loads((folder / "config.json").read_bytes()).get("is_encoder_decoder", False)
        kind = "AutoModelForSeq2SeqLM" if self._two_part else "AutoModelForCausalLM"
        try:
            self._model: Any = load_pretrained(kind, folder).requires_grad_(False).to(choose_device(device))
            self._tokenizer = load_tokenizer(folder)
        except (OSError, ValueError) as error:
            raise LanguageModelError(f"cannot load {name} ({error!s:.200}). Give an instruction-tuned model") from error

    def reply(self, prompt: str, letters: str) -> str:
        tokenizer, model = self._tokenizer, self._model
        if tokenizer.chat_template:
            turn = [{"role": "user", "content": prompt}]
            prompt = tokenizer.apply_chat_template(
                turn, add_generation_prompt=True, tokenize=False, enable_thinking=False
            )
        tokens = tokenizer(prompt, add_special_tokens=not tokenizer.chat_template, return_tensors="pt").to(model.device)
        inputs = {"input_ids": tokens["input_ids"]}
        if self._two_part:
            inputs["decoder_input_ids"] = tokens["input_ids"].new_full((1, 1), model.config.decoder_start_token_id)
        scores = model(**inputs).logits[0, -1]
        return max(letters, key=lambda letter: float(scores[tokenizer.encode(letter, add_special_tokens=False)[-1]]))
