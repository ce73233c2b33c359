seed: 0
dataset: unicode
data_dir: /corpus/data
ckpt_path: null
init_from: null
checkpoint_seconds: 50
trainer:
  accelerator: auto
  devices: 1
  strategy: auto
  precision: 32-true
  max_epochs: 4
  log_every_n_steps: 20
  enable_progress_bar: true
model:
  name: emoji2vec
  encoder: sentence
  scorer: softmax
  start: descriptions
  encoding_dim: 384
  dense_layers: 1
  dropout: 0.3
  lr: 0.0025
  lr_decay: true
  monitor: val/loss
  monitor_mode: min
data:
  name: emoji2vec
  path: /corpus/descriptions.tsv
  encoding: utf-8
  columns: null
  sentence_encoder: Xenova/all-MiniLM-L6-v2
  word_vectors: null
  word_vectors_member: null
  batch_size: 32
overrides:
- model=emoji2vec
- data.path=descriptions.tsv
- data.batch_size=32
- trainer.max_epochs=4
