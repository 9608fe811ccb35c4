"""How a model finds objects. Its folder stores these; the defaults are those of a newly trained model."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from phier.core.settings import Settings
from phier.pretrained.backbone import Pretrained
from phier.pretrained.vit import LEARNER

Share = Annotated[float, Field(ge=0, le=1)]
DetectorKind = Literal["trained-masks", "proposals", "zero-shot"]


class Colouring(Settings):
    """How the share of a box that has a colour is measured."""

    colour_floor: PositiveFloat = 0.03  # added to that share
    hue_par: PositiveFloat = 0.4  # the share that says nothing
    grey_par: PositiveFloat = 0.9  # the same for black, white and grey, which much of any room is
    runner_up: NonNegativeFloat = 0.5  # how strongly a colour is discounted in a box where another leads


class Weights(Settings):
    """A box's log odds of being the named thing, against that thing's being absent, are linear in these inputs."""

    detector: float = 0.9  # its logit
    share: float = 0.8  # the log of the name's share of the box, among all the nouns
    enclosed: float = -0.45  # by how much the name fits a box around this one better, unless a colour bounds it
    colour: float = 1.2  # the log of the share of the box that has the name's colour
    coloured: float = 1.4  # 1 if the name has a colour
    area: float = -2.9  # as a share of the picture
    spread: float = 3.3  # the same again, if the name is that of a surface, such as a table or the floor
    edges: float = 0.15  # how many of the picture's it touches
    bias: float = 2.4


class Odds(Settings):
    """From the log odds of a name's places to the logits that it is in view, and that each place is right."""

    present_slope: PositiveFloat = 0.95  # of all the places together
    present_bias: float = -0.35
    box_slope: NonNegativeFloat = 0.75  # of one place
    behind_slope: NonNegativeFloat = 0.3  # of that less the best place's
    box_bias: float = -1.1
    # Of the chance of being in view: where Visible turns FALSE, and TRUE.
    absent_below: float = Field(0.015, gt=0, le=0.5)
    present_above: float = Field(0.6, ge=0.5, lt=1)
    further: Share = 0.4  # the chance of being right, from which a further place is an instance
    further_there: Share = 0.67  # how often there is then a further one, whether or not that box is right
    doubtful: Share = 0.15  # the chance from which a name that is not Visible, or a further place of one, still counts


class Chances(Settings):
    """`phier fit seeing` fits the weights and the odds."""

    nouns: tuple[str, ...] = Field(min_length=1)  # with which a name competes for each box
    backbone_weight: float = 75.0  # in that contest, of the backbone's cosine against 1 for the detector's logit
    weights: Weights = Weights()
    odds: Odds = Odds()


class Lessons(Settings):
    """The objects that `adapt` taught from their boxes."""

    names: tuple[str, ...] = ()
    shared: tuple[tuple[str, str], ...] = ()  # pairs of names that some box had both
    detector: DetectorKind  # whose boxes and features they were taught on
    learner: Pretrained = LEARNER
    odds: Odds = Odds(present_slope=1.0, present_bias=0.7, box_slope=1.0, behind_slope=0.0, box_bias=0.0, further=0.5)

    def are_rivals(self, first: str, second: str) -> bool:
        """Whether no one thing has both names, as it may have `cup` and `red cup`."""
        pairs = (first, second), (second, first)
        return not any(pair in self.shared or f" {pair[0]}".endswith(f" {pair[1]}") for pair in pairs)


class Sizing(Settings):
    forms: tuple[str, ...] = ()
    size_weight: float = 0.0  # of the log of a box's area
    filling_bonus: float = 0.0  # if it fills the frame


class BoxScoring(Settings):
    """What formats 1 and 2 have in place of `Chances`."""

    backbone_weight: float = 50.0  # of the backbone's cosine likeness, against 1 for the detector's logit
    colour_weight: float = 2.0  # of the log share of the box that has the named colour
    seen_score: float = -1.9  # the least score of an object that counts as seen
    seen_slope: PositiveFloat = 1.0  # from a score above that to the logit of the chance that the object is there
    sizing: Sizing = Sizing()
    form_sizings: tuple[Sizing, ...] = ()  # each takes its place for the names of its forms
    # A further instance scores within `tie` of the best, or else is `strong` and within `margin` of it.
    tie: NonNegativeFloat = 0.5
    strong: NonNegativeFloat = 2.0
    margin: NonNegativeFloat = 2.0

    def sizing_of(self, form: str) -> tuple[float, float]:
        sizing = next((one for one in self.form_sizings if form in one.forms), self.sizing)
        return sizing.size_weight, sizing.filling_bonus


