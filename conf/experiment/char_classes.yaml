# @package _global_
# A softmax layer much narrower than the alphabet: its units become letter classes.
defaults:
  - override /model: char2vec

model:
  activation: softmax
  encoding_dim: 2
