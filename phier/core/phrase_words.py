"""The words of a name that are not its noun. These lists are model-written."""

from __future__ import annotations

LEFT, RIGHT, TOP, BOTTOM, MIDDLE = "left", "right", "top", "bottom", "middle"
NEAREST, FARTHEST, LARGEST, SMALLEST = "nearest", "farthest", "largest", "smallest"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _meanings(table: dict[str, str]) -> dict[str, str]:
    return {words: meaning for meaning, spellings in table.items() for words in spellings.split(", ")}


ORDERS = _meanings(
    {
        LEFT: "left, leftmost, lefthand",
        RIGHT: "right, rightmost, righthand",
        TOP: "top, topmost, upper, uppermost, highest, higher",
        BOTTOM: "bottom, bottommost, lower, lowermost, lowest",
        MIDDLE: "middle, mid, centre, center, central",
        NEAREST: "nearest, nearer, near, closest, closer, front, frontmost",
        FARTHEST: "farthest, furthest, farther, further, far, back, rear, backmost, rearmost",
        LARGEST: "largest, larger, large, biggest, bigger, big",
        SMALLEST: "smallest, smaller, small, littlest, little, tiniest, tiny",
    }
)
# These may fit the only one that is found: they describe it, or a detector misses the small and far ones first.
OF_ONE = _words("small little tiny large big largest biggest near nearest closest")
RELATIONS = _meanings(
    {
        "OnTop": "on, on top of, upon, atop",
        "Inside": "in, inside, inside of, within",
        "Contains": "containing, that contains, which contains",
        "Under": "under, underneath, below",
        "Beneath": "beneath",
        "NextTo": "next to, beside, near, near to, by, close to, adjacent to",
        "Touching": "touching",
        "LeftOf": "left of, to the left of, on the left of",
        "RightOf": "right of, to the right of, on the right of",
        "InFrontOf": "in front of",
        "Behind": "behind",
        "Holding": "holding, that holds, which holds",
    }
)
RESTING = ("sitting", "standing", "lying", "resting", "placed", "stacked", "stored", "located")  # before a relation

# After a noun these name a part of it, as in "table top" and "drawer front".
PARTS = _words("top bottom front back rear")
STACKED = _words("drawer shelf rack door locker compartment bunk block cube button tray")  # `drawer_top` chooses
TOPPED = _words("table desk counter bench work stove cook lap bottle jar pot pan tank bar roof spinning cup mug pen")
# A left hand or shoe is often on the right of the picture.
PAIRED = _words("hand arm leg foot finger eye ear gripper claw shoe boot slipper sandal sneaker sock glove")

FOREIGN_ARTICLES = _words("der die das ein eine el la los las le les il lo un una une de du het een")

# Nouns that only look as if they held such words.
_COMPOUNDS = """top hat, top loader, top soil, top sheet, top coat, bell bottom, round bottom, flat bottom, bottom
bracket, right angle, left handed, right handed, upper arm, lower arm, upper body, middle finger, little finger, big
toe, big mac, center piece, centre piece, center punch, centre punch, front door, back door, front loader, back pack,
back rest, back scratcher, rear view, high chair, low table, walk in, built in, plug in, clip on, roll on, slip on,
carry on, stick on, jack in the box, all in one, on off, in tray, out tray, pull out, take out, pop up, make up, washing
up, hot dog, hot plate, hot sauce, hot water, hot chocolate, hot glue, hot tub, cold brew, cold cuts, dry erase, wet
wipe, wet floor, first aid, open sign, half pipe, salt and pepper, mortar and pestle, mac and cheese, chef's knife,
rubik's cube, whole milk, whole wheat, non stick, dirty clothes, dirty laundry, spare tire, spare tyre, single bed,
double bed"""
COMPOUNDS = tuple(" ".join(one.split()) for one in _COMPOUNDS.split(","))

# What picks out an object by something that is not evaluated.
UNEVALUATED = _words(
    """no not non without except neither nor none never but and or than
    my your his her its our their mine yours own this that these those it them which who whose where here there
    other another same different next last previous former latter only remaining spare extra very most least more less
    some each all both either several many few any every the
    one two three four five six seven eight nine ten eleven twelve dozen single double half
    first second third fourth fifth sixth seventh eighth ninth tenth final
    on in at to by for from into onto off out up down over above across along among amid around against between beyond
    opposite outside toward towards through facing inner outer innermost outermost nearby distant north south east west
    empty full open closed shut ajar lit unlit upright upside sideways fallen overturned held hidden visible missing
    clean dirty wet dry hot cold warm frozen raw ripe unripe fresh stale rotten mouldy moldy broken torn bent burnt
    whole new old used free available correct wrong good bad best worst favourite favorite usual main target
    heavy sharp blunt cheap expensive tall short long wide narrow thick thin high low huge medium deep shallow
    taller shorter longer wider narrower thicker thinner heavier lighter darker brighter newer older cleanest fuller"""
)
# Other words that end in -ed or -est do so too, before a noun. These say only what kind it is, or how it looks.
KINDS = _words(
    """potted stuffed canned bottled boxed packaged tinned baked fried iced dried corrugated padded upholstered knitted
    striped dotted spotted checked checkered chequered patterned coloured colored painted slotted serrated wheeled
    graduated powdered mashed scrambled pickled insulated articulated wired forest harvest armrest footrest headrest"""
)
