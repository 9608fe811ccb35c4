"""A pinhole camera for PyBullet's CPU renderer, with random light and sensor faults."""

from __future__ import annotations

import io
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

PLAIN_LIGHT: dict[str, object] = {  # close to PyBullet's own
    "lightDirection": [-1, 0.6, 2],
    "lightColor": [1, 1, 1],
    "lightDistance": 4.0,
    "lightAmbientCoeff": 0.6,
    "lightDiffuseCoeff": 0.35,
    "lightSpecularCoeff": 0.05,
    "shadow": 0,
}


@dataclass(frozen=True)
class Shot:
    image: np.ndarray  # (H, W, 3) uint8
    body: np.ndarray  # (H, W) PyBullet body id, -1 for the sky
    link: np.ndarray  # (H, W) link index, -1 for a body's base
    points: np.ndarray  # (H, W, 3) where in the world each pixel is, in metres


@dataclass(frozen=True)
class Camera:
    eye: np.ndarray  # (3,) metres
    target: np.ndarray  # (3,) metres
    up: np.ndarray  # (3,)
    fov: float  # vertical, in degrees
    size: tuple[int, int]  # width and height, in pixels
    depths: tuple[float, float] = (0.5, 10.0)  # the nearest and the farthest that it draws, in metres

    def jittered(self, rng: np.random.Generator) -> Camera:
        """The same view from a mount that is off by a few degrees and centimetres."""
        distance = np.linalg.norm(self.eye - self.target)
        return replace(
            self,
            eye=self.eye + rng.uniform(-0.07, 0.07, 3) * distance,
            target=self.target + rng.uniform(-0.025, 0.025, 3),
            up=self.up + rng.uniform(-0.04, 0.04, 3),
            fov=self.fov * rng.uniform(0.95, 1.15),
        )

    def project(self, sim: Any, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The column and the row, in float32, at which each of (..., 3) points lies."""
        view, projection = self._matrices(sim)
        matrix = (np.reshape(view, (4, 4)) @ np.reshape(projection, (4, 4))).astype(np.float32)
        x, y, _, w = np.moveaxis(points.astype(np.float32) @ matrix[:3] + matrix[3], -1, 0)
        w = np.maximum(w, 1e-6)  # what is behind the camera lands far outside the frame
        return (x / w + 1) * self.size[0] / 2, (1 - y / w) * self.size[1] / 2 - 1

    def _matrices(self, sim: Any) -> tuple[tuple[float, ...], tuple[float, ...]]:
        view = sim.computeViewMatrix(self.eye.tolist(), self.target.tolist(), self.up.tolist())
        return view, sim.computeProjectionMatrixFOV(self.fov, self.size[0] / self.size[1], *self.depths)

    def bodies_and_depth(self, sim: Any, light: dict[str, object]) -> tuple[np.ndarray, np.ndarray]:
        """(H, W) each: a body's id or -1, and metres along the camera's axis."""
        (width, height), (near, far) = self.size, self.depths
        *_, depth, bodies = sim.getCameraImage(
            width, height, *self._matrices(sim), renderer=sim.ER_TINY_RENDERER, **light
        )
        metres = far * near / (far - (far - near) * np.asarray(depth, np.float32))
        return np.reshape(bodies, (height, width)), metres.reshape(height, width)

    def shoot(self, sim: Any, light: dict[str, object]) -> Shot:
        (width, height), (view, projection) = self.size, self._matrices(sim)
        _, _, rgba, depth, segments = sim.getCameraImage(
            width,
            height,
            view,
            projection,
            renderer=sim.ER_TINY_RENDERER,
            flags=sim.ER_SEGMENTATION_MASK_OBJECT_AND_LINKINDEX,
            **light,
        )
        segments = np.reshape(segments, (height, width))
        x, y = np.meshgrid(np.linspace(-1, 1, width, endpoint=False), np.linspace(1, -1, height + 1)[1:])
        clip = np.stack([x, y, 2 * np.reshape(depth, (height, width)) - 1, np.ones_like(x)], axis=-1)
        world = clip @ np.linalg.inv(np.reshape(view, (4, 4)) @ np.reshape(projection, (4, 4)))
        return Shot(
            image=np.asarray(rgba, np.uint8).reshape(height, width, 4)[..., :3],
            body=np.where(segments < 0, -1, segments & 0xFFFFFF),
            link=(segments >> 24) - 1,
            points=world[..., :3] / world[..., 3:],
        )


def bearing(azimuth: float, elevation: float) -> np.ndarray:
    """The unit vector from a target to a camera, which looks along y at azimuth 0."""
    return np.array([np.sin(azimuth) * np.cos(elevation), -np.cos(azimuth) * np.cos(elevation), np.sin(elevation)])


def random_light(rng: np.random.Generator) -> dict[str, object]:
    """Arguments of getCameraImage. All are always given, since PyBullet keeps the last value of any that is not."""
    if rng.random() < 0.25:
        return PLAIN_LIGHT
    return {
        "lightDirection": [rng.uniform(-2, 2), rng.uniform(-2.5, 1), rng.uniform(0.7, 3)],
        "lightColor": rng.uniform(0.8, 1, 3).tolist(),
        "lightDistance": 4.0,
        "lightAmbientCoeff": rng.uniform(0.3, 0.75),
        "lightDiffuseCoeff": rng.uniform(0.25, 0.7),
        "lightSpecularCoeff": rng.uniform(0, 0.2),
        "shadow": int(rng.random() < 0.25),
    }


def degrade(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sometimes add blur, noise or JPEG artefacts, as a camera and its transport do."""
    if rng.random() < 0.12:
        image = np.asarray(Image.fromarray(image).filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.9))))
    if rng.random() < 0.12:
        image = np.clip(image + rng.normal(0, rng.uniform(1, 7), image.shape), 0, 255).astype(np.uint8)
    if rng.random() < 0.15:
        buffer = io.BytesIO()
        Image.fromarray(image).save(buffer, "JPEG", quality=int(rng.integers(45, 96)))
        image = np.asarray(Image.open(buffer))
    return image
