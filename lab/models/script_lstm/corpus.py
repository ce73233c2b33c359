"""From files to one array of ids for each split. Only a chunk's tokens are ever Python objects."""

import functools
import hashlib
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lab.core.cache import Entry, cached
from lab.core.config import Config
from lab.core.errors import LabError, note
from lab.formats import scripts
from lab.formats.datasets import Source, name_of
from lab.formats.scripts.speeches import SAMPLE, Reading
from lab.formats.speakers import MARK, name_key
from lab.formats.tables import suffix_of
from lab.models.script_lstm import corpus_statistics, passages
from lab.models.script_lstm.passages import LEFT_OUT, NO_RECORD, SPLITS, TRAIN, VAL, Passages
from lab.models.script_lstm.tokens import expand, is_word, segments, split_at_whitespace, split_segment, split_words
from lab.models.script_lstm.vocabulary import Vocabulary

FEWEST_TOKENS = 200  # that a new run trains on; a twentieth of fewer would be no sentence to validate on
STORED = ("tokens", "speakers", "counts", "passages", "inherited_passages", "inherited_size")  # what `read` looks at
REMEMBERED = 2**23  # characters, after which the tokens of their segments are forgotten
READING = ("format", "columns", "encoding", "tokens", "min_count", "max_vocabulary")


def load(source: Source, fingerprint: str, settings: Config, stored: dict[str, Any], grow: bool = False) -> Entry:
    """`read` through the cache, with the data's `settings`. Says what it has read."""
    options = {key: settings[key] for key in READING}
    suffixes = [suffix_of(file) for files in source.values() for file in files]  # they tell the format
    is_other_kind = list(source) == ["test"] and suffix_of(Path(settings["path"] or "")) not in suffixes
    if is_other_kind and options["format"] != "raw":
        options |= {"format": "auto", "columns": None}
    known = {name: _digest(stored[name]) for name in STORED if name in stored}
    entry = cached([fingerprint, suffixes, options, known, grow], lambda: read(source, stored, grow, **options))
    files = f"{len(suffixes):,} files in " * (len(suffixes) > 1)
    note(f"Read {files}{name_of(source)} as " + "\n".join(entry.pop("summary")))
    return entry


def _digest(value: Any) -> Any:
    return hashlib.sha256(value.tobytes()).hexdigest() if isinstance(value, np.ndarray) else value


