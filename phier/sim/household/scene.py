"""A kitchen, seen from one of a few stations. Each station makes its rarer states happen on purpose."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from phier.sim.frame import Frame
from phier.sim.household.arrange import OBJECTS, Arranger
from phier.sim.kit import props, units
from phier.sim.kit.furniture import breakfast_table
from phier.sim.kit.paint import pick
from phier.sim.kit.photograph import Subject, aim, photograph
from phier.sim.kit.shapes import Layout, Space, Thing, box
from phier.sim.kit.stage import Stage, require_pybullet
from phier.sim.kit.units import DEPTH, Style

TABLE, COUNTER, TOPLESS = "breakfast table", "countertop", "bottom cabinet no top"
NAMES = (*OBJECTS, TABLE, COUNTER, TOPLESS, "bottom cabinet", "top cabinet", "drawer", "microwave", "oven")
SMALL = ("apple", "orange", "banana", "can", "coffee cup", "croissant", "cheesecake", "club sandwich")

Wish = tuple[str, str, str]  # an object; on, in or by; another thing


@dataclass(frozen=True)
class Station:
    share: float  # of the frames
    surface: str  # where objects stand unless a wish says otherwise
    subjects: tuple[str, ...]  # the furniture to keep in the frame
    elevation: tuple[float, float]  # of the camera, in degrees
    wishes: tuple[Wish, ...]
    wanted: tuple[int, ...]  # how many of them a frame may try


_NEIGHBOURS: tuple[Wish, ...] = (
    ("apple", "by", "coffee cup"),
    ("coffee cup", "by", "cola bottle"),
    ("croissant", "by", "cheesecake"),
    ("plate", "by", "coffee cup"),
    ("apple", "by", "plate"),
)
_SERVED: tuple[Wish, ...] = tuple((name, "on", "plate") for name in ("apple", "cheesecake", "croissant", "coffee cup"))
_RAISED: tuple[Wish, ...] = (("plate", "on", "book"), ("cola bottle", "on", "book"))
_HEATED: tuple[Wish, ...] = (
    *((name, "in", "microwave") for name in ("club sandwich", "pizza", "apple", "plate")),
    ("pizza", "by", "microwave"),  # twice, since it often finds no room
    ("apple", "on", "microwave"),
    ("pizza", "by", "microwave"),
    ("plate", "by", "microwave"),
)
_HIGH: tuple[Wish, ...] = tuple((name, "in", "top cabinet") for name in ("apple", "coffee cup", "drawer"))
_LOW: tuple[Wish, ...] = tuple(("plate", "in", name) for name in ("bottom cabinet", "drawer", TOPLESS))
STATIONS = {
    "table": Station(0.33, TABLE, (), (4, 85), _NEIGHBOURS + _SERVED + _RAISED, (3, 4, 5)),
    "counter": Station(0.07, COUNTER, (), (4, 60), _NEIGHBOURS + _SERVED, (3, 4)),
    "microwave": Station(0.24, COUNTER, ("microwave",), (4, 38), _HEATED, (1, 2, 2, 3)),
    "wall": Station(0.15, COUNTER, ("top cabinet",), (-5, 18), _HIGH, (0, 0, 0, 1, 2, 3, 3)),
    "floor": Station(0.21, COUNTER, (), (24, 56), _LOW, (0, 1, 1, 1, 1, 1)),
}
_STANDING = (
    ("apple", TABLE),
    ("coffee cup", TABLE),
    ("plate", TABLE),
    ("cola bottle", TABLE),
    ("cola bottle", COUNTER),
)
PAIRS = {frozenset((a, b)) for station in STATIONS.values() for a, _, b in station.wishes} | set(
    map(frozenset, _STANDING)
)


class HouseholdScene:
    def __init__(self) -> None:
        require_pybullet()

    def describe(self) -> dict[str, object]:
        return {"scene": "household"}

    def render(self, index: int, rng: np.random.Generator) -> Frame:
        variant = str(rng.choice(list(STATIONS), p=[station.share for station in STATIONS.values()]))
        station, stage = STATIONS[variant], Stage()
        wishes = [station.wishes[row] for row in rng.permutation(len(station.wishes))[: pick(rng, station.wanted)]]
        elevation = rng.triangular(*np.interp([0, 0.35, 1], [0, 1], station.elevation))
        layout = _kitchen(rng, wishes, variant, from_above=elevation > 22 and variant != "table")
        azimuth = rng.uniform(-1.3, 1.3) if variant == "table" else rng.uniform(-0.55, 0.55)
        focus = _furnish(stage, layout, station, wishes, azimuth, rng)

        subjects = [*station.subjects, *(name for a, how, b in wishes for name in (a, b))]
        if variant == "floor" and (not wishes or rng.random() < 0.3):
            subjects.append(pick(rng, ("oven", "oven", "drawer", "bottom cabinet")))
        points = [focus[None], *(thing.bounds for name in subjects if (thing := layout.find(name)))]
        low, high = np.concatenate(points).min(0), np.concatenate(points).max(0)
        close = variant in ("table", "counter")
        reach = max((high - low)[[0, 2]].max() / 2, 0.42 if variant == "floor" else 0.24) * rng.uniform(
            0.95, 1.8 if close else 1.3
        )
        reach *= 2.2 if close and rng.random() < 0.1 else 1
        target = (low + high) / 2 + rng.normal(0, 0.1 * reach, 3)
        camera = aim(rng, target, reach, azimuth, np.radians(elevation))
        return photograph(stage, layout, camera, Subject(variant, NAMES, PAIRS), rng)


def _kitchen(rng: np.random.Generator, wishes: list[Wish], variant: str, from_above: bool) -> Layout:
    """A camera above the counter would stand within the top cabinet, so there is none then."""
    style, filled = Style.draw(rng), {container for _, how, container in wishes if how == "in"}
    height, plinth, drawer_up = rng.uniform(0.6, 0.76), 0.08, ("drawer", "in", "top cabinet") in wishes
    things, edge = [], 0.0
    for unit in rng.permutation(["bottom cabinet", "drawer", "oven"]).tolist():
        width = rng.uniform(0.45, 0.6) if unit != "bottom cabinet" or rng.random() < 0.7 else rng.uniform(0.65, 0.8)
        if unit == "bottom cabinet":
            shelves: list[float] = pick(rng, ([], [height * rng.uniform(0.3, 0.45)]))
            made = [units.cabinet(rng, unit, (width, DEPTH, height), style, unit in filled, shelves)]
        elif unit == "oven" and rng.random() < 0.85:
            made = [units.oven(rng, width, height)]
        elif unit == "drawer" and not drawer_up:
            tall = rng.uniform(0.13, 0.24)
            pulled = units.drawer(rng, width, DEPTH, tall, style, unit in filled).moved((0, 0, height - tall))
            made = [units.panel(width, height - tall, style, height), pulled]
        else:
            made = [units.panel(width, height, style, height)]
        things += [thing.moved((edge + width / 2, 0, plinth)) for thing in made]
        edge += width
    things.append(units.countertop(rng, 0, edge, height + plinth))
    if TOPLESS in filled or rng.random() < (0.6 if variant == "floor" else 0.1):
        width = rng.uniform(0.45, 0.6)
        x = pick(rng, (-0.04 - width / 2, edge + 0.04 + width / 2))
        things.append(units.topless_cabinet(rng, width, height + plinth).moved((x, 0, 0)))
    if variant == "wall" or (not from_above and rng.random() < 0.5):
        width, depth, tall = rng.uniform([0.45, 0.3, 0.45], [0.85, 0.35, 0.6])
        place = (
            rng.uniform(width / 2, edge - width / 2),
            DEPTH + 0.05 - depth,
            height + plinth + rng.uniform(0.45, 0.55),
        )
        size = width, depth, tall
        things.append(units.cabinet(rng, "top cabinet", size, style, "top cabinet" in filled).moved(place))
        if drawer_up:
            inner = units.drawer(rng, width - 0.05, 0.6 * depth, 0.14, Style.draw(rng), False)
            things.append(inner.moved(np.add(place, (0, 0.1, tall - 0.19))))
    if variant == "table":
        things.append(breakfast_table(rng).moved((rng.uniform(0, edge), -rng.uniform(1.6, 2.6), 0), rng.normal(0, 0.4)))
    base = box((0.01, 0.04, 0), (edge - 0.01, DEPTH, plinth), style.front.darker(0.5))
    return Layout([*things, Thing("", [base, *units.floor_and_wall(rng)], loose=False)])


def _furnish(
    stage: Stage, layout: Layout, station: Station, wishes: list[Wish], azimuth: float, rng: np.random.Generator
) -> np.ndarray:
    """Add the loose things, and return the point that they gather around."""
    surface = next(thing.top for thing in layout.things if thing.name == station.surface and thing.top)
    focus = surface.floor + np.append(rng.uniform(-0.35, 0.35, 2) * surface.half, 0)
    if fixed := [thing for _, how, name in wishes if how == "in" and (thing := layout.find(name))]:
        focus[0] = fixed[0].centre[0]
    elif "top cabinet" in station.subjects and (cabinet := layout.find("top cabinet")):
        focus[0] = cabinet.centre[0]
    if station.surface == COUNTER:
        focus[1] = 0.1
    arranger = Arranger(stage, layout, rng, focus, np.array([np.cos(azimuth), np.sin(azimuth), 0]))

    if "microwave" in station.subjects or rng.random() < 0.25:
        counter = next(thing.top for thing in layout.things if thing.name == COUNTER and thing.top)
        x = focus[0] if "microwave" in station.subjects else rng.uniform(0, 2 * counter.floor[0])
        place = np.array([np.clip(x, 0.3, 2 * counter.floor[0] - 0.3), rng.uniform(0.26, 0.38), counter.floor[2]])
        filled = any(wish[1:] == ("in", "microwave") for wish in wishes)
        arranger.put(units.microwave(rng, filled).moved(place, rng.uniform(-0.12, 0.12)), counter)
    for wish in sorted(wishes, key=lambda wish: (wish[1] != "in", wish not in _RAISED)):
        _grant(arranger, layout, wish, surface, rng)

    usual = sorted({name for wish in station.wishes for name in wish[::2] if name in OBJECTS})
    extras = [name for name in usual if rng.random() < 2.2 / (len(usual) + 1.5)]
    for name in extras + rng.permutation(list(OBJECTS))[: rng.integers(0, 4)].tolist():
        if not layout.find(name):
            _put_anywhere(arranger, layout, arranger.make(name), surface, rng)
    for _ in range(rng.integers(0, 3)):
        arranger.scatter(props.clutter(rng, 0.06), surface, 0.4)
    return np.asarray(focus)


def _grant(arranger: Arranger, layout: Layout, wish: Wish, surface: Space, rng: np.random.Generator) -> None:
    name, how, other_name = wish
    side = pick(rng, (-1, -1, -1, 1, 1, 0))
    if how == "by" and layout.find(name):
        name, other_name, side = other_name, name, -side
    if layout.find(name) or name not in OBJECTS:
        return
    if not layout.find(other_name) and other_name in OBJECTS:
        arranger.scatter(arranger.make(other_name), surface, 0.12)
    if other := layout.find(other_name):
        thing = arranger.make(name)
        if how == "in":
            arranger.inside(thing, other)
        elif how == "on":
            arranger.scatter(thing, other.top, 1)
        else:
            arranger.beside(thing, other, side, near=rng.random() < 0.85)


def _put_anywhere(arranger: Arranger, layout: Layout, thing: Thing, surface: Space, rng: np.random.Generator) -> None:
    """So that no predicate is seen only with the objects that the wishes name."""
    roll, loose = rng.random(), [one for one in layout.things if one.loose]
    rooms = [
        one for one in layout.things if one.cavity and one.state != "closed" and (one.loose or surface.floor[1] > 0)
    ]
    tops = [one for one in loose if one.top and one.size[:2].min() > 0.7 * thing.size[:2].min()]
    if roll < 0.03 and thing.name in SMALL and not layout.gripper:
        return arranger.lift(thing, surface)
    done = (
        arranger.inside(thing, pick(rng, rooms))
        if roll < 0.3 and rooms
        else arranger.scatter(thing, pick(rng, tops).top, 1)
        if roll < 0.42 and tops
        else roll < 0.55 and bool(loose) and arranger.beside(thing, pick(rng, loose), 0, near=True)
    )
    if not done:
        arranger.scatter(thing, surface, 0.25)
    return None
