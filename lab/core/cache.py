"""Prepared data, kept between runs and shared by parallel jobs."""

import hashlib
import json
import os
import shutil
import sys
import time
import uuid
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from filelock import FileLock

from lab.core.errors import LabError
from lab.core.storage import replacing, write

Entry = dict[str, Any]  # NumPy arrays and JSON values
KEPT_SECONDS = 30 * 24 * 3600
ALWAYS_CHECKED_BYTES = 2**26
INDEX = "index"  # its own checksum, then JSON: the plain values, and the file of each array
READERS = Path(__file__).parent.parent / "formats"


def fingerprint(source: dict[str, list[Path]]) -> str:
    """Of the files of each split."""
    return ":".join(f"{split}={digest(files)}" for split, files in source.items())


def digest(files: Iterable[Path]) -> str:
    """A fingerprint of the files' contents, whatever their names."""
    total = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def cached(key: Any, build: Callable[[], Entry]) -> Entry:
    """What `build` returns, computed once per `key`: JSON values that hold every setting and content digest it uses.

    The code beside `build` and the file readers are part of the key, so an edit or an upgrade never meets stale data.
    Arrays come back memory-mapped, copy-on-write. A damaged entry is built again.
    """
    package = Path(str(sys.modules[build.__module__].__file__)).parent
    beside = package.rglob("*.py") if (package / "__init__.py").exists() else package.glob("*.py")
    code = digest(sorted({*beside, *READERS.rglob("*.py")}))
    name = hashlib.sha256(json.dumps([key, code, build.__qualname__], sort_keys=True).encode()).hexdigest()[:32]
    root = Path(os.environ.get("LAB_CACHE") or platformdirs.user_cache_dir("embedding-lab")) / "prepared"
    try:
        root.mkdir(parents=True, exist_ok=True, mode=0o700)  # entries are made from the user's texts
        lock = FileLock(root / f"{name}.lock").acquire()
    except OSError as error:
        raise LabError(f"Cannot write to {root}: {error.strerror}. Set LAB_CACHE to another folder.") from error
    with lock:
        with suppress(OSError, ValueError):  # missing or damaged
            return _load(root / name)
        _store(build(), root / name)
        _evict_unused(root)
        return _load(root / name)


def _load(folder: Path) -> Entry:
    checksum, _, index = (folder / INDEX).read_bytes().partition(b"\n")
    if int(checksum) != zlib.crc32(index):
        raise ValueError(f"{folder / INDEX} is damaged")
    entry, arrays = json.loads(index)
    for key, (name, crc, stamp) in arrays.items():
        file = folder / name
        # Any write moves a file's times, so a large array that still has them need not be read through.
        untouched = file.stat().st_size > ALWAYS_CHECKED_BYTES and _stamp(file) == stamp
        if not untouched and _crc(file) != crc:
            raise ValueError(f"{file} is damaged")
        entry[key] = np.asarray(np.load(file, mmap_mode="c"))
    (folder / INDEX).touch()
    return entry


def _store(entry: Entry, folder: Path) -> None:
    # Windows neither deletes nor replaces a file that some process has mapped, so arrays always get new names.
    shutil.rmtree(folder, ignore_errors=True)
    arrays = {}
    for key, value in entry.items():
        if isinstance(value, np.ndarray):
            path = folder / f"{uuid.uuid4().hex}.npy"
            with replacing(path) as file:
                np.save(file, value, allow_pickle=False)
            arrays[key] = [path.name, _crc(path), _stamp(path)]
    index = json.dumps([{key: value for key, value in entry.items() if key not in arrays}, arrays]).encode()
    write(folder / INDEX, b"%d\n%s" % (zlib.crc32(index), index))  # last: an entry without it does not exist


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**18):
            crc = zlib.crc32(block, crc)
    return crc


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _evict_unused(root: Path) -> None:
    for folder in filter(Path.is_dir, list(root.iterdir())):
        with suppress(OSError):  # another job is using the entry, or has just evicted it
            if max(path.stat().st_mtime for path in [*folder.iterdir()] or [folder]) < time.time() - KEPT_SECONDS:
                with FileLock(folder.with_suffix(".lock"), timeout=0):
                    shutil.rmtree(folder, ignore_errors=True)
