# @package _global_
model:
  name: char2vec
  encoding_dim: 2
  activation: tanh # tanh, linear or softmax
  classes: 4 # found by k-means; with softmax, each unit is a class
  weight_decay: 1.0e-6 # singles out one of many equally good solutions, so that seeds agree
  iterations: 60 # of L-BFGS in the last epoch; earlier ones have fewer
  monitor: val/loss
  monitor_mode: min

trainer:
  max_epochs: 6
  log_every_n_steps: 1
