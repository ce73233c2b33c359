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
  precision: 32-true
  max_epochs: 6
  log_every_n_steps: 1
  enable_progress_bar: true
model:
  name: char2vec
  encoding_dim: 2
  activation: tanh
  classes: 4
  weight_decay: 1.0e-06
  iterations: 60
  monitor: val/loss
  monitor_mode: min
data:
  name: char2vec
  path: /corpus/short.txt
  encoding: utf-8
  window: 1
  min_count: 5
  keep_case: false
  keep_digits: false
  keep_punctuation: false
overrides:
- model=char2vec
- data.path=short.txt
