projector:
  _target_: lab.callbacks.Projector
  final: false # the lab shows the best checkpoint's embedding instead
samples:
  _target_: lab.callbacks.Samples
