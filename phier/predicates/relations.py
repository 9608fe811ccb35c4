"""The settings of a head that reads shapes. They were chosen on real validation photographs."""

from __future__ import annotations

from pydantic import Field, NonNegativeFloat, PositiveFloat

from phier.core.settings import Settings
from phier.perception.forms import Forms
from phier.perception.settings import Share
from phier.predicates.calibration import Band

ON_TOP, INSIDE, TOUCHING, IN_FRONT = "OnTop", "Inside", "Touching", "InFrontOf"
CLEAR, LIFTED, HOLDING = "Clear", "Lifted", "Holding"  # which follow from those, among all the things in view
RESTING = (ON_TOP, "Stacked")
CONTACTS = (*RESTING, INSIDE, "Beneath")  # which two boxes seldom fit by chance


class Support(Settings):
    """How the other things in view bear on what rests on what."""

    reach: NonNegativeFloat = 0.5  # of the smaller box's size: the gap up to which two things may touch
    part: Share = 0.5  # of a found thing's box within an object's, from which it is a part of that
    discount: float = 4.0  # in Clear, from the logit that a thing rests on the object, times the doubt of that thing
    unnoticed: Share = 0.12  # the chance that furniture carries something that is too small or faint to be found
    unseen: Share = 0.4  # the best guess at Clear and Lifted, where the picture shows nothing for or against
    edge: Share = 0.01  # of the picture: how near to its edge a box counts as cut off
    cut_off: float = 1.0  # the best guess, as a logit, that what is nowhere rests on or carries what is cut off there
    least_width: NonNegativeFloat = 16.0  # in pixels, of a top that can be called clear
    grasp: Share = 0.3  # of a held thing's size: how far above or below it an arm's box may end, and how much narrower
    widest_arm: PositiveFloat = 4.0  # in widths of what it holds
    shortest_arm: NonNegativeFloat = 0.75  # its height, in its own widths
    band: Band = Band(false_below=0.25, true_above=0.85)  # of Clear, Lifted and Holding


class Relations(Settings):
    """What `phier fit relations` made."""

    predicates: tuple[str, ...]  # of two objects, that the head was trained on
    forms: Forms
    temperature: PositiveFloat = 1.0
    band: Band = Band(false_below=0.15, true_above=0.75)
    # Where a camera's depth fails, colour alone answers only outside this band.
    colour_band: Band = Band(false_below=0.02, true_above=0.95)
    # Without depth, a thing is not said to rest on another while it has this chance of standing behind that.
    behind: Share = 0.25
    # Nor, by its box alone, while it is wider by this share than an upright thing.
    overhang: NonNegativeFloat = 0.1
    # Predicates that are never both so, though two boxes can fit both.
    rivals: dict[str, str] = Field(default_factory=lambda: {ON_TOP: "Beneath", "Beneath": ON_TOP})
    support: Support | None = None  # null judges each pair alone, and has no Clear, Lifted or Holding of its own


class HeadShares(Settings):
    """Of a format 2 model: the picture head's share of a relation's logit, without depth."""

    new: tuple[str, ...] = ()  # the relations that the picture head was not trained on
    familiar_share: Share = 1.0  # in frames like its training frames
    kind_shares: dict[str, Share] = Field(default_factory=dict)  # in others, by the kind of the first object
