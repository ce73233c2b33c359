# @package _global_
defaults:
  - override /model: char2vec

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.encoding_dim: 1,2,4,8,16
      seed: 0,1,2
