"""Labels for every ordered pair of a layout's things: 1, 0, or UNLABELLED where people would disagree."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from phier.core.query import Fact
from phier.data.outlines import UNLABELLED
from phier.sim.kit.shapes import CONTACT, Layout, Thing, footprint_gaps
from phier.sim.kit.stage import Stage

APART = 0.15  # the least gap of things that do not touch, in sizes of the smaller
NEAR, FAR = 0.6, 1.2  # the gaps that bound NextTo's band, in sizes
LEVEL, ASIDE = 0.1, 0.5  # the offsets of centres that bound LeftOf's band, in mean widths in the picture
STEEP = 0.94  # the sine of a camera's pitch, past which nothing is in front of anything
COVERS = ("cloth", "rug")  # what stands on one of these may be said to stand on what they cover
STACKING = ("block", "box", "book", "can", "plate", "bowl", "cup")  # by the last word of a name
LISTED = ("OnTop", "Under", "Inside", "Contains", "NextTo", "LeftOf", "OnLeft", "RightOf", "OnRight", "Touching")

Label = bool | None
Box = tuple[int, int, int, int]
LABELS: dict[int, Label] = {1: True, 0: False, UNLABELLED: None}
UNSEEN = (np.nan,) * 4  # the box of what a picture does not show


def _band(true: ArrayLike, false: ArrayLike) -> np.ndarray:
    return np.where(true, 1, np.where(false, 0, UNLABELLED)).astype(np.int8)


def sideways(a: ArrayLike, b: ArrayLike, next_to: np.ndarray | Label) -> dict[str, np.ndarray]:
    """LeftOf, RightOf, OnLeft and OnRight of things with these (..., 4) boxes in the picture."""
    (a0, _, a1, _), (b0, _, b1, _) = np.moveaxis(np.array(a), -1, 0), np.moveaxis(np.array(b), -1, 0)
    offset, labels = (b0 + b1 - a0 - a1) / np.maximum(a1 - a0 + b1 - b0, 1e-6), {}
    for side, sign in (("Left", 1), ("Right", -1)):
        aside = labels[f"{side}Of"] = _band(sign * offset > ASIDE, sign * offset < LEVEL)
        labels[f"On{side}"] = _band((aside == 1) & (next_to == 1), (aside == 0) | (next_to == 0))
    return labels


class Facts:
    """Each table is (K, K), for the named `things`, with the first argument along the rows."""

    def __init__(self, layout: Layout, stage: Stage | None = None) -> None:
        """With a stage, gaps are measured between parts. Without, they are between footprints, which is quicker."""
        self._layout, self._stage, self._hosts = layout, stage, {one: layout.host(one) for one in layout.things}
        things = self.things = [one for one in layout.things if one.name]
        self._rows = {one: row for row, one in enumerate(things)}
        hosts, spaces = zip(*((one.loose and self._hosts[one]) or (None, None) for one in things), strict=True)
        self.carried = np.array([[host is other for other in things] for host in hosts])
        together = np.array([[a is b and a is not None for b in spaces] for a in spaces])
        on, inside, beneath = self._carrying()
        self._held = (on != 0) | (inside != 0) | (beneath != 0)
        self._held |= self._held.T

        (low, high), sizes = np.array([one.bounds[:, 2] for one in things]).T, np.array([one.size for one in things])
        breadth = sizes[:, :2].mean(1)
        smaller, larger = np.minimum.outer(breadth, breadth), np.maximum.outer(breadth, breadth)
        size = np.minimum((smaller + larger) / 2, 1.5 * smaller)
        footprints = np.array([one.footprint for one in things])
        aside = footprint_gaps(footprints[:, None], footprints).max(-1)
        on[together & (aside < 0) & (low[:, None] > low + 2 * CONTACT)] = UNLABELLED  # higher in a heap
        if stage:
            gap = np.full_like(size, np.inf)
            for a, b in combinations(range(len(things)), 2):
                gap[a, b] = gap[b, a] = stage.gap(things[a], things[b], FAR * size[a, b])
        else:
            gap = np.hypot(aside.clip(0), np.maximum(low[:, None] - high, low - high[:, None]).clip(0))
            gap[(gap <= CONTACT) & (self._held | ~together)] = np.inf  # one is in a hollow of the other
        for hand, held in layout.grips.items():
            gap[self._rows[hand], self._rows[held]] = gap[self._rows[held], self._rows[hand]] = 0

        step, lower = np.abs(low[:, None] - low), np.minimum.outer(sizes[:, 2], sizes[:, 2])
        level = (step < 0.5 * np.minimum(lower, smaller)) | (np.maximum(step, lower) < 0.02)
        walled_off = ((inside[:, None] == 1) != (inside == 1)).any(-1)
        beside, loose = level & ~self._held & ~walled_off, np.array([one.loose for one in things])
        stacking = np.array([one.name.split()[-1] in STACKING for one in things])
        apart = ((gap > APART * smaller) | (loose[:, None] != loose)) & (np.minimum(on, on.T) != UNLABELLED)
        self._fixed = {
            "OnTop": on,
            "Under": on.T,
            "Stacked": _band((on == 1) & np.outer(stacking, stacking) & (smaller > 0.4 * larger), on == 0),
            "Inside": inside,
            "Contains": inside.T,
            "Beneath": beneath,
            "Touching": _band(self.carried | self.carried.T | (gap <= CONTACT), apart),
            "NextTo": _band(beside & (gap < NEAR * size), ~beside | (gap > FAR * size)),
        }

    def tables(self, boxes: np.ndarray) -> dict[str, np.ndarray]:
        """`boxes` (K, 4) are what a picture shows of each thing."""
        return self._fixed | sideways(boxes[:, None], boxes, self._fixed["NextTo"])

    def in_front(self, eye: np.ndarray, forward: np.ndarray) -> np.ndarray:
        """Nearer to a camera with the unit axis `forward`, and more so than it is to one side."""
        if abs(forward[2]) > STEEP:
            return np.full(self._held.shape, UNLABELLED, np.int8)
        ahead = forward[:2] / np.linalg.norm(forward[:2])
        flat = [(one.vertices[:, :2] - eye[:2]) @ np.array([ahead, [ahead[1], -ahead[0]]]).T for one in self.things]
        (near, left), (far, right) = (np.array([end(one, 0) for one in flat]).T for end in (np.min, np.max))
        middle, aside = (near + far) / 2, np.maximum(left[:, None] - right, left - right[:, None])
        lead = np.minimum(near - middle[:, None], middle - far[:, None])
        off_line = np.abs(np.subtract.outer(left + right, left + right)) / 2
        in_line = (aside < 0) & (off_line < middle - middle[:, None])
        behind = lead < -0.25 * np.minimum.outer(far - near, far - near)
        true = (lead > 0) & (in_line | (off_line < 0.4 * lead)) & ~self._held
        return _band(true, self._held | behind | (aside > lead.clip(0)))

    def listed(
        self, stated: Iterable[Thing], pairs: Iterable[tuple[Thing, Thing]], boxes: Mapping[str, Box], stacked: bool
    ) -> dict[Fact, bool]:
        """What is clear of each of `stated`, and of each of `pairs` in both orders."""
        tables = self.tables(np.array([boxes.get(one.name, UNSEEN) for one in self.things]))
        facts = {Fact(state, (one.name,)): label for one in stated for state, label in self._states(one).items()}
        for a, b in (ordered for pair in pairs for ordered in (pair, pair[::-1])):
            for predicate in (*LISTED, *["Stacked"] * (stacked and a.loose == b.loose)):
                if (label := LABELS[tables[predicate][self._rows[a], self._rows[b]]]) is not None:
                    facts[Fact(predicate, (a.name, b.name))] = label
        return facts

    def are_close(self, a: Thing, b: Thing) -> bool:
        pair = self._rows[a], self._rows[b]
        return bool(self._held[pair] or self._fixed["NextTo"][pair])

    def _carrying(self) -> np.ndarray:
        """(3, K, K): on, inside and beneath."""
        tables = np.zeros((3, len(self.things), len(self.things)), np.int8)
        on, inside, beneath = tables
        roofs = [(b, one) for thing, b in self._rows.items() for one in thing.spaces if one.way == "beneath"]
        for thing, a in self._rows.items():
            beneath[a, [b for b, one in roofs if b != a and one.holds(thing.foot)]] = 1
            rests, carried = 1, thing
            while found := self._hosts[carried]:
                carried, way, b = found[0], found[1].way, self._rows[found[0]]
                on[a, b] = {"in": 0, "in or on": UNLABELLED * abs(rests)}.get(way, rests)
                inside[a, b] = {"on": 0, "on or in": UNLABELLED}.get(way, 1)
                if carried.name == "shelf" and not rests:
                    on[a, b] = UNLABELLED
                rests = UNLABELLED if rests and carried.name in COVERS else 0
        for fixture, counter in self._layout.built_into.items():
            tables[:, self._rows[fixture], self._rows[counter]] = UNLABELLED
        return tables

    def _states(self, a: Thing) -> dict[str, bool]:
        states, gripper = dict[str, bool](), self._layout.gripper
        if a.state in ("open", "closed"):
            states |= {"Open": a.state == "open", "Closed": a.state == "closed"}
        if a.loose or a.top:
            states["Clear"] = not any(host and host[1] is a.top for host in self._hosts.values())
        if a.loose:
            held = bool(gripper and self._stage and self._stage.gap(a, gripper, CONTACT) <= CONTACT)
            states["Lifted"] = held and not self._hosts[a]
        return states


def all_facts(layout: Layout) -> dict[str, bool]:
    """By query, what holds from any side."""
    facts = Facts(layout, Stage())
    listed = facts.listed(facts.things, combinations(facts.things, 2), {}, stacked=False)
    return {str(fact): label for fact, label in listed.items()}
