"""What the lab tells its user when something is wrong."""

import difflib
import logging
import signal
import sys
from collections.abc import Iterable

from lab.core.labels import printable


class LabError(Exception):
    """A mistake that the user can mend. The message names the cause and the remedy."""

    def __str__(self) -> str:
        return printable(Exception.__str__(self))


class UsageError(LabError):
    """A command line that cannot be parsed."""


class Stopped(BaseException):
    """A signal ended the work. Like KeyboardInterrupt it is no Exception, so that it ends a sweep too."""

    def __init__(self, signum: int, remedy: str = "") -> None:
        super().__init__(signum, remedy)
        self.signum, self.remedy = signum, remedy

    def __str__(self) -> str:
        return printable(f"Stopped by {signal.Signals(self.signum).name}. {self.remedy}".strip())


def note(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
    logging.getLogger("lab").info(printable(message))  # for the run's log file


def suggest(typed: object, choices: Iterable[str], listed: int = 12) -> str:
    """A sentence with the nearest valid choice, or with the choices when none is near."""
    choices = list(choices)
    by_lower_case = {choice.lower(): choice for choice in reversed(choices)}
    if nearest := difflib.get_close_matches(str(typed).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    return f"Choose from: {', '.join(map(repr, choices[:listed]))}{', ...' if len(choices) > listed else '.'}"
