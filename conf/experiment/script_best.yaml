# @package _global_
# The lowest perplexity that a quarter of an hour buys on a million words.
defaults:
  - override /model: script_lstm

model:
  encoding_dim: 320
  hidden_dim: 704
  dropout: 0.42

trainer:
  max_epochs: 14
