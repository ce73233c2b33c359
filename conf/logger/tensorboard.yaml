tensorboard:
  _target_: lightning.pytorch.loggers.TensorBoardLogger
  save_dir: . # the run folder
  name: tensorboard
  version: "" # no new folder on resume, so that a run has one curve
  default_hp_metric: false
