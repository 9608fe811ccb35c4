"""From a logit to a probability, and from a probability to TRUE, FALSE or UNKNOWN."""

from __future__ import annotations

from pydantic import Field, PositiveFloat

from phier.answer import Truth
from phier.settings import Settings


class Calibration(Settings):
    """Fitted on validation frames."""

    temperature: PositiveFloat = 1.0  # probability = sigmoid(logit / temperature)
    true_above: float = Field(0.9, ge=0.5, le=1)  # the band between these two is UNKNOWN
    false_below: float = Field(0.1, ge=0, le=0.5)
    # Cosine distance of a frame's pooled feature from the training frames' mean, past which nothing is answered.
    max_frame_distance: float = Field(2.0, ge=0, le=2)

    def truth(self, probability: float) -> Truth:
        if probability > self.true_above:
            return Truth.TRUE
        return Truth.FALSE if probability < self.false_below else Truth.UNKNOWN
