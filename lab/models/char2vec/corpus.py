"""One pass from a text, a frequency list or a pronouncing dictionary to the counts of each split."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from lab.core import cache
from lab.core.errors import LabError
from lab.core.labels import visible
from lab.formats.datasets import Source, name_of
from lab.models.char2vec import phonetics
from lab.models.char2vec.alphabet import BOUNDARY, Encoder, foreign_letters, main_scripts, parse_alphabet
from lab.models.char2vec.layouts import Columns
from lab.models.char2vec.reading import NAMES, Reader
from lab.models.char2vec.splits import Splits
from lab.models.char2vec.word_lists import WordList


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
        self.reader, self.window, self.min_count = Reader(format, encoding, columns), window, min_count
        self.choose_scripts = alphabet == "auto" and format != "raw"
        self.scripts, self.listed = parse_alphabet(alphabet)
        self.typed = [unicodedata.normalize("NFC", each) for each in multigraphs or ()]
        self.multigraphs = [*dict.fromkeys(each for each in self.typed + self.listed if len(each) > 1)]
        self.encoder = Encoder(self.multigraphs, self.listed, **{"keep_ligatures": format == "raw"} | keep)
        self.notation: phonetics.Notation | None = None  # of a dictionary's sounds
        self.read_as, self.example, self.left_out = "", "", list[str]()

    def count(self, source: Source, letters: list[str] | None) -> cache.Entry:
        """The tables of `Counts.contexts` over a run's `letters` or, without them, over an alphabet of their own."""
        self.splits = Splits(source, self.window)
        if lists := self.reader.lists(source):
            self._add_lists(lists)
        else:
            self._add_text(source)

        where = name_of(source)
        if not any(counts.letters()[1:].any() for counts in self.splits.counts.values()):
            raise LabError(f"{where} has no letters to learn from. Give data.path= a text.")
        by_id = self.splits.counts["train" if "train" in self.splits.counts else "test"].letters()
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
            "are_sounds": self.notation is not None,
            "splits": [*self.splits.counts],
            "design_effect": self.splits.design_effect(),
            "summary": self._summary(letters, reasons),
        }
        for name, counts in (*self.splits.counts.items(), ("passages", self.splits.passages)):
            table = counts.contexts(kept).tocoo()
            if not table.sum() and name != "passages":
                raise LabError(f"{where} is too short: its {name} split has no known letter.")
            entry[name] = np.stack([table.data, table.row, table.col])
        return entry

    def _add_text(self, source: Source) -> None:
        for part, files in source.items():
            for number, chunk in enumerate(self.reader.chunks(files)):
                self.splits.add_text(part, self.encoder.encode(chunk), number)
                if not self.example:
                    words = chunk[len(chunk) // 2 :][:300].split()
                    self.example = self._example(max(words[1:-1] or words, key=self._interest, default=""))
        self.read_as = "raw text" if self.reader.format == "raw" else "text"
        self.read_as += f" ({', '.join([*self.reader.parts][:5])})" * bool(self.reader.parts)
        self.left_out += [f"{count:,} {what}" for what, count in self.reader.left_out.items()]

    def _add_lists(self, lists: dict[str, list[WordList]]) -> None:
        everything = [each for group in lists.values() for each in group]
        first, layout = everything[0], everything[0].layout
        if len({each.layout.spaced for each in everything}) > 1:
            raise LabError("Some of the dictionaries set their sounds apart by spaces, and some do not. Keep one kind.")
        if layout.format == "lexicon":
            transcriptions = "\n".join("\n".join(each.words) for each in everything)
            self.notation = phonetics.notation_of(transcriptions, layout.spaced, self.multigraphs)
        self.read_as = f"{NAMES[layout.format]} ({layout}) of {sum(len(each.words) for each in everything):,} entries"
        if layout.count is not None:
            self.read_as += f" and {sum(int(each.counts.sum()) for each in everything):,} occurrences"
        if first.scale != 1:
            self.read_as += f" (its frequencies times {first.scale:.4g})"
        at = max(range(min(len(first.words), 30)), key=lambda at: self._interest(first.words[at]))
        self.example = self._example(first.words[at])
        self.example += f", {first.counts[at]:,} times" * int(first.counts[at] > 1)
        if rows := [row for each in everything for row in each.left_out]:
            lacking = "pronunciation" if self.notation else "word and count"
            self.left_out.append(f"rows without a {lacking} ({len(rows):,}, such as line {rows[0].line}, {rows[0]})")

        for part, group in lists.items():
            words = [word for each in group for word in each.words]
            counts = np.concatenate([each.counts for each in group])
            self.splits.add_words(part, words, counts, self._encode_words, self.encoder.ids)

    def _encode_words(self, words: list[str]) -> np.ndarray:
        text = "\0".join([*words, ""])
        if text.count("\0") > len(words):  # JSON can spell one
            return self._encode_words([word.replace("\0", " ") for word in words])
        if self.notation:
            return self.encoder.encode_sounds(self.notation.split(text), self.notation.plain)
        return self.encoder.encode(text)

    def _reasons_to_leave_out(self, frequencies: dict[str, int]) -> dict[str, str]:
        rare = f"that occur fewer than data.min_count={self.min_count} times"
        reasons = {each: rare for each in frequencies if frequencies[each] < self.min_count}
        if self.scripts or self.listed:
            named = {*self.listed, *self.multigraphs}
            named |= set() if self.encoder.keep_case else {each.lower() for each in named}
            others = foreign_letters(frequencies, self.scripts) if self.scripts else frequencies
            reasons |= {each: "not in data.alphabet" for each in others if not {each, each.lower()} & named}
        elif self.choose_scripts and not self.notation:
            foreign = foreign_letters(frequencies, main_scripts(frequencies))
            reasons |= {letter: f"of the {script} script" for letter, script in foreign.items()}
        return reasons

    def _summary(self, letters: list[str], reasons: dict[str, str]) -> list[str]:
        totals = np.sum([counts.letters() for counts in self.splits.counts.values()], axis=0)
        found = Counter({letter: int(totals[id]) for letter, id in self.encoder.ids.items() if id and totals[id]})
        unit, kept = "sounds" if self.notation else "letters", set(letters)
        groups = defaultdict(list)
        for letter, _ in found.most_common():
            if letter not in kept:
                groups[reasons.get(letter, "that the run does not know")].append(letter)
        left_out = self.left_out + [
            f"{unit} {reason} ({_percent(sum(found[each] for each in group) / found.total())}: {_listed(group)})"
            for reason, group in groups.items()
        ]
        if absent := [each for each in self.typed if not {each, each.lower(), each.replace("g", "ɡ")} & {*found}]:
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

    def _example(self, word: str) -> str:
        word = " ".join(word[:40].split())
        ids, letters = self._encode_words([word]).tolist(), [*self.encoder.ids]
        spelled = " ".join(visible(letters[id]) if id > BOUNDARY else "|" for id in ids).strip("| ")
        return spelled and f"“{word}” is {spelled}"


def _listed(letters: list[str], limit: int = 30) -> str:
    return " ".join(map(visible, letters[:limit])) + f" and {len(letters) - limit:,} more" * (len(letters) > limit)


def _percent(share: float) -> str:
    return f"{share:.2%}" if share >= 1e-4 else "under 0.01%"
