"""Ways in which a call can fail. Each carries the code that goes into the reply."""

from phier.errors import PhierError
from phier_ros.srv import QueryPredicates

_CODES = QueryPredicates.Response


class CallError(PhierError):
    code: int = _CODES.ERROR_INTERNAL


class FrameError(CallError):
    """There is no usable frame now; a later one may do."""


class NoFrameError(FrameError):
    code = _CODES.ERROR_NO_FRAME


class StaleFrameError(FrameError):
    code = _CODES.ERROR_STALE_FRAME


class BrokenFrameError(FrameError):
    code = _CODES.ERROR_BROKEN_FRAME


class InvalidRequestError(CallError):
    code = _CODES.ERROR_INVALID_REQUEST


class InactiveError(CallError):
    code = _CODES.ERROR_INACTIVE

    def __init__(self) -> None:
        super().__init__("the node is not active: it was deactivated, or is shutting down. Activate or restart it")
