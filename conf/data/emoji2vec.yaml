# @package _global_
dataset: unicode

data:
  name: emoji2vec
  path: null
  encoding: utf-8
  columns: null # for terms that are not emoji: the term's column, then the description's, as in [1,2]
  sentence_encoder: Xenova/all-MiniLM-L6-v2 # a name on the Hugging Face hub, or a folder
  word_vectors: null # a file; null downloads glove.6B.zip
  word_vectors_member: null # the file inside a zip; null is the widest
  batch_size: null # true pairs; null follows their number
