"""Ctrl-C and SIGTERM."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from lab.core.errors import Stopped


def stop_now(signum: int, frame: object = None) -> None:
    raise Stopped(signum)


class StopRequest:
    """A handler that notes the first signal, for the work to end at a safe point, and obeys the second at once."""

    def __init__(self, announce: bool = True) -> None:
        self.signum, self.announce = 0, announce

    def __call__(self, signum: int, frame: object) -> None:
        if self.signum:
            stop_now(signum)
        self.signum = signum
        if self.announce:  # print() may be in mid-call
            os.write(2, b"\nSaving a checkpoint. Press Ctrl-C again to stop at once.\n")


@contextmanager
def postponed() -> Iterator[None]:
    with handled_by(request := StopRequest(announce=False)):
        yield
    if request.signum:
        stop_now(request.signum)


def install(handler: Callable[[int, Any], None]) -> dict[int, Any]:
    """Returns the handlers that were there before. Only the main thread can have any."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    return {signum: signal.signal(signum, handler) for signum in (signal.SIGINT, signal.SIGTERM)}


@contextmanager
def handled_by(handler: Callable[[int, Any], None]) -> Iterator[None]:
    previous = install(handler)
    try:
        yield
    finally:
        for signum, original in previous.items():
            signal.signal(signum, signal.SIG_DFL if original is None else original)
