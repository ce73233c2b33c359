defaults:
  - _self_
  - trainer: default
  - callbacks: default
  - logger: tensorboard
  - model: char2vec
  - optional data: ${model}
  - experiment: null
  - override hydra/help: lab
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
tags: [] # free labels
dataset: null # each built-in model has its default
data_dir: null
ckpt_path: null # go on from this checkpoint, in a new folder
init_from: null # start afresh from this run's weights and vocabulary
checkpoint_seconds: 50 # between saves within an epoch

# These three are the lab's, and never reach the model's constructor.
model:
  name: ${hydra:runtime.choices.model}
  monitor: val/loss # chooses best.ckpt
  monitor_mode: null # min or max; known for the built-in metrics
data: {}

hydra:
  output_subdir: null
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}_${model.name}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}-sweep
    subdir: "" # each job is named after what was swept
  callbacks:
    plan:
      _target_: lab.launch.hydra_app.PlanSweep