class Placing(Settings):
    """From a name's scored boxes to the places that it may mean."""

    boxes: int = Field(24, ge=1, le=1024)  # that compete for a plain name
    places: int = Field(4, ge=1, le=16)  # that a plain name keeps
    same_place: Share = 0.4  # the overlap that joins two boxes
    sharpness: PositiveFloat = 2.5  # boxes' odds are exp(sharpness * score)
    nowhere_score: float = -6.0  # of "not in the picture", which competes with the boxes
    negligible: Share = 0.02  # of the likeliest choice of places, below which a choice is not scored
    same_object: Share = 0.05  # the odds that two names mean one object
    coincident: NonNegativeFloat = 0.35  # masks are one object if centres and spreads differ by less, in spreads
    same_thing: Share = 0.5  # the overlap from which an object and an unnamed thing are one
    same_given: Share = 0.6  # the same for two boxes that the caller gave
    nested: Share = 0.7  # of the smaller box within the other, from which they are a part and its whole
    least_part: Share = 0.3  # of a trained mask's largest piece, from which a piece apart from it is a further instance


class Outlining(Settings):
    """A SAM 2 model, which cuts an object's outline out of its box."""

    model: Pretrained
    size: int = Field(512, ge=128, le=1024, multiple_of=32)  # the side of its picture
    always: bool = False  # relations read its outlines in frames with no depth too


class Things(Settings):
    """How all that is in view is found, whether or not a query names it."""

    nouns: tuple[str, ...] = Field(min_length=1)  # a box scores as the one that fits it best
    backbone_weight: float = 50.0  # of the backbone's cosine, against 1 for the detector's logit
    hue_weight: NonNegativeFloat = 5.4  # of the log of its leading hue's share: one colour, one thing
    small: Share = 0.125  # of a thing's area, below which a box within it and of its hue may be another thing
    # The chance that a thing is in a box is sigmoid(slope (score - even)).
    slope: PositiveFloat = 0.65
    even: float = -0.45
    most: int = Field(40, ge=1, le=256)
    arm_margin: NonNegativeFloat = 1.0  # below the frame's best score for a gripper, within which a box may be an arm


class Finding(Settings):
    detectors: tuple[DetectorKind, ...] = Field(("trained-masks",), min_length=1)  # the first that can takes a name
    segmenter: Literal["box", "colour-cut"] = "box"
    outlining: Outlining | None = None  # null gives instances the segmenter's masks
    colour_outlines: bool = False  # without the outliner's, relations read the segmenter's of what has a colour word
    things: Things | None = None
    zero_shot: Pretrained | None = None  # the zero-shot detector's model
    zero_shot_threshold: float | None = Field(None, gt=0, lt=1)  # null is that of its processor in transformers
    colouring: Colouring = Colouring()
    chances: Chances | None = None
    scoring: BoxScoring | None = None
    lessons: Lessons | None = None
    placing: Placing = Placing()
    colours: dict[str, str] = Field(default_factory=dict)  # names that have this colour, whatever their words say

    @property
    def takes_any_name(self) -> bool:
        return self.detectors != ("trained-masks",)

    @property
    def absent_below(self) -> float:
        """The chance of being in view, below which a name is surely not."""
        return self.chances.odds.absent_below if self.chances else 0.5

    @property
    def present_above(self) -> float:
        return self.chances.odds.present_above if self.chances else 0.5

    def with_zero_shot(self, model: Pretrained, keeps_proposals: bool) -> Finding:
        """`keeps_proposals` is for the objects whose boxes formats 1 and 2 taught them."""
        own = [one for one in self.detectors if one == "trained-masks"]
        detectors = (*own, *("proposals",) * keeps_proposals, "zero-shot")
        return self.model_copy(update={"detectors": detectors, "zero_shot": model})

    @model_validator(mode="after")
    def _check_detectors(self) -> Finding:
        if ("zero-shot" in self.detectors) != (self.zero_shot is not None):
            raise ValueError("list zero-shot among the detectors exactly if zero_shot names a model")
        if self.takes_any_name and (self.chances is None) == (self.scoring is None):
            raise ValueError("a model that finds any name needs either chances or scoring")
        return self
