# @package _global_
defaults:
  - override /model: script_lstm

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.encoding_dim: 2,8,32,96,192
