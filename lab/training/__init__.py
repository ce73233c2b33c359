"""The Lightning side of the spine: fitting, checkpoints, signals and TensorBoard."""
