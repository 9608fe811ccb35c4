"""One frame as a model sees it, and the rules by which a score becomes an answer."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from scipy.special import expit

from phier.answer import Answer, Truth
from phier.backbones.base import Features
from phier.errors import ModelError, QueryError
from phier.model_folder import ModelInfo
from phier.nn.encoder import NO_ARGUMENT, Questions
from phier.nn.network import Network
from phier.query import parse_query
from phier.vocabulary import Signature

NO_EVIDENCE = 0.5  # the probability of a fact about an object that the model cannot look for
_NEGATION = {Truth.TRUE: Truth.FALSE, Truth.FALSE: Truth.TRUE, Truth.UNKNOWN: Truth.UNKNOWN}


@dataclass(frozen=True)
class _State:
    """A fact in the model's own terms."""

    signature: Signature
    objects: tuple[int, ...]  # indices into the vocabulary


class View:
    @torch.no_grad()
    def __init__(self, info: ModelInfo, network: Network, features: Features) -> None:
        self._vocabulary, self._calibration, self._network = info.vocabulary, info.calibration, network
        self._device = features.pooled.device
        every_object = torch.arange(len(self._vocabulary.objects), device=self._device)
        self.objects = network.ground(features, every_object[None])
        self._seen = _finite(self.objects.seen_logits[0])
        (self.frame_distance,) = _finite(network.frame_distance(features.pooled))

    def ask(self, queries: Iterable[str] | str) -> list[Answer]:
        """One answer for each query, in order."""
        texts = [queries] if isinstance(queries, str) else list(queries)
        resolved = [self._resolve(text) for text in texts]
        states = list({entry[0]: None for entry in resolved if not isinstance(entry, Answer)})
        logits = dict(zip(states, self._logits(states), strict=True))
        return [
            entry if isinstance(entry, Answer) else self._answer(text, *entry, logits[entry[0]])
            for text, entry in zip(texts, resolved, strict=True)
        ]

    def _resolve(self, text: str) -> tuple[_State, bool] | Answer:
        """The state to score and whether it is negated, or the answer if there is nothing to score."""
        try:
            query = parse_query(text)
        except QueryError as error:
            return Answer(text, reason=str(error))
        signature = self._vocabulary.signature(query.fact)
        if signature is None:
            return Answer(text, reason=self._vocabulary.why_no_predicate(query.fact))
        objects = []
        for name in query.fact.arguments:
            if (index := self._vocabulary.object_index(name)) is None:
                return Answer(text, probability=NO_EVIDENCE, reason=self._vocabulary.why_no_object(name))
            objects.append(index)
        return _State(signature, tuple(objects)), query.negated

    @torch.no_grad()
    def _logits(self, states: list[_State]) -> list[float]:
        if not states:
            return []
        rows = [
            [self._vocabulary.predicates.index(state.signature.predicate), *state.objects, NO_ARGUMENT][:3]
            for state in states
        ]
        table = torch.tensor(rows, device=self._device)
        questions = Questions(torch.zeros_like(table[:, 0]), table[:, 1:], table[:, 0])
        return _finite(self._network.classify(self.objects, questions)[0])

    def _answer(self, text: str, state: _State, negated: bool, logit: float) -> Answer:
        probability = float(expit(logit / self._calibration.temperature))
        reason = self._doubt(state)
        truth = Truth.UNKNOWN if reason else self._calibration.truth(probability)
        if truth is Truth.UNKNOWN and not reason:
            reason = "unsure: the picture fits both true and false"
        if negated:
            return Answer(text, _NEGATION[truth], 1 - probability, reason)
        return Answer(text, truth, probability, reason)

    def _doubt(self, state: _State) -> str:
        """Why the score, however confident, must not count as an answer."""
        names = [self._vocabulary.objects[index] for index in state.objects]
        if self.frame_distance > self._calibration.max_frame_distance:
            return (
                f"object not seen: the picture is unlike any that this model was trained on (distance "
                f"{self.frame_distance:.2f}, limit {self._calibration.max_frame_distance:.2f})"
            )
        if any(name not in taught for name, taught in zip(names, state.signature.arguments, strict=True)):
            return f"combination not known: this model was taught {state.signature}"
        if len(set(names)) < len(names):
            return "combination not known: both arguments are the same object"
        if unseen := [name for name, index in zip(names, state.objects, strict=True) if self._seen[index] < 0]:
            return f"object not seen: {', '.join(unseen)}"
        return ""


def _finite(scores: torch.Tensor) -> list[float]:
    if not scores.isfinite().all():
        raise ModelError("the model gave a score that is not a number. Its weights or the device are faulty")
    return scores.tolist()
