"""From files to one array of ids for each split. Only a chunk's tokens are ever Python objects."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from lab.core.cache import Entry
from lab.core.config import Config
from lab.core.errors import LabError
from lab.formats import stretches, text
from lab.formats.datasets import Source, name_of
from lab.models.script_lstm import habits
from lab.models.script_lstm.tokens import is_word, split_at_whitespace, split_words
from lab.models.script_lstm.vocabulary import Vocabulary

FEWEST_TOKENS = 50  # to train on


def read(source: Source, settings: Config, tokens: list[str] | None) -> Entry:
    """The ids of each split in terms of `tokens`, or of a new vocabulary, and the habits of the training split."""
    kind = settings["tokens"]
    split = split_at_whitespace if kind == "whitespace" else split_words
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)  # of all distinct tokens, as they appear
    parts = {}
    for name, files in source.items():
        chunks = _in_whole_lines(text.read_chunks(files, settings["encoding"]))
        parts[name] = np.concatenate([np.fromiter(map(numbers.__getitem__, split(c)), np.int32) for c in chunks])
    if not any(map(is_word, numbers)):
        raise LabError(f"{name_of(source)} has no words. Name a file of text.")
    if "all" in parts:
        parts = stretches.deal(parts["all"], np.fromiter(map(str.isspace, numbers), bool)[parts["all"]])
    for name, part in parts.items():
        if len(part) < (FEWEST_TOKENS if name == "train" else 1):
            raise LabError(
                f"{name_of(source)} is too short: its {name} split has {len(part)} tokens. Give it more text."
            )

    if tokens is None:
        counts = np.bincount(parts["train"], minlength=len(numbers))
        seen = {token: count for token, count in zip(numbers, counts.tolist(), strict=True) if count}
        vocabulary = Vocabulary.learn(seen, kind, settings["min_count"], settings["max_vocabulary"])
        if not any(map(is_word, vocabulary.tokens)):
            raise LabError(f"No word of {name_of(source)} occurs data.min_count times. Use data.tokens=subwords.")
    else:
        vocabulary = Vocabulary(tokens, kind)
    spelt = [vocabulary.encode(token) for token in numbers]
    entry: Entry = {name: _recode(part, spelt) for name, part in parts.items()}
    if "train" in entry:
        first_chunk = next(text.read_chunks(next(iter(source.values())), settings["encoding"]))
        entry |= {"tokens": vocabulary.tokens, **habits.observe(entry["train"], vocabulary.tokens, first_chunk)}
    return entry


def _in_whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Tokens depend on the spaces around them, so a chunk's last line, or else its last word, is held over."""
    rest = ""
    for chunk in chunks:
        body = chunk.rstrip()
        cut = body.rfind("\n") + 1 or max(body.rfind(" "), 0) or len(chunk)
        yield rest + chunk[:cut]
        rest = chunk[cut:]
    yield rest


def _recode(numbers: np.ndarray, spelt: list[list[int]]) -> np.ndarray:
    """Replace each number n by the ids `spelt[n]`."""
    ids, sizes = np.fromiter(itertools.chain.from_iterable(spelt), np.int32), np.fromiter(map(len, spelt), np.int64)
    ends, blocks = sizes.cumsum(), []
    for block in np.array_split(numbers, len(numbers) // 2**20 + 1):
        lengths = sizes[block]
        blocks.append(ids[np.repeat(ends[block] - lengths.cumsum(), lengths) + np.arange(lengths.sum())])
    return np.concatenate(blocks)
