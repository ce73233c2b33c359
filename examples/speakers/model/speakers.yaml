_target_: speakers.Speakers
encoding_dim: 2
lr: 0.05
