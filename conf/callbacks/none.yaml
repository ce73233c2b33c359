# No projector and no samples. Checkpoints are always written.
