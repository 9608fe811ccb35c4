"""All that is known of a model besides its weights."""

from __future__ import annotations

from typing import Any

from pydantic import Field, model_validator

from phier.core.settings import Settings
from phier.nn.network import Architecture
from phier.perception.settings import Finding
from phier.predicates.calibration import Calibration, Judging
from phier.predicates.certificate import Certificate, TaughtFrom
from phier.predicates.hierarchy import Hierarchy
from phier.predicates.readout_info import ReadoutInfo
from phier.predicates.relations import HeadShares, Relations
from phier.predicates.states import States
from phier.predicates.vocabulary import Vocabulary
from phier.pretrained.backbone import Preprocessing, Pretrained


class ModelInfo(Settings):
    backbone: Pretrained
    predicate_encoder: Pretrained
    preprocessing: Preprocessing
    architecture: Architecture
    vocabulary: Vocabulary
    hierarchy: Hierarchy
    finding: Finding
    judging: Judging
    calibration: Calibration = Calibration()
    relations: Relations | None = None
    two_heads: HeadShares | None = None
    states: States | None = None
    readouts: tuple[ReadoutInfo, ...] = ()  # what `adapt` added
    taught_from: TaughtFrom = TaughtFrom()
    certificate: Certificate | None = None
    training: dict[str, Any] = Field(default_factory=dict)  # how the model was made; for people to read

    @model_validator(mode="after")
    def _check_parts(self) -> ModelInfo:
        if "proposals" in self.finding.detectors and self.architecture.detector is None:
            raise ValueError("the detector `proposals` needs architecture.detector")
        finding, encoder = self.finding, self.architecture.encoder
        if (finding.takes_any_name or finding.segmenter != "box") and encoder not in ("open", "shapes"):
            raise ValueError("any detector but `trained-masks`, and any segmenter but `box`, needs the open encoder")
        if encoder == "shapes" and (self.relations is None or "trained-masks" in finding.detectors):
            raise ValueError("the shapes encoder needs relations, and has no trained masks")
        if self.two_heads and not self.relations:
            raise ValueError("two_heads needs relations")
        if finding.things and not (self.architecture.detector and self.relations):
            raise ValueError("finding.things needs architecture.detector and relations")
        if self.architecture.lessons[0] != len(finding.lessons.names if finding.lessons else ()):
            raise ValueError("architecture.lessons must count the names under finding.lessons")
        if self.architecture.forms != (len(self.relations.forms.forms) if self.relations else 0):
            raise ValueError("architecture.forms must be the number of forms under relations")
        return self
