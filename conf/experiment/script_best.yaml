# @package _global_
# A wider network on a longer schedule, for the lowest perplexity on about a million words.
defaults:
  - override /model: script_lstm

model:
  encoding_dim: 288
  hidden_dim: 768
  dropout: 0.42

data:
  batch_size: 96

trainer:
  max_epochs: 14
