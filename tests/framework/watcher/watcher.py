"""A callback that Lightning finds through an entry point in any process that has this folder on its path.

It logs each training step to $WATCH_LOG, and does $WATCH_ACTION during the step number $WATCH_STEP.
"""

import os
import resource
import signal
import time

from lightning import Callback


class Watcher(Callback):
    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        if "WATCH_LOG" not in os.environ:
            return
        step = getattr(module, "batches_done", trainer.global_step) + 1
        with open(os.environ["WATCH_LOG"], "a") as log:
            print(step, trainer.global_rank, len(batch[0]), os.getpid(), file=log)
        if step == int(os.environ["WATCH_STEP"]) and trainer.global_rank == trainer.world_size - 1:
            for action in os.environ["WATCH_ACTION"].split():
                act(action, trainer, module)


def act(action, trainer, module):
    if action == "nan":
        next(weight for weight in module.parameters() if weight.requires_grad).data.fill_(float("nan"))
    elif action == "fill-disk":
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))
    elif action == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    elif action in ("dawdle", "hang"):
        time.sleep(1.1 if action == "dawdle" else 600)
    else:  # a signal, to the process that the user started
        os.kill(os.getppid() if trainer.world_size > 1 else os.getpid(), signal.Signals[action])
        time.sleep(0.5 if trainer.world_size > 1 else 0.01)
