"""Compressed vector files, which are read by their first bytes and written by their suffix."""

import re
import zipfile
import zlib
from contextlib import nullcontext
from importlib import import_module  # on demand, since Python may have been built without bz2
from typing import Any

DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile)
MODULES = {".gz": "gzip", ".bz2": "bz2"}
_SIGNATURES = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d1AY&SY"}


def decompressed(file: Any) -> Any:
    module = next((name for name, signature in _SIGNATURES.items() if re.match(signature, file.peek(10))), None)
    return import_module(module).open(file) if module else nullcontext(file)


def compressed(file: Any, suffix: str) -> Any:
    """At the quickest level, since the others shrink numbers little further."""
    return import_module(MODULES[suffix]).open(file, "wb", 1) if suffix in MODULES else nullcontext(file)
