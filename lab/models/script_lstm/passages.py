"""Holding out only text that neither a run nor its ancestors trained on, word for word.

A passage is any run of WORDS words, whatever their case, punctuation and tokens. It is known by a 64-bit hash. The
record of a corpus is its smallest hashes (a bottom-k sketch): all of them for a short text, and an even sample for a
long one.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import regex

from lab.formats import stretches
from lab.models.script_lstm.tokens import expand

WORDS = 13  # as in the contamination study of GPT-3; shorter runs recur by chance
LINE_WORDS = 5  # from which a whole line is unlikely to recur by chance
NATURAL_REPEATS = 0.1  # the share of held-out text in such lines that catchphrases and refrains may explain
RECORD_SIZE = 2**17  # hashes, which take 1 MB
NO_RECORD = np.zeros(0, np.int64)
FEWEST_FRESH = 400  # tokens, from which anything can be held out
BENCHMARK_REPEATS = 0.2  # the share of a benchmark's held-out text that may repeat its training text
TRAIN, VAL, TEST, LEFT_OUT = range(4)  # a token's owner
SPLITS = {"train": TRAIN, "val": VAL, "test": TEST}

_WORD = regex.compile(r"[\p{L}\p{N}\p{M}'’]*[\p{L}\p{N}\p{M}]")
_MULTIPLIER = 0x1E3779B97F4A7C15  # odd, so that no bit is lost


class Passages:
    """Those of the text `tokens[ids]`. Masks have an entry for each of its tokens."""

    def __init__(self, ids: np.ndarray, tokens: Sequence[str]) -> None:
        words = [[_hash(word) for word in _WORD.findall(token.casefold())] for token in tokens]
        codes = expand(ids, words, np.int64)
        self.ids, self.length = ids, len(ids)
        self.sums = np.array([sum(hashes) % 2**64 for hashes in words], np.uint64)  # for each distinct token
        self.places = np.arange(len(ids), dtype=np.uint32).repeat(np.fromiter(map(len, words), np.int32)[ids])
        self.hashes = np.zeros(max(0, len(codes) - WORDS + 1), np.int64)  # by the passage's first word
        for offset in range(WORDS):
            self.hashes += codes[offset : offset + len(self.hashes)]
            self.hashes *= _MULTIPLIER

    def within(self, mask: np.ndarray) -> np.ndarray:
        """Which passages lie wholly in `mask`."""
        return ~self.touching(~mask)

    def touching(self, mask: np.ndarray) -> np.ndarray:
        before = np.concatenate([[0], mask[self.places]], dtype=np.int32).cumsum(dtype=np.int32)
        return before[WORDS:] > before[: len(self.hashes)]

    def known(self, hashes: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Which of the passages `among` have one of the sorted `hashes`."""
        found = np.zeros(len(self.hashes), bool)
        if len(hashes):
            places = np.flatnonzero(among & (self.hashes <= hashes[-1]))
            places = places[self.hashes[places].argsort()]  # a search in order is several times quicker
            asked = self.hashes[places]
            found[places] = hashes[hashes.searchsorted(asked)] == asked
        return found

    def mask(self, passages: np.ndarray, record: np.ndarray = NO_RECORD) -> np.ndarray:
        """Their tokens. One that is found in a sampled `record` stands for its neighbours too."""
        sampled = (int(record[-1]) + 2**63) / 2**64 if len(record) == RECORD_SIZE else 1
        margin, firsts = round(5 * (1 / sampled - 1)), np.flatnonzero(passages)
        after_word = np.concatenate([[0], self.places + 1, [self.length]])
        starts = after_word[(firsts - margin).clip(min=0)].clip(max=self.places[firsts])
        ends = after_word[(firsts + WORDS + margin).clip(max=len(self.places) + 1)]
        depth = np.zeros(self.length + 1, np.int32)
        np.add.at(depth, starts, 1)
        np.add.at(depth, ends, -1)
        return depth.cumsum(dtype=np.int32)[:-1] > 0

    def lines(self, breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each line's number of tokens, and a hash of its words, which is 0 for fewer than LINE_WORDS."""
        edges = np.concatenate([[0], np.flatnonzero(breaks[:-1]) + 1, [self.length]], dtype=np.int64)
        words = np.diff(self.places.searchsorted(edges.astype(np.uint32)))
        return np.diff(edges), np.add.reduceat(self.sums[self.ids], edges[:-1]) * (words >= LINE_WORDS)

    def record(self, mask: np.ndarray) -> np.ndarray:
        return merge(self.hashes[self.within(mask)])


def merge(*records: np.ndarray) -> np.ndarray:
    hashes = np.sort(np.concatenate(records))
    return hashes[np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)]][:RECORD_SIZE].copy()


