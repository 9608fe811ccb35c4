"""Publish picture files as if cameras showed them: python -m examples.camera /left/image=left.png ..."""

from __future__ import annotations

import argparse
import contextlib

import numpy as np
import rclpy
from PIL import Image, ImageOps
from rclpy.executors import ExternalShutdownException

from examples.rig import Cameras

RATE = 10.0  # Hz


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cameras", nargs="+", metavar="TOPIC=FILE")
    topics, _, files = zip(*(text.partition("=") for text in parser.parse_args().cameras), strict=True)
    pictures = [np.asarray(ImageOps.exif_transpose(Image.open(file)).convert("RGB")) for file in files]
    rclpy.init(args=[])
    node = rclpy.create_node("camera")
    Cameras(node, topics, RATE).show(pictures)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
