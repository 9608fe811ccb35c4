"""What a model's description says of a taught predicate."""

from __future__ import annotations

from phier.core.settings import Settings
from phier.predicates.calibration import Band
from phier.predicates.states import Wording
from phier.predicates.vocabulary import Signature


class ReadoutInfo(Settings):
    signature: Signature
    cues: tuple[str, ...]
    leave_one_out: float  # balanced accuracy
    doubt: str = ""  # why its answers stay UNKNOWN, if they do
    used: bool = True  # if not, the model answers as it did before, and only keeps the examples for a later lesson
    sharpness: tuple[float, float] = (1.0, 1.0)  # of stored rules
    band: Band = Band()
    crop: bool = False  # whether its examples have the look CROP
    wording: Wording | None = None  # the words whose lead ends that look
