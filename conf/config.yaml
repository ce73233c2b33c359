defaults:
  - _self_
  - trainer: default
  - model: char2vec
  - data: ${model}
  - experiment: null
  - override hydra/help: lab
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
dataset: ??? # each data config names its default
data_dir: data
ckpt_path: null # go on from this checkpoint, in a new folder
init_from: null # start afresh from this run's weights and vocabulary
checkpoint_seconds: 50 # between saves within an epoch

hydra:
  output_subdir: null
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}_${model.name}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}_sweep
    subdir: "" # each job is named after what was swept
  callbacks:
    plan:
      _target_: lab.launch.hydra_app.PlanSweep
