# Arguments of Lightning's Trainer. docs/configuration.md lists the others that can be set.
accelerator: auto
devices: 1
strategy: auto
precision: 32-true # auto is bfloat16 where the hardware is fast at it
max_epochs: null # each model sets it
log_every_n_steps: 20
enable_progress_bar: true
