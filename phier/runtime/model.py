"""A trained model: frames and queries in, answers out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from phier.core.answer import MEMORY, Answer
from phier.core.depth import DepthLike, Numbers
from phier.core.errors import RequestError
from phier.core.images import ImageLike, probe_picture, read_image
from phier.core.instance import Instance
from phier.core.names import ANYTHING, kind_of
from phier.core.observation import Observation, Outlines
from phier.core.query import Fact
from phier.nn.network import Network
from phier.perception.crops import Crops
from phier.perception.frame import Frame
from phier.perception.perceiver import Perceiver
from phier.perception.scene import Scene
from phier.predicates.bind import Binder, Claim
from phier.predicates.decide.promised import is_promised
from phier.predicates.listing import Listed, list_predicates
from phier.predicates.model_info import ModelInfo
from phier.predicates.readout import Readout
from phier.predicates.states import Words
from phier.predicates.vlm.scorer import VlmScorer
from phier.runtime.attribute_model import AttributeModel, AttributeView
from phier.runtime.devices import minding_memory
from phier.runtime.graphs import GraphRunner, Recorder
from phier.runtime.parts import PretrainedParts, detectors_of, head_of
from phier.runtime.stream import Stream
from phier.runtime.view import View, check_names


class Model:
    """Made by `phier.load`."""

    def __init__(
        self, info: ModelInfo, network: Network, parts: PretrainedParts, readouts: Sequence[Readout] = ()
    ) -> None:
        self.info, self.parts, self.backbone, self.readouts = info, parts, parts.backbone, tuple(readouts)
        self.network = network.requires_grad_(False).to(self.device).eval()
        self.attributes: Callable[[], AttributeModel] | None = None  # first called when a query needs it
        self.vlm: VlmScorer | None = None  # which a changed copy does not have
        self.perceiver = Perceiver(
            self.backbone,
            self.network,
            info.finding,
            detectors_of(info, self.network, parts),
            info.vocabulary.spelt,
            info.relations.forms if info.relations else None,
            parts.outliner,
            partial(parts.learner, info.states.learner) if parts.learner and info.states else None,
        )
        words = Words(parts.contrasts, info.states)
        self.binder = Binder(head_of(info, self.network), words, self._attribute_chance, readouts)
        self._last: View | None = None

    def replay_with(self, record: Recorder) -> None:
        """Answer through recorded graphs from now on, provided that they agree with the plain path."""
        runner, queries = GraphRunner(record), self._probe_queries()
        plain = self.view(self.frame(probe_picture())).ask(queries)
        self.perceiver.runner, self._last = runner, None
        runner.check(plain, self.view(self.frame(probe_picture())).ask(queries))

    def changed(
        self, network: Network | None = None, readouts: Sequence[Readout] | None = None, **info: object
    ) -> Model:
        """A copy with these parts replaced, to which no certificate carries over."""
        readouts, info = self.readouts if readouts is None else readouts, {"certificate": None} | info
        described = self.info.model_copy(update=info | {"readouts": tuple(readout.info for readout in readouts)})
        model = Model(described, network or self.network, self.parts, readouts)
        model.attributes = self.attributes
        return model

    def stored_texts(self, names: Sequence[str]) -> torch.Tensor:
        """(K, D + C), as the network keeps them. C is zeros while another detector stands in for its own."""
        lexicon = self.parts.lexicon
        texts = torch.stack(lexicon.encode(names)) if lexicon else self.backbone.encode_names(names)
        return functional.pad(texts, (0, self.network.noun_texts.shape[1] - texts.shape[1])).to(self.device)

    @property
    def device(self) -> torch.device:
        return self.backbone.device

    @property
    def runtime(self) -> str:
        """How the backbone runs, such as "torch int8"."""
        return self.backbone.runtime + (", CUDA graphs" if self.perceiver.runner.static else "")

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
        """The view answers any number of `ask`s. Each network runs once at most, when an answer first needs it.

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
                last = self.view(self.frame(observation.pixels.copy()), observation)  # the caller may draw on its own
            elif not observation.is_given_as(last.scene.frame.observation):
                last = self.view(last.scene.frame, observation)
        self._last = last
        return last

    def stream(self, memory: float = MEMORY) -> Stream:
        """For one camera's frames. Objects keep their ids, and hidden ones are remembered `memory` seconds."""
        return Stream(self.perceiver, self.binder, self._attribute_view, self.prepare_names, memory, self.vlm)

    def refusal(self, query: str) -> Answer | None:
        """The UNKNOWN that this query gets in every frame, if there is nothing to score."""
        bound = self.binder.bind(query)
        return bound if isinstance(bound, Answer) else None

    def is_certified(self, predicate: str) -> bool:
        """Whether `certify` has promised anything of its TRUEs or its FALSEs."""
        return is_promised(self.binder, predicate)

    def predicates(self) -> list[Listed]:
        return list_predicates(self.binder)

    def prepare(self, queries: Iterable[str]) -> None:
        """Do now the slow work that these queries need once, which is to encode their new words."""
        claims = [one for one in map(self.binder.bind, queries) if isinstance(one, Claim)]
        self._prepare({name for claim in claims for name in claim.names})
        for claim in claims:
            if claim.wording:
                self.parts.contrasts.between(claim.wording.phrases([term.name for term in claim.terms]))
        for claim in (claim for claim in claims if claim.attribute):
            with suppress(RequestError):  # which the answer will report
                self.attribute_model().contest(kind_of(claim.terms[0].name), claim.attribute)

    def prepare_names(self, names: Iterable[str]) -> None:
        """As `prepare`, for `View.objects`."""
        self._prepare(set(self.binder.naming.sought(names)))

    def _prepare(self, names: set[str]) -> None:
        check_names(names)
        for detector in self.perceiver.detectors.values():
            detector.prepare(sorted(names))

    def warm_up(self) -> None:
        """Pay the one-off costs of the first frames now, and find out whether the model runs at all."""
        view = self.view(self.frame(probe_picture()))
        view.own_answers(self._probe_queries())
        if self.attributes:
            view.describe()

    def _probe_queries(self) -> list[str]:
        """Of each trained predicate. The name that is not listed loads the text encoders, and runs the detector."""
        objects = self.info.vocabulary.objects
        own = [
            Fact(
                one.predicate,
                tuple(objects[at] if ANYTHING in slot else slot[0] for at, slot in enumerate(one.arguments)),
            )
            for one in self.info.vocabulary.signatures
        ]
        return [*map(str, own), *(str(Fact(one.predicate, ("stray object", *one.arguments[1:]))) for one in own)]

    def frame(self, picture: np.ndarray) -> Frame:
        return self.perceiver.frame(Observation.of(picture))

    def view(self, frame: Frame, given: Observation | None = None, crops: Crops | None = None) -> View:
        """`frame` may be that of a model that this one was adapted from. `given` replaces all but its picture."""
        return self.view_of(self.perceiver.scene(frame.given(given) if given else frame, crops=crops))

    def view_of(self, scene: Scene) -> View:
        """`scene` may be that of a model that finds the same objects."""
        return View(scene, self.binder, self._attribute_view, self.vlm)

    def attribute_model(self) -> AttributeModel:
        if self.attributes is None:
            raise RequestError("no attribute model is loaded. Name one, such as the shipped `attributes`")
        return self.attributes()

    def _attribute_view(self, frame: Frame) -> AttributeView:
        model, observation = self.attribute_model(), frame.observation

        def view() -> AttributeView:
            pooled = torch.from_numpy(frame.pooled)[None] if model.backbone is self.backbone else None
            return AttributeView(model, lambda: observation.pixels, pooled)

        return frame.once(model, view)

    def _attribute_chance(self, scene: Scene, instance: Instance, attribute: str) -> tuple[float, bool]:
        view = self._attribute_view(scene.frame)
        return view.chance(kind_of(instance.name), scene.region(instance), attribute, scene.colours(instance))
