# Any argument of Lightning's Trainer can be added.
accelerator: auto
devices: 1
strategy: auto
precision: 32-true # auto is bfloat16 where the hardware is fast at it
max_epochs: null # the model's own number, or 10
log_every_n_steps: 20
enable_progress_bar: true
