"""Errors that a user can cause and mend. Each message names the cause and the remedy."""

from __future__ import annotations

from pathlib import Path

from phier.core.cause import BLANK, Cause, Doubt


class PhierError(Exception):
    """Base of every error that phier raises on purpose."""


class QueryError(PhierError):
    """A query that cannot be parsed."""

    def __init__(self, text: object, cause: str) -> None:
        super().__init__(
            f"{Cause.MALFORMED.value} {text!r:.80}: {cause}. Write OnTop(cup, table) or (on-top cup table)"
        )


class ImageError(PhierError):
    """An image that cannot be read as a colour picture."""


class RequestError(PhierError):
    """Something asked of a model that it cannot do with any frame."""


class RegionError(RequestError):
    """A part of a frame that does not exist."""

    def __init__(self, cause: str, width: int, height: int) -> None:
        super().__init__(f"{cause}. Give x0, y0, x1, y1 in pixels, within {width} x {height}")


class DepthError(RequestError):
    """Depth, intrinsics or a direction of up that would be misread."""


class UpError(DepthError):
    """A direction of up that the depth contradicts."""


class NotSeenError(PhierError):
    """An object that was to be described, and is not in the frame."""

    def __init__(self, name: str) -> None:
        super().__init__(str(Doubt(Cause.NOT_SEEN, f"{name}. Bring it into view, or give its region")))


class BlankFrameError(ImageError):
    """A frame that shows nothing."""

    def __init__(self) -> None:
        super().__init__(str(BLANK))


class DatasetError(PhierError):
    """A dataset, or a folder of simulator assets, that cannot be used."""


class ConfigError(PhierError):
    """A recipe, hierarchy file or option with a wrong value."""


class ModelError(PhierError):
    """A model that cannot be found, loaded or run."""


class PlanningError(PhierError):
    """A PDDL problem that cannot be read, or whose state cannot be told."""


class LanguageModelError(PhierError):
    """A language model that cannot be reached, or gives no usable reply."""


class OutputExistsError(PhierError):
    """Writing would replace something that the user did not ask to replace."""

    def __init__(self, path: Path, holds: str) -> None:
        super().__init__(f"{path} already holds {holds}. Choose another --out, or remove it first")


class MissingExtraError(PhierError):
    """A feature whose optional dependency is not installed."""

    def __init__(self, package: str, extra: str) -> None:
        super().__init__(f"{package} is not installed. In the phier_ros checkout, run: pip install '.[{extra}]'")


class UnknownTruthError(PhierError):
    """UNKNOWN was used as a bool, where it would pass for true or for false."""

    def __init__(self) -> None:
        super().__init__("UNKNOWN is neither true nor false. Compare with phier.Truth.TRUE or phier.Truth.FALSE")
