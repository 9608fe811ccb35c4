"""A frame and the objects that have been looked for in it. It grows as names are asked for."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from phier.core.instance import UNLISTED, WHICHEVER, Box, Instance
from phier.core.names import ANYTHING, COLOURS, colour_of
from phier.core.query import Term
from phier.nn.encoder import MASK_SIZE, NO_MASK
from phier.perception.boxes import overlap
from phier.perception.crops import Crops
from phier.perception.detect import Detection, Detector, GivenObjects, Place, search
from phier.perception.frame import Frame
from phier.perception.measure import measured, turned
from phier.perception.outliner import Outliner
from phier.perception.runner import finite
from phier.perception.segment import SEGMENTERS, fine_mask
from phier.perception.settings import Finding
from phier.perception.shaping import Figure, Shaping

BOX_SPREADS = 1.9  # from the middle of a mask to its edge: 1.73 for a rectangle, 2 for a disc
KEPT_PLACES, KEPT_RESULTS = 512, 200_000  # past which a still scene's findings are forgotten between calls
NOWHERE = Instance("", UNLISTED, 0.0, (0.0, 0.0, 0.0, 0.0), partial(np.zeros, (0, 0), bool))  # not in the picture


class Upkeep(NamedTuple):
    """What a stream knows of a name in a frame that it has not searched."""

    has_lost: bool  # an object of this name may be anywhere
    is_behind: bool  # something has moved, and may be one
    intact: Sequence[int]  # the ids of those that look as they did when they were found
    ids: Sequence[int]  # of all that it follows, hidden ones too
    beside: Mapping[int, frozenset[int]]  # by the id of each that is seen: earlier ids that are surely not its own
    last_id: int  # the highest that was given


class Scene:
    """Names are spelt as the model's vocabulary spells them, and instances are upright."""

    def __init__(
        self, frame: Frame, detectors: Sequence[Detector], finding: Finding, outliner: Outliner | None, crops: Crops
    ) -> None:
        """The first detector that takes a name looks for it."""
        self.frame, self.finding, self.crops, self._detectors = frame, finding, crops, detectors
        self.shaping = Shaping(frame, outliner, finding)
        self.given = [name for one in detectors if isinstance(one, GivenObjects) for name in one.names]
        # Between a stream's searches: how each name has fared, and the parts that have changed.
        self.upkeep: Callable[[str], Upkeep | None] = lambda _: None
        self.changed: np.ndarray | None = None
        self._forget()

    def tidy(self) -> None:
        """Bound the memory of a frame that is asked ever new things."""
        if len(self._found) + len(self._figures) > KEPT_PLACES or sum(map(len, self._kept.values())) > KEPT_RESULTS:
            self._forget()

    def kept(self, owner: Hashable) -> dict[Any, Any]:
        """Where a scorer keeps what it has computed of this scene."""
        return self._kept.setdefault(owner, {})

    @property
    def names(self) -> list[str]:
        """Those that were looked for so far. No answer may depend on them."""
        return list(self._found)

    def detector(self, name: str) -> Detector | None:
        return next((one for one in self._detectors if one.takes(self.frame, name)), None)

    def is_given(self, name: str) -> bool:
        return any(isinstance(one, GivenObjects) and one.takes(self.frame, name) for one in self._detectors)

    @torch.no_grad()
    def look_for(self, names: Iterable[str]) -> None:
        new = dict.fromkeys(name for name in names if name not in self._found)
        for found in search(self._detectors, self.frame, new):
            figures = iter(self._measure([(name, one) for name in found for one in found[name].places]))
            for name, (evidence, places) in found.items():
                self._add(name, evidence, [next(figures) for _ in places])

    def instances(self, name: str) -> list[Instance]:
        """Those that have an id, best first. The only one may still be in doubt."""
        self.look_for([name])
        return [one for one in self._found[name][1] if one.id > 0]

    def is_visible(self, instance: Instance) -> bool:
        return self.presence(instance) > self.finding.present_above

    def doubtful(self, name: str) -> list[Instance]:
        """Those that are not listed, but may be further ones. The likeliest is first."""
        self.look_for([name])
        return [one for one in self._found[name][1] if one.doubtful]

    def presence(self, instance: Instance) -> float:
        """The chance that it is in view, which may be so even if its box is wrong."""
        listed, whichever = self.instances(instance.name), self.meant(Term(instance.name)).score
        if instance.id == WHICHEVER or instance in listed[:1]:
            return max(instance.score, whichever)
        if instance in listed and self.finding.chances:
            return max(instance.score, min(self.finding.chances.odds.further_there, whichever))
        if instance.likeliest is not NOWHERE:
            return instance.score
        # An id that is not listed would be that of the next doubtful one, or of one after that.
        further = [one.score for one in self.doubtful(instance.name)]
        further[: not listed] = [] if listed else [whichever]
        last = upkeep.last_id if (upkeep := self.upkeep(instance.name)) else len(listed)
        return next(iter(further[max(instance.id - last - 1, 0) :]), 0.0)

    def everything(self) -> list[Instance]:
        """Of all the names that the detectors know of themselves. A thing has the name that it likeliest is."""
        return self._known_to(self._detectors)

    def _known_to(self, detectors: Iterable[Detector]) -> list[Instance]:
        offered = [(name, detector) for detector in detectors for name in detector.in_view(self.frame)]
        self.look_for(name for name, _ in offered)
        ranks = {name: not detector.comes_first for name, detector in reversed(offered)}
        found = (one for name in ranks for one in self.instances(name) if self.is_visible(one))
        kept: list[Instance] = []
        for one in sorted(found, key=lambda one: (ranks[one.name], -one.score, one.name)):
            if self.is_given(one.name) or not any(self.are_one(one, other) for other in kept):
                kept.append(one)
        return sorted(kept, key=lambda one: -one.score)

    def meant(self, term: Term) -> Instance:
        """What a name, or a name with an id, stands for. If that is not seen, its places are a best guess."""
        if term not in self._meant:
            self.look_for([term.name])
        if found := self._meant.get(term):
            return found
        return Instance(term.name, term.id or UNLISTED, 0.0, NOWHERE.box, NOWHERE.make_mask, places=((NOWHERE, 1.0),))

    def things(self) -> list[Instance]:
        """All that was given or taught, and all else that may be in view. A score is the chance that it is a thing."""
        if not (kept := self.kept(ANYTHING)):
            named = self._known_to(one for one in self._detectors if one.comes_first)
            self.look_for([ANYTHING] * bool(self.finding.things))
            found = self._found[ANYTHING][1] if self.finding.things else []
            kept[ANYTHING] = named + [one for one in found if not any(self.are_one(one, own) for own in named)]
        return list(kept[ANYTHING])

    def are_one(self, first: Instance, second: Instance) -> bool:
        """Whether their boxes are of one thing. Those that the caller told apart are not."""
        if self.figure(first).place.region and self.figure(second).place.region and first != second:
            return overlap(self.box(first), self.box(second)) > self.finding.placing.same_given
        return overlap(self.box(first), self.box(second)) > self.finding.placing.same_thing

    def figure(self, instance: Instance) -> Figure:
        """Of its likeliest place."""
        return self._figures[instance.likeliest]

    def box(self, instance: Instance) -> np.ndarray:
        """As shares of the picture."""
        return self.figure(instance).place.box

    def colours(self, instance: Instance) -> dict[str, float]:
        """The share of each colour name under its mask; empty if the model knows no colours."""
        shares = self.frame.network.encoder.colour_shares(
            self.frame.maps, self.figure(instance).mask_logits[None, None]
        )
        return {} if shares is None else dict(zip(COLOURS, finite(shares[0, 0]).tolist(), strict=True))

    def region(self, instance: Instance) -> Box:
        """In pixels: the box that was given, or else one around the bulk of its mask."""
        figure = self.figure(instance)
        corners = figure.geometry[:2] + BOX_SPREADS * np.outer([-1, 1], figure.geometry[2:4])
        given = figure.place.region
        return given.box if given else self._in_pixels((corners.clip(-1, 1).ravel() + 1) / 2)

    def has_lost(self, name: str) -> bool:
        """Whether a stream has lost an object of this name, and not searched for it since."""
        return bool((upkeep := self.upkeep(name)) and upkeep.has_lost)

    def has_changed(self, instance: Instance) -> bool:
        """Whether anything has moved in or near its box since the detector last looked."""
        if self.changed is None:
            return False
        x0, y0, x1, y1 = (self.box(instance).clip(0, 1) * np.tile(self.changed.shape[::-1], 2)).astype(int)
        return bool(self.changed[y0 : y1 + 1, x0 : x1 + 1].any())

    def reported(self, instance: Instance) -> Instance:
        """With its place in metres, and in the image as that was given."""
        if instance not in (kept := self.kept("reported")):
            kept[instance] = turned(measured(instance, self.frame.cloud), self.frame.observation.turn.back)
        reported: Instance = kept[instance]
        return reported

    def outlined(self, name: str) -> Detection | None:
        """What was found of this name so far, with the outlines that were made. A stream carries that forward."""
        if name not in self._found:
            return None
        evidence, _, figures = self._found[name]
        places = [one.place._replace(mask_logits=one.mask_logits.clone(), outline=one.outline) for one in figures]
        return Detection(evidence, places)

    def _forget(self) -> None:
        empty = torch.full((MASK_SIZE, MASK_SIZE), NO_MASK, device=self.frame.network.device)
        self._figures = {NOWHERE: self._measure([("", Place(np.zeros(4), 0.0, None, empty))])[0]}
        self._found: dict[str, tuple[float, list[Instance], list[Figure]]] = {}  # with an instance for each place
        self._meant: dict[Term, Instance] = {}
        self._kept: dict[Hashable, dict[Any, Any]] = {}

    def _add(self, name: str, evidence: float, figures: list[Figure]) -> None:
        seen = sorted((one for one in figures if one.place.evidence is not None), key=_reading_order)
        ids = {one: one.place.id or number for number, one in enumerate(seen, 1)}
        faint = sorted((one for one in figures if one.place.faint), key=lambda one: -one.place.faint)
        ids = {one: UNLISTED - number for number, one in enumerate(faint, 1)} | ids
        instances = [self._instance(one, ids.get(one, UNLISTED)) for one in figures]
        self._found[name] = evidence, instances, figures
        self._figures |= dict(zip(instances, figures, strict=True))
        self._meant |= {one.term: one for one in instances if one.id > 0}
        chances = [(one, chance) for one in instances if (chance := self._figures[one].place.chance)]
        places = (*chances, (NOWHERE, max(1 - sum(chance for _, chance in chances), 0)))
        best, score = places[0][0], float(expit(evidence))
        self._meant[Term(name)] = Instance(name, WHICHEVER, score, best.box, best.make_mask, places=places)

    def _instance(self, figure: Figure, number: int) -> Instance:
        observation, place = self.frame.observation, figure.place
        box = place.region.box if place.region else self._in_pixels(place.box)
        unlisted = place.chance if place.noun else place.faint
        score = unlisted if place.evidence is None else float(expit(place.evidence))
        if figure.given_mask is not None:
            return Instance(figure.name, number, score, box, figure.given_mask.copy)
        if self.finding.outlining:
            return Instance(figure.name, number, score, box, partial(self.shaping.mask, figure))
        mask = partial(fine_mask, finite(figure.mask_logits.sigmoid()), box, observation.width, observation.height)
        return Instance(figure.name, number, score, box, mask)

    def _measure(self, placed: Sequence[tuple[str, Place]]) -> list[Figure]:
        if not (placed := [(place.noun or name, place) for name, place in placed]):
            return []
        masks = self._masks(placed)
        rows = zip(placed, masks, finite(self.frame.network.encoder.geometry(masks[None])[0]), strict=True)
        return [Figure(name, place, mask, geometry, place.outline) for (name, place), mask, geometry in rows]

    def _masks(self, placed: Sequence[tuple[str, Place]]) -> Tensor:
        """(K, G, G). Places that came with no mask go to the segmenter."""
        bare, device = [pair for pair in placed if pair[1].mask_logits is None], self.frame.network.device
        boxes = torch.tensor(np.array([place.box for _, place in bare]), dtype=torch.float, device=device)
        colours = torch.tensor([colour_of(name, self.finding.colours) for name, _ in bare], device=device)
        cut = iter(
            SEGMENTERS[self.finding.segmenter].segment(self.frame, boxes[None], colours[None])[0] if bare else ()
        )
        return torch.stack([next(cut) if place.mask_logits is None else place.mask_logits for _, place in placed])

    def _in_pixels(self, box: np.ndarray) -> Box:
        width, height = self.frame.observation.width, self.frame.observation.height
        x0, y0, x1, y1 = (box.clip(0, 1) * [width, height, width, height]).tolist()
        return x0, y0, x1, y1


def _reading_order(figure: Figure) -> tuple[float, float]:
    x0, y0, x1, y1 = figure.place.box
    return x0 + x1, y0 + y1
