# @package _global_
dataset: sample

data:
  name: script_lstm
  path: null
  encoding: utf-8
  tokens: words # words, subwords or whitespace
  min_count: 2 # rarer words are unknown, and rarer pieces are not made; whitespace keeps every word
  max_vocabulary: null # 50,000 words or, by the size of the corpus, up to 8,000 subwords
  batch_size: null # follows the size of the corpus
  sequence_length: 32
