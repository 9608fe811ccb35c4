"""How a model finds objects. Its folder stores these; the defaults are those of a newly trained model.

The numbers were chosen on real validation photographs; docs/training.md gives the method.
"""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from phier.core.settings import Settings
from phier.pretrained.backbone import Pretrained

Share = Annotated[float, Field(ge=0, le=1)]
DetectorKind = Literal["trained-masks", "proposals", "zero-shot"]


class Sizing(Settings):
    """What a box's size says of whether it is the named thing."""

    forms: tuple[str, ...] = ()
    size_weight: float = 0.0  # of the log of its area. It prefers a sink to its tap, and makes nothing seen
    filling_bonus: float = 0.0  # if it fills the frame, as a table may and a plate seldom does


class BoxScoring(Settings):
    """A proposed box's score for a name: the detector's logit, plus terms for the backbone and for a colour word."""

    backbone_weight: float = 50.0  # of the backbone's cosine likeness, against 1 for the detector's logit
    colour_weight: float = 2.0  # of the log share of the box that has the named colour
    colour_floor: PositiveFloat = 0.03  # added to that share
    hue_par: PositiveFloat = 0.4  # the share at which a box gains nothing
    grey_par: PositiveFloat = 0.9  # the same for black, white and grey, which much of any room is
    runner_up: NonNegativeFloat = 0.5  # how strongly a colour is discounted in a box where another leads
    seen_score: float = -1.9  # the least score of an object that counts as seen
    seen_slope: PositiveFloat = 1.0  # from a score above that to the logit of the chance that the object is there
    sizing: Sizing = Sizing()
    form_sizings: tuple[Sizing, ...] = ()  # each takes its place for the names of its forms

    def sizing_of(self, form: str) -> tuple[float, float]:
        sizing = next((one for one in self.form_sizings if form in one.forms), self.sizing)
        return sizing.size_weight, sizing.filling_bonus


class Placing(Settings):
    """From a name's scored boxes, where 0 is just seen, to the places that it may mean."""

    boxes: int = Field(24, ge=1, le=1024)  # that compete for a plain name
    places: int = Field(4, ge=1, le=16)  # that a plain name keeps
    same_place: Share = 0.4  # the overlap that joins two boxes
    sharpness: PositiveFloat = 2.0  # boxes' odds are exp(sharpness * score)
    nowhere_score: float = -2.0  # of "not in the picture", which competes with the boxes
    negligible: Share = 0.02  # of the likeliest choice of places, below which a choice is not scored
    same_object: Share = 0.05  # the odds that two names mean one object
    coincident: NonNegativeFloat = 0.35  # masks are one object if centres and spreads differ by less, in spreads
    same_thing: Share = 0.5  # the overlap from which an object and an unnamed thing are one
    same_given: Share = 0.6  # the same for two boxes that the caller gave
    # A further instance scores within `tie` of the best, or else is `strong` and within `margin` of it.
    tie: NonNegativeFloat = 0.5
    strong: NonNegativeFloat = 2.0
    margin: NonNegativeFloat = 2.0
    nested: Share = 0.7  # of the smaller box within the other, from which they are a part and its whole
    nested_opening: Share = 0.7  # the same for what opens: a drawer's front and its tray are boxed apart
    least_part: Share = 0.3  # of a trained mask's largest piece, from which a piece apart from it is a further instance


class Outlining(Settings):
    """A SAM 2 model, which cuts an object's outline out of its box."""

    model: Pretrained
    size: int = Field(512, ge=128, le=1024, multiple_of=32)  # the side of its picture
    always: bool = False  # relations read its outlines in frames with no depth too


class Things(Settings):
    """How all that is in view is found, whether or not a query names it."""

    nouns: tuple[str, ...] = Field(min_length=1)  # a box scores as the one that fits it best
    hue_weight: NonNegativeFloat = 2.7  # of what naming a box's own hue would add: one colour, one thing
    small: Share = 0.125  # of a thing's area, below which a box within it and of its hue may be another thing
    # The chance that a thing is in a box is sigmoid(slope (score - even)).
    slope: PositiveFloat = 0.65
    even: float = 1.4
    most: int = Field(40, ge=1, le=256)


class Finding(Settings):
    detectors: tuple[DetectorKind, ...] = Field(("trained-masks",), min_length=1)  # the first that can takes a name
    segmenter: Literal["box", "colour-cut"] = "box"
    outlining: Outlining | None = None  # null gives instances the segmenter's masks
    colour_outlines: bool = False  # without the outliner's, relations read the segmenter's of what has a colour word
    things: Things | None = None
    zero_shot: Pretrained | None = None  # the zero-shot detector's model
    zero_shot_threshold: float | None = Field(None, gt=0, lt=1)  # null is that of its processor in transformers
    scoring: BoxScoring = BoxScoring()
    placing: Placing = Placing()
    colours: dict[str, str] = Field(default_factory=dict)  # names that have this colour, whatever their words say

    @property
    def takes_any_name(self) -> bool:
        return self.detectors != ("trained-masks",)

    def with_zero_shot(self, model: Pretrained, keeps_proposals: bool) -> Finding:
        """`keeps_proposals` is for the objects whose boxes they were taught."""
        own = [one for one in self.detectors if one == "trained-masks"]
        detectors = (*own, *("proposals",) * keeps_proposals, "zero-shot")
        return self.model_copy(update={"detectors": detectors, "zero_shot": model})

    @model_validator(mode="after")
    def _check_zero_shot(self) -> Finding:
        if ("zero-shot" in self.detectors) != (self.zero_shot is not None):
            raise ValueError("list zero-shot among the detectors exactly if zero_shot names a model")
        return self
