"""The frames that a call is answered from: one of each usable camera, taken at about the same time."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from phier_ros.common.errors import EarlyFrameError, FrameError, InvalidRequestError, StaleFrameError
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.camera import Camera
from phier_ros.inputs.frames import COLOUR_ALONE, SECOND, Frame, Moment


@dataclass(frozen=True)
class Snapshot:
    frames: dict[str, Frame]  # by camera
    left_out: dict[str, FrameError]  # the other cameras

    @property
    def arrivals(self) -> dict[str, Moment]:
        return {camera: frame.arrival for camera, frame in self.frames.items()}

    def describe_left_out(self) -> str:
        return "; ".join(f"{camera}: {error}" for camera, error in self.left_out.items())

    @property
    def remarks(self) -> str:
        """What an answer from these frames had to do without."""
        notes = [f"cameras left out: {self.describe_left_out()}"] if self.left_out else []
        for camera, frame in self.frames.items():
            notes += [f"{camera}: {COLOUR_ALONE}: {frame.range.fault}"] if frame.range.fault else []
        return "; ".join(notes)


class Cameras:
    def __init__(self, cameras: Mapping[str, Camera], settings: Callable[[], NodeSettings]) -> None:
        self._cameras, self._settings = cameras, settings

    def named(self, camera: str | None = None) -> tuple[str, ...]:
        """All for None, and the first for an empty name. A camera also goes by the topic that it is remapped to."""
        if camera and camera not in self._cameras:
            if found := next((name for name, one in self._cameras.items() if camera in one.topics), None):
                return (found,)
            raise InvalidRequestError(f"there is no camera {camera!r:.80}. Use one of: {', '.join(self._cameras)}")
        return tuple(self._cameras) if camera is None else (camera or next(iter(self._cameras)),)

    def snapshot(self, names: tuple[str, ...], not_before: int = 0, hurry: bool = True) -> Snapshot:
        """A camera that has failed is left out. One that has yet to catch up is waited for, unless in a `hurry`."""
        snapshot, settings = Snapshot({}, {}), self._settings()
        for name in names:
            try:
                frame = self._cameras[name].fresh_frame(not_before, settings)
                frame.check_readable()
                snapshot.frames[name] = frame
            except FrameError as error:
                if isinstance(error, EarlyFrameError) and not hurry:
                    raise
                snapshot.left_out[name] = error
        if not snapshot.frames:
            first, *others = snapshot.left_out.values()
            raise type(first)(snapshot.describe_left_out()) if others else first
        times = {name: frame.taken(settings) or frame.arrival.ros for name, frame in snapshot.frames.items()}
        for name, time in times.items():
            if (skew := (max(times.values()) - time) / SECOND) > settings.max_camera_skew:
                del snapshot.frames[name]
                snapshot.left_out[name] = StaleFrameError(
                    f"stale frame: it was taken {skew:.2f} s before another camera's, and max_camera_skew is "
                    f"{settings.max_camera_skew:g} s. Check the camera's rate and clock, or raise max_camera_skew"
                )
        return snapshot

    def serves_too(self, snapshot: Snapshot, not_before: int) -> bool:
        """Whether a call that was waiting when the snapshot was taken may share it."""
        settings = self._settings()
        return (
            all(frame.taken(settings) >= not_before for frame in snapshot.frames.values())
            and not any(isinstance(error, EarlyFrameError) for error in snapshot.left_out.values())
            and self.outage(snapshot.arrivals) is None
        )

    def outage(self, arrivals: Mapping[str, Moment]) -> FrameError | None:
        """Why the frames that arrived then no longer vouch for the scene, if a camera has failed since."""
        try:
            for name, arrival in arrivals.items():
                self._cameras[name].check_unbroken_since(arrival, self._settings())
        except FrameError as error:
            return error
        return None
