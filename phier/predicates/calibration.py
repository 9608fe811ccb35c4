"""From a logit to a probability, and from a probability to TRUE, FALSE or UNKNOWN."""

from __future__ import annotations

from collections.abc import Iterable

from pydantic import Field, PositiveFloat

from phier.core.answer import Truth
from phier.core.settings import Settings


class Band(Settings):
    """Probabilities between the two limits are UNKNOWN."""

    false_below: float = Field(0.1, ge=0, le=0.5)
    true_above: float = Field(0.9, ge=0.5, le=1)

    def truth(self, probability: float) -> Truth:
        if probability > self.true_above:
            return Truth.TRUE
        return Truth.FALSE if probability < self.false_below else Truth.UNKNOWN


class Judging(Settings):
    """Where a model's scores may count as answers."""

    head_takes_any_object: bool = False  # if not, a predicate holds only for the objects that it was trained with
    answers_unfamiliar_frames: bool = False
    reads_names: bool = True  # if not, all the words of a name such as "left cup" go to the detector
    # The fitted bands hold for frames like the training frames. This one, chosen on real photographs, serves the rest.
    band: Band = Band(false_below=0.15, true_above=0.85)


class Calibration(Settings):
    """Fitted on validation frames."""

    temperature: PositiveFloat = 1.0  # probability = sigmoid(logit / temperature)
    # By trained predicate: one band for all would let the easy predicates hide a hard one's wrong answers.
    bands: dict[str, Band] = Field(default_factory=dict)
    # Cosine distance of a frame's pooled feature from the training frames', past which the frame is unfamiliar.
    # The trained masks and the fitted bands are then not used.
    max_frame_distance: float = Field(2.0, ge=0, le=2)
    object_distances: dict[str, float] = Field(default_factory=dict)  # tighter limits, for objects named by colour
    needs_colour: bool = False  # no training frame was grey, so a grey frame is not answered
    leniency: dict[str, float] = Field(default_factory=dict)  # by object: what `adapt` adds to the detector's scores

    def limit(self, names: Iterable[str] = ()) -> float:
        """The distance up to which a frame is like the training frames, and like those of each of these objects."""
        return min([self.max_frame_distance, *(self.object_distances.get(name, 2.0) for name in names)])
