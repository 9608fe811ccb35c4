"""The trained layers of each kind of model, put together."""

from __future__ import annotations

import copy
from typing import Any, Literal

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from phier.core.settings import Settings
from phier.nn import EncoderKind
from phier.nn.encoder import SCENE_WIDTH, Encoder, MaskReader, Objects, Questions
from phier.nn.head import PredicateHead
from phier.nn.open_encoder import OpenEncoder
from phier.nn.palette import Palette
from phier.nn.relations import RelationNetwork
from phier.nn.shared_encoder import SharedEncoder
from phier.nn.whole_encoder import WholeEncoder
from phier.pretrained.backbone import Backbone, Features, Pretrained


class Architecture(Settings):
    encoder: EncoderKind | Literal["shapes"] = "shared"  # all but the last read the picture
    backbone_width: PositiveInt  # D
    predicate_width: PositiveInt  # E
    hyperbolic: bool = True
    appearance_dropout: float = Field(0.0, ge=0, lt=1)  # in training only
    image_encoder: Pretrained | None = None  # the pixel encoder's ViT
    detector: Pretrained | None = None  # finds objects by any name
    detector_width: NonNegativeInt = 0  # C
    detector_size: PositiveInt | None = None  # the side of its picture; null is the one that it was trained with
    detector_patches: PositiveInt | None = None  # about so many, in the picture's own shape; null is the whole square
    nouns: NonNegativeInt = 0  # with which a name competes for a box
    lessons: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)  # the objects that were taught, and each one's numbers
    frame_axes: PositiveInt = 1  # directions of the training frames' pooled features, by which a like frame is known
    forms: NonNegativeInt = 0  # that the relation head tells apart; 0 is a model with no such head
    hyperbolic_relations: bool = True
    train_encoders: bool = False  # the pretrained encoders are trained too, and so are stored with the model


def _make_encoder(architecture: Architecture, name_mean: Tensor) -> Encoder[Any, Any]:
    if architecture.encoder == "shared":
        return SharedEncoder(name_mean, architecture.appearance_dropout)
    if architecture.encoder == "open":
        return OpenEncoder(name_mean, architecture.appearance_dropout)
    if architecture.encoder == "whole":
        return WholeEncoder(architecture.backbone_width)
    from phier.nn.pixel_encoder import PixelEncoder
    from phier.pretrained.vit import ImageEncoder

    if architecture.image_encoder is None:
        raise ValueError("the pixel encoder needs an image_encoder")
    return PixelEncoder(ImageEncoder(architecture.image_encoder.name, architecture.image_encoder.revision))


def _common_part(texts: Tensor) -> Tensor:
    """Embeddings of short names share a large part, which would drown their differences."""
    return texts.mean(0) * (len(texts) > 1)


class Network(nn.Module):
    """Holds the vocabulary's text embeddings too, so that serving needs no text encoder."""

    encoder: MaskReader[Any]
    search_texts: Tensor  # (objects, D + C): what the detector's boxes are compared with; see Lexicon
    noun_texts: Tensor  # (nouns, D + C)
    lessons: Tensor  # a row for each taught object; see TaughtDetector
    ordinary_text: Tensor  # (D,): the mean embedding of ORDINARY_WORDS

    def __init__(self, architecture: Architecture, objects: int, predicate_texts: Tensor) -> None:
        super().__init__()
        forms, curved = architecture.forms, architecture.hyperbolic_relations
        self.relations = RelationNetwork(forms, predicate_texts, curved) if forms else None
        # With a fixed vocabulary, training a text encoder comes to training its outputs.
        self.predicate_texts = nn.Parameter(predicate_texts.clone(), architecture.train_encoders)  # (predicates, E)
        width = architecture.backbone_width + architecture.detector_width
        self.register_buffer("noun_texts", torch.zeros(architecture.nouns, width))
        self.register_buffer("lessons", torch.zeros(architecture.lessons))
        if architecture.detector:
            self.register_buffer("search_texts", torch.zeros(objects, width))
            self.register_buffer("ordinary_text", torch.zeros(architecture.backbone_width))
        self.backbone: Backbone | None = None  # if it is trained too

    @property
    def device(self) -> torch.device:
        return self.predicate_texts.device

    def with_names(self, **tables: Tensor) -> Network:
        """A copy that shares every layer; only these tables of names are its own."""
        network = copy.copy(self)
        network._parameters, network._buffers = dict(self._parameters), dict(self._buffers)
        for name, table in tables.items():
            setattr(network, name, nn.Parameter(table) if name in self._parameters else table)
        return network

    def trained_state(self) -> dict[str, Tensor]:
        """What a model or a checkpoint stores: all but the pretrained weights that stay frozen."""
        frozen = ("encoder.vit.",) if self.backbone is None else ()
        state = self.state_dict()
        kept = (name for name, value in state.items() if value.numel() and not name.startswith(frozen))
        return {name: state[name].detach().cpu().contiguous() for name in kept}

    def load_trained_state(self, state: dict[str, Tensor]) -> None:
        if odd := state.keys() ^ self.trained_state().keys():
            raise ValueError(f"{min(odd)} does not fit the architecture")
        self.load_state_dict(state, strict=False)


class ShapeNetwork(Network):
    """For any name in any frame: a detector finds the objects, and one head judges their shapes."""

    def __init__(self, architecture: Architecture, objects: int, predicate_texts: Tensor) -> None:
        super().__init__(architecture, objects, predicate_texts)
        self.encoder = Palette()


class PictureNetwork(Network):
    """The paper's model, which `phier train` makes: an encoder of the picture under the objects' masks, and a head."""

    encoder: Encoder[Any, Any]

    def __init__(
        self, architecture: Architecture, object_texts: Tensor, predicate_texts: Tensor, backbone: Backbone
    ) -> None:
        super().__init__(architecture, len(object_texts), predicate_texts)
        self.encoder = _make_encoder(architecture, _common_part(object_texts))
        self.head = PredicateHead(SCENE_WIDTH, _common_part(predicate_texts), architecture.hyperbolic)
        self.object_texts = nn.Parameter(object_texts.clone(), architecture.train_encoders)  # (objects, D)
        self.frame_axes: Tensor  # (axes, D), orthonormal
        self.register_buffer("frame_axes", torch.zeros(architecture.frame_axes, architecture.backbone_width))
        if architecture.train_encoders:
            self.backbone = backbone
            self.requires_grad_(True)

    def frame_distance(self, pooled: Tensor) -> Tensor:
        """(B, D) to (B,): 1 minus the cosine of each frame's angle to the span of the training frames' axes."""
        distance: Tensor = 1 - (functional.normalize(pooled.float(), dim=-1) @ self.frame_axes.T).norm(dim=-1)
        return distance

    def ground(self, features: Features, objects: Tensor) -> Objects:
        """`objects` is (B, K), indices into the vocabulary's objects."""
        grounded: Objects = self.encoder.ground(features, self.object_texts[objects])
        return grounded

    def classify(self, objects: Objects, questions: Questions) -> tuple[Tensor, Tensor]:
        """Return uncalibrated logits (N,) and points on the ball (N, 128)."""
        logits, points = self.head(self.encoder(objects, questions), self.predicate_texts, questions.predicates)
        return logits, points
