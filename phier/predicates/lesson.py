"""A fact lesson, as it is applied: a weighted vote.

Each voter starts from one cue, such as a relative's score, and the examples may move it along one direction in one
space x, such as the tangent space of PHIER's ball:

    p = sigmoid(sharpness (tanh(slope (cue - threshold) / 2) + direction . x + offset))
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from scipy.special import expit

from phier.nn.hyperbolic import logarithmic_map
from phier.nn.network import Network
from phier.perception.runner import finite
from phier.predicates.cues import MEASURES
from phier.predicates.evidence import CROP, LOOKS, OBJECTS, SURROUNDINGS, Evidence
from phier.predicates.heads.head import Head

BALL, RELATIVES, GEOMETRY = "#place on the ball", "#trained states", "#geometry"
SPACES = (BALL, RELATIVES, GEOMETRY, OBJECTS, CROP)  # a stored lesson names them by their order
WORDS = "#words"  # the cue that follows the named ones
UNMOVED = -1
SUREST = 0.995
SURE_LOGIT = 4.0  # past which a trained state counts little more in RELATIVES

Spaces = Callable[[str, Evidence], np.ndarray]  # from one of SPACES to the facts' (n, width) features in it


def spaces_of(head: Head, network: Network, cues: Sequence[str]) -> Spaces:
    relatives, measured = (columns_of(space, cues) for space in (RELATIVES, GEOMETRY))

    def features(space: str, evidence: Evidence) -> np.ndarray:
        if space == BALL:
            return _tangents(head, network, evidence.looks[LOOKS.index(SURROUNDINGS)])
        if space == RELATIVES:
            return np.asarray(np.tanh(evidence.cues[:, relatives] / SURE_LOGIT))
        if space == GEOMETRY:
            return evidence.cues[:, measured]
        return evidence.looks[-1][:, :-1] if space == CROP else evidence.looks[LOOKS.index(space)]

    return features


def columns_of(space: str, cues: Sequence[str]) -> list[int]:
    """The cues that make up a space, if any do."""
    if space == RELATIVES:
        return [column for column, cue in enumerate(cues) if not cue.startswith("#")]
    return [column for column, cue in enumerate(cues) if space == GEOMETRY and cue.split("(")[0] in MEASURES]


@torch.no_grad()
def _tangents(head: Head, network: Network, described: np.ndarray) -> np.ndarray:
    """Where each trained predicate puts these objects on the ball, as PHIER's last layer reads it: (n, P * 128)."""
    texts = network.predicate_texts
    scenes = torch.tensor(described, device=network.device).repeat_interleave(len(texts), 0)
    predicates = torch.arange(len(texts), device=network.device).repeat(len(described))
    layers = head.layers(network)
    points = layers(scenes, texts, predicates)[1]
    return finite(logarithmic_map(points) if layers.hyperbolic else points).reshape(len(described), -1)


def start_values(evidence: Evidence, columns: np.ndarray, thresholds: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """(n, V), from -1 to 1; and 0 where the cue could not be measured."""
    values = np.column_stack([evidence.cues, evidence.looks[-1][:, -1]])[:, columns]
    return np.asarray(np.tanh(np.nan_to_num(slopes * (values - thresholds)) / 2))


@dataclass(frozen=True)
class Lesson:
    columns: np.ndarray  # (V,): each voter's cue; -1, with the slope 0, for none
    thresholds: np.ndarray
    slopes: np.ndarray
    sharpness: np.ndarray
    weights: np.ndarray  # summing to 1
    spaces: np.ndarray  # into SPACES, or UNMOVED
    moves: dict[int, np.ndarray]  # by space, (width + 1, its voters): each one's direction, and then its offset

    def probability(self, evidence: Evidence, spaces: Spaces) -> np.ndarray:
        """(n,)"""
        levels = start_values(evidence, self.columns, self.thresholds, self.slopes)
        for space, moves in self.moves.items():
            levels[:, self.spaces == space] += spaces(SPACES[space], evidence) @ moves[:-1] + moves[-1]
        return np.asarray(expit(self.sharpness * levels.clip(-1, 1)) @ self.weights).clip(1 - SUREST, SUREST)

    @property
    def moved_in(self) -> list[str]:
        return [SPACES[space] for space in self.moves]

    def shares(self, cues: Sequence[str]) -> dict[str, float]:
        """Of the vote, the part that depends on each cue and on each space."""
        starts = {name: self.columns == column for column, name in enumerate((*cues, WORDS))}
        moved = {name: self.spaces == space for space, name in enumerate(SPACES)}
        return {name: float(self.weights[voters].sum()) for name, voters in (moved | starts).items() if voters.any()}

    def arrays(self) -> dict[str, np.ndarray]:
        moves = {f"moves.{space}": one for space, one in self.moves.items()}
        return {one.name: getattr(self, one.name) for one in fields(self)[:-1]} | moves

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> Lesson:
        moves = {space: arrays[f"moves.{space}"] for space in sorted(set(arrays["spaces"].tolist()) - {UNMOVED})}
        return Lesson(**{one.name: arrays[one.name] for one in fields(Lesson)[:-1]}, moves=moves)
