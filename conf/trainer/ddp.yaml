defaults:
  - default

strategy: ddp
devices: auto # every GPU or, without one, two CPU processes
