"""Whether a word is English. A detector boxes something for any letters, so it cannot tell."""

from __future__ import annotations

from functools import cache, lru_cache

from spellchecker import SpellChecker

SHORT = 5  # letters. A rare word of no more is most often another language's, as "tasse" is
COMMON = 300  # uses in the list's corpus, from which a short word may be half of a compound
# What the list lacks or has as rare: abbreviations, British spellings, newer things and brands. Model-written.
_UNLISTED = """tv pc cd dvd usb hdmi pcb lcd led rfid qr sd ssd cpu gpu pvc ppe pcr cnc agv bbq wc rgb rgbd 3d mp3 aa
aaa wifi lidar cobot webcam earbud effector petri sippy moka aluminium colour coloured mould fibre litre metre centre
tyre sulphur jewellery pyjama yoghurt chilli draught cosy pringles nespresso nutella cheez rubik rubiks duplo xbox
playstation airpod macbook roomba eppendorf kinect realsense franka kuka cola fanta yoyo spork hasp plier torx gopro
vga dvi aux lipo"""
UNLISTED = frozenset(_UNLISTED.split())


@cache
def _uses() -> dict[str, int]:
    """How often each word was met, beyond the least, which is what the list gives a word of dictionaries alone."""
    counts = SpellChecker(language="en").word_frequency.dictionary
    least = min(counts.values())
    return {word: count - least for word, count in counts.items()}


@lru_cache(maxsize=4096)
def is_english(word: str) -> bool:
    """In lower case. Two words that are run together count, as in "countertop"."""
    cuts = range(3, len(word) - 2)
    return _is_listed(word, 1) or any(_is_listed(word[:at], COMMON) and _is_listed(word[at:], COMMON) for at in cuts)


def _is_listed(word: str, uses: int) -> bool:
    """`uses` are needed of a short word only."""
    if word in UNLISTED or word.removesuffix("s") in UNLISTED:
        return True
    return _uses().get(word, -1) >= (uses if len(word) <= SHORT else 0)
