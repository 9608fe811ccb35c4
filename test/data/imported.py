"""Pictures that tell their number, for the tests of `phier import`."""

import numpy as np
from PIL import Image


def picture(index):
    return np.full((6, 8, 3), (10 * index, 100, 250), np.uint8)


def save(path, index):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture(index)).save(path, "PNG")


def save_portrait(path):
    """Stored as 8 x 6, and 6 x 8 when upright."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (exif := Image.Exif())[274] = 6
    Image.fromarray(picture(1)).save(path, exif=exif)


def shade(sample):
    return int(np.asarray(Image.open(sample.image))[0, 0, 0]) // 10


def facts(sample):
    return {str(fact): label for fact, label in sample.facts.items()}
