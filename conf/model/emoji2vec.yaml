# @package _global_
model:
  name: emoji2vec
  encoder: sentence # sentence (pretrained), sum (of word vectors) or bigru (over word vectors)
  scorer: softmax # softmax (over all terms), dot or dense
  start: descriptions # descriptions (their mean, shared through code points) or random
  encoding_dim: null # the encoder's own width; another adds a projection
  dense_layers: 1
  dropout: 0.3
  lr: 2.5e-3
  lr_decay: true # in a straight line to zero
  monitor: val/loss
  monitor_mode: min

trainer:
  max_epochs: 2
