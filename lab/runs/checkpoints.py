"""Reading checkpoints without torch, whose import takes ten times as long as a query.

A checkpoint is what `torch.save` writes: a zip with a pickle of plain values, and one member for each tensor's bytes.
`docs/formats.md` lists its keys.
"""

import pickle
import zipfile
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lab.core.config import map_leaves
from lab.core.errors import LabError
from lab.runs.migration import FORMAT_VERSION, migrate_checkpoint

_CONTAINERS = {"collections.OrderedDict": OrderedDict, "collections.Counter": Counter, "__builtin__.set": set}
_DTYPES = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "BFloat16Storage": "bfloat16",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ShortStorage": "<i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}


class DamagedCheckpoint(LabError):
    pass


def read(path: Path, *keys: str) -> dict[str, Any]:
    """These entries of a checkpoint, with NumPy arrays for tensors. The tensors of other entries are not read."""
    with _opened(path) as (archive, checkpoint):
        return {key: map_leaves(checkpoint.get(key), _Tensor, lambda tensor: tensor.read(archive)) for key in keys}


def is_whole(path: Path) -> bool:
    try:
        verify(path)
    except (DamagedCheckpoint, FileNotFoundError):
        return False
    return True


def is_checkpoint(path: Path) -> bool:
    """By its name or its first bytes, so that a damaged one still counts."""
    with path.open("rb") as file:
        return path.suffix == ".ckpt" or b"/data.pkl" in file.read(512)


def verify(path: Path) -> None:
    with _opened(path) as (archive, _):
        if archive.testzip():
            raise zipfile.BadZipFile


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            name = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
            archive.read(name)  # checks the CRC before a flipped bit can confuse the unpickler
            checkpoint = _PlainUnpickler(archive, name).load()
            if "format_version" not in checkpoint:
                raise LabError(f"{path} is not a checkpoint of this lab.")
            if checkpoint["format_version"] > FORMAT_VERSION:
                raise LabError(
                    f"{path} has format version {checkpoint['format_version']}, newer than this lab's "
                    f"{FORMAT_VERSION}. Upgrade the lab to open it."
                )
            yield archive, migrate_checkpoint(checkpoint)
        except (LabError, MemoryError):
            raise
        except Exception as error:  # damage shows as almost any error, depending on the byte that it hit
            raise DamagedCheckpoint(f"{path} is truncated, corrupted or no checkpoint at all.") from error


@dataclass
class _Tensor:
    """Where a tensor lies in the archive, from the arguments of torch's `_rebuild_tensor_v2`."""

    storage: tuple[str, str]  # dtype and member
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def read(self, archive: zipfile.ZipFile) -> np.ndarray | None:
        dtype, member = self.storage
        if not isinstance(dtype, str):
            return None
        if dtype == "bfloat16":  # the upper half of a float32
            flat = (np.frombuffer(archive.read(member), "<u2").astype("<u4") << 16).view("<f4")
        else:
            with archive.open(member) as file:  # a block at a time, or a large table would be in memory twice
                content = np.empty(archive.getinfo(member).file_size, np.uint8)
                for start in range(0, len(content), 2**20):
                    file.readinto(content[start : start + 2**20])  # type: ignore[attr-defined]
            flat = content.view(dtype)
        size = flat.itemsize
        return np.ndarray(self.shape, flat.dtype, flat.data, self.offset * size, [step * size for step in self.strides])


class _PlainUnpickler(pickle.Unpickler):
    """Builds containers, numbers, strings and `_Tensor`s, and refuses every other name that a pickle may hold."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        super().__init__(archive.open(name))
        self.path, self.folder = archive.filename, name.removesuffix("/data.pkl")

    def find_class(self, module: str, name: str) -> Any:
        if container := _CONTAINERS.get(f"{module}.{name}"):
            return container
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda storage, offset, shape, strides, *_: _Tensor(storage, offset, shape, strides)
        if module == "torch" and name in _DTYPES:
            return _DTYPES[name]
        if module.partition(".")[0] == "torch" or (module, name) == ("_codecs", "encode"):
            return lambda *_: None  # a dtype, a sparse tensor or bytes in an outside model's state: no query needs it
        raise LabError(f"{self.path} names the code {module}.{name}. The lab opens only checkpoints of plain data.")

    def persistent_load(self, reference: Any) -> tuple[str, str]:
        _, dtype, key, *_ = reference
        return dtype, f"{self.folder}/data/{key}"
