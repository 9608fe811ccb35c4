"""What an episode uses of a rig, in one process: a model's streams stand in for the node."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, MutableMapping, Sequence
from typing import Any

import numpy as np

from phier.planning.expectations import Check
from phier.planning.grounding import Grounder
from phier.predicates.decide.fuse import fuse
from phier.pretrained.backbone import Features
from phier.pretrained.vit import ImageEncoder
from phier.runtime.model import Model
from phier_ros.client import Reply

ACTION_SECONDS, CALL_SECONDS = 3.0, 0.4  # by the streams' clock
PASSES: MutableMapping[str, Any] = {}


class DirectRig:
    """Its own cameras and client."""

    def __init__(self, model: Model, cameras: int = 1) -> None:
        self.cameras = self.client = self
        self._streams, self._time = [model.stream() for _ in range(cameras)], 0.0

    def show(self, pictures: Sequence[np.ndarray]) -> None:
        self._pictures, self._time = pictures, self._time + ACTION_SECONDS

    def now(self) -> float:
        return self._time

    def ask(self, queries: list[str], *_: object, recall: bool = False) -> Reply:
        self._time += CALL_SECONDS
        views = (one.look(picture, time=self._time) for one, picture in zip(self._streams, self._pictures, strict=True))
        return Reply(tuple(fuse([view.recall(queries) if recall else view.ask(queries) for view in views])))

    def recall(self, queries: list[str], *_: object) -> Reply:
        return self.ask(queries, recall=True)

    def check_before(self, grounder: Grounder, action: str, timeout: float, recall: bool) -> Check:
        before = grounder.expectations(action).before
        return before.check(self.ask(before.asked, recall=recall))

    def check_after(self, grounder: Grounder, action: str, timeout: float) -> Check:
        after = grounder.expectations(action).after
        return after.check(self.ask(after.asked))


def remember_passes(model: Model) -> None:
    """An image that is the same to the last bit is encoded once, for this model and those adapted from it."""

    def remembering(run: Callable[..., Any]) -> Callable[..., Any]:
        def once(*arguments: Any) -> Any:
            key = f"{run.__name__} {hashlib.sha256(arguments[-1].cpu().numpy().tobytes()).hexdigest()}"
            if key not in PASSES:
                PASSES[key] = run(*arguments)
            return PASSES[key]

        return once

    assert model.parts.lexicon
    detector, encode = model.parts.lexicon.detector, remembering(model.backbone.encode_images)
    vars(model.backbone)["encode_images"] = lambda pixels: Features.join(list(map(encode, pixels.split(1))))
    for owner, method in ((detector, "propose"), (ImageEncoder, "patch_grid"), (ImageEncoder, "mean_patches")):
        setattr(owner, method, remembering(getattr(owner, method)))
