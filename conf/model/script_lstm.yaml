# @package _global_
# What is null here follows the size of the corpus; the run's config.yaml shows the value.
model:
  name: script_lstm
  encoding_dim: 192
  hidden_dim: null
  layers: 1
  cell: lstm # or gru
  dropout: null
  tied: true # the softmax scores words with their input vectors
  softmax: banded # or full; both are exact
  optimizer: whitened # or adamw
  lr: 0.025
  weight_decay: null
  cache_size: 1000 # recent tokens
  temperature: 0.8 # this and top_k are the defaults of `lab generate`
  top_k: null
  monitor: val/loss
  monitor_mode: min

trainer:
  max_epochs: null
  precision: auto
