"""Lightning callbacks, each usable in any Trainer."""
