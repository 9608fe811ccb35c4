"""A trained model: frames and queries in, answers out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import torch
from torch import Tensor

from phier.core.answer import MEMORY, Answer
from phier.core.depth import DepthLike, Numbers
from phier.core.errors import RequestError
from phier.core.images import ImageLike, probe_picture, read_image
from phier.core.names import kind_of
from phier.core.observation import Observation, Outlines, Region
from phier.core.query import Fact, parse_term
from phier.nn.network import Network
from phier.perception.crops import Crops
from phier.perception.detect import Detector, GivenObjects, TrainedMasks
from phier.perception.frame import Frame
from phier.perception.lexicon import Lexicon
from phier.perception.outliner import Outliner
from phier.perception.proposals import ProposalDetector
from phier.perception.runner import Runner
from phier.perception.scene import Scene
from phier.perception.settings import DetectorKind
from phier.perception.zero_shot import ZeroShotDetector
from phier.predicates.bind import Binder, Claim
from phier.predicates.model_info import ModelInfo
from phier.predicates.rules import Readout
from phier.predicates.states import Contrasts
from phier.pretrained.backbone import Backbone, Features, Pretrained, as_tensor, resize
from phier.pretrained.vit import ImageEncoder
from phier.pretrained.zero_shot import ZeroShotModel
from phier.runtime.attribute_model import AttributeModel
from phier.runtime.attribute_view import AttributeView
from phier.runtime.devices import minding_memory
from phier.runtime.graphs import GraphRunner, Recorder
from phier.runtime.stream import Stream
from phier.runtime.view import View, check_names


@dataclass(frozen=True)
class PretrainedParts:
    """Frozen, and shared with the models that are adapted from this one."""

    backbone: Backbone
    lexicon: Lexicon | None = None  # with OWL-ViT, for the `proposals` detector
    zero_shot: ZeroShotModel | None = None
    outliner: Outliner | None = None
    learner: Callable[[Pretrained], ImageEncoder] | None = None  # loads the encoder that `adapt` learns states with


class Model:
    """Made by `phier.load`."""

    def __init__(
        self, info: ModelInfo, network: Network, parts: PretrainedParts, readouts: Sequence[Readout] = ()
    ) -> None:
        self.info, self.parts, self.backbone, self.readouts = info, parts, parts.backbone, tuple(readouts)
        self.network = network.requires_grad_(False).to(self.device).eval()
        self.attributes: Callable[[], AttributeModel] | None = None  # first called when a query needs it
        self.binder, self.runner = Binder(info, readouts), Runner()
        self._texts = dict(zip(info.vocabulary.objects, self.network.object_texts, strict=True))
        self._contrasts = Contrasts(self.backbone)
        self._last: View | None = None

    @cached_property
    def detectors(self) -> dict[DetectorKind, Detector]:
        """In the order in which they are offered a name."""
        return {kind: self._detector(kind) for kind in self.info.finding.detectors}

    def _detector(self, kind: DetectorKind) -> Detector:
        finding, vocabulary, calibration = self.info.finding, self.info.vocabulary, self.info.calibration
        if kind == "proposals" and self.parts.lexicon:
            texts = dict(zip(vocabulary.objects, self.network.search_texts, strict=True))
            only = None if kind == finding.detectors[-1] else vocabulary.shown
            forms = self.info.relations.forms if self.info.relations else None
            return ProposalDetector(self.parts.lexicon, texts, calibration.leniency, finding, only, forms)
        if kind == "zero-shot" and self.parts.zero_shot:
            return ZeroShotDetector(self.parts.zero_shot, calibration.leniency, finding)
        # With no other detector, they give a best guess in any frame.
        own = (name for name in vocabulary.objects if name not in vocabulary.shown)
        limits = {name: calibration.limit([name]) if finding.takes_any_name else math.inf for name in own}
        return TrainedMasks(self._texts, limits, finding.placing)

    def replay_with(self, record: Recorder) -> None:
        """Answer through recorded graphs from now on, provided that they agree with the plain path."""
        runner, queries = GraphRunner(record), self._probe_queries()
        plain = self.view(self.encode(probe_picture())).ask(queries)
        self.runner, self._last = runner, None
        runner.check(plain, self.view(self.encode(probe_picture())).ask(queries))

    def changed(
        self, network: Network | None = None, readouts: Sequence[Readout] | None = None, **info: object
    ) -> Model:
        """A copy with these parts replaced."""
        readouts = self.readouts if readouts is None else readouts
        described = self.info.model_copy(update=info | {"readouts": tuple(readout.info for readout in readouts)})
        model = Model(described, network or self.network, self.parts, readouts)
        model.attributes, model._contrasts = self.attributes, self._contrasts
        return model

    @property
    def device(self) -> torch.device:
        return self.backbone.device

    @property
    def runtime(self) -> str:
        """How the backbone runs, such as "openvino bfloat16"."""
        return self.backbone.runtime + (", CUDA graphs" if self.runner.static else "")

    def ask(
        self,
        image: ImageLike,
        queries: Iterable[str] | str,
        objects: Outlines | None = None,
        depth: DepthLike | None = None,
        intrinsics: Numbers | None = None,
        up: Numbers | None = None,
        *,
        depth_scale: float | None = None,
    ) -> list[Answer]:
        """One answer for each query, in order. The other arguments are as for `look`.

        A query that cannot be answered is UNKNOWN with its reason. An image that cannot be read raises.
        """
        return self.look(image, objects, depth, intrinsics, up, depth_scale=depth_scale).ask(queries)

    def look(
        self,
        image: ImageLike,
        objects: Outlines | None = None,
        depth: DepthLike | None = None,
        intrinsics: Numbers | None = None,
        up: Numbers | None = None,
        *,
        depth_scale: float | None = None,
    ) -> View:
        """Run the backbone once, or not at all for the last picture again. The view answers any number of `ask`s.

        `image` is a path, a PIL image or an RGB uint8 array. `objects` has, by name, a box in pixels, a boolean mask,
        or a list of those. These names are not searched for.

        `depth` is (H, W), registered to the image: floats in metres, uint16 in millimetres, or such a PNG's path.
        For integers in another unit, `depth_scale` is the metres in one.
        Depth needs `intrinsics`, which are [fx, fy, cx, cy] or the 3x3 matrix. `up` points away from gravity in the
        optical frame (x right, y down, z forward), so it is (0, -1, 0) for an upright, level camera.
        """
        observation = Observation.of(
            read_image(image), objects, depth=depth, intrinsics=intrinsics, up=up, depth_scale=depth_scale
        )
        last = self._last
        with minding_memory():
            if last is None or not np.array_equal(last.scene.frame.observation.pixels, observation.pixels):
                last = self.view(
                    self.encode(observation.pixels.copy()), observation
                )  # the caller may draw on its array
            elif (seen := last.scene.frame.observation).objects != observation.objects or not seen.has_geometry_of(
                observation
            ):
                last = self.view(last.scene.frame, observation)
        self._last = last
        return last

    def stream(self, memory: float = MEMORY) -> Stream:
        """For one camera's frames. Objects keep their ids, and hidden ones are remembered `memory` seconds."""
        return Stream(self, memory)

    def refusal(self, query: str) -> Answer | None:
        """The UNKNOWN that this query gets in every frame, if there is nothing to score."""
        bound = self.binder.bind(query)
        return bound if isinstance(bound, Answer) else None

    def prepare(self, queries: Iterable[str]) -> None:
        """Do now the slow work that these queries need once, which is to encode their new words."""
        claims = [one for one in map(self.binder.bind, queries) if isinstance(one, Claim)]
        self._prepare({term.name for claim in claims for term in claim.terms})
        for claim in claims:
            if claim.wording:
                self._contrasts.between(claim.wording.phrases([term.name for term in claim.terms]))
        for claim in (claim for claim in claims if claim.attribute):
            with suppress(RequestError):  # which the answer will report
                self.attribute_model().contest(kind_of(claim.terms[0].name), claim.attribute)

    def prepare_names(self, names: Iterable[str]) -> None:
        """As `prepare`, for `View.objects`."""
        self._prepare({self.binder.term(parse_term(name)).name for name in names})

    def _prepare(self, names: set[str]) -> None:
        check_names(names)
        for detector in self.detectors.values():
            detector.prepare(sorted(names))

    def warm_up(self) -> None:
        """Pay the one-off costs of the first frames now, and find out whether the model runs at all."""
        view = self.view(self.encode(probe_picture()))
        view.ask(self._probe_queries())
        if self.attributes:
            view.describe()

    def _probe_queries(self) -> list[str]:
        """Of each trained predicate. The name that is not listed loads the text encoders, and runs the detector."""
        signatures = self.info.vocabulary.signatures
        own = [Fact(one.predicate, tuple(objects[0] for objects in one.arguments)) for one in signatures]
        return [*map(str, own), *(str(Fact(one.predicate, ("unlisted object", *one.arguments[1:]))) for one in own)]

    def encode(self, picture: np.ndarray) -> Frame:
        return Frame(Observation.of(picture), self._features(picture), self.network, self.runner)

    def lazy_frame(self, observation: Observation) -> Frame:
        """Its backbone pass is put off until something needs the features."""
        return Frame(observation, cache(partial(self._features, observation.pixels)), self.network, self.runner)

    @torch.no_grad()
    def _features(self, picture: np.ndarray) -> Features:
        return self.runner(_encode, self.backbone, as_tensor(picture).to(self.device))

    def view(
        self, frame: Frame, given: Observation | None = None, first: Sequence[Detector] = (), crops: Crops | None = None
    ) -> View:
        """`frame` may be that of a model that this one was adapted from. `given` replaces all but its picture.

        The detectors in `first` are offered each name before any other. `crops` may hold those of earlier frames.
        """
        if given:
            frame = frame.given(given)
        new_scene = partial(Scene, frame, (*first, *self.detectors_for(frame)), self.info.finding, self._texts)
        return View(
            self.info,
            self.binder,
            partial(new_scene, self.parts.outliner),
            cache(partial(self._attribute_view, frame)),
            crops or self.new_crops(),
            self._contrasts,
        )

    def new_crops(self) -> Crops:
        states, learner = self.info.states, self.parts.learner
        return Crops(self.backbone, partial(learner, states.learner) if states and learner else None)

    def detectors_for(self, frame: Frame) -> tuple[Detector, ...]:
        regions: dict[str, tuple[Region, ...]] = {}
        for name, some in frame.observation.objects.items():
            (name,) = self.info.vocabulary.spelt([name])
            regions[name] = (*regions.get(name, ()), *some)
        if regions and not self.network.encoder.reads_masks:
            raise RequestError(f"the {self.info.architecture.encoder} encoder takes no objects. Use another model")
        return GivenObjects(regions), *self.detectors.values()

    def attribute_model(self) -> AttributeModel:
        if self.attributes is None:
            raise RequestError("no attribute model is loaded. Name one, such as the shipped `attributes`")
        return self.attributes()

    def _attribute_view(self, frame: Frame) -> AttributeView:
        model = self.attribute_model()
        pooled = torch.from_numpy(frame.pooled)[None] if model.backbone is self.backbone else None
        return AttributeView(model, lambda: frame.observation.pixels, pooled)


def _encode(backbone: Backbone, picture: Tensor) -> Features:
    return backbone.encode_images(resize(picture, backbone.preprocessing.size, picture.device)[None])
