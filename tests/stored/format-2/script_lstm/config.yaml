seed: 0
tags: []
dataset: sitcom
data_dir: /corpus/data
ckpt_path: null
init_from: null
checkpoint_seconds: 50
model:
  name: script_lstm
  monitor: val/loss
  monitor_mode: min
  scheduler: null
  scheduler_interval: step
  encoding_dim: 4
  hidden_dim: 8
  layers: 1
  cell: lstm
  context_span: 8
  dropout: 0.45
  tied: true
  softmax: banded
  optimizer: whitened
  lr: 0.025
  weight_decay: 1.4
  cache_size: 1000
  temperature: 0.8
  top_k: null
  _target_: lab.models.script_lstm.module.ScriptLSTM
data:
  path: /corpus/short.txt
  encoding: utf-8
  format: auto
  columns: null
  tokens: words
  min_count: 2
  max_vocabulary: null
  batch_size: 16
  sequence_length: 32
  _target_: lab.models.script_lstm.data.ScriptLSTMData
trainer:
  accelerator: auto
  devices: 1
  strategy: auto
  precision: auto
  max_epochs: 3
  log_every_n_steps: 20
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
- model=script_lstm
- data.path=short.txt
- model.encoding_dim=4
- model.hidden_dim=8
- model.context_span=8
- trainer.max_epochs=3
- data.batch_size=16
