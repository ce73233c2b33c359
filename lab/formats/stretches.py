"""Splitting a text into training, validation and test stretches."""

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
    stretches = np.split(ids, np.where(near - marks < len(ids) / count / 2, near, marks))
    held_out = {every // 4: "val", 3 * every // 4: "test"}
    names = [held_out.get(place % every, "train") for place in range(count)]
    return {
        name: np.concatenate([stretch for stretch, owner in zip(stretches, names, strict=True) if owner == name])
        for name in dict.fromkeys(names)
    }
