"""Prepared data, kept between runs and shared by parallel jobs."""

import hashlib
import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from filelock import FileLock

from lab.core.storage import replacing, write

Entry = dict[str, Any]  # NumPy arrays and JSON values
KEPT_SECONDS = 30 * 24 * 3600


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
    Arrays come back memory-mapped, copy-on-write.
    """
    packages = [Path(str(sys.modules[build.__module__].__file__)).parent, Path(__file__).parent.parent / "formats"]
    code = digest(source for package in packages for source in sorted(package.glob("*.py")))
    name = hashlib.sha256(json.dumps([key, code, build.__qualname__], sort_keys=True).encode()).hexdigest()[:32]
    root = Path(os.environ.get("LAB_CACHE") or platformdirs.user_cache_dir("embedding-lab")) / "prepared"
    root.mkdir(parents=True, exist_ok=True, mode=0o700)  # entries are made from the user's texts
    with FileLock(root / f"{name}.lock"):
        index = root / name / "index.json"
        if not index.exists():
            _store(build(), index)
            _forget_unused(root)
        index.touch()
        values, arrays = json.loads(index.read_bytes())
        return values | {key: np.asarray(np.load(index.with_name(file), mmap_mode="c")) for key, file in arrays.items()}


def _store(entry: Entry, index: Path) -> None:
    arrays = {key: f"{number}.npy" for number, key in enumerate(entry) if isinstance(entry[key], np.ndarray)}
    for key, name in arrays.items():
        with replacing(index.with_name(name)) as file:
            np.save(file, entry[key], allow_pickle=False)
    # Written last: an entry without its index does not exist.
    write(index, json.dumps([{key: value for key, value in entry.items() if key not in arrays}, arrays]))


def _forget_unused(root: Path) -> None:
    for index in list(root.glob("*/index.json")):
        if index.stat().st_mtime < time.time() - KEPT_SECONDS:
            index.unlink(missing_ok=True)
            shutil.rmtree(index.parent, ignore_errors=True)