def deal(breaks: np.ndarray, every: int = 20) -> np.ndarray:
    """Each token's owner, by stretches."""
    owners = np.full(len(breaks), LEFT_OUT, np.uint8)
    for split, places in stretches.deal(np.arange(len(breaks), dtype=np.uint32), breaks, every).items():
        owners[places] = SPLITS[split]
    return owners


def without_leaks(passages: Passages, owners: np.ndarray, inherited: np.ndarray, benchmark: bool = False) -> np.ndarray:
    """The owners, less the held-out tokens that repeat the training text or the `inherited` record."""
    held_out = (owners == VAL) | (owners == TEST)
    suspects = passages.touching(held_out)
    own = passages.known(np.sort(passages.hashes[passages.within(owners == TRAIN)]), suspects)
    repeats = passages.mask(own) & held_out
    if benchmark and repeats.sum() < BENCHMARK_REPEATS * held_out.sum():
        repeats[:] = False  # its figures are to be compared with published ones
    repeats |= passages.mask(passages.known(inherited, suspects & ~own), inherited) & held_out
    return np.where(repeats, np.uint8(LEFT_OUT), owners)


def copied_lines(passages: Passages, breaks: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The training tokens in lines that are held out too, if there are many, as in a shuffled table with duplicates.

    The held-out lines stay, since the few short ones that would be left are no fair sample.
    """
    sizes, hashes = passages.lines(breaks)
    owner = owners[sizes.cumsum() - sizes]
    trained, held_out = owner == TRAIN, (owner == VAL) | (owner == TEST)
    repeats = np.isin(hashes, np.intersect1d(hashes[trained], hashes[held_out])) & (hashes != 0)
    are_many = sizes[repeats & held_out].sum() > NATURAL_REPEATS * sizes[held_out].sum()
    return (repeats & trained & are_many).repeat(sizes) & (owners == TRAIN)


def share_kept(before: np.ndarray, after: np.ndarray) -> float:
    """Of the held-out split that has lost most."""
    return min(np.mean(after[before == split] == split) for split in (VAL, TEST))


def deal_fresh(passages: Passages, breaks: np.ndarray, inherited: np.ndarray) -> np.ndarray:
    """Owners for a text that is mostly repeats. Fresh text is held out, and its copies are not trained on."""
    everywhere = np.ones(len(passages.hashes), bool)
    copies = everywhere.copy()
    copies[np.unique(passages.hashes, return_index=True)[1]] = False
    firsts = ~passages.mask(copies)
    fresh = firsts & ~passages.mask(passages.known(inherited, everywhere), inherited)
    owners = np.full(len(breaks), TRAIN, np.uint8)
    if np.sum(fresh & ~breaks) >= FEWEST_FRESH:
        share = fresh.sum() / firsts.sum()  # the less is fresh, the more of it is needed
        owners[fresh] = deal(breaks[fresh], every=20 if share > 0.5 else 10 if share > 0.25 else 5)
        held_out = np.sort(passages.hashes[passages.touching((owners == VAL) | (owners == TEST))])
        owners[passages.mask(passages.known(held_out, passages.within(owners == TRAIN)))] = LEFT_OUT
    return owners if np.sum(owners == TRAIN) >= FEWEST_FRESH / 2 else np.full_like(owners, TRAIN)


def _hash(word: str) -> int:
    letters = word.replace("'", "").replace("’", "")
    return int.from_bytes(hashlib.blake2b(letters.encode(), digest_size=8).digest(), signed=True)
