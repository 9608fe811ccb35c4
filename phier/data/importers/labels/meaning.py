"""What an image's marks mean. The formats have no facts, so they come from categories' names and from attributes."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from phier.core.errors import ConfigError, DatasetError, QueryError
from phier.core.instance import Box
from phier.core.query import Fact, Query, Term, as_name, is_name, name_key, name_words, parse_query
from phier.data.importers.labels.sheet import Mark
from phier.predicates.hierarchy import Hierarchy
from phier.storage.shipped import HIERARCHY

MAX_MARKS = 1000  # in one image; each box is compared with the others of its name
_UNTICKED = "checkboxes that are not ticked. If each was looked at and means false, add --unticked-false"
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_TOOLS_OWN = {"occluded", "rotation", "trackid", "keyframe", "outside", "truncated", "difficult", "iscrowd", "score"}
_NO_VALUE = ("", "__undefined__", "none", "unknown")
_WRITTEN_AS_QUERY = re.compile(r"\(.*\)|(not\s+)?[^\s(]+\(.*\)", re.IGNORECASE)  # "bottle (glass)" is a name


@dataclass(frozen=True)
class Marked:
    """A mark, with its box in the image as it is on disk."""

    meaning: str | Query  # of its category
    box: Box | None
    source: Mark

    @property
    def name(self) -> str | None:
        """Of the object in the box. The box of a relation may be around either object, or both."""
        if isinstance(self.meaning, str):
            return self.meaning
        first, *others = self.meaning.fact.arguments
        return None if others or "#" in first else first


@dataclass
class Labels:
    facts: dict[Fact, bool] = field(default_factory=dict)
    boxes: dict[str, Box] = field(default_factory=dict)  # of `cup`, or of `cup#1` and `cup#2`
    attributes: dict[str, dict[str, str]] = field(default_factory=dict)


class Interpreter:
    def __init__(self, meanings: Sequence[tuple[str, str]], left_out: Counter[str], unticked_false: bool) -> None:
        """`meanings` are the user's, for categories by name. `left_out` counts what is not imported, by its cause."""
        self._given = {name_key(name): (name, _given_meaning(text)) for name, text in meanings}
        self._hierarchy, self._left_out, self._unticked_false = Hierarchy.read(HIERARCHY), left_out, unticked_false

    def check_given(self, categories: Sequence[str]) -> None:
        names = {name_key(category): category for category in categories}
        if unknown := [name for key, (name, _) in self._given.items() if key not in names]:
            raise ConfigError(f"the export has no category {unknown[0]!r}. It has: {', '.join(names.values())}")

    def meaning(self, category: str) -> str | Query:
        if given := self._given.get(name_key(category)):
            return given[1]
        if meaning := _query(unicodedata.normalize("NFC", category)) or as_name(category):
            return meaning
        raise DatasetError(f"the category {category!r} is no name. Say what it is, with --category")

    def mentioned(self, marks: Sequence[Mark]) -> set[str]:
        """The objects that these may be about, with a box or not."""
        names = {name_words(str(value)) for mark in marks for value in mark.attributes.values()}
        for meaning in (self.meaning(mark.category) for mark in marks):
            names |= {meaning} if isinstance(meaning, str) else {Term.of(one).name for one in meaning.fact.arguments}
        return names

    def labels(self, marks: Sequence[Marked], where: str) -> Labels:
        if len(marks) > MAX_MARKS:
            raise DatasetError(
                f"{where} has {len(marks)} shapes, and the limit is {MAX_MARKS}. Remove or cut up the image"
            )
        labels, objects = Labels(), _number(marks)
        several = {name.partition("#")[0] for name, _ in objects if name and "#" in name}
        for mark, (name, box) in zip(marks, objects, strict=True):
            if name and box:
                labels.boxes[name] = box
            for query in self._queries(mark, name, labels):
                arguments = [name if name and one == mark.name else one for one in query.fact.arguments]
                fact, label = Fact(query.fact.predicate, tuple(arguments)), not query.negated
                if unclear := [one for one in arguments if one in several]:
                    self._left_out[f"facts about one of several of {unclear[0]!r}, since they do not say which"] += 1
                elif labels.facts.setdefault(fact, label) != label:
                    raise DatasetError(f"{where}: {fact} is labelled both true and false. Keep one")
        return labels

    def _queries(self, mark: Marked, name: str | None, labels: Labels) -> Iterator[Query]:
        if isinstance(mark.meaning, Query) and (mark.source.holds or self._takes_unticked()):
            yield from self._with_opposite(Query(mark.meaning.fact, mark.meaning.negated == mark.source.holds))
        for key, value in mark.source.attributes.items():
            text = str(value).strip().lower()
            if name_key(key) in _TOOLS_OWN or text in _NO_VALUE or (text == "false" and not self._takes_unticked()):
                continue
            predicate = re.sub(r"^is ", "", name_words(key))
            known, label = self._hierarchy.find(predicate), _TRUTHS.get(text)
            if label is not None and (query := _query(key)):
                yield Query(query.fact, query.negated == label)
            elif not (name and is_name(predicate) and isinstance(value, str | bool) and is_name(text)):
                self._left_out[f"values of the attribute {key!r}, which are neither facts nor words"] += 1
            elif label is not None:
                yield Query(Fact(known or predicate.title().replace(" ", ""), (name,)), not label)
            elif known:
                yield Query(Fact(known, (name, name_words(str(value)))))
            else:
                labels.attributes.setdefault(name, {})["colour" if predicate == "color" else predicate] = text
                if predicate in ("state", "status") and (state := self._hierarchy.find(text)):
                    yield from self._with_opposite(Query(Fact(state, (name,))))

    def _takes_unticked(self) -> bool:
        """The tools write false for a checkbox that nobody touched, too."""
        if not self._unticked_false:
            self._left_out[_UNTICKED] += 1
        return self._unticked_false

    def _with_opposite(self, query: Query) -> Iterator[Query]:
        """A choice among states marks only what holds, and learning needs false examples too."""
        yield query
        if not query.negated and (known := self._hierarchy.find(query.fact.predicate)):
            for opposite in self._hierarchy.linked(known, "opposite"):
                yield Query(Fact(opposite, query.fact.arguments), negated=True)


