"""From samples to the streams of examples that training reads."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from tqdm import tqdm

from phier.core.errors import DatasetError
from phier.data.cache import cached_class_tokens, cached_features, read_pixels
from phier.data.dataset import Sample
from phier.learning.distributed import Processes
from phier.learning.training.examples import Example, collate, fact_indexer, make_example
from phier.learning.training.loop import Data
from phier.learning.training.stream import Store, Stream
from phier.nn.network import PictureNetwork
from phier.nn.pixel_encoder import PixelEncoder, masked_images, object_sets
from phier.predicates.vocabulary import Vocabulary
from phier.pretrained.backbone import Backbone, Features


class _Summary(NamedTuple):
    digests: dict[int, bytes]  # by example
    scored: set[int]  # the examples with a fact that is in sight
    counts: list[int]  # of the training facts, by predicate and label


class Source:
    def __init__(
        self, network: PictureNetwork, backbone: Backbone, vocabulary: Vocabulary, cache: Path | None, gigabytes: float
    ) -> None:
        self._network, self._backbone, self._vocabulary, self._cache = network, backbone, vocabulary, cache
        self._indexer, self._store = fact_indexer(vocabulary), Store(self._make, gigabytes)
        self._samples: list[Sample] = []
        self._plain = range(0)

    def prepare(
        self, encoded: Sequence[Sample], plain: Sequence[Sample], validation: Sequence[Sample], processes: Processes
    ) -> tuple[Data, Stream, str]:
        """Fill the feature cache, each process its share. `plain` samples get no backbone pass.

        Return the data, those of its training examples that have backbone features, and a digest of it all.
        """
        self._samples, end = [*encoded, *plain, *validation], len(encoded) + len(plain)
        self._plain = range(len(encoded), end)
        summaries = processes.gather(self._summarise(processes.share(range(len(self._samples))), end, processes.leads))
        scored = sorted(index for one in summaries for index in one.scored if index >= end)
        if not scored:
            raise DatasetError(
                "no val image has a fact whose predicate and objects are in the train images. Label some"
            )
        digests = sorted(entry for one in summaries for entry in one.digests.items())
        counts = torch.tensor([one.counts for one in summaries]).sum(0).view(-1, 2)
        return (
            Data(Stream(self._store, range(end)), Stream(self._store, scored), counts),
            Stream(self._store, range(len(encoded))),
            hashlib.sha256(b"".join(digest for _, digest in digests)).hexdigest(),
        )

    def _summarise(self, indices: Sequence[int], end: int, show: bool) -> _Summary:
        digests, scored, counts = {}, set(), torch.zeros(2 * len(self._vocabulary.predicates), dtype=torch.long)
        images = [self._samples[index] for index in indices if index not in self._plain]
        stream = cached_features(self._backbone, images, self._cache)  # in batches, which suits a GPU
        for index in tqdm(indices, "features", unit="image", mininterval=1, disable=not show):
            example = self._store.keep(index, self._make(index, None if index in self._plain else next(stream)))
            tensors = example.features.pixels, example.objects, example.facts, example.masks
            digests[index] = hashlib.sha256(b"".join(tensor.numpy().tobytes() for tensor in tensors)).digest()
            if not example.facts[:, 4].all():
                scored.add(index)
            if index < end:
                counts += torch.bincount(2 * example.facts[:, 0] + example.facts[:, 3], minlength=len(counts))
        return _Summary(digests, scored, counts.tolist())

    @cached_property
    def _blank(self) -> tuple[Tensor, Tensor]:
        (features,) = cached_features(self._backbone, [self._samples[0].image], self._cache)
        return torch.zeros_like(features.patches), torch.zeros_like(features.pooled)

    def _make(self, index: int, features: Features | None = None) -> Example:
        sample, encoder = self._samples[index], self._network.encoder
        if index in self._plain:
            features = Features(read_pixels(sample, self._backbone.preprocessing.size)[None], *self._blank)
        features = features or next(cached_features(self._backbone, [sample], self._cache))
        features = replace(features, pixels=features.pixels.clone())  # or it would keep its whole batch alive
        example = make_example(sample, features, self._vocabulary, self._indexer)
        if isinstance(encoder, PixelEncoder) and self._network.backbone is None and len(example.facts):
            return replace(example, encoded=self._class_tokens(example, encoder))
        return example

    @torch.no_grad()
    def _class_tokens(self, example: Example, encoder: PixelEncoder) -> Tensor:
        batch = collate([example], self._network.device)
        sets, rows = object_sets(batch.questions)
        images = masked_images(encoder.ground(batch.features, self._network.object_texts[batch.objects]), sets)
        return cached_class_tokens(encoder.vit, images, self._cache)[rows.cpu()]
