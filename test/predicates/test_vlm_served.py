"""The smallest SmolVLM, behind a real `transformers serve` on loopback."""

import re
import socket
import time

import numpy as np
from huggingface_hub import snapshot_download
from processes import Program

from phier.predicates.vlm.scorer import VlmScorer

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
PATIENCE = 1200  # seconds; only a failing test waits this long


def test_a_real_server_takes_the_picture_and_gives_replies_that_can_be_read(toy, monkeypatch):
    """So small a model is not asked to be right."""
    folder = snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    options += ["--chat-template-kwargs", '{"do_image_splitting": false}']
    with Program("-m", "transformers.cli.transformers", "serve", folder, *options, cold=True) as server:
        deadline = time.monotonic() + PATIENCE
        while "Uvicorn running" not in server.log:
            assert server.process.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)
        model = toy.changed()
        model.vlm = VlmScorer(folder, f"http://127.0.0.1:{port}/v1", PATIENCE)
        picture = np.full((96, 96, 3), (120, 110, 100), np.uint8)
        picture[30:60, 20:50] = 230, 30, 30
        (answer,) = model.ask(picture, "Square(red box)", {"red box": [20, 30, 50, 60]})
    assert re.match(r"answered by|unsure: \S+ (contradicts itself|cannot tell)", answer.reason), answer.reason
