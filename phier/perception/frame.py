"""An observation with its features: all that holds before any object is named."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from phier.core.cause import Doubt
from phier.core.observation import Observation
from phier.core.quality import find_flaw
from phier.nn.network import Network, PictureNetwork
from phier.nn.palette import Palette
from phier.perception.cloud import Cloud
from phier.perception.crops import Stored
from phier.perception.runner import Runner, finite
from phier.pretrained.backbone import Features, are_blank, are_grey
from phier.pretrained.owl_vit import OwlVit, Proposals

Value = TypeVar("Value")


class Overview(NamedTuple):
    distance: float  # from the training frames, for a model that reads pictures
    grey: bool
    blank: bool


@dataclass(frozen=True, eq=False)
class Frame:
    """It also serves the models that are adapted from its own, since those share every layer."""

    observation: Observation
    resized: Callable[[], Tensor]  # (1, 3, S, S) uint8, as the backbone gets it
    encoded: Callable[[], Features]  # a batch of one. Each of these is made once, and only if something asks for it
    network: Network
    run: Runner
    stored_proposals: Callable[[OwlVit], Proposals] | None = None  # as from a cache on disk
    stored_crops: Stored | None = None
    _results: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """For work that all names share."""
        if key not in self._results:
            with torch.no_grad():
                self._results[key] = compute()
        result: Value = self._results[key]
        return result

    @property
    def features(self) -> Features:
        return self.encoded()

    @property
    def semantic(self) -> Tensor:
        """(h, w, D): the backbone's patches, of unit length."""
        return self.once("semantic", lambda: self.features.semantic()[0])

    @property
    def pooled(self) -> np.ndarray:
        """(D,)."""
        return self.once("pooled", lambda: finite(self.features.pooled[0]))

    @property
    def maps(self) -> Any:
        encoder = self.network.encoder
        if isinstance(encoder, Palette):
            return self.once("maps", lambda: self.run(encoder.pixel_maps, self.resized()))
        return self.once("maps", lambda: self.run(encoder.frame_maps, self.features))

    @property
    def overview(self) -> Overview:
        return self.once("overview", self._overview)

    @property
    def flaw(self) -> Doubt | None:
        return self.once("flaw", lambda: find_flaw(self.observation.pixels))

    @property
    def cloud(self) -> Cloud | None:
        """None without depth, or if that is all holes."""
        return self.once("cloud", self._cloud)

    def given(self, observation: Observation) -> Frame:
        """For the same upright picture with other objects, depth or up. The features are kept."""
        results = self._results if observation.has_geometry_of(self.observation) else {}
        return replace(self, observation=replace(observation, source=self.observation.source), _results=results)

    def proposals(self, detector: OwlVit) -> Proposals:
        if self.stored_proposals:
            return self.stored_proposals(detector)
        return self.run(detector.propose, detector.resized(self.observation.pixels))

    def _cloud(self) -> Cloud | None:
        depth, intrinsics = self.observation.depth, self.observation.intrinsics
        return None if depth is None or intrinsics is None else Cloud.of(depth, intrinsics, self.observation.up)

    def _overview(self) -> Overview:
        network, pixels, distance = self.network, self.resized(), 0.0
        if isinstance(network, PictureNetwork):
            distance = float(finite(network.frame_distance(self.features.pooled))[0])
        return Overview(distance, bool(are_grey(pixels)), bool(are_blank(pixels)))
