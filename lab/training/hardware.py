"""Which devices a run uses, and at what precision."""

import os
from dataclasses import dataclass
from typing import Any

import torch

from lab.core.errors import LabError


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


def choose(trainer: dict[str, Any]) -> Hardware:
    """What `trainer.accelerator` and `trainer.devices` mean on this machine."""
    asked, devices = trainer["accelerator"], trainer["devices"]
    present = {
        "cuda": torch.cuda.device_count(),
        "mps": int(torch.backends.mps.is_available()),
        "cpu": max(4, os.cpu_count() or 1),  # processes may share a core, within reason
    }
    candidates = {"auto": ["cuda", "mps", "cpu"] if devices == 1 else ["cuda", "cpu"], "gpu": ["cuda", "mps"]}
    accelerator = next((kind for kind in candidates.get(asked, [asked]) if present[kind]), None)
    if accelerator is None:
        raise LabError(f"trainer.accelerator={asked} needs a GPU, and torch finds none here. Use trainer=cpu.")
    if devices in ("auto", -1):
        devices = present[accelerator] if accelerator != "cpu" else 2 if trainer["strategy"] == "ddp" else 1
    if (devices if isinstance(devices, int) else max(devices) + 1) > present[accelerator]:
        most = present[accelerator]
        raise LabError(f"trainer.devices={devices} is more than this machine has. Use at most {most} ({accelerator}).")
    return Hardware(accelerator, len(devices) if accelerator == "cpu" and isinstance(devices, list) else devices)
