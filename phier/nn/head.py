"""The predicate head: condition a scene on a predicate, lift it onto the ball, and classify."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from phier.nn.hyperbolic import HyperbolicLinear, exponential_map, logarithmic_map

PREDICATE_WIDTH = 64
HYPERBOLIC_WIDTHS = (256, 128)
LOGIT_SCALE = 16.0  # tangent vectors are short, so confident logits would otherwise need large weights


class PredicateHead(nn.Module):
    def __init__(self, scene_width: int, text_mean: Tensor, hyperbolic: bool) -> None:
        super().__init__()
        self.hyperbolic = hyperbolic
        self.predicate = nn.Linear(len(text_mean), PREDICATE_WIDTH)
        self.gate = nn.Linear(PREDICATE_WIDTH, scene_width)
        self.first = HyperbolicLinear(scene_width + PREDICATE_WIDTH, HYPERBOLIC_WIDTHS[0])
        self.second = HyperbolicLinear(*HYPERBOLIC_WIDTHS)
        self.classify = nn.Linear(HYPERBOLIC_WIDTHS[1], 1)
        self.text_mean: Tensor  # (E,): the part that BERT's embeddings of all short names share
        self.register_buffer("text_mean", text_mean)

    def forward(self, scene: Tensor, texts: Tensor, predicates: Tensor) -> tuple[Tensor, Tensor]:
        """Return logits (N,) and points on the ball (N, 128). `predicates` (N,) indexes `texts` (P, E).

        The paper's E(I, O, P) = concat(E_img, E_text). The predicate also gates E_img: two opposite predicates must
        read one feature with opposite signs, which a sum of the two parts learns only slowly.
        """
        condition = self.predicate(functional.layer_norm(texts - self.text_mean, texts.shape[-1:]))
        joint = torch.cat([scene * (1 + self.gate(condition))[predicates], condition[predicates]], -1)
        joint = joint * 2 * joint.shape[-1] ** -0.5
        if not self.hyperbolic:  # the ablation: the same layers in flat space
            hidden = functional.linear(joint, self.first.weight, self.first.bias).relu()
            points = functional.linear(hidden, self.second.weight, self.second.bias)
            return LOGIT_SCALE * self.classify(points)[:, 0], points
        with torch.autocast(scene.device.type, enabled=False):
            hidden = self.first(exponential_map(joint))
            points = self.second(exponential_map(logarithmic_map(hidden).relu()))
            return LOGIT_SCALE * self.classify(logarithmic_map(points))[:, 0], points
