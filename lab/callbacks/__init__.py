"""Lightning callbacks, each usable in any Trainer."""

from lab.callbacks.projector import Projector
from lab.callbacks.samples import Samples

__all__ = ["Projector", "Samples"]
