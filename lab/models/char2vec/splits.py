"""Sharing the counts of a text or a list among the training, validation and test splits."""

import math
import zlib
from collections.abc import Callable, Iterable

import numpy as np

from lab.formats import stretches
from lab.models.char2vec.alphabet import BOUNDARY, END
from lab.models.char2vec.counting import Counts

PASSAGES = 100  # that the validation split is cut into; the spread of their losses gives a sweep's intervals
PASSAGES_IN_CHUNK = 25  # about one for each stretch that is held out
LIKENESS = 0.05  # the correlation between the passages of one stretch, measured on novels and plays
SAMPLED_WORDS = 200_000  # of a list's validation split make up its passages
BATCH = 100_000  # entries of a list


class Splits:
    """Parts are named as in a Source: what is added to "all" is shared out."""

    def __init__(self, parts: Iterable[str], window: int) -> None:
        names = [name for part in parts for name in (("train", "val", "test") if part == "all" else (part,))]
        self.counts = {name: Counts(window) for name in names}
        self.passages = Counts(window, PASSAGES)
        self.passages_cut = self.letters_cut = 0  # from running text

    def design_effect(self) -> float:
        """The true variance of the passages' mean, over that of independent ones.

        A short text has few stretches, so each is cut into several passages, which share their names and their topic.
        """
        in_stretch = stretches.STRETCH * self.passages_cut / max(self.letters_cut, 2 * stretches.STRETCH)
        return 1 + LIKENESS * max(0, in_stretch - 1)

    def add_text(self, part: str, ids: np.ndarray, chunk: int) -> None:
        is_letter = ids != BOUNDARY
        ids = ids.compress(is_letter | np.roll(is_letter, 1))  # so that spacing does not change the splits
        if not len(ids):
            return
        for name, share in (stretches.deal(ids, ids == BOUNDARY) if part == "all" else {part: ids}).items():
            self.counts[name].add(share)
            # Ever fewer chunks of a long text lend passages, which keeps memory flat.
            if name == "val" and (chunk < 16 or math.isqrt(chunk) ** 2 == chunk):
                word_starts = np.maximum.accumulate(np.arange(len(share)) * (share == BOUNDARY))
                number = min(PASSAGES_IN_CHUNK, len(share) // 40)
                passages = word_starts * number // max(len(share), 1)
                self.passages_cut, self.letters_cut = self.passages_cut + number, self.letters_cut + len(share)
                self.passages.add(share, passages=(passages + chunk * PASSAGES_IN_CHUNK) % PASSAGES)

    def add_words(
        self,
        part: str,
        words: list[str],
        counts: np.ndarray,
        encode: Callable[[list[str]], np.ndarray],
        letters: Iterable[str],
    ) -> None:
        """`encode` puts an END after each word, and keeps `letters` in the order of their ids."""
        batches = [_by_word(encode(words[start : start + BATCH])) for start in range(0, len(words), BATCH)]
        # Words are drawn in the order of a hash of their letters. So the splits depend neither on the run's seed, nor
        # on how the list is sorted or written.
        hashes = np.array([zlib.crc32(letter.strip().encode()) for letter in letters], float)  # 0: boundary
        keys = [np.bincount(entries, hashes[ids] * (1 + np.sqrt(hashes))[np.roll(ids, -1)]) for ids, entries in batches]
        order, rng = np.lexsort([counts, np.concatenate(keys)]), np.random.default_rng(0)
        shares = {part: counts}
        if part == "all":
            val, test = np.zeros((2, len(words)), np.int64)
            val[order] = _draw(rng, counts[order], 1 / 20)
            test[order] = _draw(rng, (counts - val)[order], 1 / 19)
            shares = {"train": counts - val - test, "val": val, "test": test}
        for number, (ids, entries) in enumerate(batches):
            for name, weights in shares.items():
                self.counts[name].add(ids, weights=weights[number * BATCH :][entries])
        if "val" in shares:
            sample = _draw(rng, shares["val"][order], min(1, SAMPLED_WORDS / max(shares["val"].sum(), 1)))
            ids, entries = _by_word(encode([words[at] for at in rng.permutation(order.repeat(sample)).tolist()]))
            self.passages.add(ids, passages=entries.astype(np.int64) % PASSAGES)


def _by_word(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ids with a BOUNDARY for each END, and for each id the number of its word."""
    return ids.clip(BOUNDARY), np.cumsum(ids == END, dtype=np.int32) - (ids == END)


def _draw(rng: np.random.Generator, counts: np.ndarray, share: float) -> np.ndarray:
    """A share of all occurrences, at random."""
    if (total := counts.sum()) < 10**4:  # exactly, so that no split of a short list is empty
        return rng.multivariate_hypergeometric(counts, math.ceil(total * share))
    return rng.binomial(counts, share)
