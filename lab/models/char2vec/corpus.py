"""One pass from a text, a frequency list or a pronouncing dictionary to the counts of each split."""

import math
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from lab.core import cache
from lab.core.errors import LabError
from lab.core.labels import visible
from lab.formats import gutenberg, stretches
from lab.formats.datasets import Source, name_of
from lab.formats.text import read_chunks
from lab.models.char2vec import phonetics
from lab.models.char2vec.alphabet import BOUNDARY, END, Encoder, foreign_letters, main_scripts, parse_alphabet
from lab.models.char2vec.counting import Counts
from lab.models.char2vec.word_lists import NAMES, Columns, Layout, WordList, read_word_list

PASSAGES = 100  # that the validation split is cut into; the spread of their losses gives a sweep's intervals
PASSAGES_IN_CHUNK = 25  # about one for each stretch that is held out
SAMPLED_WORDS = 200_000  # of a list's validation split make up its passages
BATCH = 100_000  # entries of a list


class Corpus:
    def __init__(
        self,
        format: str = "auto",
        encoding: str = "utf-8",
        columns: Columns = None,
        multigraphs: Sequence[str] | None = None,
        alphabet: str | Sequence[str] = "auto",
        window: int = 1,
        min_count: int = 5,
        **keep: bool,
    ) -> None:
        self.format, self.encoding, self.columns, self.min_count = format, encoding, columns, min_count
        self.choose_scripts = alphabet == "auto" and format != "raw"
        self.scripts, self.listed = parse_alphabet(alphabet)
        self.typed = [unicodedata.normalize("NFC", each) for each in multigraphs or ()]
        self.multigraphs = [*dict.fromkeys(each for each in self.typed + self.listed if len(each) > 1)]
        self.encoder = Encoder(self.multigraphs, self.listed, **keep)
        self.splits: dict[str, Counts] = defaultdict(partial(Counts, window))
        self.passages = Counts(window, PASSAGES)
        self.are_sounds = False
        self.read_as, self.example, self.left_out = "", "", list[str]()

    def count(self, source: Source, letters: list[str] | None) -> cache.Entry:
        """The tables of `Counts.contexts` over a run's `letters` or, without them, over an alphabet of their own."""
        if lists := self._word_lists(source):
            self._add_lists(lists)
        else:
            self._add_text(source)

        where = name_of(source)
        if not any(counts.letters()[1:].any() for counts in self.splits.values()):
            raise LabError(f"{where} has no letters to learn from. Give data.path= a text.")
        by_id = self.splits["train" if "train" in source or "all" in source else "test"].letters()
        frequencies = {letter: int(by_id[id]) for letter, id in self.encoder.ids.items() if id != BOUNDARY}
        reasons = self._reasons_to_leave_out(frequencies)
        if letters is None:
            letters = sorted((each for each in frequencies if each not in reasons), key=lambda each: -frequencies[each])
            if len(letters) < 2 and (self.scripts or self.listed):
                commonest = _listed(sorted(frequencies, key=lambda each: -frequencies[each]))
                raise LabError(f"data.alphabet keeps fewer than two letters of {where}, which has {commonest}.")
            if len(letters) < 2:
                raise LabError(f"{where} is too short: fewer than two letters occur data.min_count times.")
        elif 2 * sum(frequencies.get(letter, 0) for letter in letters) < sum(
            frequency for letter, frequency in frequencies.items() if "data.alphabet" not in reasons.get(letter, "")
        ):
            raise LabError(f"Most letters of {where} are not in this run's alphabet.")

        kept = np.array([*map(self.encoder.id, letters)])
        entry = {
            "letters": letters,
            "frequencies": by_id[kept].tolist(),
            "are_sounds": self.are_sounds,
            "splits": [*self.splits],
            "summary": self._summary(letters, reasons),
        }
        for name, counts in (*self.splits.items(), ("passages", self.passages)):
            table = counts.contexts(kept).tocoo()
            if not table.sum() and name != "passages":
                raise LabError(f"{where} is too short: its {name} split has no known letter.")
            entry[name] = np.stack([table.data, table.row, table.col])
        return entry

    # Text

    def _add_text(self, source: Source) -> None:
        self.read_as = "raw text" if self.format == "raw" else "text"
        dropped: Counter[str] = Counter()
        for name, files in source.items():
            for split in ("train", "val", "test") if name == "all" else (name,):
                self.splits[split].add(np.zeros(0, np.int16))
            chunks = read_chunks(files, self.encoding)
            chunks = chunks if self.format == "raw" else gutenberg.without_boilerplate(chunks, dropped)
            for number, chunk in enumerate(chunks):
                ids = self.encoder.encode(chunk)
                is_letter = ids != BOUNDARY
                ids = ids.compress(is_letter | np.roll(is_letter, 1))  # so that spacing does not change the splits
                if not len(ids):
                    continue
                if not self.example:
                    words = chunk[len(chunk) // 2 :][:300].split()
                    self.example = self._example(max(words[1:-1] or words, key=self._interest, default=""))
                for split, part in (stretches.deal(ids, ids == BOUNDARY) if name == "all" else {name: ids}).items():
                    self.splits[split].add(part)
                    # Ever fewer chunks of a long text lend passages, which keeps memory flat.
                    if split == "val" and (number < 16 or math.isqrt(number) ** 2 == number):
                        self._add_passages(part, number)
        self.left_out += [f"{count:,} {what}" for what, count in dropped.items()]

    def _add_passages(self, ids: np.ndarray, chunk: int) -> None:
        places = np.arange(len(ids))
        word_starts = np.maximum.accumulate(places * (ids == BOUNDARY))
        passages = word_starts * min(PASSAGES_IN_CHUNK, len(ids) // 40) // max(len(ids), 1)
        self.passages.add(ids, passages=(passages + chunk * PASSAGES_IN_CHUNK) % PASSAGES)

    # Lists

    def _word_lists(self, source: Source) -> dict[str, list[WordList]]:
        files = [file for files in source.values() for file in files]
        read = partial(read_word_list, format=self.format, columns=self.columns, encoding=self.encoding)
        if self.format in ("text", "raw"):
            if self.columns is not None:
                raise LabError(f"data.format={self.format} has no columns. Leave out one of the two settings.")
            return {}
        found = {file: read(file) for file in files[:: 1 + len(files) // 20]}  # a folder may hold thousands of texts
        if not any(found.values()):
            return {}
        found |= {file: read(file) for file in files if file not in found}
        kinds = {NAMES[each.layout.format] if each else "text": file for file, each in found.items()}
        if len(kinds) > 1:
            mixture = " and ".join(f"{file.name} is {kind}" for kind, file in kinds.items())
            raise LabError(f"In {name_of(source)}, {mixture}. Keep one kind there, or use data.format=text.")
        return {name: [each for file in files if (each := found[file])] for name, files in source.items()}

    def _add_lists(self, lists: dict[str, list[WordList]]) -> None:
        everything = [each for group in lists.values() for each in group]
        first, layout = everything[0], everything[0].layout
        self.are_sounds = layout.format == "lexicon"
        if len({each.layout.spaced for each in everything}) > 1:
            raise LabError("Some of the dictionaries set their sounds apart by spaces, and some do not. Keep one kind.")
        self.read_as = f"{NAMES[layout.format]} ({layout}) of {sum(len(each.words) for each in everything):,} entries"
        if layout.count is not None:
            self.read_as += f" and {sum(int(each.counts.sum()) for each in everything):,} occurrences"
        if first.scale != 1:
            self.read_as += f" (its frequencies times {first.scale:.4g})"
        at = max(range(min(len(first.words), 30)), key=lambda at: self._interest(first.words[at]))
        self.example = self._example(first.words[at], layout)
        self.example += f", {first.counts[at]:,} times" * int(first.counts[at] > 1)
        if rows := [row for each in everything for row in each.left_out]:
            lacking = "pronunciation" if self.are_sounds else "word and count"
            self.left_out.append(f"rows without a {lacking} ({len(rows):,}, such as line {rows[0].line}, {rows[0]})")

        for name, group in lists.items():
            words = [word for each in group for word in each.words]
            self._add_words(name, words, np.concatenate([each.counts for each in group]), layout)

    def _add_words(self, name: str, words: list[str], counts: np.ndarray, layout: Layout) -> None:
        batches = [self._encode_entries(words[start : start + BATCH], layout) for start in range(0, len(words), BATCH)]
        # Words are drawn in the order of a hash of their letters. So the splits depend neither on the run's seed, nor
        # on how the list is sorted or written.
        hashes = np.array([zlib.crc32(letter.strip().encode()) for letter in self.encoder.ids], float)  # 0: boundary
        keys = [np.bincount(entries, hashes[ids] * (1 + np.sqrt(hashes)[np.roll(ids, -1)])) for ids, entries in batches]
        order, rng = np.lexsort([counts, np.concatenate(keys)]), np.random.default_rng(0)
        splits = {name: counts}
        if name == "all":
            val, test = np.zeros((2, len(words)), np.int64)
            val[order] = _draw(rng, counts[order], 1 / 20)
            test[order] = _draw(rng, (counts - val)[order], 1 / 19)
            splits = {"train": counts - val - test, "val": val, "test": test}
        for number, (ids, entries) in enumerate(batches):
            for split, weights in splits.items():
                self.splits[split].add(ids, weights=weights[number * BATCH :][entries])
        if "val" in splits:
            sample = _draw(rng, splits["val"][order], min(1, SAMPLED_WORDS / max(splits["val"].sum(), 1)))
            drawn = rng.permutation(order.repeat(sample)).tolist()
            ids, entries = self._encode_entries([words[at] for at in drawn], layout)
            self.passages.add(ids, passages=entries.astype(np.int64) % PASSAGES)

    def _encode_entries(self, words: list[str], layout: Layout | None) -> tuple[np.ndarray, np.ndarray]:
        """The ids of all words, and for each id the number of its word."""
        text = "\0".join([*(word.replace("\0", " ") for word in words), ""])
        if not (layout and self.are_sounds):
            ids = self.encoder.encode(text)
        elif layout.spaced:
            ids = self.encoder.encode_sounds(phonetics.split_symbols(text), phonetics.plain_symbol)
        else:
            ids = self.encoder.encode_sounds(phonetics.split_ipa(text, self.multigraphs), phonetics.plain_segment)
        return ids.clip(BOUNDARY), np.cumsum(ids == END, dtype=np.int32) - (ids == END)

    # The alphabet, and what to tell the user

    def _reasons_to_leave_out(self, frequencies: dict[str, int]) -> dict[str, str]:
        reasons = {each: "rarer than data.min_count" for each in frequencies if frequencies[each] < self.min_count}
        if self.scripts or self.listed:
            named = {*self.listed, *self.multigraphs}
            named |= set() if self.encoder.keep_case else {each.lower() for each in named}
            others = foreign_letters(frequencies, self.scripts) if self.scripts else frequencies
            reasons |= {each: "not in data.alphabet" for each in others if not {each, each.lower()} & named}
        elif self.choose_scripts and not self.are_sounds:
            foreign = foreign_letters(frequencies, main_scripts(frequencies))
            reasons |= {letter: f"of the {script} script" for letter, script in foreign.items()}
        return reasons

    def _summary(self, letters: list[str], reasons: dict[str, str]) -> list[str]:
        totals = np.sum([counts.letters() for counts in self.splits.values()], axis=0)
        found = Counter({letter: int(totals[id]) for letter, id in self.encoder.ids.items() if id and totals[id]})
        unit, kept = "sounds" if self.are_sounds else "letters", set(letters)
        groups = defaultdict(list)
        for letter, _ in found.most_common():
            if letter not in kept:
                groups[reasons.get(letter, "that the run does not know")].append(letter)
        left_out = self.left_out + [
            f"{unit} {reason} ({_percent(sum(found[each] for each in group) / found.total())}: {_listed(group)})"
            for reason, group in groups.items()
        ]
        if absent := [each for each in self.typed if each not in found and each.lower() not in found]:
            left_out.append(f"multigraphs that never occur ({_listed(absent)})")
        hint = " data.alphabet=all keeps every script." * any(reason.endswith("script") for reason in groups)
        return [
            f"as {self.read_as}: {sum(found[each] for each in letters):,} {unit}, {len(letters):,} different.",
            *[f"For example, {self.example}."] * bool(self.example),
            *[f"Left out: {'; '.join(left_out)}.{hint}"] * bool(left_out),
        ]

    def _interest(self, word: str) -> tuple[bool, int]:
        """The best example has a multigraph, and is long but not very."""
        return any(each in word for each in self.multigraphs), min(sum(map(str.isalpha, word)), 7)

    def _example(self, word: str, layout: Layout | None = None) -> str:
        word = word[:40]
        ids, _ = self._encode_entries([word], layout)
        letters = [*self.encoder.ids]
        spelled = " ".join(visible(letters[id]) if id else "|" for id in ids.tolist()).strip("| ")
        return spelled and f"“{word}” is {spelled}"


def _draw(rng: np.random.Generator, counts: np.ndarray, share: float) -> np.ndarray:
    """A share of all occurrences, at random."""
    if (total := counts.sum()) < 10**4:  # exactly, so that no split of a short list is empty
        return rng.multivariate_hypergeometric(counts, math.ceil(total * share))
    return rng.binomial(counts, share)


def _listed(letters: list[str], limit: int = 30) -> str:
    return " ".join(map(visible, letters[:limit])) + f" and {len(letters) - limit:,} more" * (len(letters) > limit)


def _percent(share: float) -> str:
    return f"{share:.2%}" if share >= 1e-4 else "under 0.01%"
