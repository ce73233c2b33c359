# @package _global_
# The model of Eisner et al. (2016). Its emoji lie among the word vectors.
defaults:
  - override /model: emoji2vec

model:
  encoder: sum
  scorer: dot
  dropout: 0.4
  lr: 1.0e-3
  monitor: val/loss

trainer:
  max_epochs: 20
