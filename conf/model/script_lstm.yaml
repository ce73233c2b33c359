# @package _global_
defaults:
  - /script_lstm_settings@_global_ # every key with its default, from lab/models/script_lstm/config.py
  - _self_

model:
  _target_: lab.models.script_lstm.module.ScriptLSTM
  name: script_lstm

trainer:
  max_epochs: null # follows the size of the corpus
  precision: auto
