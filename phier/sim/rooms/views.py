"""Look at a room as a detector, a segmenter and a depth camera would, with their faults."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from phier.data.outlines import JITTER, PREDICATES, Outlines
from phier.perception.outline import crop_outline, level_axes, sample_points
from phier.sim.camera import PLAIN_LIGHT, Camera, bearing
from phier.sim.kit.facts import Facts
from phier.sim.kit.paint import pick
from phier.sim.kit.stage import Stage
from phier.sim.rooms.arrange import Arranger, Room

VIEWS = 4  # of each room
SIZES = ((224, 168),) * 5 + ((256, 144), (256, 144), (240, 160), (192, 192), (168, 224))
LEAST_PIXELS = 7
LEAST_SHOWN = 0.1  # of the box that a thing would have if nothing hid it
FLOOR_SHARE = 0.35  # of the views, in which pairs with the floor are kept
WANDER = 0.03  # of an outline's edge, in the shorter side of its box
FAR_PAIRS = 8  # in each view, of those whose boxes are well apart


def look_around(rng: Generator, furniture: bool = False) -> list[Outlines]:
    """Several views of one new room."""
    room, stage = Arranger(rng).arrange_furniture() if furniture else Arranger(rng).arrange(), Stage()
    facts = Facts(room)
    stage.show(sorted(room.things, key=lambda thing: not thing.name))  # so that a body's id is its row in `facts`
    views = (_look(stage, facts, aim(room, rng), rng) for _ in range(VIEWS))
    return [view for view in views if view]


def aim(room: Room, rng: Generator) -> Camera:
    """From across the room, from a robot's head, from its wrist, from beside the table, or from straight above."""
    subjects = [pick(rng, room.subjects)] if rng.random() < (0.7 if room.from_afar else 0.25) else room.subjects
    corners = np.concatenate([one.bounds for one in subjects])
    reach, fov = np.clip(np.ptp(corners, axis=0).max() / 2, 0.1, 2), rng.uniform(35, 70)
    target = (corners.min(0) + corners.max(0)) / 2 + rng.normal(0, 0.2 * reach, 3)
    distance = reach * np.exp(rng.uniform(*((0, 1.1) if room.from_afar else (-0.3, 0.9)))) / np.tan(np.radians(fov / 2))
    if room.from_afar:
        pitch = np.arcsin(np.clip((rng.uniform(0.35, 1.9) - target[2]) / distance, -0.3, 0.9))
    else:
        overhead, low, head = rng.uniform(75, 89), 40 * rng.beta(1.0, 1.8), 2 + 80 * rng.beta(1.8, 2.2)
        pitch = np.radians(rng.choice([overhead, low, head], p=[0.08, 0.37, 0.55]))
    yaw = rng.normal(0, pick(rng, (0.1, 0.5, 0.7)))
    eye = target + distance * bearing(yaw, pitch)
    eye[2] = max(eye[2], 0.15 if room.from_afar else corners[:, 2].min() + 0.04)
    roll = rng.normal(0, pick(rng, (0.02, 0.04, 0.12))) * np.cos(pitch)
    return Camera(eye, target, np.array([roll * np.cos(yaw), roll * np.sin(yaw), 1]), fov, pick(rng, SIZES), (0.05, 20))


def _look(stage: Stage, facts: Facts, camera: Camera, rng: Generator) -> Outlines | None:
    (width, height), things = camera.size, facts.things
    bodies, depth = camera.bodies_and_depth(stage.sim, PLAIN_LIGHT)
    forward = (camera.target - camera.eye) / np.linalg.norm(camera.target - camera.eye)
    right = np.cross(forward, camera.up) / np.linalg.norm(np.cross(forward, camera.up))
    optical, focal = (
        np.array([right, np.cross(forward, right), forward]),
        height / 2 / np.tan(np.radians(camera.fov / 2)),
    )
    up = optical[:, 2] + rng.normal(0, pick(rng, (0.005, 0.015, 0.04)), 3)
    points, axes = sensed(depth, focal, rng), level_axes(up / np.linalg.norm(up))

    counts, boxes, rows = np.bincount(bodies.ravel() + 1, minlength=len(things) + 1)[1:], np.zeros((len(things), 4)), {}
    for at in np.flatnonzero(counts[: len(things)] >= LEAST_PIXELS).tolist():
        mask, seen = bodies == at, (things[at].vertices - camera.eye) @ optical.T
        x, y, across, down = cv2.boundingRect(mask.view(np.uint8))
        shown = np.array([x, y, x + across, y + down]) / [width, height, width, height]
        flat = (seen[:, :2] / seen[:, 2:].clip(0.01) * focal / [width, height] + 0.5).clip(0, 1)
        whole = np.concatenate([flat.min(0), flat.max(0)]) if at else shown
        if np.prod(shown[2:] - shown[:2]) < LEAST_SHOWN * np.prod(whole[2:] - whole[:2]):
            continue
        boxes[at] = shown
        cut = segmented(mask, bodies, np.flatnonzero(facts.carried[:, at]).tolist(), rng)
        detected = shown + (whole - shown) * pick(rng, (0, 0, rng.random(), 1))
        rows[at] = things[at].name, width / height, detected, *crop_outline(cut), sample_points(points, cut, axes)
    if len(rows) < 2:
        return None
    tables, kept = facts.tables(boxes) | {"InFrontOf": facts.in_front(camera.eye, forward)}, list(rows)
    labels = np.stack([tables[name][np.ix_(kept, kept)] for name in PREDICATES], -1)
    pairs = _choose_pairs(boxes[kept], rng)
    pairs = pairs[(pairs.min(1) > 0) | (kept[0] > 0) | (rng.random() < FLOOR_SHARE)]
    forms, *columns = map(np.array, zip(*rows.values(), strict=True))
    kinds = np.float32, np.float32, np.float32, np.uint8, np.float16
    aspects, detected, tight, outlines, clouds = (one.astype(kind) for one, kind in zip(columns, kinds, strict=True))
    return Outlines(forms, aspects, detected, tight, outlines, clouds, pairs, labels[pairs[:, 0], pairs[:, 1]])


