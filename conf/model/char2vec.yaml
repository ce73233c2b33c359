# @package _global_
defaults:
  - /char2vec_settings@_global_ # every key with its default, from lab/models/char2vec/config.py
  - _self_

model:
  _target_: lab.models.char2vec.module.Char2Vec
  name: char2vec

trainer:
  max_epochs: 6
  log_every_n_steps: 1
