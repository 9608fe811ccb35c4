"""Which of a problem's objects are no things that a camera could find, such as rooms and categories."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from phier.core.query import Fact, name_key
from phier.core.spellings import FURNISHINGS, HOLDERS, respelt, words_in
from phier.core.tags import without_tag
from phier.planning.bindings import KEEP, Bindings
from phier.planning.pddl import bddl
from phier.planning.pddl.domain import ROOT_TYPE
from phier.planning.pddl.initial import Atom
from phier.planning.pddl.task import Task

PLACE, CATEGORY, AGENT, SUBSTANCE = "a place", "a category", "the agent", "a substance"
FUTURE, WILDCARD, BOUND = "not made yet", "a wildcard", f"bound to {KEEP}"

_ROOM = re.compile(
    r"(?!broom|mushroom)\w*room[a-z]?|kitchen(ette)?|hall(way)?|corridor|office|garage|garden|lobby|lounge|foyer|"
    r"lab(oratory)?|basement|cellar|attic|balcony|porch|patio|terrace|(back)?yard|entrance|entryway|aisle|study|pantry|"
    r"library|cafeteria|reception|workshop|warehouse|apartment|home|outside|outdoors|upstairs|downstairs"
)
_POINT = re.compile(r"wp|waypoint|(named)?pose|conf(ig(uration)?)?|coord(inate)?")
_EXTENT = re.compile(r"loc|location|pos|position|zone|region|area")
_SITE = re.compile(r"place|spot|site|station|point|cell|node|space|building|house|city")  # as a type, not as a name
_AGENT = re.compile(r"agent|character")
_CATEGORY = re.compile(r"kind|category|class|type|concept|colou?r|material|size")
_CLASSIFIES = re.compile(rf"isan?|(is)?instance(of)?|(?!same|diff|equal|match)\w*({_CATEGORY.pattern}|label)(of|is)?")
_LOCATES = re.compile(rf"\w*?(room|waypoint|pose|{_EXTENT.pattern})")
_AT = re.compile(r"(robot|agent|obj|object|is)?at(robot)?|connected")
_QUALIFIER = re.compile(r"north|south|east|west|left|right|front|back|upper|lower|main|cent(re|er)|one|two|three")
_VISIBLE = FURNISHINGS | HOLDERS


def no_things(task: Task, bindings: Bindings, taught: Collection[str]) -> dict[str, str]:
    """Each with what it is instead. Words in the bindings make any object a thing."""
    stated = [atom for atom, holds in task.stated.items() if holds and set(atom.arguments) <= task.objects.keys()]
    told = dict.fromkeys(_categories(task, stated), CATEGORY) | dict(_not_solid(task, stated))
    roles, solid, found = _roles(task, stated), _resting_or_held(stated), {}
    known = set(map(name_key, taught))
    for name, (spelling, types) in task.objects.items():
        if words := bindings.words_for(name, types):
            what = BOUND if words.strip().lower() == KEEP else None
        elif name in told or name_key(name) in known:
            what = told.get(name)
        else:
            what = _place_or_agent(_nouns(spelling), types, roles.get(name, []), name in solid)
        if what:
            found[name] = what
    return found


def is_map(task: Task, predicate: str) -> bool:
    """`(adjacent ?a ?b - location)` says where a robot can go, even if the locations are named for furniture."""
    types = [_noun(kind) for parameter in task.domain.predicates[predicate] for kind in parameter.types]
    return len(task.domain.predicates[predicate]) > 1 and all(map(_may_be_place, types))


def _nouns(name: str) -> list[str]:
    return [word for word in words_in(without_tag(name)) if not _QUALIFIER.fullmatch(word)] or [""]


def _noun(name: str) -> str:
    return _nouns(name)[-1]


def _is(word: str, *patterns: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(word) for pattern in patterns)


def _may_be_place(noun: str) -> bool:
    return _is(noun, _ROOM, _POINT, _EXTENT, _SITE)


def _place_or_agent(nouns: list[str], types: list[str], roles: list[str], solid: bool) -> str | None:
    """The nearest type that tells decides, and then the name. `table - location` is a table, but `l1` is a place."""
    *others, noun = nouns
    marked = _is(noun, _POINT, _EXTENT) or (_is(nouns[0], _POINT, _EXTENT) and nouns[0] != "area")  # as an area rug is
    plainly_a_thing = not marked and (noun in _VISIBLE or solid)
    for *modifiers, kind in map(_nouns, types):
        if kind in _VISIBLE:
            return None
        if _is(kind, _ROOM, _POINT):
            return PLACE
        if not plainly_a_thing and _may_be_place(kind):
            return PLACE
        if not plainly_a_thing and _is(kind, _AGENT) and not modifiers:  # a cleansing agent is a thing
            return AGENT
    named_for_its_room = noun != "room" and not {*_VISIBLE, *types}.isdisjoint(others)  # as door_kitchen is
    if marked or (_is(noun, _ROOM) and not named_for_its_room):
        return PLACE
    if _is(noun, _AGENT) and not others:
        return AGENT
    untyped = set(types) == {ROOT_TYPE} and _VISIBLE.isdisjoint(roles)
    return PLACE if untyped and not plainly_a_thing and any(map(_may_be_place, roles)) else None


def _roles(task: Task, stated: list[Atom]) -> dict[str, list[str]]:
    """What facts call an object. `(room r1)`, `(in-room cup r1)` and a parameter `?room` all call `r1` a room."""
    roles: dict[str, list[str]] = {}
    for predicate, arguments in stated:
        for name, parameter in zip(arguments, task.domain.predicates.get(predicate, ()), strict=False):
            roles.setdefault(name, []).append(_noun(parameter.word.text))
        if arguments and _AT.fullmatch(name_key(predicate)):
            roles.setdefault(arguments[-1], []).append("place")
        elif len(arguments) == 1:
            roles.setdefault(arguments[0], []).append(name_key(predicate).removeprefix("is"))
        elif arguments and (located := _LOCATES.fullmatch(name_key(predicate))):
            roles.setdefault(arguments[-1], []).append(located[1])
    return roles


def _resting_or_held(stated: list[Atom]) -> set[str]:
    return {
        atom.arguments[0] for atom in stated if atom.arguments and respelt(Fact(*atom)).predicate in ("OnTop", "Lifted")
    }


def _categories(task: Task, stated: list[Atom]) -> set[str]:
    kinds = {kind for kind in task.domain.parents if _is(kind, _CATEGORY)}
    for predicate, parameters in task.domain.predicates.items():
        if len(parameters) == 2 and _is(name_key(predicate), _CLASSIFIES):
            kinds |= {kind for kind in parameters[1].types if kind.endswith("type")} - set(parameters[0].types)
    found = {name for name, one in task.objects.items() if name.startswith("@") or not kinds.isdisjoint(one.types)}
    found |= {atom.arguments[0] for atom in stated if len(atom.arguments) == 1 and _names_a_category(atom.predicate)}
    pairs = [atom.arguments for atom in stated if len(atom.arguments) == 2 and _is(name_key(atom[0]), _CLASSIFIES)]
    found |= {one if one in found or re.sub(r"[_-]?\d+$", "", two) == one else two for one, two in pairs}  # either way
    idle = task.objects.keys() - {name for atom in stated for name in atom.arguments} if pairs else ()
    return found | {name for name in idle if f"{name}type" in found}  # ALFRED declares both Mug and MugType


def _names_a_category(predicate: str) -> bool:
    return name_key(predicate).removeprefix("is") in ("kind", "category", "class", "type")


def _not_solid(task: Task, stated: list[Atom]) -> Iterator[tuple[str, str]]:
    yield from ((name, WILDCARD) for name in task.objects if name.endswith("*"))
    for predicate, arguments in (atom for atom in stated if bddl.has_synsets(atom.arguments)):
        if predicate == bddl.FUTURE:
            yield arguments[0], FUTURE
        elif predicate in bddl.OF_A_SUBSTANCE and len(arguments) == 2:
            yield arguments[1], SUBSTANCE
