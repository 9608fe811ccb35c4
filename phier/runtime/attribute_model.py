"""A trained LPR model: a picture and words in, attribute-object pairs out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from phier.core.answer import Description
from phier.core.errors import NotSeenError, RequestError
from phier.core.images import ImageLike, crop, read_image
from phier.core.instance import Box
from phier.core.memo import Memo
from phier.core.query import name_key, name_words
from phier.core.settings import Settings
from phier.nn.lpr import BRANCHES, PROMPTS, Lpr, LprShape, Texts, branch_scores, branch_weights, combined_score
from phier.perception.runner import finite
from phier.predicates.attribute_texts import Encode, every_pair, make_texts
from phier.predicates.attribute_words import MAX_PAIRS, Groups, Pair, Prompts, checked_words, plain
from phier.pretrained.backbone import Backbone, Preprocessing, Pretrained, resize
from phier.runtime.devices import minding_memory

REMEMBERED_PHRASES = 4 * MAX_PAIRS  # for each prompt, besides those that the model stores
REMEMBERED_LISTS, REMEMBERED_REGIONS = 16, 64
LEAST_SHARE = 0.02  # added to each colour's share of the pixels, which alone must not rule one out

Words = Iterable[str] | str | None
Locator = Callable[[np.ndarray, str], Box | None]


class AttributeInfo(Settings):
    backbone: Pretrained
    preprocessing: Preprocessing
    shape: LprShape
    prompts: Prompts
    attributes: tuple[str, ...]  # what `describe` chooses from, unless the caller has words
    objects: tuple[str, ...]
    seen: tuple[Pair, ...] = Field(min_length=1)  # the pairs of training; their words are the prototypes
    groups: Groups
    alpha: NonNegativeFloat
    beta: NonNegativeFloat
    unseen_bias: float = 0.0  # added to the log score of every other pair
    training: dict[str, Any] = Field(default_factory=dict)  # how the model was made; for people to read

    @property
    def pairs(self) -> list[Pair]:
        """Every attribute with every object; or, if those are too many, the pairs of training."""
        few = len(self.attributes) * len(self.objects) <= MAX_PAIRS
        return every_pair(self.attributes, self.objects) if few else list(self.seen)

    @property
    def stored_phrases(self) -> dict[str, Sequence[str]]:
        """By prompt: those whose text features are kept with the weights."""
        return dict(zip(PROMPTS, (self.attributes, self.objects, list(map(str, self.pairs))), strict=True))


@dataclass(frozen=True)
class Candidates:
    """Pairs to choose among."""

    pairs: Sequence[Pair]  # as the caller spelt them
    texts: Texts
    unseen: Tensor  # (C,)


class AttributeModel:
    """Made by `phier.load_attributes`."""

    def __init__(self, info: AttributeInfo, network: Lpr, backbone: Backbone, stored: dict[str, Tensor]) -> None:
        """`stored` has, by prompt, the features of `info.stored_phrases`."""
        self.info, self.backbone, self.stored = info, backbone, stored
        self.network = network.requires_grad_(False).to(backbone.device).eval()
        self.locator: Locator | None = None  # finds a `target`
        phrases = info.stored_phrases
        self._rows = {prompt: dict(zip(phrases[prompt], stored[prompt], strict=True)) for prompt in PROMPTS}
        self._memos = {prompt: Memo(partial(self._encode, prompt), REMEMBERED_PHRASES) for prompt in PROMPTS}
        self._seen = {tuple(map(name_key, pair)) for pair in info.seen}
        self._prototypes = make_texts(info.seen, self._look_up, self.device)
        self._candidates = lru_cache(REMEMBERED_LISTS)(self._make_candidates)

    @property
    def device(self) -> torch.device:
        return self.backbone.device

    def describe(
        self,
        image: ImageLike,
        attributes: Words = None,
        objects: Words = None,
        *,
        region: Sequence[float] | None = None,
        target: str | None = None,
        branch: str | None = None,
    ) -> list[Description]:
        """Every attribute with every object, best first. The probabilities sum to 1.

        The lists may hold any words, and default to the model's own. `region` is x0, y0, x1, y1 in pixels; `target`
        names an object to find; with neither, the whole picture is described. `branch` is com, sor or osr, for that
        branch's own opinion.
        """
        picture = read_image(image)
        view, locate = AttributeView(self, lambda: picture), self.locator and partial(self.locator, picture)
        with minding_memory():
            return view.describe(attributes, objects, region=region, target=target, branch=branch, locate=locate)

    def candidates(self, attributes: Words, objects: Words) -> Candidates:
        """Slow the first time for pairs that the model does not store, and then remembered."""
        lists = (
            None if words is None else checked_words(words, kind)
            for words, kind in ((attributes, "attributes"), (objects, "objects"))
        )
        return self._candidates(*lists)

    def contest(self, thing: str, attribute: str) -> tuple[list[str], Candidates]:
        """The attribute and those that it excludes; and their pairs with the thing, or with no rival its denial's."""
        contenders = self.info.groups.contenders(attribute, self.info.attributes)
        return contenders, self.candidates(contenders if contenders[1:] else [*contenders, f"not {attribute}"], thing)

    def prepare(self, pairs: Sequence[Pair], encode: Encode | None = None) -> Candidates:
        read = [Pair(*map(plain, pair)) for pair in pairs]
        unseen = torch.tensor([tuple(map(name_key, pair)) not in self._seen for pair in read], device=self.device)
        return Candidates(pairs, make_texts(read, encode or self._look_up, self.device), unseen)

    @torch.no_grad()
    def pooled(self, picture: np.ndarray) -> Tensor:
        """(1, D), at the cost of a backbone pass."""
        return self.backbone.encode_images(resize(picture, self.info.preprocessing.size, self.device)[None]).pooled

    @torch.no_grad()
    def branch_scores(self, pooled: Tensor, candidates: Candidates) -> dict[str, Tensor]:
        """(B, C) for each branch: log scores, with the bias for unseen pairs."""
        texts, bias = candidates.texts, self.info.unseen_bias * candidates.unseen
        scores = branch_scores(self.network(pooled.to(self.device), self._prototypes, texts), texts.pairs)
        return {name: score + bias for name, score in scores.items()}

    def probabilities(self, pooled: Tensor, candidates: Candidates, branch: str | None = None) -> np.ndarray:
        """(C,), for one picture."""
        if branch not in (None, *BRANCHES):
            raise RequestError(f"there is no branch {branch!r:.40}. Use {', '.join(BRANCHES)}, or none for all three")
        weights = {branch: 1.0} if branch else branch_weights(self.info.alpha, self.info.beta)
        return finite(combined_score(self.branch_scores(pooled, candidates), weights).softmax(-1)[0])

    def _make_candidates(self, attributes: tuple[str, ...] | None, objects: tuple[str, ...] | None) -> Candidates:
        if attributes is None and objects is None:
            return self.prepare(self.info.pairs)
        attributes, objects = attributes or self.info.attributes, objects or self.info.objects
        if len(attributes) * len(objects) > MAX_PAIRS:
            raise RequestError(
                f"{len(attributes)} attributes and {len(objects)} objects make more than the {MAX_PAIRS} pairs that a "
                "call takes. Give fewer words"
            )
        return self.prepare(every_pair(attributes, objects))

    def _look_up(self, prompt: str, phrases: Sequence[str]) -> Tensor:
        rows = self._rows[prompt]
        others = iter(self._memos[prompt].get([phrase for phrase in phrases if phrase not in rows]))
        return torch.stack([rows[phrase] if phrase in rows else next(others) for phrase in phrases]).float()

    @torch.no_grad()
    def _encode(self, prompt: str, phrases: list[str]) -> list[Tensor]:
        features = self.backbone.encode_texts(self.info.prompts.fill(prompt, phrases), self.network.context(prompt))
        return [row.half() for row in features]


