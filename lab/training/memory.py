"""Keeping freed memory at hand while a model trains."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


@contextmanager
def recycled() -> Iterator[None]:
    """glibc hands large blocks back to the system, so every step would fault in its temporaries page by page."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
        libc.mallopt(option, 2**30)
    try:
        yield
    finally:  # the values at which glibc's own tuning ends
        libc.mallopt(M_TRIM_THRESHOLD, 2**26)
        libc.mallopt(M_MMAP_THRESHOLD, 2**25)
        libc.malloc_trim(0)
