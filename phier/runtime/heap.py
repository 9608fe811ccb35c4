"""Requests to glibc's allocator. With another C library they do nothing."""

from __future__ import annotations

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_buffers() -> None:
    """glibc would give each layer's buffers back to the kernel, and fault them in again for the next layer."""
    if _glibc:
        _glibc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        _glibc.mallopt(_M_TRIM_THRESHOLD, 96 << 20)


def trim_heap() -> None:
    """Converting or adapting a model leaves hundreds of megabytes of holes in the heap, which glibc would keep."""
    gc.collect()
    return_holes()


def return_holes() -> None:
    """Frames of many sizes and lifetimes leave holes too, and in time each page of the heap has been written to."""
    if _glibc:
        _glibc.malloc_trim(0)
