"""A trained model: frames and queries in, answers out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path

import numpy as np
import torch

from phier.answer import Answer
from phier.attributes.model import AttributeModel
from phier.attributes.view import AttributeView
from phier.backbones import backbone_for
from phier.backbones.base import Backbone, Features, resize
from phier.backbones.hub import bundled_with
from phier.backbones.paging import trim_heap
from phier.devices import choose_device, minding_memory
from phier.errors import RequestError
from phier.images import ImageLike, probe_picture, read_image
from phier.lexicon import Lexicon, lexicon_for
from phier.model_folder import ModelInfo, read_model, refusing_damage, write_model
from phier.nn.network import Network
from phier.perception import Perception
from phier.query import Fact
from phier.readout.rules import Readout, ReadoutInfo
from phier.replay.graphs import CudaRecorder, Recorder
from phier.replay.player import Player
from phier.replay.static import ENCODERS
from phier.routing import Router
from phier.view import View

TRIM_EVERY = 16  # frames on the CPU, whose passes leave ever more free holes in the heap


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
        self.player: Player | None = None
        self._last: tuple[np.ndarray, View] | None = None
        self._frames = count(1)

    @staticmethod
    def open(folder: Path, device: str, attributes: Path | None = None, fast: bool = True) -> Model:
        target = choose_device(device)
        info, tensors, checksum = read_model(folder, ModelInfo)
        architecture, vocabulary, source = info.architecture, info.vocabulary, info.architecture.detector
        frozen = not architecture.train_encoders
        with bundled_with(folder), minding_memory():
            backbone = backbone_for(folder, info.backbone, info.preprocessing, target, fast and frozen, frozen)
            with refusing_damage(folder), torch.random.fork_rng(devices=[]):  # the caller's random numbers stay
                object_texts = torch.zeros(len(vocabulary.objects), architecture.backbone_width)
                predicate_texts = torch.zeros(len(vocabulary.predicates), architecture.predicate_width)
                network = Network(architecture, object_texts, predicate_texts, backbone)
                readouts = [_take_readout(entry, index, tensors) for index, entry in enumerate(info.readouts)]
                network.load_trained_state(tensors)
            if not frozen:
                backbone.revision += f"+{checksum}"  # its features must not share the pretrained backbone's cache
            lexicon = lexicon_for(backbone, source, architecture.detector_size, fast) if source else None
            describer = cache(lambda: AttributeModel.open(attributes, device, fast)) if attributes else None
            model = Model(info, network, backbone, readouts, lexicon, describer)
            if fast and target.type == "cuda" and architecture.encoder in ENCODERS:
                model.replay_with(CudaRecorder())
        return model

    def replay_with(self, record: Recorder) -> None:
        """Answer through recorded graphs from now on, provided that they agree with the plain path."""
        picture = probe_picture()
        player = Player(self.network, self.info, self.backbone, self.lexicon, record)
        player.check(picture, self.perceive(self.encode(picture)))
        self.player = player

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
        write_model(folder, self.info, tensors, pretrained=self.backbone.folder)

    @property
    def device(self) -> torch.device:
        return self.backbone.device

    @property
    def runtime(self) -> str:
        """How the backbone runs, such as "openvino bfloat16"."""
        return self.backbone.runtime + (", CUDA graphs" if self.player and self.player.works else "")

    def ask(self, image: ImageLike, queries: Iterable[str] | str) -> list[Answer]:
        """One answer for each query, in order. `image` is a path, a PIL image or an RGB uint8 array.

        A query that cannot be answered is UNKNOWN with its reason. An image that cannot be read raises.
        """
        return self.look(image).ask(queries)

    def look(self, image: ImageLike) -> View:
        """Run the backbone once, or not at all for the last picture again. The view answers any number of `ask`s."""
        picture, last = read_image(image), self._last
        if not last or not np.array_equal(last[0], picture):
            picture = picture.copy()  # the caller may draw on its array meanwhile
            if self.device.type == "cpu" and next(self._frames) % TRIM_EVERY == 0:
                trim_heap()
            with minding_memory():
                last = self._last = picture, self.view(self.perceive(self.encode(picture)))
        return last[1]

    def warm_up(self) -> None:
        """Pay the one-off costs of the first frames now, and find out whether the model runs at all."""
        signatures = self.info.vocabulary.signatures
        queries = [str(Fact(one.predicate, tuple(objects[0] for objects in one.arguments))) for one in signatures]
        if self.lexicon:  # a name that is not listed loads the text encoders, and runs the detector
            queries += [str(Fact(one.predicate, ("unlisted object",) * len(one.arguments))) for one in signatures]
        view = self.view(self.perceive(self.encode(probe_picture())))
        view.ask(queries)
        if self.attributes:
            view.describe()
        trim_heap()

    def encode(self, image: ImageLike) -> Features:
        picture = read_image(image)
        if self.player and (features := self.player.encode(picture)):
            return features
        features = self.backbone.encode_images(resize(picture, self.info.preprocessing.size, self.device)[None])
        features = replace(features, picture=lambda: picture)
        if not self.lexicon:
            return features
        detector = self.lexicon.detector
        size = detector.preprocessing.size
        return replace(features, detect=cache(lambda: detector.propose(resize(picture, size, detector.device))))

    def perceive(self, features: Features) -> Perception:
        """For one frame whose features are at hand, as when they come from the cache."""
        surveyor = self.player.survey if self.player else None
        return Perception(self.network, self.info, features.to(self.device), self.lexicon, surveyor)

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
        pooled = torch.from_numpy(perception.overview.pooled)[None] if model.backbone is self.backbone else None
        return AttributeView(model, perception.picture, perception.locate, pooled)


def _take_readout(info: ReadoutInfo, index: int, tensors: dict[str, torch.Tensor]) -> Readout:
    prefix = f"readouts.{index}."
    names = [name for name in tensors if name.startswith(prefix)]
    return Readout.from_arrays(info, {name.removeprefix(prefix): tensors.pop(name).numpy() for name in names})
