"""What tells one object from another. It is read from the bare box, since a new find has no outline yet."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from phier.perception.tracking.patch import Patch
from phier.perception.tracking.thumbnail import Thumbnail

RELIT = 1.5  # the most by which light is taken to have changed between two sights of an object
CELLS, RIM = 8, 0.15  # along a side of its pattern, and the share of each side of the box that this leaves out
PLAIN = 4  # levels: a pattern that varies by less is noise
SAME_PATTERN, SHARED = 0.9, 0.35  # the correlation from which two patterns are one, if so much of their colours is


@dataclass(frozen=True, eq=False)
class Looks:
    colours: np.ndarray  # (N, 3): of what stands out from its surroundings
    light: np.ndarray  # (3,): the colour of those
    pattern: np.ndarray  # (CELLS, CELLS, 3), less its mean colour

    @staticmethod
    def of(box: np.ndarray, thumbnail: Thumbnail) -> Looks:
        """`box` is an (h, w) bool mask."""
        patch, (x, y, width, height) = Patch.of(box, thumbnail), cv2.boundingRect(box.view(np.uint8))
        across, down = int(RIM * width), int(RIM * height)
        inner = thumbnail.colours[y + down : y + height - down, x + across : x + width - across].astype(np.float32)
        pattern = cv2.resize(inner, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        light = np.median((patch.ring if len(patch.ring.points) else patch.own).colours, 0)
        return Looks(patch.own.colours, light, pattern - pattern.mean((0, 1)))

    def likeness(self, other: Looks) -> float:
        """0 to 1: how much of their colours the two share, as they are or under the same light; or of their pattern."""
        gain, theirs = ((other.light + 4) / (self.light + 4)).clip(1 / RELIT, RELIT), _histogram(other.colours)
        shared = max(float(np.minimum(_histogram(self.colours * one), theirs).sum()) for one in (1, gain))
        spreads = [max(one.pattern.std(), PLAIN) for one in (self, other)]
        correlation = float(np.mean(self.pattern * other.pattern) / np.prod(spreads))
        return max(shared, correlation) if correlation >= SAME_PATTERN and shared >= SHARED else shared


def _histogram(colours: np.ndarray) -> np.ndarray:
    centres = np.linspace(0, 255, 6)
    red, green, blue = np.clip(1 - np.abs(colours.clip(0, 255).T[..., None] - centres) / centres[1], 0, 1)
    return np.asarray((red[:, :, None] * green[:, None]).reshape(len(red), -1).T @ blue / len(red))
