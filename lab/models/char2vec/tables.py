"""The counts of a source as sparse tables, through the cache."""

import numpy as np
from scipy import sparse

from lab.core import cache
from lab.core.config import Config
from lab.core.errors import LabError, note
from lab.formats.datasets import Source, name_of
from lab.models.char2vec.corpus import Corpus


def read(
    source: Source, fingerprint: str, settings: Config, vocabulary: Config | None, frequencies: list[int] | None = None
) -> cache.Entry:
    """What `Corpus.count` returns, over the letters of a run's `vocabulary` or over the source's own.

    `frequencies` are those that the run had on this source. It may have taken ligatures for letters.
    """
    letters = vocabulary["letters"] if vocabulary else None
    options = {key: value for key, value in settings.items() if key not in ("path", "dataset", "data_dir")}
    suffixes = [file.suffixes[-2:] for files in source.values() for file in files]

    def count(options: Config) -> cache.Entry:
        return cache.cached([fingerprint, suffixes, options, letters], lambda: Corpus(**options).count(source, letters))

    try:
        entry = count(options)
    except LabError:
        if "train" in source or "all" in source or not (options["columns"] or options["format"] == "counts"):
            raise
        # A file to evaluate on need not be laid out like the corpus.
        entry = count(options | {"format": "auto", "columns": None})
    if frequencies not in (None, entry["frequencies"]):
        entry = count(options | {"keep_ligatures": True})
    where, files = name_of(source), len(suffixes)
    if vocabulary and vocabulary["are_sounds"] != entry["are_sounds"]:
        ours, theirs = ("sounds", "letters") if vocabulary["are_sounds"] else ("letters", "sounds")
        raise LabError(f"This run learned {ours}, but {where} holds {theirs}. Give it a file of {ours}.")
    note(f"Read {f'{files:,} files in ' * (files > 1)}{where} " + "\n".join(entry["summary"]))
    return entry


def shares(entry: cache.Entry, split: str, window: int) -> sparse.csr_array:
    """Each pair's share of all pairs in a split, (letters, positions * classes)."""
    size = len(entry["letters"])
    width = 2 * window * (size + 1)
    counts, _, cells = entry[split]
    return sparse.csr_array((counts / counts.sum(), np.divmod(cells, width)), (size, width))
