"""What the node needs to know of a list of queries before it has a frame: its size and its names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from phier.core.errors import QueryError
from phier.core.query import HAS_ATTRIBUTE, MAX_NAMES, Term, name_key, parse_query
from phier_ros.common.errors import InvalidRequestError

MAX_QUERIES = 20_000  # in a call
SLICE_QUERIES = 1000


def terms(query: str) -> list[Term]:
    """The objects that it names; none if it is malformed."""
    try:
        fact = parse_query(query).fact
    except QueryError:
        return []
    objects = fact.arguments[:1] if fact.key[0] == name_key(HAS_ATTRIBUTE) else fact.arguments
    return [Term.of(argument) for argument in objects]


def object_names(queries: Iterable[str]) -> list[str]:
    return list({term.name: None for query in queries for term in terms(query)})


def check_size(queries: Sequence[str], names: Sequence[str] = ()) -> None:
    """`names` are of further objects."""
    if len(queries) > MAX_QUERIES:
        raise InvalidRequestError(
            f"there are {len(queries)} queries, and the limit is {MAX_QUERIES}. Ask fewer at once"
        )
    if (count := len({name_key(name) for name in (*object_names(queries), *names)})) > MAX_NAMES:
        raise InvalidRequestError(f"{count} objects are named, and the limit is {MAX_NAMES}. Ask fewer at once")


def slices(queries: Iterable[str], most_words: int) -> Iterator[list[str]]:
    """In order. Each brings about `most_words` arguments that no slice before it had."""
    part, seen, before = list[str](), set[str](), 0
    for query in queries:
        known = len(seen)
        seen.update(_arguments(query))
        if part and (len(part) == SLICE_QUERIES or (len(seen) > known >= before + most_words)):
            yield part
            part, before = [], known
        part.append(query)
    yield part


def _arguments(query: str) -> tuple[str, ...]:
    try:
        return parse_query(query).fact.arguments
    except QueryError:
        return ()
