seed: 0
tags: []
dataset: usage
data_dir: /corpus/data
ckpt_path: null
init_from: null
checkpoint_seconds: 50
model:
  name: emoji2vec
  monitor: val/mrr
  monitor_mode: max
  scheduler: null
  scheduler_interval: step
  encoder: sentence
  scorer: softmax
  start: descriptions
  tied: false
  encoding_dim: 16
  dense_layers: 1
  dropout: 0.3
  optimizer: adam
  lr: 0.0025
  lr_decay: true
  train_projection: false
  balanced: true
  anchor: 100.0
  _target_: lab.models.emoji2vec.module.Emoji2Vec
data:
  path: /corpus/descriptions.tsv
  encoding: utf-8
  extra: null
  columns: null
  language: null
  own_names: true
  sort_rows: true
  sentence_encoder: Xenova/all-MiniLM-L6-v2
  word_vectors: null
  word_vectors_member: null
  word_vectors_encoding: utf-8
  batch_size: 32
  _target_: lab.models.emoji2vec.data.Emoji2VecData
trainer:
  accelerator: auto
  devices: 1
  strategy: auto
  precision: 32-true
  max_epochs: 4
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
- model=emoji2vec
- data.path=descriptions.tsv
- data.batch_size=32
- trainer.max_epochs=4
- model.encoding_dim=16
