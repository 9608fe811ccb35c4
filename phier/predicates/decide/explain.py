"""What keeps an answer UNKNOWN, and what would settle it."""

from __future__ import annotations

from phier.core.cause import Cause, Doubt
from phier.core.instance import WHICHEVER, Group, Instance
from phier.perception.boxes import nesting
from phier.perception.candidates import EDGE
from phier.perception.scene import NOWHERE, Scene

SMALL = 0.04  # of the picture's side, which is about one of the detector's patches
RIVAL = 0.2  # the chance from which another place of a name is worth a word
TEACH = "Teach it from a few boxes, or give its box"


def unseen(scene: Scene, objects: Group) -> Doubt:
    """An object that is surely absent needs no further word."""
    names = ", ".join(map(str, objects))
    faint = [one for one in objects if scene.presence(one) >= scene.finding.absent_below]
    return Doubt(Cause.NOT_SEEN, f"{names}; {_doubtful(scene, faint[0])}" if faint else names)


def unclear(scene: Scene, objects: Group, remedy: str) -> Doubt:
    """For a score within its band. `remedy` is the scorer's own, for objects that are plain to see."""
    for test in (_unseen, _several, _small, _cut_off, _misplaced):
        if detail := next(filter(None, (test(scene, one) for one in objects if one.likeliest is not NOWHERE)), ""):
            return Doubt(Cause.AMBIGUOUS, f"{detail}. Else {remedy}" if test is _cut_off else detail)
    return Doubt(Cause.AMBIGUOUS, remedy)


def _doubtful(scene: Scene, one: Instance) -> str:
    if one.likeliest is not NOWHERE and (small := _small(scene, one)):
        return f"something may be the {one}, but {small}"
    return f"the {one} is doubtful, with a chance of {scene.presence(one):.2f}. {TEACH}"


def _unseen(scene: Scene, one: Instance) -> str:
    return "" if one.seen and scene.is_visible(one) else _doubtful(scene, one)


def _several(scene: Scene, one: Instance) -> str:
    others = (place for place, chance in one.places[1:] if chance >= RIVAL and place is not NOWHERE)
    if one.id != WHICHEVER or all(nesting(scene.box(one), scene.box(other)) > 0.5 for other in others):
        return ""
    return f"the {one} is one of several. Ask of `any {one}`, `left {one}` or `{one}#1`"


def _small(scene: Scene, one: Instance) -> str:
    box = scene.box(one)
    return f"the {one.name} is too small in the picture. Move closer" if (box[2:] - box[:2]).max() < 2 * SMALL else ""


def _cut_off(scene: Scene, one: Instance) -> str:
    box = scene.box(one)
    if box[:2].min() > EDGE and box[2:].max() < 1 - EDGE:
        return ""
    return f"the {one} is cut off by the frame's edge. Aim the camera at it"


def _misplaced(scene: Scene, one: Instance) -> str:
    score = one.likeliest.score
    return f"the box of the {one} is doubtful, with a chance of {score:.2f}. {TEACH}" if score < 0.5 else ""
