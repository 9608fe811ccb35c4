"""A decoded frame as a player shows it, through FFmpeg's filters: upright, unmirrored, with square pixels, in sRGB."""

from __future__ import annotations

import math
from fractions import Fraction
from types import ModuleType
from typing import Any

import numpy as np

from phier.core.errors import ImageError
from phier.core.images import check_size

_HDR = (16, 18)  # FFmpeg's numbers for the transfer functions PQ and HLG
# HDR's reference white becomes white. The perceptual intent would keep highlights, and darken all else by a fifth.
_TO_SRGB = "out_transfer=iec61966-2-1:out_primaries=bt709:intent=relative_colorimetric"

_Filter = tuple[str, str | None]  # its name and arguments


class Player:
    """For one video. It keeps its filters, since FFmpeg takes seconds to prepare those for HDR."""

    def __init__(self, av: ModuleType) -> None:
        self._av = av
        self._filters: list[_Filter] = []
        self._graph: Any = None

    def show(self, frame: Any, pixel_shape: Fraction | None) -> np.ndarray:
        """(H, W, 3) uint8 RGB. `pixel_shape` is a pixel's width over its height, if that is known."""
        width = max(round(frame.width * (pixel_shape or 1)), 1)
        check_size(max(width, frame.width), frame.height)
        turns, is_hdr = _turns(frame), frame.color_trc in _HDR
        try:
            if turns or is_hdr or width != frame.width:
                size = f"w={width}:h={frame.height}"
                frame = self._filtered(
                    frame, [("scale", f"{size}:{_TO_SRGB}" if is_hdr else size), ("format", "rgb24"), *turns]
                )
            return np.ascontiguousarray(frame.to_ndarray(format="rgb24"))
        except self._av.FFmpegError as error:
            self._filters = []
            raise ImageError(f"FFmpeg cannot convert its colours ({error.strerror}). Encode it again") from error

    def _filtered(self, frame: Any, steps: list[_Filter]) -> Any:
        source = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000"
        colours = f"colorspace={int(frame.colorspace)}:range={int(frame.color_range)}"
        if (filters := [("buffer", f"{source}:{colours}"), *steps, ("buffersink", None)]) != self._filters:
            self._graph = self._av.filter.Graph()
            self._graph.link_nodes(*(self._graph.add(*one) for one in filters)).configure()
            self._filters = filters
        self._graph.push(frame)
        return self._graph.pull()


def _turns(frame: Any) -> list[_Filter]:
    """The display matrix takes a stored (x, y) to (a x + c y, b x + d y). It is rounded to quarter turns."""
    try:
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(matrix, np.int32, 5).tolist()
    except ValueError:  # older PyAV gives no side data of a frame that has some of a kind that it does not know
        a = d = math.cos(math.radians(frame.rotation))
        b = -(c := math.sin(math.radians(frame.rotation)))
    swaps = abs(b) > abs(a)
    across, down = (c, b) if swaps else (a, d)
    wanted = {("transpose", "cclock_flip"): swaps, ("hflip", None): across < 0, ("vflip", None): down < 0}
    return [one for one, is_needed in wanted.items() if is_needed]
