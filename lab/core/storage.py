"""Writing a file so that a crash or a full disk leaves the previous one whole."""

import os
import time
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
        _replace(partial, path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _replace(source: Path, target: Path) -> None:
    """Windows cannot replace a file while a query, TensorBoard or a virus scanner has it open, so wait for them."""
    for pause in (0.05, 0.2, 1, 4) if os.name == "nt" else ():
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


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
