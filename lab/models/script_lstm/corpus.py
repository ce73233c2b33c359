"""From files to one array of ids for each split. Only a chunk's tokens are ever Python objects."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from lab.cache import Entry
from lab.config import Config
from lab.datasets import Source
from lab.errors import LabError
from lab.formats import text
from lab.models.script_lstm import habits
from lab.models.script_lstm.tokens import is_word
from lab.models.script_lstm.vocabulary import Vocabulary, split

STRETCH = 8_000  # characters: about a scene
FEWEST_TOKENS = 50  # to train on


def read(source: Source, settings: Config, tokens: list[str] | None) -> Entry:
    """The ids of each split in terms of `tokens`. Without them, also a new vocabulary and the corpus's habits."""
    kind = settings["tokens"]
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)  # of all distinct tokens, as they appear
    parts: dict[str, list[np.ndarray]] = defaultdict(list)
    for name, stretch in _stretches(source, settings["encoding"]):
        parts[name].append(np.fromiter(map(numbers.__getitem__, split(stretch, kind)), np.int32))
    _refuse_too_little(source, parts, numbers)

    if tokens is None:
        counts = np.bincount(np.concatenate(parts["train"]), minlength=len(numbers))
        seen = {token: count for token, count in zip(numbers, counts.tolist(), strict=True) if count}
        vocabulary = Vocabulary.learn(seen, kind, settings["min_count"], settings["max_vocabulary"])
        if not any(map(is_word, vocabulary.tokens)):
            raise LabError(f"No word of {_name(source)} occurs data.min_count times. Use data.tokens=subwords.")
    else:
        vocabulary = Vocabulary(tokens, kind)
    recode = _Recoder([vocabulary.encode(token) for token in numbers])
    entry: Entry = {name: np.concatenate([recode(part) for part in parts[name]]) for name in parts}
    if tokens is None:
        first_chunk = next(text.read_chunks(next(iter(source.values())), settings["encoding"]))
        entry |= {"tokens": vocabulary.tokens, **habits.observe(entry["train"], vocabulary.tokens, first_chunk)}
    return entry


def _stretches(source: Source, encoding: str) -> Iterator[tuple[str, str]]:
    for name, files in source.items():
        for chunk in _in_whole_lines(text.read_chunks(files, encoding)):
            if name != "all":
                yield name, chunk
                continue
            rounds = max(round(len(chunk) / STRETCH / 20), 1 + (len(chunk) > STRETCH))  # of 20 stretches each
            for share, stretches in text.split_stretches(chunk, 20 * rounds).items():
                yield from ((share, stretch) for stretch in stretches)


def _in_whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Tokens depend on the spaces around them, so a chunk's unfinished line, or else its last word, is held over."""
    rest = ""
    for chunk in chunks:
        cut = chunk.rfind("\n") + 1 or max(chunk.rstrip().rfind(" "), 0) or len(chunk)
        yield rest + chunk[:cut]
        rest = chunk[cut:]


class _Recoder:
    """Replaces each number n by the ids `spelt[n]`."""

    def __init__(self, spelt: list[list[int]]) -> None:
        self.ids = np.fromiter(itertools.chain.from_iterable(spelt), np.int32)
        self.lengths = np.fromiter(map(len, spelt), np.int64)
        self.ends = self.lengths.cumsum()

    def __call__(self, numbers: np.ndarray) -> np.ndarray:
        lengths = self.lengths[numbers]
        return self.ids[np.repeat(self.ends[numbers] - lengths.cumsum(), lengths) + np.arange(lengths.sum())]


def _refuse_too_little(source: Source, parts: dict[str, list[np.ndarray]], tokens: Iterable[str]) -> None:
    if not any(map(is_word, tokens)):
        raise LabError(f"{_name(source)} has no words. Name a file of text.")
    for name in ("train", "val", "test") if "all" in source else source:
        if (size := sum(map(len, parts[name]))) < (FEWEST_TOKENS if name == "train" else 1):
            raise LabError(f"{_name(source)} is too short: its {name} split has {size} tokens. Give it more text.")


def _name(source: Source) -> str:
    files = [file for files in source.values() for file in files]
    return str(files[0] if len(files) == 1 else files[0].parent)
