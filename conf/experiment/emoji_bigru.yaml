# @package _global_
# The network of bradleypallen/keras-emoji-embeddings.
defaults:
  - override /model: emoji2vec

model:
  encoder: bigru
  scorer: dense
  start: random
  encoding_dim: 300
  dropout: 0.5
  lr: 1.0e-3
  lr_decay: false
  monitor: val/accuracy

data:
  batch_size: 128

trainer:
  max_epochs: 80
  precision: auto
