"""Ways in which a call can fail. Each carries the code that goes into the reply."""

from __future__ import annotations

import logging

from phier.core.errors import BlankFrameError, NotSeenError, PhierError, QueryError, RequestError
from phier_ros.msg import ErrorCode

logger = logging.getLogger("phier.ros")


class CallError(PhierError):
    code: int = ErrorCode.ERROR_INTERNAL

    @staticmethod
    def of(error: BaseException) -> CallError:
        """Whatever went wrong, the caller gets a reply and the node goes on."""
        if isinstance(error, CallError):
            return error
        if isinstance(error, RequestError | QueryError):
            return InvalidRequestError(str(error))
        if isinstance(error, NotSeenError):
            return TargetNotSeenError(str(error))
        if isinstance(error, BlankFrameError):
            return BrokenFrameError(str(error))
        logger.error("the model failed", exc_info=error)
        return CallError(f"the model failed: {error}")


class FrameError(CallError):
    """There is no usable frame now; a later one may do."""


class NoFrameError(FrameError):
    code = ErrorCode.ERROR_NO_FRAME


class StaleFrameError(FrameError):
    code = ErrorCode.ERROR_STALE_FRAME


class EarlyFrameError(StaleFrameError):
    """The camera works, but has yet to send a frame from `not_before` on."""


class BrokenFrameError(FrameError):
    code = ErrorCode.ERROR_BROKEN_FRAME


class InvalidRequestError(CallError):
    code = ErrorCode.ERROR_INVALID_REQUEST


class TargetNotSeenError(CallError):
    code = ErrorCode.ERROR_NOT_SEEN


class BusyError(CallError):
    code = ErrorCode.ERROR_BUSY


class TeachingError(CallError):
    code = ErrorCode.ERROR_TEACHING


class InactiveError(CallError):
    code = ErrorCode.ERROR_INACTIVE

    def __init__(self) -> None:
        super().__init__("the node is not active: it was deactivated, or is shutting down. Activate or restart it")
