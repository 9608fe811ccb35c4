"""The last frames that were answered from, so that a caller can label one later."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from typing import NamedTuple

from phier_ros.common.errors import InvalidRequestError, NoFrameError
from phier_ros.inputs.frames import SECOND, Frame
from phier_ros.inputs.snapshot import Snapshot

MAX_BYTES, MAX_FRAMES = 64 * 2**20, 500  # of calls, and as much again of watches
WATCHED_SECONDS = 120  # for which a watch's frames are kept, since those come without end


class Kept(NamedTuple):
    camera: str
    frame: Frame
    size: int  # in bytes


class AnsweredFrames:
    """The worker keeps them, and any thread may find one. The oldest go first, but no watch pushes out a call's."""

    def __init__(self) -> None:
        self._kept = {watched: deque[Kept]() for watched in (False, True)}  # each is replaced whole

    def keep(self, snapshot: Snapshot, watched: bool) -> None:
        kept = deque(self._kept[watched], MAX_FRAMES)
        for camera, frame in snapshot.frames.items():
            if not any(one.camera == camera and one.frame.arrival == frame.arrival for one in kept):
                kept.append(_bare(camera, frame))
        size = sum(one.size for one in kept)
        oldest = kept[-1].frame.arrival.steady - WATCHED_SECONDS * SECOND if watched and kept else 0
        while size > MAX_BYTES or (kept and kept[0].frame.arrival.steady < oldest):
            size -= kept.popleft().size
        self._kept[watched] = kept

    def find(self, stamp: int, cameras: tuple[str, ...]) -> tuple[str, Frame]:
        """Of the first of these cameras that had a frame with this stamp."""
        if not stamp:
            raise InvalidRequestError("the stamp is zero. Give that of an answer, from a camera that stamps its frames")
        kept = [*self._kept[False], *self._kept[True]]
        for camera in cameras:
            found = [one.frame for one in kept if one.camera == camera and one.frame.stamp == stamp]
            if len({frame.serialised for frame in found}) > 1:
                raise InvalidRequestError(f"several frames of {camera} have that stamp. Mend the camera's driver")
            if found:
                return camera, replace(found[-1])  # a copy, so that its decoded picture is not kept
        raise NoFrameError(
            f"no frame: none of the last {len(kept)} that were answered from has the stamp {stamp / SECOND:.3f}. "
            "Give the exact stamp of an answer, and give it sooner"
        )


def _bare(camera: str, frame: Frame) -> Kept:
    """Still serialised, and no key to the model's view of it, which is far larger."""
    objects, distances, up = frame.objects, frame.range, frame.up
    outlines = (one for each in (objects or {}).values() for one in (each if isinstance(each, list) else [each]))
    size = len(frame.serialised) + sum(getattr(one, "nbytes", 0) for one in (distances.depth, *outlines))
    read_objects = None if objects is None else lambda _: objects
    bare = replace(frame, read_objects=read_objects, read_range=lambda _: distances, read_up=lambda _: up)
    return Kept(camera, bare, size)
