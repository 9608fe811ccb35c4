"""A PDDL file as nested lists that know their place in its text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from phier.core.errors import PlanningError

_TOKEN = re.compile(r";[^\n]*|[()]|[^\s();\x1a][^\s();?\x1a]*")  # old editors end a file with \x1a
_SECTIONS = {
    *(":extends", ":requirements", ":types", ":constants", ":predicates", ":functions", ":constraints", ":timeless"),
    *(":action", ":durative-action", ":derived", ":axiom", ":process", ":event", ":sensor"),
    *(":domain", ":objects", ":fixtures", ":regions", ":init", ":goal", ":metric"),
}
_TOO_MANY = "Look for a ) too many, or a ( too few, before it"


class Word(NamedTuple):
    text: str  # as written
    start: int

    @property
    def name(self) -> str:
        return self.text.lower()

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(eq=False, slots=True)
class Group:
    """What stands between two parentheses."""

    start: int
    items: list[Word | Group]
    end: int = 0  # past the closing one

    @property
    def head(self) -> str:
        return self.items[0].name if self.items and isinstance(self.items[0], Word) else ""

    @property
    def words(self) -> list[str] | None:
        """None if it holds another group."""
        words = [item.name for item in self.items if isinstance(item, Word)]
        return words if len(words) == len(self.items) else None


@dataclass(frozen=True)
class Source:
    text: str
    where: str  # for messages

    @staticmethod
    def read(path: Path) -> Source:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise PlanningError(f"cannot read {path} ({error.strerror}). Give the path of a PDDL file") from error
        # Names are ASCII, so a byte of another encoding is in a comment, and must not cost the file.
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
        return Source(re.sub(r"\r(?!\n)", "\n", text), str(path))  # for planners, a lone CR would not end a comment

    def line(self, item: Word | Group) -> int:
        return self.text.count("\n", 0, item.start) + 1

    def quote(self, item: Word | Group) -> str:
        text = " ".join(self.text[item.start : item.end or None][:200].split())
        return repr(text if len(text) <= 40 else f"{text[:40]}...")

    def fault(self, item: Word | Group, cause: str) -> PlanningError:
        return PlanningError(f"cannot read {self.where} as PDDL: line {self.line(item)}: {cause}")

    def definitions(self, kind: str) -> list[Definition]:
        """The domains, or the problems. One file may hold both."""
        found = list(self._definitions())
        if chosen := [one for one in found if one.kind == kind]:
            return chosen
        other = f", only a {found[0].kind}. Give the domain first, then the problem" if found else ". Give a PDDL file"
        raise self.fault(found[0].group if found else Word("", 0), f"there is no (define ({kind} ...) ...){other}")

    def _definitions(self) -> Iterator[Definition]:
        last = None
        for item in self._parse():
            if isinstance(item, Group) and item.head == "define":
                yield (last := self._definition(item))
            elif not (isinstance(item, Group) and item.head == "in-package"):
                if last is None:
                    raise self.fault(item, f"{self.quote(item)} stands before (define ...). Begin a comment with ;")
                closed = self.line(Word("", last.group.end))
                raise self.fault(
                    item, f"{self.quote(item)} stands after the (define ...) that ends in line {closed}. {_TOO_MANY}"
                )

    def _definition(self, group: Group) -> Definition:
        title = group.items[1].words if len(group.items) > 1 and isinstance(group.items[1], Group) else None
        if not title or len(title) != 2:
            raise self.fault(group, "define must be followed by (domain NAME) or (problem NAME)")
        sections = []
        for item in group.items[2:]:
            if not isinstance(item, Group) or not item.head.startswith(":"):
                raise self.fault(item, f"{self.quote(item)} is in no section. {_TOO_MANY}")
            sections.append(item)
        return Definition(title[0], title[1], sections, group, self)

    def _parse(self) -> list[Word | Group]:
        """Without recursion, so that no nesting is too deep."""
        stack = [Group(0, [])]
        for token in _TOKEN.finditer(self.text):
            text, start = token[0], token.start()
            if text == "(":
                stack[-1].items.append(group := Group(start, []))
                stack.append(group)
            elif text == ")" and len(stack) > 1:  # one too many is a word that stands outside (define ...)
                stack.pop().end = start + 1
            elif text[0] != ";" and text != "\\":  # a lone backslash is a slip that BDDL's own reader passes over
                if len(stack) > 3 and not stack[-1].items and text.lower() in _SECTIONS:  # sections do not nest
                    raise self._unclosed(stack[-2], f"before the {text} of line {self.line(stack[-1])}")
                stack[-1].items.append(Word(text, start))
        if len(stack) > 1:
            raise self._unclosed(
                stack[-1], f"before the file ends in line {self.line(Word('', len(self.text.rstrip())))}"
            )
        return stack[0].items

    def _unclosed(self, group: Group, when: str) -> PlanningError:
        return self.fault(group, f"({group.head:.40} is not closed {when}. Add the ) that is missing")


@dataclass(frozen=True)
class Definition:
    kind: str  # domain or problem
    name: str
    sections: list[Group]
    group: Group
    source: Source

    def find(self, *heads: str) -> list[Group]:
        """In any order and number. A section that looks like a misspelling of one that is missing is a fault."""
        found = [section for section in self.sections if section.head in heads]
        for section in () if found else self.sections:
            if section.head not in _SECTIONS and (near := get_close_matches(section.head, heads, 1, 0.8)):
                raise self.source.fault(section, f"there is no section {section.head}. Write {near[0]}")
        return found

    def entries(self, *heads: str) -> list[Word | Group]:
        return [item for section in self.find(*heads) for item in section.items[1:]]
