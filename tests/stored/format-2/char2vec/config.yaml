seed: 0
tags: []
dataset: sample
data_dir: /corpus/data
ckpt_path: null
init_from: null
checkpoint_seconds: 50
model:
  name: char2vec
  monitor: val/loss
  monitor_mode: min
  scheduler: null
  scheduler_interval: step
  encoding_dim: 2
  activation: tanh
  classes: 4
  weight_decay: 1.0e-06
  iterations: 60
  optimizer: null
  _target_: lab.models.char2vec.module.Char2Vec
data:
  path: /corpus/short.txt
  encoding: utf-8
  format: auto
  columns: null
  multigraphs: null
  alphabet: auto
  window: 1
  min_count: 5
  keep_case: false
  keep_digits: false
  keep_punctuation: false
  _target_: lab.models.char2vec.data.Char2VecData
trainer:
  accelerator: auto
  devices: 1
  strategy: auto
  precision: 32-true
  max_epochs: 6
  log_every_n_steps: 1
  enable_progress_bar: true
callbacks:
  projector:
    _target_: lab.callbacks.Projector
    final: false
  samples:
    _target_: lab.callbacks.Samples
logger:
  tensorboard:
    _target_: lightning.pytorch.loggers.TensorBoardLogger
    save_dir: .
    name: tensorboard
    version: ''
    default_hp_metric: false
code_dir: null
overrides:
- model=char2vec
- data.path=short.txt
