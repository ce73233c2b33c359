"""Stored runs: their folders, checkpoints and queries. Nothing here imports torch."""
