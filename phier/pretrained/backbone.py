"""The work done once a frame: resize, normalise, and one pass of the image encoder."""

from __future__ import annotations

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from phier.core.images import probe_picture
from phier.core.settings import Settings
from phier.pretrained.blocks import PLAIN

OBJECT_PROMPT = "a photo of a {}."
TEXT_BATCH = 8
BLANK_CONTRAST, BLANK_SHARE = 10, 0.001  # in levels of 255; of the pixels
LARGE = 3000  # pixels a side, past which a picture is shrunk before it takes 12 bytes a pixel
CONTEXT_TOKENS = 3  # at the start of a prompt, which a learned context changes

Size = int | tuple[int, int]  # the side of a square, or height and width


class Pretrained(Settings):
    name: str
    revision: str


class Preprocessing(Settings):
    size: int  # the whole frame is squeezed to size x size pixels, never cropped
    mean: tuple[float, float, float]  # of RGB in 0..1
    std: tuple[float, float, float]
    resize: Literal["bilinear-antialias"] = "bilinear-antialias"

    def normaliser(self) -> Normaliser:
        return Normaliser(self.mean, self.std)

    def probe(self, device: torch.device) -> Tensor:
        """(1, 3, S, S) in 0..255, to try a fast path on."""
        return resize(probe_picture(), self.size, device)[None]


class Normaliser(nn.Module):
    """From (B, 3, S, S) in 0..255 to what an encoder takes."""

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.mean: Tensor
        self.std: Tensor
        for name, values in (("mean", mean), ("std", std)):
            self.register_buffer(name, 255 * torch.tensor(values).view(3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.std


@dataclass(frozen=True)
class Features:
    pixels: Tensor  # (B, 3, S, S) uint8: the resized frames
    patches: Tensor  # (B, h, w, D), in the text encoder's space
    pooled: Tensor  # (B, D), in the same space

    def to(self, device: torch.device) -> Features:
        return Features(self.pixels.to(device), self.patches.to(device), self.pooled.to(device))

    def semantic(self) -> Tensor:
        """The patches, of unit length."""
        return functional.normalize(self.patches.float(), dim=-1)

    @staticmethod
    def join(batches: Sequence[Features]) -> Features:
        parts = ([getattr(one, part) for one in batches] for part in ("pixels", "patches", "pooled"))
        pixels, patches, pooled = map(torch.cat, parts)
        return Features(pixels, patches, pooled)


def are_grey(pixels: Tensor) -> Tensor:
    """(B,), of (B, 3, S, S). Allows for the rounding of a grey picture that came as YUV."""
    pixels = pixels.float()
    return (pixels.amax(1) - pixels.amin(1)).amax((1, 2)) <= 3


def are_blank(pixels: Tensor) -> Tensor:
    """(B,): whether next to nothing stands out from the mean colour, as in a black or a saturated frame."""
    contrast = (pixels - pixels.float().mean((2, 3), keepdim=True)).abs().amax(1)
    return (contrast > BLANK_CONTRAST).float().mean((1, 2)) < BLANK_SHARE


def as_tensor(image: np.ndarray) -> Tensor:
    """(H, W, 3) uint8, of a size that is cheap to resize."""
    if (factor := math.ceil(math.sqrt(image.shape[0] * image.shape[1]) / LARGE)) > 1:
        image = np.asarray(Image.fromarray(image).reduce(factor))
    return torch.from_numpy(np.array(image, order="C"))


def resize(image: np.ndarray | Tensor, size: Size, device: torch.device | str = "cpu") -> Tensor:
    """(H, W, 3) uint8 to (3, *size) uint8, by an operation that is the same on CPU and GPU."""
    pixels = (image if isinstance(image, Tensor) else as_tensor(image)).to(device).permute(2, 0, 1)[None].float()
    return resize_pixels(pixels, size)[0].round().byte()


def resize_pixels(pixels: Tensor, size: Size) -> Tensor:
    """(B, 3, H, W) to (B, 3, *size), in floating point."""
    shape = (size, size) if isinstance(size, int) else size
    if pixels.shape[-2:] == shape:
        return pixels
    return functional.interpolate(pixels, shape, mode="bilinear", antialias=True)


def last_block_by_token(block: nn.Module, tokens: Tensor, *arguments: object) -> Tensor:
    """MaskCLIP's last block: each token attends to itself alone, so it keeps its place. (B, N, C) to (BN, 1, C)."""
    result = block(tokens.reshape(-1, 1, tokens.shape[-1]), *arguments)
    return result if isinstance(result, Tensor) else result[0]


class Backbone(nn.Module, ABC):
    name: str
    revision: str  # a commit of the hub, or a digest of a folder's weights
    folder: Path  # that holds its files
    preprocessing: Preprocessing
    normalise: Normaliser
    _text_lock = threading.Lock()  # a tokenizer and a context serve one caller at a time

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def runtime(self) -> str:
        return PLAIN

    def encode_images(self, pixels: Tensor) -> Features:
        """`pixels` is (B, 3, S, S) in 0..255, from `resize`."""
        pixels = pixels.to(self.device)
        return Features(pixels, *self._encode_images(self.normalise(pixels)))

    @torch.no_grad()
    def encode_names(self, names: Sequence[str]) -> Tensor:
        """(K, D) unit vectors on the CPU, for objects named in plain words."""
        return self.encode_texts([OBJECT_PROMPT.format(name) for name in names])

    def encode_texts(self, texts: Sequence[str], context: Tensor | None = None) -> Tensor:
        """(K, D) unit vectors on the CPU. `context`, (CONTEXT_TOKENS, E), is added to each text's first tokens."""

        def shift(layer: nn.Module, inputs: object, tokens: Tensor) -> Tensor:
            if context is None:
                return tokens
            return tokens + functional.pad(context.to(tokens), (0, 0, 0, tokens.shape[1] - len(context)))

        batches = []
        for start in range(0, len(texts), TEXT_BATCH):
            with self._text_lock, self.token_embedding.register_forward_hook(shift):
                batches.append(self._encode_texts(list(texts[start : start + TEXT_BATCH])).float().cpu())
            time.sleep(0)  # so that a thread with one name to encode need not wait for a long list
        return functional.normalize(torch.cat(batches), dim=-1)

    @property
    @abstractmethod
    def token_embedding(self) -> nn.Embedding:
        """The text encoder's first layer."""

    @abstractmethod
    def _encode_images(self, normalised: Tensor) -> tuple[Tensor, Tensor]:
        """Return the patches (B, h, w, D) and the pooled feature (B, D)."""

    @abstractmethod
    def _encode_texts(self, texts: list[str]) -> Tensor: ...