class AttributeView:
    """One frame as an attribute model sees it: descriptions, and the fact HasAttribute."""

    def __init__(
        self,
        model: AttributeModel,
        picture: Callable[[], np.ndarray],
        pooled: Tensor | None = None,
    ) -> None:
        """`pooled` is the whole frame's feature, if it is at hand."""
        self._model, self._picture = model, picture
        self._pooled: dict[tuple[float, ...] | None, Tensor] = {} if pooled is None else {None: pooled}

    def describe(
        self,
        attributes: Words,
        objects: Words,
        *,
        region: Sequence[float] | None,
        target: str | None,
        branch: str | None,
        locate: Callable[[str], Box | None] | None = None,
    ) -> list[Description]:
        """`locate` gives a named object's box in pixels."""
        candidates = self._model.candidates(attributes, objects)
        if target is not None:
            if region is not None or locate is None:
                raise RequestError("give a region or a target, not both" if locate else "give a region")
            if (region := locate(name_words(checked_words(target, "targets")[0]))) is None:
                raise NotSeenError(target)
        chances = self._model.probabilities(self._feature(region), candidates, branch)
        order, pairs = np.argsort(-chances, kind="stable"), candidates.pairs
        return [
            Description(pairs[row].attribute, pairs[row].object, chance)
            for row, chance in zip(order.tolist(), chances[order].tolist(), strict=True)
        ]

    def chance(self, thing: str, region: Box, attribute: str, shares: Mapping[str, float]) -> tuple[float, bool]:
        """That the `thing` in `region` has the attribute; and whether that had rivals to be weighed against.

        A region shows neighbours too, so colours are also weighed by their `shares` of the object's own pixels.
        """
        contenders, candidates = self._model.contest(thing, attribute)
        chances = self._model.probabilities(self._feature(region), candidates).astype(float)
        if shares.keys() >= set(contenders):
            pixels = np.array([shares[word] for word in contenders])
            agreed = pixels.argmax() == chances.argmax()  # if not, neither may overrule the other
            chances = chances * (pixels + LEAST_SHARE) if agreed else chances + pixels
        return float(chances[0] / chances.sum()), len(contenders) > 1

    def _feature(self, region: Sequence[float] | None) -> Tensor:
        """A region gets a backbone pass of its own: the frame's patches are too coarse for a small object."""
        part = None if region is None else crop(self._picture(), region)
        key = None if region is None else tuple(map(float, region))
        if key not in self._pooled:
            if len(self._pooled) > REMEMBERED_REGIONS:
                del self._pooled[next(one for one in self._pooled if one)]
            self._pooled[key] = self._model.pooled(self._picture() if part is None else part)
        return self._pooled[key]
