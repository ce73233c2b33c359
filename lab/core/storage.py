"""Writing a file so that a crash or a full disk leaves the previous one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lab.core.errors import LabError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a sibling of `path` that takes its place once it is complete and on disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write(path: Path, content: str | bytes | memoryview) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def unwritable(path: Path, error: OSError, verb: str = "write") -> LabError:
    return LabError(f"Cannot {verb} {path}: {error.strerror or error}. Check the permissions and the free space.")


@contextmanager
def os_errors_explained() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise (unwritable(Path(error.filename), error, "use") if error.filename else LabError(error)) from error
