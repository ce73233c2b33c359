defaults:
  - default

early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: null # model.monitor
  mode: null # the metric's own direction
  patience: 3
  min_delta: 0.0
