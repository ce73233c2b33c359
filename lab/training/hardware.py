"""Which devices a run uses, at what precision, and with how much of the processor and its memory."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

import torch

from lab.core.config import Range, check
from lab.core.errors import LabError, note
from lab.core.threads import cores

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


@dataclass(frozen=True)
class Hardware:
    accelerator: str  # "cpu", "cuda" or "mps"
    devices: int | list[int]

    @property
    def count(self) -> int:
        return self.devices if isinstance(self.devices, int) else len(self.devices)

    @property
    def first(self) -> int | list[int]:
        return 1 if isinstance(self.devices, int) else self.devices[:1]

    @property
    def fast_precision(self) -> str:
        if self.accelerator == "cuda":
            fast = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            instructions = torch.cpu.get_capabilities()
            fast = self.accelerator == "cpu" and any(map(instructions.get, ("avx512_bf16", "amx_bf16")))
        return "bf16-mixed" if fast else "32-true"


def choose(asked: str = "auto", devices: Any = 1, strategy: Any = "auto") -> Hardware:
    """What the Trainer's `accelerator`, `devices` and `strategy` mean on this machine."""
    check("trainer.accelerator", asked, Literal["auto", "cpu", "gpu", "cuda", "mps"])
    check("trainer.devices", devices, Annotated[int, Range(1)] | Literal["auto", -1] | list[Annotated[int, Range(0)]])
    present = {
        "cuda": torch.cuda.device_count() if asked != "cpu" and torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": max(4, cores()),  # processes may share a core, within reason
    }
    if asked == "auto" and not present["cuda"] and torch.cuda.device_count():
        _note_unusable_gpu()
    # The lab has never run on Apple's MPS, so `auto` does not choose it.
    candidates = {"auto": ["cuda", "cpu"], "gpu": ["cuda", "mps"]}.get(asked, [asked])
    if (accelerator := next(filter(present.get, candidates), None)) is None:
        raise LabError(f"trainer.accelerator={asked} needs a GPU, and torch finds none here. Use trainer=cpu.")
    most = present[accelerator]
    if devices in ("auto", -1, []):
        devices = most if accelerator != "cpu" else 1 if strategy == "auto" else 2
    if (devices if isinstance(devices, int) else max(devices) + 1) > most:
        raise LabError(f"trainer.devices={devices} is more than this machine has. Use at most {most} ({accelerator}).")
    return Hardware(accelerator, len(devices) if accelerator == "cpu" and isinstance(devices, list) else devices)


@cache  # once is enough
def _note_unusable_gpu() -> None:
    note("This machine has a GPU that torch cannot use, so the run uses the CPU. Check the driver's version.")


@contextmanager
def tuned() -> Iterator[None]:
    """Use no more threads than the container allows, and keep freed memory at hand.

    glibc hands large blocks back to the system, so every step would fault in its temporaries page by page.
    """
    if "OMP_NUM_THREADS" not in os.environ and cores() < torch.get_num_threads():
        torch.set_num_threads(cores())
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
