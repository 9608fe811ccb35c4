"""A vision-language model's answers about many pictures, to label them or to certify it."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from phier.core.answer import Answer
from phier.core.errors import LanguageModelError
from phier.core.query import Fact
from phier.data.dataset import Sample

if TYPE_CHECKING:
    from phier.predicates.vlm.referral import Referral
    from phier.predicates.vlm.scorer import VlmScorer
    from phier.runtime.model import Model

logger = logging.getLogger(__name__)

GIVE_UP = 3  # pictures in a row on which the server fails


def consulted(
    model: Model, vlm: VlmScorer, asked: Sequence[tuple[Sample, Iterable[Fact]]], cache: Path | None
) -> Iterator[tuple[Referral, list[Answer]]]:
    """For each picture. No certificate holds the server's answers back."""
    from phier.data.cache import cached_frames

    frames, failures = cached_frames(model, [sample for sample, _ in asked], cache), 0
    for (sample, facts), frame in tqdm(zip(asked, frames, strict=True), f"asking {vlm.name}", len(asked), unit="image"):
        own = (view := model.view(frame)).own_answers(map(str, facts))
        referral = view.referral(vlm, own, bounded=False)
        yield referral, referral.answers(own).result()
        if referral.questions:
            failures = failures + 1 if referral.fault else 0
        if failures == GIVE_UP:
            raise LanguageModelError(f"{referral.fault}. Then run this again")
        if referral.fault:
            logger.warning("%s: %s", sample.image.name, referral.fault)
