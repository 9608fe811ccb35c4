"""What a recording's reader yields."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Shows(IntEnum):
    """What a frame's pixels are. A topic shows the lowest of what its frames do."""

    PICTURE = 0
    PERHAPS_DEPTH = 1
    DEPTH = 2
    OTHER = 3  # a measurement, such as confidence, disparity, or infrared in the encoding of depth
    UNREAD = 4  # a broken message, which tells nothing of its topic


@dataclass(frozen=True)
class Frame:
    camera: str  # a bag's topic, or a video's name
    time: int  # nanoseconds, by the recorder's clock, since drivers' own stamps are often wrong
    picture: Callable[[], np.ndarray]  # gives (H, W, 3) uint8 RGB, or raises ImageError
    shows: Shows = Shows.PICTURE


@dataclass(frozen=True)
class Damage:
    """Stands among the frames where some are lost."""

    warning: str
