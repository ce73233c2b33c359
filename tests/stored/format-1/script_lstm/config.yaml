seed: 0
dataset: sample
data_dir: /corpus/data
ckpt_path: null
init_from: null
checkpoint_seconds: 50
trainer:
  accelerator: auto
  devices: 1
  strategy: auto
  precision: auto
  max_epochs: 3
  log_every_n_steps: 20
  enable_progress_bar: true
model:
  name: script_lstm
  encoding_dim: 4
  hidden_dim: 8
  layers: 1
  cell: lstm
  dropout: 0.45
  tied: true
  softmax: banded
  optimizer: whitened
  lr: 0.025
  weight_decay: 1.4
  cache_size: 1000
  temperature: 0.8
  top_k: null
  monitor: val/loss
  monitor_mode: min
data:
  name: script_lstm
  path: /corpus/short.txt
  encoding: utf-8
  tokens: words
  min_count: 2
  max_vocabulary: null
  batch_size: 16
  sequence_length: 32
overrides:
- model=script_lstm
- data.path=short.txt
- model.encoding_dim=4
- model.hidden_dim=8
- trainer.max_epochs=3
- data.batch_size=16