def read(
    source: Source,
    stored: dict[str, Any] | None = None,
    grow: bool = False,
    *,
    format: str = "auto",
    columns: Sequence[str | int] | None = None,
    encoding: str = "utf-8",
    tokens: str = "words",
    min_count: int = 2,
    max_vocabulary: int | None = None,
) -> Entry:
    """The ids of each split, their "fingerprint", a "summary" and, for a new run, what its checkpoints keep.

    `stored` is what a checkpoint kept: this run's own or, with `grow`, that of the run which it starts from.
    """
    format = "raw" if tokens == "whitespace" else format
    reading = Reading()
    corpus = _Corpus(
        {split: scripts.read_script(files, reading, format, columns, encoding) for split, files in source.items()},
        spaced=tokens == "whitespace",
    )
    if not any(map(is_word, corpus.tokens)):
        raise LabError(f"{name_of(source)} has no words. Name a file of text.")
    is_new, stored = grow or not stored, stored or {}
    if is_new and (size := np.sum(corpus.owners == TRAIN)) < FEWEST_TOKENS:
        raise LabError(
            f"{name_of(source)} is too short: it has {size} tokens to train on, and a model needs {FEWEST_TOKENS}. "
            "Give it more text: a model that is worth reading needs some 20,000 words."
        )
    if empty := [split for split in source if split in SPLITS and SPLITS[split] not in corpus.owners]:
        raise LabError(f"The {empty[0]} split of {name_of(source)} is empty. Give it some text.")

    inherited = stored.get("inherited_passages", NO_RECORD)
    trained = passages.merge(inherited, stored.get("passages", NO_RECORD))
    inherited, remarks, fingerprint = trained if grow else inherited, [], ""
    if list(source) == ["test"]:  # a file that the user asks about is measured whole
        if (share := corpus.share_trained(trained)) > 0.01:
            remarks.append(f"This run was trained on {share:.0%} of this text.")
    elif is_new or "passages" in stored:  # a run that keeps no record goes on with the split that it began with
        left_out = corpus.remove_leaks(inherited, None if is_new else stored["passages"])
        reading.left_out["tokens that would be both trained on and held out"] = left_out
        fingerprint = ":split=" + hashlib.sha256(corpus.owners.tobytes()).hexdigest()[:16]
        if VAL not in corpus.owners:
            remarks.append(
                "Nothing can be held out that does not repeat trained text, so there are only train/ metrics."
            )

    if is_new:
        counts, earlier = corpus.counts(), stored.get("tokens", ())
        vocabulary = Vocabulary.learn(counts, tokens, min_count, max_vocabulary, corpus.names, earlier)
        if not any(map(is_word, vocabulary.tokens)):
            raise LabError(f"No word of {name_of(source)} occurs data.min_count times. Use data.tokens=subwords.")
        if grow and len(vocabulary.tokens) > len(earlier):
            remarks.append(f"The vocabulary grows from {len(earlier):,} to {len(vocabulary.tokens):,} tokens.")
    else:
        vocabulary = Vocabulary(stored["tokens"], tokens, stored["speakers"])
    entry: Entry = corpus.encode(vocabulary)
    entry |= {"summary": [*corpus.describe(reading), *remarks], "fingerprint": fingerprint}
    if is_new:
        speakers = corpus.speakers(vocabulary, entry["train"], min_count, reading.unmarked)
        entry |= corpus_statistics.observe(entry["train"], vocabulary.tokens, corpus.sample.replace(MARK, ""), speakers)
        entry |= {
            "tokens": vocabulary.tokens,
            "passages": corpus.passages.record(corpus.owners == TRAIN),
            "inherited_passages": inherited,
            "inherited_size": stored.get("inherited_size", 0) + int(np.sum(stored.get("counts", 0))),  # in tokens
        }
    return entry