def _number(marks: Sequence[Marked]) -> list[tuple[str | None, Box | None]]:
    """Each mark's object and its box. The object is `cup`, or among several `cup#1`, `cup#2` from left to right."""
    drawn: dict[str | None, list[Box]] = {}  # the boxes of categories that are names
    for mark in marks:
        if isinstance(mark.meaning, str) and mark.box:
            drawn.setdefault(mark.name, []).append(mark.box)
    places: dict[str | None, list[Box]] = {}
    boxes: list[Box | None] = []
    for mark in marks:
        box, known = mark.box if mark.name else None, places.setdefault(mark.name, [])
        if box and isinstance(mark.meaning, Query):  # drawn on an object that has its own box, however loosely
            x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
            around = [one for one in drawn.get(mark.name, []) if one[0] <= x <= one[2] and one[1] <= y <= one[3]]
            box = min(around, key=partial(math.dist, box), default=box)
        if box and (box := next((one for one in known if _alike(one, box)), box)) not in known:
            known.append(box)
        boxes.append(box)
    ordered = {name: sorted(known, key=lambda box: box[0] + box[2]) for name, known in places.items()}
    return [
        (f"{mark.name}#{1 + ordered[mark.name].index(box)}" if box and len(ordered[mark.name]) > 1 else mark.name, box)
        for mark, box in zip(marks, boxes, strict=True)
    ]


def _alike(one: Box, other: Box) -> bool:
    """Whether each side is within a tenth of the box's size of the other's, as when one object is drawn twice."""
    margins = [0.1 * min(box[axis + 2] - box[axis] for box in (one, other)) for axis in (0, 1)]
    return all(abs(one[side] - other[side]) <= margins[side % 2] for side in range(4))


def _query(text: str) -> Query | None:
    try:
        return parse_query(text) if _WRITTEN_AS_QUERY.fullmatch(text.strip()) else None
    except QueryError:
        return None


def _given_meaning(text: str) -> str | Query:
    return name_words(text) if is_name(text) else parse_query(text)
