# @package _global_
model:
  name: emoji2vec
  encoder: sentence # sentence (pretrained), sum (of word vectors) or bigru (over word vectors)
  scorer: softmax # softmax (over all terms), dot or dense
  start: descriptions # descriptions (their mean, shared through code points) or random
  encoding_dim: null # the encoder's own width; another adds a projection
  dense_layers: 1
  dropout: 0.3
  lr: null # follows encoding_dim
  lr_decay: true
  monitor: val/loss
  monitor_mode: min

trainer:
  max_epochs: 2
