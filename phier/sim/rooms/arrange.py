"""Furnish a room, and put things on, in, beneath, beside and above each other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from phier.sim.kit.paint import pick
from phier.sim.kit.props import gripper
from phier.sim.kit.shapes import DIRECTIONS, Layout, Space, Thing, box, footprint_gaps, turn
from phier.sim.kit.wares import block
from phier.sim.rooms.forms import build

TRIES = 6
# fmt: off
# How often each form is drawn.
ROOM_FURNITURE = {
    "table": 5, "chair": 4, "sofa": 3, "stool": 1, "bed": 1, "shelf": 2, "cabinet": 2, "counter": 2, "rug": 0.7,
}
WHOLE_FURNITURE = {"table": 6, "chair": 2, "sofa": 2, "stool": 0.7, "bed": 0.3}
SMALL = {
    "ball": 5, "stick": 4, "lump": 3, "cup": 3, "bottle": 2, "can": 2, "book": 2, "block": 1, "box": 1, "bowl": 0.7,
    "plate": 0.7, "cloth": 0.5, "pot": 0.5, "board": 0.3,
}
HOLDERS = {
    "bowl": 5, "plate": 4, "pot": 3, "pan": 1.5, "bin": 2.5, "box": 2.5, "board": 2, "cloth": 2, "book": 2, "cup": 2,
    "sink": 1, "drawer": 1, "appliance": 1.5, "screen": 0.7, "bag": 0.5,
}
LARGE = {
    "bag": 3, "cushion": 3, "bin": 3, "box": 3, "lump": 5, "book": 2, "screen": 1, "bottle": 2, "cup": 2, "can": 2,
    "ball": 2, "stick": 1.5, "bowl": 1, "plate": 1, "cloth": 1, "pot": 1, "appliance": 0.5,
}
PACKAGES = {"box": 6, "can": 3, "book": 1.5, "bowl": 1, "cup": 1}
# fmt: on


@dataclass
class Room(Layout):
    """Its things are named by their forms, and the floor is the first."""

    subjects: list[Thing] = field(default_factory=list)  # what a camera would look at
    from_afar: bool = False


def _draw(rng: Generator, odds: Mapping[str, float]) -> str:
    shares = np.cumsum(list(odds.values()))
    return list(odds)[int(np.searchsorted(shares, rng.random() * shares[-1]))]


class Arranger:
    def __init__(self, rng: Generator) -> None:
        self._rng, self.room = rng, Room()
        self._floor = block("floor", 12, 12, 0.05).moved((0, 0, -0.05))
        self.room.things.append(self._floor)
        self._around = {self._floor: {self._floor}}  # each thing, with all that it is on, in or beneath

    def arrange(self) -> Room:
        rng, scene = self._rng, _draw(self._rng, {"room": 30, "kitchen": 34, "blocks": 24, "packages": 12})
        if scene == "room":
            self._furnish()
        else:
            self._lay_table(scene)
        if rng.random() < (0.05 if scene == "room" else 0.5):
            self._reach_in("block" if scene == "blocks" else _draw(rng, SMALL))
        if rng.random() < 0.8:
            behind = max(one.bounds[1, 1] for one in self.room.things[1:]) + rng.exponential(0.4)
            self.room.things.append(Thing("", [box((-6, behind, 0), (6, behind + 0.1, 3))]))
        return self.room

    def arrange_furniture(self) -> Room:
        """One piece, as it is seen from across a room. Elsewhere, few tables show their legs and what lies between."""
        rng, self.room.from_afar = self._rng, True
        host = self._add_furniture(_draw(rng, WHOLE_FURNITURE))[0]
        for _ in range(rng.integers(4, 9)):
            thing, roll = self._thing(pick(rng, (SMALL, LARGE))), rng.random()
            spaces = [one for one in host.spaces if (one.way == "beneath") == (roll < 0.45)]
            if spaces and roll < 0.85:
                self._put(thing, host, pick(rng, spaces))
            else:
                self._put(thing, self._floor, self._floor.spaces[0], host, 0.25)
        return self.room

    def _furnish(self) -> None:
        rng, room = self._rng, self.room
        room.from_afar = True
        for _ in range(rng.integers(1, 5)):
            self._add_furniture(_draw(rng, ROOM_FURNITURE))
        furniture = list(room.subjects)
        for _ in range(rng.integers(6, 15)):
            host, thing = pick(rng, furniture), self._thing(LARGE)
            if rng.random() < 0.3:
                self._put(thing, self._floor, self._floor.spaces[0], host, 0.25)
            elif rng.random() < 0.15:
                self._put_in_any(self._thing(SMALL), [one for one in room.things[1:] if one not in furniture])
            else:
                self._put(thing, host, pick(rng, host.spaces))

    def _lay_table(self, scene: str) -> None:
        rng, room = self._rng, self.room
        if rng.random() < 0.08:
            table = self._floor
        else:
            table = self._add_furniture(_draw(rng, {"table": 6, "counter": 4 if scene == "kitchen" else 0.5}))[0]
        fixtures, spacing = list(room.built_into), rng.uniform(0.02, 0.2) * (0.4 if scene != "kitchen" else 1)
        room.subjects[:], standing = fixtures, list(fixtures)

        def set_down(thing: Thing) -> None:
            if placed := self._put(thing, table, table.spaces[0], pick(rng, standing) if standing else None, spacing):
                standing.append(placed)

        if scene == "kitchen":
            for _ in range(rng.integers(1, 5)):
                set_down(self._thing(HOLDERS))
        brick = rng.uniform(0.7, 1.5, 3) if rng.random() < 0.3 else np.ones(3)
        stacking = rng.uniform(0.3, 0.75) if scene == "kitchen" else rng.uniform(0.2, 0.9)
        for _ in range(rng.integers(4, 10) if scene == "kitchen" else rng.integers(3, 8)):
            thing = self._thing(SMALL if scene == "kitchen" else PACKAGES)
            if scene == "blocks":
                thing = block("block", *0.05 * brick)
            hosts = [one for one in room.subjects if scene != "kitchen" or one.name in HOLDERS]
            if not (rng.random() < stacking and self._put_in_any(thing, hosts, scene != "kitchen")):
                set_down(thing)
        room.subjects[:] = room.subjects or [table]
        if table is not self._floor and rng.random() < 0.4:  # what shows past the table's edge
            subjects = list(room.subjects)
            self._add_furniture(_draw(rng, ROOM_FURNITURE))
            for _ in range(rng.integers(4)):
                self._put(self._thing(LARGE), self._floor, self._floor.spaces[0], table, 0.3)
            room.subjects[:] = subjects

    def _thing(self, odds: Mapping[str, float]) -> Thing:
        return build(_draw(self._rng, odds), self._rng)[0].moved(0, 0, float(np.exp(self._rng.normal(0, 0.15))))

    def _add_furniture(self, form: str) -> list[Thing]:
        rng, room = self._rng, self.room
        pieces, others = build(form, rng), [one for one in room.things[1:] if one.name in ROOM_FURNITURE]
        free = form in ("chair", "stool", "table") and rng.random() < 0.35
        for _ in range(TRIES):
            yaw, place = rng.uniform(0, 2 * np.pi) if free else rng.normal(0, 0.2), np.zeros(3)
            if others:
                place[:2] = self._beside(pieces[0].moved(0, yaw), pick(rng, others), rng.exponential(0.35))
            moved = [piece.moved(place, yaw) for piece in pieces]
            if not self._collides(moved[0], {self._floor}):
                room.things += moved
                room.subjects += [one for one in moved if one.name]
                room.built_into |= {one: moved[0] for one in moved[1:] if one.name}
                self._around |= {one: {one, moved[0], self._floor} for one in moved}
                return moved
        return []

    def _put_in_any(self, thing: Thing, hosts: list[Thing], overhang: bool = False) -> Thing | None:
        options = [(host, one) for host in hosts for one in host.spaces]
        tries = (self._put(thing, *pick(self._rng, options), overhang=overhang) for _ in range(3 * bool(options)))
        return next(filter(None, tries), None)

    def _put(
        self, thing: Thing, host: Thing, space: Space, by: Thing | None = None, gap: float = 0, overhang: bool = False
    ) -> Thing | None:
        """Somewhere in the space, and about `gap` from `by` if that is given."""
        rng, room = self._rng, self.room
        half, hollow = np.array(space.half), space.way in ("in", "in or on") and space.height < 0.45
        if thing.name == "stick" and hollow and thing.size[0] > 2 * half.min():  # it leans on the rim
            thing = thing.reshaped(turn("y", np.arccos(1.7 * half.min() / thing.size[0])))
        room_for = (2.6 if overhang else 1.5 if space.way.startswith("on") else 1.05) * 2 * np.sort(half)
        roofed = space.way == "beneath" or (space.height < np.inf and host.name in ("shelf", "cabinet", "appliance"))
        if (np.sort(thing.size[:2]) > room_for).any() or (roofed and thing.size[2] > space.height):
            return None
        for _ in range(TRIES):
            aligned = rng.random() < 0.5 or thing.name in ("appliance", "screen")
            turned = thing.moved(0, space.yaw + rng.normal(0, 0.25) if aligned else rng.uniform(0, 2 * np.pi))
            slack = np.maximum(half - thing.size[:2].min() * (0.55 if hollow else 0.4), 0.15 * half)
            local = np.append(slack * rng.uniform(-1, 1, 2), 0)
            if by:
                apart = 0.0 if rng.random() < 0.15 else rng.exponential(gap)
                local = space.local(np.append(self._beside(turned, by, apart), space.floor[2]))
            elif host is self._floor:
                local *= 0
            if np.linalg.norm(local[:2] / slack, 2 if space.round else np.inf) > 1:
                continue
            if hollow and not roofed and rng.random() < 0.3:  # on a heap of what else is in there
                local[2] = rng.uniform(0, max(space.height - 0.4 * thing.size[2], 0))
            placed = turned.moved(space.floor + turn("z", space.yaw) @ local)
            if not self._collides(placed, self._around[host], 0.3 * thing.size[:2].min() if hollow else 0.001):
                room.things.append(placed)
                self._around[placed] = {placed, *self._around[host]}
                room.subjects += [placed] * (not room.from_afar)
                return placed
        return None

    def _beside(self, thing: Thing, other: Thing, gap: float) -> np.ndarray:
        """Where `thing`, which is at the origin, is `gap` from `other`, on a random side."""
        angle = self._rng.uniform(0, 2 * np.pi)
        way = np.array([np.cos(angle), np.sin(angle)])
        along = DIRECTIONS @ way
        start = footprint_gaps(other.footprint, thing.footprint + DIRECTIONS @ other.centre[:2])
        return np.asarray(other.centre[:2] + way * ((gap - start[along > 0.05]) / along[along > 0.05]).min())

    def _collides(self, thing: Thing, ignored: set[Thing], overlap: float = 0.001) -> bool:
        low, high = thing.bounds[:, 2]
        level = (one for one in self.room.things if one.bounds[0, 2] < high and low < one.bounds[1, 2] - 1e-4)
        footprints = [one.footprint for one in level if one not in ignored and one.name]
        return bool(footprints) and bool(footprint_gaps(thing.footprint, np.array(footprints)).max(1).min() < -overlap)

    def _reach_in(self, form: str) -> None:
        """An arm, which may hold something above the rest."""
        rng, below = self._rng, pick(self._rng, self.room.subjects)
        held = build(form, rng)[0]
        place = np.append(below.centre[:2] + rng.normal(0, 0.06, 2), below.bounds[1, 2] + rng.uniform(0.03, 0.2))
        whole = gripper(rng, held.size[0], 0.05).moved(place + np.array([0, 0, held.size[2] / 2]))
        boxed = len(whole.parts) - (rng.random() < 0.6)  # a detector boxes the hand with its arm, or without
        hand = Thing("", whole.parts[:boxed]).fused("gripper")
        self.room.things += [hand, *(Thing("", [arm]).fused("") for arm in whole.parts[boxed:])]
        if rng.random() < 0.6 and not self._collides(held := held.moved(place), {hand}):
            self.room.things.append(held)
            self.room.subjects.append(held)
            self.room.grips[hand] = held
