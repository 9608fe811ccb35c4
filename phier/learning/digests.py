"""The numbers by which a model knows its examples again. Models store them, so they never change."""

from __future__ import annotations

import hashlib

from torch import Tensor


def picture_key(pixels: Tensor) -> bytes:
    """Of a picture as the backbone reads it."""
    return hashlib.sha256(pixels.cpu().numpy().tobytes()).digest()


def digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:7], "big")
