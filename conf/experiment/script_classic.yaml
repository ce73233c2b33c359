# @package _global_
# The textbook network: two LSTM layers of 256, a softmax of its own over every word, Adam, and top-5 sampling.
defaults:
  - override /model: script_lstm

model:
  encoding_dim: 256
  hidden_dim: 256
  layers: 2
  context_span: 0
  tied: false
  softmax: full
  optimizer: adamw
  lr: 0.004
  temperature: 1.0
  top_k: 5
