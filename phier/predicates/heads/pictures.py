"""The head of a model from `phier train`, which reads the picture under its objects' masks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phier.core.instance import Group, Instance
from phier.core.memo import once
from phier.nn.encoder import NO_ARGUMENT, Encoder, Objects, Questions
from phier.nn.head import PredicateHead
from phier.nn.network import Network, PictureNetwork
from phier.perception.runner import finite
from phier.perception.scene import Scene
from phier.predicates.calibration import Band
from phier.predicates.heads.head import CHUNK, Head, State
from phier.predicates.model_info import ModelInfo


class PictureHead(Head):
    def __init__(self, info: ModelInfo, network: PictureNetwork) -> None:
        super().__init__(info)
        self._network, self._texts = network, dict(zip(info.vocabulary.objects, network.object_texts, strict=True))

    def placed(self, scene: Scene, states: Sequence[State]) -> list[float]:
        return list((self._classified(scene, states) / self.info.calibration.temperature).tolist())

    def band(self, scene: Scene, state: State, places: Group) -> Band:
        """The fitted one holds for frames like the training frames."""
        fitted = self.is_familiar(scene, (one.name for one in state.objects))
        return (fitted and self.info.calibration.bands.get(state.predicate)) or self.info.judging.band

    @torch.no_grad()
    def descriptions(self, scene: Scene, groups: Sequence[Group]) -> list[Tensor]:
        def compute(new: list[Group]) -> Iterator[Tensor]:
            objects, rows = self._objects(scene, [one for group in new for one in group])
            table = torch.tensor(
                [(*map(rows.get, group), NO_ARGUMENT)[:2] for group in new], device=self._network.device
            )
            fixed = self._network.encoder, run.padded(objects), run.static
            for chunk in table.split(CHUNK):
                yield from run.over(_describe_groups, *fixed, rows=(chunk[None],))[0]

        run = scene.frame.run
        return once(scene.kept((self, "descriptions")), groups, compute)

    @torch.no_grad()
    def appearance(self, scene: Scene, objects: Group) -> np.ndarray:
        described, rows = self._objects(scene, objects)
        return finite(described.appearance[0, [rows[one] for one in objects]].flatten())

    def layers(self, network: Network) -> PredicateHead:
        return self._network.head

    def is_familiar(self, scene: Scene, names: Iterable[str] = ()) -> bool:
        return scene.frame.overview.distance <= self.info.calibration.limit(names)

    def knows_looks(self, scene: Scene, name: str) -> bool:
        return self.is_familiar(scene, [name])

    def _objects(self, scene: Scene, instances: Sequence[Instance]) -> tuple[Objects, dict[Instance, int]]:
        """A batch of one, and each instance's row in it. It costs the frame's backbone pass."""
        rows, kept = scene.kept((self, "rows")), scene.kept((self, "objects"))
        if new := [one for one in dict.fromkeys(instances) if one not in rows]:
            unnamed, frame = torch.zeros_like(self._network.object_texts[0]), scene.frame
            masks = torch.stack([scene.figure(one).mask_logits for one in new])
            texts = torch.stack([self._texts.get(one.name, unnamed) for one in new])
            more = frame.run.over(_describe_objects, self._network.encoder, frame.maps, rows=(masks[None], texts[None]))
            kept[Objects] = kept[Objects].extended(more) if rows else more
            rows.update({one: row for row, one in enumerate(new, len(rows))})
        return kept[Objects], rows


def _describe_objects(encoder: Encoder[Any, Any], maps: Any, masks: Tensor, texts: Tensor) -> Objects:
    objects: Objects = encoder.describe(maps, masks, torch.zeros_like(masks[..., 0, 0]), texts)
    return objects


def _describe_groups(encoder: Encoder[Any, Any], objects: Objects, static: bool, arguments: Tensor) -> Tensor:
    zeros = torch.zeros_like(arguments[0, :, 0])
    described: Tensor = encoder(objects, Questions(zeros, arguments[0], zeros, static=static))
    return described[None]
