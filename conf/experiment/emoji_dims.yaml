# @package _global_
defaults:
  - override /model: emoji2vec

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.encoding_dim: 2,8,32,128,384
      seed: 0,1,2
