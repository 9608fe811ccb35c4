"""One object over time."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit
from torch.nn import functional

from phier.core.observation import Observation
from phier.nn.encoder import NO_MASK
from phier.perception.detect import Detection, Place
from phier.perception.frame import Overview
from phier.perception.tracking.cover import BESIDE, Site
from phier.perception.tracking.looks import Looks
from phier.perception.tracking.motion import STILL, Motion, apply, scale_of
from phier.perception.tracking.patch import INTACT, Patch
from phier.perception.tracking.thumbnail import Thumbnail

LOST, REGAINED = 0.5, 0.75  # of the share of it that showed when it was found: below which it is lost, and seen again
# Of the share of it that showed a frame ago: what a motion must explain to begin, and to go on. Less is an arm's.
STARTS, GOES_ON = 0.75, 0.5
ARRIVES = 0.25  # of what a motion explains and rest does not: the least that must be at new places
IN_DOUBT = -1.0  # the logit of what a search has found, and a stream does not vouch for
SURROUNDED = 0.45  # of a whole object's surroundings: a change of more is behind it, and no cover's approach
BACKDROP_KEPT = 3.0  # seconds, for a slow cover to come

Key = tuple[str, int]  # a name and an id
Size = tuple[int, int]  # a thumbnail's width and height


class State(enum.Enum):
    SEEN = enum.auto()
    HIDDEN = enum.auto()  # behind or within something, or out of view
    MISSED = enum.auto()  # its pixels are there, but the last search did not find it
    GONE = enum.auto()  # nothing was seen to cover its place. Only its id is kept, in case it turns up


@dataclass(eq=False)
class Moment:
    """Enough of a frame to ask about it later. It holds no features."""

    time: float  # the last at which the scene still looked so
    observation: Observation
    thumbnail: Thumbnail
    overview: Overview | None = None
    found: dict[str, Detection] = field(default_factory=dict)  # by name, with the ids

    def place(self, key: Key) -> Place | None:
        places = self.found[key[0]].places if key[0] in self.found else ()
        return next((one for one in places if one.id == key[1]), None)


class Evidence(NamedTuple):
    """A moment in which an object was seen."""

    moment: Moment
    box: np.ndarray
    patch: Patch
    motion: np.ndarray  # of the patch, up to that moment


@dataclass(frozen=True, eq=False)
class Carried:
    """A place that a detector gave, and its motion since."""

    found: Place
    rank: int  # among the places of its name
    size: Size
    motion: np.ndarray = field(default_factory=lambda: STILL)
    presence: float = 0.0  # the logit that its name is in view, were it the only one
    strikes: int = 0  # searches in a row that made much less of it, though its pixels were the same

    @property
    def evidence(self) -> float:
        return self.found.evidence or 0.0

    @property
    def is_listed(self) -> bool:
        """As an instance, which a doubtful place or a guess is not."""
        return self.found.evidence is not None

    def as_guess(self) -> Carried:
        """It is no instance, but may still be one."""
        faint = float(expit(min(self.evidence, IN_DOUBT)))
        return replace(self, found=self.found._replace(evidence=None, faint=faint))

    def moved(self, step: np.ndarray) -> Carried:
        return self if step is STILL else replace(self, motion=step @ self.motion)

    @cached_property
    def box(self) -> np.ndarray:
        """As shares of the picture, though it may lie outside."""
        corners = self.found.box.reshape(2, 2) * self.size - 0.5
        middle, half = apply(self.motion, corners.mean(0)), scale_of(self.motion) * (corners[1] - corners[0]) / 2
        return np.asarray((np.stack([middle - half, middle + half]) + 0.5) / self.size).ravel()

    @cached_property
    def place(self) -> Place:
        if self.motion is STILL:
            return self.found
        mask = self.found.mask_logits
        if mask is not None:  # it stays on its device
            across, down = np.divide(self.size, 2)
            to_pixels = np.array([[across, 0, across - 0.5], [0, down, down - 0.5], [0, 0, 1]])
            back = mask.new_tensor((np.linalg.inv(self.motion @ to_pixels) @ to_pixels)[None, :2])
            grid = functional.affine_grid(back, [1, 1, *mask.shape], align_corners=False)
            shares = functional.grid_sample(mask.sigmoid()[None, None], grid, align_corners=False)[0, 0]
            mask = shares.logit().clamp(NO_MASK, -NO_MASK)
        return self.found._replace(box=self.box.clip(0, 1), mask_logits=mask, region=None)


@dataclass(frozen=True, eq=False)
class Track:
    id: int
    carried: Carried
    patch: Patch
    looks: Looks
    motion: np.ndarray = field(default_factory=lambda: STILL)  # of the patch
    state: State = State.SEEN
    shown: float = 1.0  # the share of the patch that this frame shows
    shown_when_found: float = 1.0
    is_moving: bool = False  # by itself, when it was last seen
    rest: np.ndarray | None = None  # the patch's motion, had it not moved by itself since it was found
    misses: int = 0  # searches in a row that did not find it, though its pixels were there
    last: Evidence | None = None
    whole: Evidence | None = None  # the last moment at which nothing covered it
    container: Key | None = None  # that it is hidden in
    backdrop: Thumbnail | None = None  # a frame that shows its surroundings before anything came over them
    front: np.ndarray | None = None  # the colour of what was seen to come over it
    beside: frozenset[int] = frozenset()  # the ids that were in view when it got its own, and so are other objects

    @staticmethod
    def of(carried: Carried, thumbnail: Thumbnail) -> Track:
        """Of a new find, which has no id yet."""
        looks = Looks.of(_box_mask(carried.found, thumbnail.size), thumbnail)
        return Track(0, carried, patch_at(carried.found, thumbnail), looks)

    @property
    def box(self) -> np.ndarray:
        return self.carried.box

    def followed(self, step: Motion) -> Track:
        """Into the next frame."""
        track = self.moved(step.camera)
        if self.container:
            return track
        if self.state is State.GONE:
            return replace(track, shown=self.patch.shown(step.now, track.motion))
        rest = track.rest
        least = max(self.shown, LOST * self.shown_when_found) * (GOES_ON if self.is_moving else STARTS)
        motion, shown, is_moving = self.patch.followed(self.motion, step, least)
        if is_moving and not self.is_moving and not track._has_set_off(motion, step.now):
            motion, shown, is_moving = track.motion, self.patch.shown(step.now, track.motion), False
        if rest is not None and (back := self.patch.shown(step.now, rest)) > max(shown, INTACT):
            return replace(track._put(rest), shown=back, state=self._state_with(back), is_moving=False, rest=None)
        if is_moving:
            track = replace(track._put(motion), rest=track.motion if rest is None else rest)
        state, front = self._state_with(shown), None
        if shown < 1 - BESIDE and not is_moving:
            front = track.site(step.now).front() if shown < self.shown - BESIDE / 2 else None
            front = self.front if front is None else front
        is_moving = is_moving or (state is not State.SEEN and self.is_moving)
        return replace(track, shown=shown, state=state, is_moving=is_moving, front=front)

    def site(self, thumbnail: Thumbnail) -> Site:
        return Site(self.patch, self.motion, self.backdrop or thumbnail.kept, thumbnail)

    def moved(self, step: np.ndarray) -> Track:
        """With the camera."""
        if step is STILL:
            return self
        rest = None if self.rest is None else step @ self.rest
        return replace(self, carried=self.carried.moved(step), motion=step @ self.motion, rest=rest)

    def _has_set_off(self, motion: np.ndarray, now: Thumbnail) -> bool:
        """A thing that moves arrives somewhere. One that is being covered only shrinks, which a motion can mimic."""
        if (then := self.backdrop) is None:
            return True
        there = self.patch.own.matches(now, motion)
        arrived = there & ~self.patch.own.matches(then, then.camera_since(now) @ motion)
        return bool(arrived.mean() > ARRIVES * (there.mean() - self.patch.shown(now, self.motion)))

    def _put(self, motion: np.ndarray) -> Track:
        return replace(self, carried=self.carried.moved(motion @ np.linalg.inv(self.motion)), motion=motion)

    def _state_with(self, shown: float) -> State:
        left = shown / self.shown_when_found
        if left < LOST:
            return State.HIDDEN
        return State.SEEN if self.state is State.HIDDEN and left >= REGAINED and not self.misses else self.state

    def seen_at(self, moment: Moment, thumbnail: Thumbnail) -> Track:
        evidence, backdrop = Evidence(moment, self.box, self.patch, self.motion), self.backdrop
        if backdrop and self.shown < INTACT:
            return replace(self, last=evidence)
        if backdrop and not self.is_moving:
            surrounded, is_old = self.site(thumbnail).surrounded, thumbnail.time - backdrop.time > BACKDROP_KEPT
            if surrounded <= SURROUNDED and not (is_old and surrounded < BESIDE):
                return replace(self, last=evidence, whole=evidence)
        return replace(self, last=evidence, whole=evidence, backdrop=thumbnail.kept)


def _box_mask(place: Place, size: Size) -> np.ndarray:
    mask = np.zeros(size[::-1], bool)
    x0, y0 = np.minimum(np.rint(place.box[:2].clip(0, 1) * size), np.subtract(size, 1)).astype(int)
    x1, y1 = np.maximum(np.rint(place.box[2:] * size), (x0 + 1, y0 + 1)).astype(int)
    mask[y0:y1, x0:x1] = True
    return mask


def patch_at(place: Place, thumbnail: Thumbnail) -> Patch:
    """Within its outline, or within its box if it has none yet."""
    size, box = thumbnail.size, _box_mask(place, thumbnail.size)
    if place.mask_logits is None:
        return Patch.of(box, thumbnail)
    outline = box & (cv2.resize(place.mask_logits.sigmoid().float().cpu().numpy(), size) > 0.5)
    return Patch.of(outline if outline.sum() > 0.1 * box.sum() else box, thumbnail)
