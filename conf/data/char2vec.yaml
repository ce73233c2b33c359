# @package _global_
dataset: sample

data:
  name: char2vec
  path: null
  encoding: utf-8
  window: 1 # neighbours on each side
  min_count: 5
  keep_case: false
  keep_digits: false
  keep_punctuation: false
