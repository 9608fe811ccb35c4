"""A trained model: frames and queries in, answers out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

from phier.answer import Answer
from phier.attributes.model import AttributeModel
from phier.attributes.view import AttributeView
from phier.backbones import backbone_for
from phier.backbones.base import Backbone, Features, resize
from phier.devices import choose_device
from phier.errors import RequestError
from phier.images import ImageLike, read_image
from phier.lexicon import Lexicon, lexicon_for
from phier.model_folder import ModelInfo, read_model, refusing_damage, write_model
from phier.nn.network import Network
from phier.perception import Perception
from phier.query import Fact
from phier.readout.rules import Readout, ReadoutInfo
from phier.routing import Router
from phier.view import View


class Model:
    """Made by `phier.load`."""

    def __init__(
        self,
        info: ModelInfo,
        network: Network,
        backbone: Backbone,
        readouts: Sequence[Readout],
        lexicon: Lexicon | None,
        attributes: Callable[[], AttributeModel] | None = None,
    ) -> None:
        """A model with a detector has it in its `lexicon`. `attributes` is first called when a query needs it."""
        self.attributes = attributes
        self.info, self.backbone, self.readouts, self.lexicon = info, backbone, tuple(readouts), lexicon
        self.network = network.requires_grad_(False).to(backbone.device).eval()
        self.router = Router(info, readouts)

    @staticmethod
    def open(folder: Path, device: str, attributes: Path | None = None) -> Model:
        target = choose_device(device)
        info, tensors, checksum = read_model(folder, ModelInfo)
        architecture, vocabulary, pretrained = info.architecture, info.vocabulary, info.backbone
        frozen = not architecture.train_encoders
        backbone = backbone_for(folder, pretrained.name, pretrained.revision, info.preprocessing, target, frozen)
        with refusing_damage(folder), torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they are
            object_texts = torch.zeros(len(vocabulary.objects), architecture.backbone_width)
            predicate_texts = torch.zeros(len(vocabulary.predicates), architecture.predicate_width)
            network = Network(architecture, object_texts, predicate_texts, backbone)
            readouts = [_take_readout(entry, index, tensors) for index, entry in enumerate(info.readouts)]
            network.load_trained_state(tensors)
        if not frozen:
            backbone.revision += f"+{checksum}"  # its features must not share the pretrained backbone's cache
        source = architecture.detector
        lexicon = lexicon_for(backbone, source.name, source.revision) if source else None
        describer = cache(lambda: AttributeModel.open(attributes, device)) if attributes else None
        return Model(info, network, backbone, readouts, lexicon, describer)

    def changed(
        self, network: Network | None = None, readouts: Sequence[Readout] | None = None, **info: object
    ) -> Model:
        """A copy with these parts replaced. It shares the pretrained encoders."""
        readouts = self.readouts if readouts is None else readouts
        described = self.info.model_copy(update=info | {"readouts": tuple(readout.info for readout in readouts)})
        return Model(described, network or self.network, self.backbone, readouts, self.lexicon, self.attributes)

    def save(self, folder: Path) -> None:
        tensors = self.network.trained_state()
        for index, readout in enumerate(self.readouts):
            arrays = readout.arrays().items()
            tensors |= {f"readouts.{index}.{name}": torch.from_numpy(array.copy()) for name, array in arrays}
        write_model(folder, self.info, tensors)

    @property
    def device(self) -> torch.device:
        return self.backbone.device

    def ask(self, image: ImageLike, queries: Iterable[str] | str) -> list[Answer]:
        """One answer for each query, in order. `image` is a path, a PIL image or an RGB uint8 array.

        A query that cannot be answered is UNKNOWN with its reason. An image that cannot be read raises.
        """
        return self.look(image).ask(queries)

    def look(self, image: ImageLike) -> View:
        """Run the backbone once; the view then answers any number of calls of its own `ask`."""
        return self.view(self.perceive(self.encode(image)))

    def warm_up(self) -> None:
        """Pay the one-off costs of the first frames now, and find out whether the model runs at all."""
        signatures = self.info.vocabulary.signatures
        queries = [str(Fact(one.predicate, tuple(objects[0] for objects in one.arguments))) for one in signatures]
        if self.lexicon:  # a name that is not listed loads the text encoders, and runs the detector
            queries += [str(Fact(one.predicate, ("unlisted object",) * len(one.arguments))) for one in signatures]
        features = self.encode(np.zeros((480, 640, 3), np.uint8))
        for _ in range(3):  # geoopt's TorchScript optimises itself over its first calls
            self.view(self.perceive(features)).ask(queries)  # a new perception each time, since one keeps its scores
        if self.attributes:
            self.view(self.perceive(features)).describe()

    def encode(self, image: ImageLike) -> Features:
        picture = read_image(image).copy()  # the caller may draw on its array meanwhile
        features = self.backbone.encode_images(resize(picture, self.info.preprocessing.size, self.device)[None])
        features = replace(features, picture=lambda: picture)
        if not self.lexicon:
            return features
        detector = self.lexicon.detector
        return replace(
            features, detect=cache(lambda: detector.propose(resize(picture, detector.preprocessing.size, self.device)))
        )

    def perceive(self, features: Features) -> Perception:
        """For one frame whose features are at hand, as when they come from the cache."""
        return Perception(self.network, self.info, features.to(self.device), self.lexicon)

    def view(self, perception: Perception) -> View:
        return View(self.info, self.router, perception, cache(partial(self._attribute_view, perception)))

    def attribute_model(self) -> AttributeModel:
        if self.attributes is None:
            raise RequestError("no attribute model is loaded. Name one, such as the shipped `attributes`")
        return self.attributes()

    def _attribute_view(self, perception: Perception) -> AttributeView:
        model = self.attribute_model()
        if perception.picture is None:
            raise RequestError("attributes are read from a frame, not from its features alone")
        pooled = torch.from_numpy(perception.pooled)[None] if model.backbone is self.backbone else None
        return AttributeView(model, perception.picture, perception.locate, pooled)


def _take_readout(info: ReadoutInfo, index: int, tensors: dict[str, torch.Tensor]) -> Readout:
    prefix = f"readouts.{index}."
    names = [name for name in tensors if name.startswith(prefix)]
    return Readout.from_arrays(info, {name.removeprefix(prefix): tensors.pop(name).numpy() for name in names})
