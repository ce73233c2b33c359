"""Signals that ask a run to stop: Ctrl-C, SIGTERM, and SIGUSR2, which submitit sends before it requeues a job."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from lab.core.errors import Stopped

REQUEUE = getattr(signal, "SIGUSR2", signal.SIGTERM)  # Windows has none


def stop_now(signum: int, frame: object = None) -> None:
    raise Stopped(signum)


class StopRequest:
    """A handler that notes a signal, for the work to end at a safe point. Only a second Ctrl-C is obeyed at once."""

    def __init__(self, announce: bool = True) -> None:
        self.signum, self.announce, self.interrupted = 0, announce, False

    def __call__(self, signum: int, frame: object) -> None:
        if signum == signal.SIGINT and self.interrupted:
            stop_now(signum)
        if self.announce and not self.signum:  # print() may be in mid-call
            os.write(2, b"\nStopping at the next safe point. A second Ctrl-C stops at once.\n")
        self.signum = signum if signum == REQUEUE else self.signum or signum
        self.interrupted |= signum == signal.SIGINT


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
    return {signum: signal.signal(signum, handler) for signum in {signal.SIGINT, signal.SIGTERM, REQUEUE}}


@contextmanager
def handled_by(handler: Callable[[int, Any], None]) -> Iterator[None]:
    previous = install(handler)
    try:
        yield
    finally:
        for signum, original in previous.items():
            signal.signal(signum, signal.SIG_DFL if original is None else original)
