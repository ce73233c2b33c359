csv:
  _target_: lightning.pytorch.loggers.CSVLogger
  save_dir: . # the run folder
  name: csv
