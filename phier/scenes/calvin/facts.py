"""Read every fact of a CALVIN desk from the simulator's state. None marks a state too close to call."""

from __future__ import annotations

from itertools import permutations

import numpy as np

from phier.query import Fact
from phier.scenes.calvin.world import BLOCK_SIDE, DRAWER_RIM, World

RESTING_GAP = 0.005  # metres: a block this near to what is below it rests on it
LIFTED_GAP = 0.02  # metres: a block this far above it is clear of it
GRIP_REACH = 0.03  # metres from the point between the finger tips to the centre of a held block
DRAWER_CLOSED, DRAWER_OPEN = 0.15, 0.45  # fractions of the travel
SLIDER_AT_END, SLIDER_OFF_END = 0.25, 0.45  # fractions of the travel, from the end in question

Facts = dict[Fact, bool | None]


def block_name(colour: str) -> str:
    return f"{colour} block"


def read_facts(world: World) -> Facts:
    drawer, slider = world.joint("drawer"), world.joint("slider")
    closed = _at_most(drawer, DRAWER_CLOSED, DRAWER_OPEN)
    facts: Facts = {
        Fact("Open", ("drawer",)): None if closed is None else not closed,
        Fact("Closed", ("drawer",)): closed,
        Fact("OnRight", ("slider",)): _at_most(slider, SLIDER_AT_END, SLIDER_OFF_END),
        Fact("OnLeft", ("slider",)): _at_most(1 - slider, SLIDER_AT_END, SLIDER_OFF_END),
    }
    for light in world.light_colours:
        facts[Fact("TurnedOn", (light,))] = world.light(light)
        facts[Fact("TurnedOff", (light,))] = not world.light(light)
    for colour, body in world.blocks.items():
        facts |= _block_facts(world, block_name(colour), body)
    for upper, lower in permutations(world.blocks, 2):
        names = block_name(upper), block_name(lower)
        rests = _rests_on(world, world.blocks[upper], world.blocks[lower])
        facts[Fact("Stacked", names)] = facts[Fact("OnTop", names)] = facts[Fact("Under", names[::-1])] = rests
    return facts


def _at_most(value: float, surely: float, surely_not: float) -> bool | None:
    return True if value <= surely else False if value >= surely_not else None


def _rests_on(world: World, body: int, other: int) -> bool | None:
    """Whether `body` rests on the base link of `other`; the desk's base link is its work surface."""
    below = world.support(body)
    return (below.body, below.link) == (other, -1) and _at_most(below.gap, RESTING_GAP, LIFTED_GAP)


def _block_facts(world: World, name: str, body: int) -> Facts:
    position, below = world.position(body), world.support(body)
    resting = _at_most(below.gap, RESTING_GAP, LIFTED_GAP)
    held = bool(np.linalg.norm(world.grip()[0] - position) < GRIP_REACH)
    while below.body in world.blocks.values():  # a tower is wherever its lowest block is
        below = world.support(below.body)
    part = below.link if below.body == world.desk else None
    in_drawer = _at_most(position[2], DRAWER_RIM - BLOCK_SIDE / 2, DRAWER_RIM + BLOCK_SIDE)
    on_table = _rests_on(world, body, world.desk)
    return {
        Fact("Lifted", (name,)): held and (None if resting is None else not resting),
        Fact("OnTop", (name, "table")): on_table,
        Fact("Under", ("table", name)): on_table,
        Fact("Inside", (name, "drawer")): part == world.links["drawer"] and in_drawer,
        Fact("Inside", (name, "slider")): part == world.links["shelf"] and (resting or None),
    }