class _Corpus:
    """A text as the numbers of its distinct `tokens`, and the split that owns each place."""

    def __init__(self, texts: dict[str, Iterator[str]], spaced: bool) -> None:
        self.spaced, self.is_given = spaced, "all" not in texts
        self.sample = ""
        self._numbers: dict[str, int] = defaultdict(itertools.count().__next__)
        parts = {split: np.concatenate([*self._number(chunks)]) for split, chunks in texts.items()}
        self.numbers = np.concatenate([*parts.values()])
        self.tokens = list(self._numbers)
        self.headings = [number for number, token in enumerate(self.tokens) if token.startswith(MARK)]
        self.names = self._unite_names()
        self.breaks = np.fromiter(map(str.isspace, self.tokens), bool)[self.numbers]
        if self.is_given or self.breaks.all():
            owners = np.array([SPLITS.get(split, TRAIN) for split in parts], np.uint8)
            self.owners = owners.repeat([*map(len, parts.values())])
        else:
            self.owners = passages.deal(self.breaks)

    def _number(self, chunks: Iterable[str]) -> Iterator[np.ndarray]:
        number = self._numbers.__getitem__
        of_segment = functools.cache(lambda segment: tuple(map(number, split_segment(segment))))
        size = 0
        for chunk in chunks:
            self.sample += chunk[: max(0, SAMPLE - len(self.sample))]
            if self.spaced:
                yield np.fromiter(map(number, split_at_whitespace(chunk)), np.int32)
            else:
                yield np.fromiter(itertools.chain.from_iterable(map(of_segment, segments(chunk))), np.int32)
            if (size := size + len(chunk)) > REMEMBERED:
                of_segment.cache_clear()
                size = 0

    def _unite_names(self) -> dict[str, None]:
        """Write each speaker's name in its commonest form."""
        counts = np.bincount(self.numbers, minlength=len(self.tokens))
        forms: dict[str, str] = {}
        for number in sorted(self.headings, key=lambda number: -counts[number]):
            name = self.tokens[number][1:]
            self.tokens[number] = forms.setdefault(name_key(name), name)
        return dict.fromkeys(forms.values())

    @functools.cached_property
    def passages(self) -> Passages:
        return Passages(self.numbers, self.tokens)

    def encode(self, vocabulary: Vocabulary) -> dict[str, np.ndarray]:
        spelt = [vocabulary.encode(token) for token in self.tokens]
        for number in self.headings:  # a file that is evaluated may write a name otherwise
            if (id := vocabulary.speaker(self.tokens[number])) is not None:
                spelt[number] = [id]
        parts = {split: self.numbers[self.owners == owner] for split, owner in SPLITS.items()}
        return {split: expand(part, spelt) for split, part in parts.items() if len(part)}

    def counts(self, numbers: Iterable[int] | None = None) -> Counter[str]:
        """Of the tokens in the training split, or only of those with these numbers."""
        times = np.bincount(self.numbers[self.owners == TRAIN], minlength=len(self.tokens)).tolist()
        counts = Counter[str]()
        for number in range(len(times)) if numbers is None else numbers:
            counts[self.tokens[number]] += times[number]
        return +counts

    def remove_leaks(self, inherited: np.ndarray, record: np.ndarray | None) -> int:
        """Leave no trained passage in a held-out split. Returns the number of tokens that no split has any more.

        A run that goes on has a `record` of its training text, and keeps to it.
        """
        is_benchmark = self.spaced and self.is_given
        owners = passages.without_leaks(self.passages, self.owners, inherited, is_benchmark)
        kept = passages.share_kept(self.owners, owners)
        if self.is_given and kept < 0.05:
            owners[owners != TRAIN] = LEFT_OUT
        elif not self.is_given and kept < 0.5:
            owners = passages.deal_fresh(self.passages, self.breaks, inherited)

        if not is_benchmark and (copies := passages.copied_lines(self.passages, self.breaks, owners)).any():
            fairer = np.where(copies, np.uint8(LEFT_OUT), owners)
            if copies.sum() > np.sum(fairer == TRAIN):  # too little would be left, so nothing is held out
                fairer = np.where(owners == TRAIN, owners, np.uint8(LEFT_OUT if self.is_given else TRAIN))
            if record is None or np.array_equal(record, self.passages.record(fairer == TRAIN)):
                owners = fairer
        self.owners, before = owners, self.owners
        return int(np.sum((owners == LEFT_OUT) & (before != LEFT_OUT)))

    def share_trained(self, record: np.ndarray) -> float:
        return np.mean(passages.without_leaks(self.passages, self.owners, record) == LEFT_OUT).item()

    def speakers(self, vocabulary: Vocabulary, train: np.ndarray, min_count: int, unmarked: Counter[str]) -> np.ndarray:
        """Which tokens are speakers. In a raw text no name is joined, and each of its words counts as one."""
        uses = np.bincount(train, minlength=len(vocabulary.tokens))
        speeches = np.zeros(len(uses), np.int64)
        for name, count in unmarked.items():
            words = name.split() if self.spaced else split_words(name)
            speeches[[id for word in words if is_word(word) for id in vocabulary.encode(word)]] += count
        speeches[speeches < uses / 4] = 0  # the "of" in "DUKE OF YORK"
        for name, count in self.counts(self.headings).items():
            if len(ids := vocabulary.encode(name)) == 1:
                speeches[ids] += count
        speeches[vocabulary.unknown] = 0
        return (speeches >= min_count) & (uses > 0)

    def describe(self, reading: Reading) -> list[str]:
        counts = f"{len(self.numbers):,} tokens"
        if self.names:
            speeches = np.bincount(self.numbers)[self.headings].sum()
            counts += f", with {speeches:,} speeches by {len(self.names):,} speaker{'s' * (len(self.names) > 1)}"
        # The first speech, whose words may stand below the name, or else the first line.
        example = re.search(rf"{MARK}.*{MARK}.\s*.*", self.sample) or re.search(r"\S.*", self.sample)
        shown = " ".join(example[0].replace(MARK, "").split()) if example else ""
        summary = [
            f"{' and '.join(reading.formats)}: {counts}.",
            f"For example: {shown[:100]}{'...' * (len(shown) > 100)}",
        ]
        if left_out := [f"{what} ({count:,})" for what, count in reading.left_out.items() if count]:
            summary.append(f"Left out: {', '.join(left_out)}.")
        return summary
