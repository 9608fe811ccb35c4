"""Fit objects' lessons. In each picture, a name's boxes compete with each other and with its being absent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from phier.perception.places import nestings, overlaps
from phier.perception.taught import taught_scores

# These were chosen by cross-validation on the training pictures of one home.
HIT = 0.6  # the overlap with a labelled box from which a box is right, if any reaches it
APART, NESTED = 0.3, 0.7  # below which a box is of something else
REST = 0.5  # the weight of "with these boxes taken away, it is absent"
FIRST = -0.6, -4.0  # the slope and bias that a new lesson is drawn to: boxes say more than the name does
SPREADS = 0.15, 6.0, 9.0  # the prior's standard deviations: of those two, and of each of the looks' weights
STEPS, NEVER = 30, -1e4


class Contest(NamedTuple):
    """One choice that a lesson should get right."""

    lesson: int
    picture: int
    looks: Tensor  # (P, C)
    scores: Tensor  # (P,), before any lesson
    entered: Tensor  # (P,) bool
    right: Tensor  # (P,) bool; if none is, being absent is right
    weight: float


def choices(boxes: Tensor, labelled: Tensor | None, rivals: Tensor) -> list[tuple[Tensor, Tensor, float]]:
    """Each contest's `entered`, `right` and `weight`. Where a name is not `labelled`, it is none of its rivals."""
    none = torch.zeros(len(boxes), dtype=torch.bool, device=boxes.device)
    if labelled is None:
        return [((overlaps(boxes[:, None], rivals) > 0.5).any(1), none, 1.0)] if len(rivals) else []
    if not len(labelled):
        return [(~none, none, 1.0)]
    overlap = overlaps(boxes[:, None], labelled)
    right = overlap >= overlap.amax(0).clamp(1e-6, HIT)
    rest = ~right.any(1) & (overlap.amax(1) < APART) & (nestings(boxes[:, None], labelled).amax(1) < NESTED)
    each = [(~right.any(1) | own, own, len(labelled) ** -0.5) for own in right.T if own.any()]
    return [*each, (rest, none, REST)]


class Contests:
    """Many, side by side."""

    def __init__(self, contests: Sequence[Contest]) -> None:
        sheets = {id(one.looks): one.looks for one in contests}
        rows, device = {key: row for row, key in enumerate(sheets)}, contests[0].scores.device
        self._looks = pad_sequence(list(sheets.values()), batch_first=True)
        self._sheets = torch.tensor([rows[id(one.looks)] for one in contests], device=device)
        self._lessons = torch.tensor([one.lesson for one in contests], device=device)
        self._weights = torch.tensor([one.weight for one in contests], device=device)
        self._scores, self._entered, self._right = (
            pad_sequence([getattr(one, field) for one in contests], batch_first=True)
            for field in ("scores", "entered", "right")
        )

    def fit(self, present: Tensor) -> Tensor:
        """(K, 2 + C): the likeliest lessons, under a prior around the `present` ones. A name with none has zeros."""
        start = present.clone()
        start[~present.any(1), :2] = start.new_tensor(FIRST)
        spreads = start.new_tensor([*SPREADS[:2], *SPREADS[2:] * (start.shape[1] - 2)])
        change = torch.zeros_like(start, requires_grad=True)
        optimiser = torch.optim.LBFGS([change], max_iter=STEPS, history_size=10, line_search_fn="strong_wolfe")

        def cost() -> Tensor:
            total = self.losses(start + spreads * change).sum() + change.square().sum() / 2
            (change.grad,) = torch.autograd.grad(total, change)
            return total

        optimiser.step(cost)
        return start + spreads * change.detach()

    def losses(self, lessons: Tensor) -> Tensor:
        """Each contest's weighted negative log likelihood."""
        likeness = (self._looks @ lessons[:, 2:].T)[self._sheets, :, self._lessons]
        scores = taught_scores(lessons[self._lessons], self._scores, likeness).masked_fill(~self._entered, NEVER)
        right = scores.masked_fill(~self._right, NEVER).logsumexp(1) * self._right.any(1)
        return self._weights * (functional.softplus(scores.logsumexp(1)) - right)
