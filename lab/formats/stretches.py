"""Splitting a text into training, validation and test stretches."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

STRETCH = 2_000  # tokens: a scene or two of words, or a page of letters


def deal(ids: np.ndarray, breaks: np.ndarray, every: int = 20) -> dict[str, np.ndarray]:
    """Stretches of equal length, which end with one of the `breaks` where one is near. Of `every`, two are held out.

    They are measured in tokens, so that the split stays the same however the text was spaced.
    """
    body = slice(breaks.argmin(), len(breaks) - breaks[::-1].argmin())  # without breaks before and after
    ids, starts = ids[body], np.append(np.flatnonzero(breaks[body]) + 1, len(ids))
    count = 20 * max(round(len(ids) / STRETCH / 20), 1 + (len(ids) > STRETCH))
    marks = np.arange(1, count) * len(ids) // count
    near = starts[starts.searchsorted(marks)]
    cuts = [0, *np.where(near - marks < len(ids) / count / 2, near, marks).tolist(), len(ids)]
    held_out, splits = {every // 4: "val", 3 * every // 4: "test"}, defaultdict(list)
    for place, (start, end) in enumerate(pairwise(cuts)):
        splits[held_out.get(place % every, "train")].append(ids[start:end])
    return {name: np.concatenate(stretches) for name, stretches in splits.items()}