def _choose_pairs(boxes: np.ndarray, rng: Generator) -> np.ndarray:
    """In both orders. Most pairs of a frame are far apart, and teach little."""
    sizes = boxes[:, 2:] - boxes[:, :2]
    apart = np.maximum(boxes[:, None, :2] - boxes[:, 2:], boxes[:, :2] - boxes[:, None, 2:])
    near = (apart < 0.5 * np.minimum(sizes[:, None], sizes)).all(-1)
    pairs = np.concatenate([np.argwhere(np.triu(near, 1)), rng.permutation(np.argwhere(np.triu(~near, 1)))[:FAR_PAIRS]])
    return np.concatenate([pairs, pairs[:, ::-1]]).astype(np.int32)


def segmented(mask: np.ndarray, bodies: np.ndarray, held: list[int], rng: Generator) -> np.ndarray:
    """A segmenter takes in what a thing holds or a neighbour, loses a part, fills gaps, or gives the wrong thing.

    Its edge wanders, and it stops at the detector's box. The sizes of these faults match those of SAM's outlines.
    """
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    window, fault, cut = np.s_[y : y + height, x : x + width], rng.random(), np.zeros_like(mask)
    own, others = mask[window].copy(), bodies[window]
    if rng.random() < 0.35:
        own |= np.isin(others, held)
    if fault < 0.08:
        own |= others == others[rng.integers(height), rng.integers(width)]
    elif fault < 0.2:
        own &= cv2.resize(rng.normal(0.5, 1, (3, 3)), (width, height), interpolation=cv2.INTER_CUBIC) > 0
    elif fault < 0.22:
        own = ~own
    elif fault < 0.5:
        side = 1 + 2 * max(round(min(width, height) * rng.uniform(0.01, 0.07)), 1)
        operation = pick(rng, (cv2.MORPH_OPEN, cv2.MORPH_CLOSE))
        own = cv2.morphologyEx(own.view(np.uint8), operation, np.ones((side, side), np.uint8)).view(bool)
    cut[window] = own
    return cut if (cut := _roughened(cut, (x, y, width, height), rng)).sum() >= LEAST_PIXELS else mask


def _roughened(mask: np.ndarray, box: tuple[int, int, int, int], rng: Generator) -> np.ndarray:
    (x, y, width, height), (rows, columns) = box, mask.shape
    places = np.indices(mask.shape, np.float32)
    drift = cv2.resize(rng.standard_normal((8, 10, 2), np.float32), (columns, rows)) * WANDER * min(width, height)
    moved = cv2.remap(
        mask.view(np.uint8), places[1] + drift[..., 0], places[0] + drift[..., 1], cv2.INTER_NEAREST
    ).view(bool)
    errors = rng.normal(0, rng.uniform(*JITTER), 4) * [width, height, width, height]
    left, top, right, bottom = (errors + np.array([x, y, x + width, y + height])).round()
    return np.asarray(moved & (places[1] >= left) & (places[1] < right) & (places[0] >= top) & (places[0] < bottom))


def sensed(depth: np.ndarray, focal: float, rng: Generator) -> np.ndarray:
    """(H, W, 3), with noise that grows with distance, waves, flying pixels, holes, and a shift against the colours."""
    height, width = depth.shape

    def blotches(cells: int) -> np.ndarray:
        return np.asarray(cv2.resize(rng.standard_normal((cells, cells), np.float32), (width, height)))

    if rng.random() < 0.5:
        depth = cv2.blur(depth, (2, 2))
    noise = (0.001 + 0.002 * depth**2) * rng.uniform(0.3, 2.5)
    depth = depth + noise * (rng.standard_normal(depth.shape, np.float32) * 0.6 + blotches(12))
    edges = np.abs(cv2.Laplacian(depth, cv2.CV_32F)) > 0.04 * depth
    depth[(edges & (rng.random() < 0.6)) | (blotches(20) > rng.uniform(0.5, 2.5)) | (depth > 8)] = np.nan
    depth = np.roll(depth, rng.normal(0, 0.5, 2).round().astype(int).tolist(), (0, 1))
    x, y = ((np.arange(size, dtype=np.float32) + 0.5 - size / 2) / np.float32(focal) for size in (width, height))
    return np.stack([depth * x, depth * y[:, None], depth], -1)
