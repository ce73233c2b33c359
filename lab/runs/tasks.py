"""Which runs' metrics can be compared."""

import re
from collections.abc import Hashable
from itertools import zip_longest
from typing import Any

KEYS = ("config", "fingerprint", "task", "snapshot")  # of a checkpoint
_LOADING = re.compile(r"(\w+_)?(batch|batch_?size|workers|pin_memory|prefetch_factor|shuffle|drop_last|seed)")


def task_of(stored: dict[str, Any]) -> Hashable:
    """Equal for checkpoints that measured the same thing, on the same data and over the same tokens."""
    config, fingerprint = stored["config"], stored["fingerprint"]
    # The lab cannot tell what someone else's DataModule measures, so any argument but a loader's may change that.
    outside = {} if str(config["data"].get("_target_")).startswith("lab.") else config["data"]
    arguments = [
        (key, str(value))
        for key, value in sorted(outside.items())
        if not _LOADING.fullmatch(key) and not (key == "path" and fingerprint)  # a file counts by its contents
    ]
    monitor = config["model"]["monitor"].replace("train/", "val/")  # format 1 said val/ even where nothing was held out
    # Two releases may read one file differently, which shows in the tokens' frequencies.
    tokens, metadata = stored["snapshot"]["tokens"], stored["snapshot"]["metadata"]
    vocabulary = frozenset(zip_longest(tokens, metadata.get("frequency", ())))
    return fingerprint, stored["task"], monitor, hash(vocabulary), *arguments
