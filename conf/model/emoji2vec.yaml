# @package _global_
defaults:
  - /emoji2vec_settings@_global_ # every key with its default, from lab/models/emoji2vec/config.py
  - _self_

model:
  _target_: lab.models.emoji2vec.module.Emoji2Vec
  name: emoji2vec
  monitor: val/mrr # how well search finds held-out descriptions, by which any widths compare

trainer:
  max_epochs: null # one for 20,000 descriptions or more, and else two
