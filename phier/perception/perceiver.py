"""From an observation to a scene, with one model's networks and settings."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

import torch
from torch import Tensor

from phier.core.errors import RequestError
from phier.core.observation import Observation, Region
from phier.nn.network import Network
from phier.perception.crops import Crops
from phier.perception.detect import Detector, GivenObjects
from phier.perception.forms import Forms
from phier.perception.frame import Frame
from phier.perception.outliner import Outliner
from phier.perception.runner import Runner
from phier.perception.scene import Scene
from phier.perception.settings import Finding
from phier.pretrained.backbone import Backbone, Features, resize
from phier.pretrained.vit import ImageEncoder


@dataclass
class Perceiver:
    backbone: Backbone
    network: Network
    finding: Finding
    detectors: dict[str, Detector]  # by kind, in the order in which they are offered a name
    spelt: Callable[[Sequence[str]], tuple[str, ...]]  # names, as the model's vocabulary spells them
    forms: Forms | None
    outliner: Outliner | None
    learner: Callable[[], ImageEncoder] | None  # loads the encoder from whose features states are learned
    runner: Runner = field(default_factory=Runner)

    def frame(self, observation: Observation) -> Frame:
        """Its backbone pass is put off until something needs the features."""
        size, device = self.backbone.preprocessing.size, self.backbone.device  # so one graph serves all pictures
        resized = cache(lambda: resize(observation.pixels, size, device)[None])
        return Frame(observation, resized, cache(lambda: self.features(resized())), self.network, self.runner)

    @torch.no_grad()
    def features(self, resized: Tensor) -> Features:
        return self.runner(self.backbone.encode_images, resized)

    def scene(self, frame: Frame, first: Sequence[Detector] = (), crops: Crops | None = None) -> Scene:
        """The detectors in `first` are offered each name before any other. `crops` may hold those of earlier frames."""
        crops = crops or Crops(self.backbone, self.learner, frame.stored_crops)
        return Scene(frame, (*first, *self.detectors_for(frame)), self.finding, self.outliner, crops)

    def crops(self) -> Crops:
        return Crops(self.backbone, self.learner)

    def detectors_for(self, frame: Frame) -> tuple[Detector, ...]:
        regions: dict[str, tuple[Region, ...]] = {}
        for name, some in frame.observation.objects.items():
            (name,) = self.spelt([name])
            regions[name] = (*regions.get(name, ()), *some)
        if regions and not self.network.encoder.reads_masks:
            raise RequestError("this model's encoder reads no masks, and so takes no objects. Use another model")
        return GivenObjects(regions), *self.detectors.values()
