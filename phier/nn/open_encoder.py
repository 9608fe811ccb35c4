"""The `open` object-centric encoder, for any camera and any object.

Like the `shared` encoder it keeps a mask for each argument. It measures a pair in the objects' own sizes, not the
frame's, and it does not care whether a trained name or a detector's box gave a mask.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from phier.nn.encoder import (
    GEOMETRY_WIDTH,
    NO_ARGUMENT,
    SCENE_WIDTH,
    Encoder,
    Objects,
    Questions,
    mask_geometry,
    mask_weights,
    masked_mean,
    sample,
    window,
)
from phier.nn.open_grounding import APPEARANCE_WIDTH, OpenGrounder, OpenMaps
from phier.nn.palette import CONTEXT_WIDTH
from phier.pretrained.backbone import Features

OBJECT_WIDTH = 128
# Windows around an object: points along a side, and radius in the mask's spreads. A box's edge is at 1.7.
CLOSE, WIDE, SURROUNDINGS = (12, 3.0), (7, 7.0), (5, 3.4)
WINDOW_POINTS = CLOSE[0] ** 2 + WIDE[0] ** 2
PLACE_WIDTH = GEOMETRY_WIDTH + 7


@dataclass(frozen=True)
class OpenObjects(Objects):
    masks: Tensor  # (B, K, G, G) in 0..1
    presence: Tensor  # (B, K, 1): 0 for an empty mask, whose geometry means nothing
    grid: Tensor  # (B, K, WINDOW_POINTS, 2): where the object's windows sample
    own: Tensor  # (B, K, WINDOW_POINTS + PLACE_WIDTH): its own mask there, and its place in the frame
    embedding: Tensor  # (B, K, OBJECT_WIDTH)


def _layer(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.GELU())


class OpenEncoder(Encoder[OpenMaps, OpenObjects]):
    def __init__(self, name_mean: Tensor, appearance_dropout: float) -> None:
        super().__init__()
        self.grounder = OpenGrounder(name_mean)
        self.appearance_dropout = appearance_dropout
        self.from_context = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(CONTEXT_WIDTH * SURROUNDINGS[0] ** 2, OBJECT_WIDTH)
        )
        self.from_appearance = _layer(APPEARANCE_WIDTH, OBJECT_WIDTH)
        self.from_mask = nn.Linear(WINDOW_POINTS + PLACE_WIDTH, OBJECT_WIDTH)
        self.object = nn.Sequential(nn.LayerNorm(OBJECT_WIDTH), nn.GELU(), _layer(OBJECT_WIDTH, OBJECT_WIDTH))
        self.alone = nn.Linear(OBJECT_WIDTH, SCENE_WIDTH)
        self.from_objects = nn.Linear(2 * OBJECT_WIDTH, SCENE_WIDTH, bias=False)
        self.from_windows = _layer(4 * WINDOW_POINTS + 2 * PLACE_WIDTH, 160)
        self.from_offsets = _layer(12, 96)
        self.relation = nn.Linear(160 + 96, SCENE_WIDTH)
        self.scene = nn.Sequential(nn.LayerNorm(SCENE_WIDTH), nn.GELU())

    def frame_maps(self, features: Features) -> OpenMaps:
        return self.grounder.frame_maps(features)

    def named_masks(self, maps: OpenMaps, names: Tensor) -> Tensor:
        return self.grounder.named_masks(maps, names)

    def seen_logits(self, mask_logits: Tensor) -> Tensor:
        return self.grounder.seen_logits(mask_logits)

    def colour_shares(self, maps: OpenMaps, mask_logits: Tensor) -> Tensor:
        return self.grounder.colour_shares(maps, mask_logits)

    def boxed_masks(self, maps: OpenMaps, boxes: Tensor, colours: Tensor) -> Tensor:
        return self.grounder.boxed_masks(maps, boxes, colours)

    def describe(self, maps: OpenMaps, mask_logits: Tensor, seen_logits: Tensor, names: Tensor) -> OpenObjects:
        masks = mask_logits.sigmoid()
        weights = mask_weights(masks)
        geometry = mask_geometry(weights, masks)
        presence = masks.square().sum((2, 3)).tanh()[..., None]
        centre, spread = geometry[..., :2].detach(), geometry[..., 2:4].detach() + 0.005
        close, surroundings = (window(centre, radius * spread, points) for points, radius in (CLOSE, SURROUNDINGS))
        grid = torch.cat([close, window(centre, WIDE[1] * spread.mean(-1, keepdim=True), WIDE[0])], 2)

        borders = torch.stack([masks[..., 0, :], masks[..., -1, :], masks[..., 0], masks[..., -1]], 2).amax(-1)
        place = torch.cat([geometry, borders, spread.log() / 2 + 1, torch.ones_like(presence)], -1)
        shape = sample(masks.flatten(0, 1), grid.flatten(0, 1)).unflatten(0, masks.shape[:2])
        own = torch.cat([shape, place], -1) * presence
        appearance = masked_mean(weights, maps.appearance)
        context = functional.grid_sample(maps.context, surroundings, align_corners=False).permute(0, 2, 1, 3).flatten(2)
        kept = functional.dropout(torch.ones_like(presence), self.appearance_dropout, self.training) > 0
        looks = self.from_context(context) + self.from_appearance(appearance) * kept
        embedding = self.object(looks * presence + self.from_mask(own))
        return OpenObjects(mask_logits, seen_logits, geometry, appearance, masks, presence, grid, own, embedding)

    def forward(self, objects: OpenObjects, questions: Questions) -> Tensor:
        count = objects.masks.shape[1]
        first, second = (questions.frames[:, None] * count + questions.arguments).unbind(1)
        binary = questions.arguments[:, 1] != NO_ARGUMENT
        scene = self.alone(objects.embedding.flatten(0, 1)).index_select(0, first)
        if questions.static:
            scene = torch.where(binary[:, None], self._pair(objects, first, second.clamp_min(0)), scene)
        elif binary.any():  # each pair is described once, however many predicates ask about it
            total = len(objects.masks) * count
            pairs, rows = (first[binary] * total + second[binary]).unique(return_inverse=True)
            scene = scene.index_put((binary,), self._pair(objects, pairs // total, pairs % total).index_select(0, rows))
        described: Tensor = self.scene(scene)
        return described

    def _pair(self, objects: OpenObjects, first: Tensor, second: Tensor) -> Tensor:
        def both(values: Tensor) -> tuple[Tensor, Tensor]:
            return values.flatten(0, 1).index_select(0, first), values.flatten(0, 1).index_select(0, second)

        (a, b), masks, grids = both(objects.geometry), both(objects.masks), both(objects.grid)
        present = torch.mul(*both(objects.presence))
        crossed = [sample(masks[1], grids[0]) * present, sample(masks[0], grids[1]) * present]
        offset, spreads = a[:, :2] - b[:, :2], a[:, 2:4] + b[:, 2:4]
        gap = (offset.abs() - 1.7 * spreads) / a[:, 2:4].minimum(b[:, 2:4]).mean(1, keepdim=True)
        measures = [2 * offset, (offset / spreads).tanh(), (offset / spreads / 4).tanh() * 2, (gap / 2).tanh()]
        measures += [(gap / 8).tanh() * 2, (a[:, 2:4] / b[:, 2:4]).log()]
        windows = self.from_windows(torch.cat([*both(objects.own), *crossed], -1))
        relation = self.relation(torch.cat([windows, self.from_offsets(torch.cat(measures, -1) * present)], -1))
        pair: Tensor = relation + self.from_objects(torch.cat(both(objects.embedding), -1)) / 2
        return pair
