"""Lightning callbacks, each usable in any Trainer."""

from lab.callbacks.projector import Projector

__all__ = ["Projector"]
