"""How a name is read, before any picture is."""

import pytest

from phier.core.names import plain_name
from phier.core.phrases import Reader
from phier.core.query import parse_query, parse_term

READER = Reader(["object 2", "left bin"], ["bowl.n.01 1", "tasse rot"], {"above": "Above"}, plain_name, lambda _: False)


def told(phrase):
    anchor = phrase.anchor and f"{phrase.relation}({told(phrase.anchor)})"
    return ", ".join(filter(None, (str(phrase.term), *phrase.orders, anchor, *phrase.given, phrase.fault)))


@pytest.mark.parametrize(
    ("names", "meaning"),
    [
        ("mug.n.04_1; mug_n_04_2; 025_mug; Mug|+01.2|+00.9|-02.3; Mug_bar__minus_01_dot_20; mug2; the mug", "mug"),
        ("003_cracker_box; CrackerBox|-01.2|+00.9|-02.3", "cracker box"),
        ("051_large_clamp", "large clamp"),
        ("left cup; leftmost cup; the far left-hand cup; left-most cup; cup on the left; cup_left", "cup, left"),
        ("top drawer; upper drawer; drawer_top; drawer at the top; topmost_drawer.n.01_1", "drawer, top"),
        ("left red mug; red left mug; mug_red_left; red mug on the left side", "red mug, left"),
        ("the left orange", "orange, left"),
        ("top left drawer; drawer at the top left", "drawer, top, left"),
        ("closest cup; cup in front", "cup, nearest"),
        ("biggest top hat", "top hat, largest"),
        ("cup on the plate; cup_on_plate; a cup that is on top of a plate", "cup, OnTop(any plate)"),
        ("every cup in the top drawer", "every cup, Inside(drawer, top)"),
        ("cup on the left of the plate", "cup, LeftOf(any plate)"),
        ("cup on the left on plate#2", "cup, left, OnTop(plate#2)"),
        ("lamp above every table", "lamp, Above(every table)"),
        ("the left bin", "left bin"),
        ("largest left bin", "left bin, largest"),
        ("cup in the left bin", "cup, Inside(any left bin)"),
        ("left bowl", "bowl, left, bowl.n.01 1"),
    ],
)
def test_meanings(names, meaning):
    assert {told(READER.read(parse_term(name))) for name in names.split("; ")} == {meaning}


def test_nouns_stay_whole():
    names = "table top; bottle of water; top hat; cup with handle; drawer front; hot dog; walk in closet; potted plant"
    names += "; t shirt; spatula; colander; pipette; countertop; cola; usb cable"
    names += "; object 2; left bin; bowl.n.01 1; tasse rot"
    assert [told(READER.read(name)) for name in names.split("; ")] == names.split("; ")


def test_what_is_not_understood():
    names = "second cup; 2nd cup; my cup; john's cup; the other cup; empty cup; chipped cup; tallest cup; two cups"
    names += "; cup not on the plate; non-red cup; cup without handle; cup and plate; cup over plate; lid of the pot"
    names += "; cup nearest the plate; box top; left hand; left; cup on; object 3; bowl.n.01_2; cup in the other bin"
    names += "; Tasse; taza; xqzv; die Dose; 杯子; чашка; cup on the Tisch; cup in box in box in box in box"
    assert [name for name in names.split("; ") if not READER.read(parse_term(name)).fault] == []


def test_ids_that_differ_in_a_sign_are_two_objects():
    fact = parse_query("(next-to Mug|+01.2|-02.3 Mug|+01.2|+02.3)").fact
    assert fact.key[1] != fact.key[2]
    assert parse_query(str(fact)).fact.arguments == fact.arguments == ("mug|+01.2|-02.3", "mug|+01.2|+02.3")
