"""Drawn frames of flat things on a textured table, and a model that finds them by colour at no cost."""

import cv2
import numpy as np
from scipy import ndimage

from phier.core.images import probe_picture
from phier.core.names import ANYTHING
from phier.perception.detect import Detection, Detector, Place
from phier.perception.segment import coarse_mask

WIDTH, HEIGHT, MARGIN = 320, 240, 200
COLOURS = {
    "cup": (220, 30, 30),
    "plate": (30, 60, 220),
    "box": (30, 190, 50),
    "lid": (230, 200, 40),
    "arm": (70, 40, 90),
}
HEIGHTS = {"cup": 0.08, "plate": 0.05, "box": 0.03, "lid": 0.15, "arm": 0.4}  # metres above the table, which is at 1
INTRINSICS = [300, 300, 160, 120]


def table(seed):
    rng = np.random.default_rng(seed)
    tiles = rng.integers(90, 190, (HEIGHT // 12, (WIDTH + 2 * MARGIN) // 12, 1), np.uint8).repeat(3, 2)
    return cv2.resize(tiles, (WIDTH + 2 * MARGIN, HEIGHT), interpolation=cv2.INTER_NEAREST)


def drawn(things, pan=0, room=0):
    """`things` are (name, x, y, width, height), the nearest last. Gives the picture and its depth."""
    picture, depth = table(room), np.ones((HEIGHT, WIDTH + 2 * MARGIN), np.float32)
    for name, x, y, width, height in things:
        part = np.s_[y : y + height, MARGIN + x : MARGIN + x + width]
        picture[part], depth[part] = COLOURS[name], 1 - HEIGHTS[name]
    return tuple(np.ascontiguousarray(one[:, MARGIN + pan : MARGIN + pan + WIDTH]) for one in (picture, depth))


class ColourDetector(Detector):
    def __init__(self):
        self.frames = []

    def takes(self, frame, name):
        return True

    def detect(self, frame, names):
        if not any(one is frame for one in self.frames):
            self.frames.append(frame)
        picture = frame.observation.pixels
        return [self._things(picture) if name == ANYTHING else self._find(picture, name) for name in names]

    def _things(self, picture):
        found = ((name, place) for name in COLOURS for place in self._find(picture, name).places)
        return Detection(0.0, [place._replace(chance=0.95, evidence=None, noun=name) for name, place in found])

    def _find(self, picture, name):
        parts, _ = ndimage.label((np.abs(picture.astype(int) - COLOURS.get(name, (0, 0, 0))) < 40).all(-1))
        size, places = np.tile(picture.shape[1::-1], 2), []
        for number, (rows, columns) in enumerate(ndimage.find_objects(parts), 1):
            if (parts == number).sum() >= 200:
                box = np.array([columns.start, rows.start, columns.stop, rows.stop]) / size
                places.append(Place(box, 1.0, 3.0, coarse_mask(ndimage.binary_fill_holes(parts == number))))
        return Detection(3.0 if places else -5.0, [one._replace(chance=1 / len(places)) for one in places])


def by_colour(model):
    """The model's own head. Its backbone gives the same features for every picture, and its passes are counted."""
    features = model.frame(probe_picture()).features

    def make():
        copy = model.changed()
        copy.perceiver.detectors, copy.passes = {"proposals": ColourDetector()}, []
        copy.perceiver.features = lambda picture: copy.passes.append(1) or features
        return copy

    return make
