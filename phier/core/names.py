"""What an object's name says besides its noun."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache

from phier.core.tags import without_tag

# The order is that of a model's colour outputs, and so part of the model format.
COLOURS = ("red", "orange", "yellow", "green", "cyan", "blue", "purple", "pink", "brown", "black", "white", "grey")
NO_COLOUR = -1
HUES = COLOURS.index("brown")  # the colours before it, which little of a room has
ANYTHING = "*"  # stands for any object; no name can hold this character
ARTICLES = ("a", "an", "the")
_OTHER_WORDS = {"gray": "grey", "violet": "purple", "magenta": "pink", "teal": "cyan", "turquoise": "cyan"}

# What follows a colour word that names a kind of thing, and says little of how it or its package looks.
_KINDS = {
    "orange": "juice soda peel slice wedge segment squash marmalade jam jelly tree zest drink pop blossom liqueur "
    "extract sauce chicken cake squeezer flavour flavor flavoured flavored",
    "black": "pepper peppercorn tea coffee currant forest pudding treacle vinegar sesame garlic label",
    "white": "pepper wine tea coffee vinegar spirit bread sugar flour chocolate sauce rum truffle claw castle noise",
    "green": "tea curry pesto salsa giant",
    "red": "wine bull curry pesto vinegar currant velvet snapper",
    "brown": "sugar bread sauce flour ale",
    "blue": "cheese berry moon ribbon",
    "yellow": "curry page",
    "pink": "salt lemonade grapefruit lady",
    "grey": "tea poupon goose",
}
# A colour word before one of these belongs to it, and not to a noun that follows: "black bean can".
_FOODS = "bean pea lentil rice pepper chili chilli onion olive cabbage grape apple cherry corn potato tomato mushroom"
# But "black coffee cup" is a black cup.
_UTENSILS = "cup mug pot teapot kettle machine maker table cooker grinder mill shaker bowl plate spoon knife towel"
# Before "orange", these show that it is the fruit, where "block orange" is a block.
_MODIFIERS = "one some this that big large small little tiny ripe unripe fresh rotten whole half cut blood navel toy "
_MODIFIERS += "mandarin sweet juicy round plastic fake left right sliced peeled squeezed mouldy moldy"
_PREPOSITIONS = ("of", "with", "containing")  # a colour after one is of the contents or of a part


def colour_index(word: str) -> int:
    colour = _OTHER_WORDS.get(word, word)
    return COLOURS.index(colour) if colour in COLOURS else NO_COLOUR


def split_colour_word(name: str) -> tuple[int, str]:
    """The name's one colour word, whatever it means there, and the other words."""
    words = name.split()
    return _split(words, [at for at, word in enumerate(words) if colour_index(word) != NO_COLOUR])


@lru_cache(maxsize=4096)
def split_colour(name: str) -> tuple[int, str]:
    """The colour and the kind of "red mug" or "mug red". "orange juice" has no colour, nor has a name with two."""
    words = name.split()
    found = (at for at, word in enumerate(words) if colour_index(word) != NO_COLOUR)
    return _split(words, [at for at in found if not _is_in_noun(words[:at], words[at], words[at + 1 :])])


def _split(words: list[str], colours: Sequence[int]) -> tuple[int, str]:
    if len(colours) != 1 or len(words) == 1:
        return NO_COLOUR, " ".join(words)
    return colour_index(words[colours[0]]), " ".join(words[: colours[0]] + words[colours[0] + 1 :])


def _is_in_noun(before: Sequence[str], colour: str, after: Sequence[str]) -> bool:
    def among(word: str, listed: str) -> bool:
        return any(word in (one, f"{one}s", f"{one}es", f"{one[:-1]}ies") for one in listed.split())

    if any(word in _PREPOSITIONS for word in before):
        return True
    if not after:
        fruit = colour == "orange" and all(word in (*ARTICLES, *_MODIFIERS.split()) for word in before)
        return fruit or before[-1:] == ["earl"]
    if after[1:] and among(after[-1], _UTENSILS):
        return False
    kinds = _KINDS.get(COLOURS[colour_index(colour)], "")
    return among(after[0], kinds) or (len(after) > 1 and among(after[0], _FOODS)) or before[-1:] == ["earl"]


def colour_of(name: str, exceptions: Mapping[str, str]) -> int:
    return colour_index(exceptions[name]) if name in exceptions else split_colour(name)[0]


def kind_of(name: str) -> str:
    return split_colour(without_tag(name))[1]


def plain_name(name: str) -> str:
    """As a text encoder reads it best: PDDL's `mug_red` is "red mug", and "an orange" is "orange"."""
    *others, last = name.split() or [name]
    if last == "orange" and len(others) == 1 and others[0] in ARTICLES:
        return last
    return " ".join([last, *others]) if split_colour(name)[0] == colour_index(last) != NO_COLOUR else name
