"""Reading a frequency list or a pronouncing dictionary.

`read_table` does not serve here: a list may have " or # for a word, spaces for separators, and millions of rows.
"""

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from lab.formats.tables import Row, Table
from lab.models.char2vec import layouts, phonetics
from lab.models.char2vec.layouts import NUMBER, REMARK, Layout, nearly_all

SAMPLE = 200  # lines from each end of a file's first chunk tell its layout
TITLES = 30  # lines at the top, among which there may be some that are no entries
MAX_TOTAL = 10**15  # occurrences; sums of more are not exact in float64
MISSING = ("NA", "N/A", "#N/A", "NaN", "NULL", "None")  # what R, spreadsheets and others write in an empty cell
_COMMENT = re.compile(r"[^\S\n]*(?:;;;|(?:#+|//|%)(?: |$))", re.MULTILINE)
_SPACE_IN_NUMBER = re.compile(r"[\xa0\u2009\u202f](?<=\d.)(?=\d{3}\b)")
_TAG = re.compile(r"[_/](?<=\S.)[A-Z][A-Z\d$]*(?!\S)")  # the part of speech in "the_DET" and "the/DT"
_TOTAL = re.compile(r"\W*(grand |whole.)?(total|sum|corpus)\w?\w?\b", re.IGNORECASE)


class WordList:
    """The entries of one file, which is given as a whole table or in chunks, and then `finish`ed."""

    def __init__(self, layout: Layout, sample: Table, separator: str) -> None:
        self.layout, self.error, self.separator = layout, sample.error, separator
        self.header = layout.header or Row(-1, [])
        self.words: list[str] = []  # or their pronunciations
        self.numbers: list[str] = []
        self.left_out: list[Row] = []
        self.counts = np.zeros(0, np.int64)
        self.scale = 1.0  # what made whole numbers of relative frequencies

    def add_chunks(self, chunks: Iterable[str]) -> None:
        layout, separator, line = self.layout, self.separator, 0
        split, plain_rows = _splitter(separator, layout), self._plain_rows()
        for text in in_whole_lines(chunks):
            start = 0
            while start < len(text):
                if line >= max(TITLES, layout.start) and self.words and (rows := plain_rows.match(text, start)):
                    cells = rows[0][:-1].replace("\n", separator).split(separator)
                    words = cells[layout.word :: layout.width]
                    self.words += words
                    self.numbers += [] if layout.count is None else cells[layout.count :: layout.width]
                    start, line = rows.end(), line + len(words)
                    continue
                end, line = text.index("\n", start), line + 1
                if (row := text[start:end]) and not _COMMENT.match(row):
                    self.add_row(line, split(row))
                start = end + 1

    def add_row(self, line: int, cells: list[str]) -> None:
        layout, row = self.layout, _row(line, cells)
        if line <= self.header.line or not row.cells or row.cells == self.header.cells:  # it recurs in joined files
            return
        word, number = row.raw(layout.word), "1" if layout.count is None else row.raw(layout.count)
        if layout.format == "lexicon":
            word = REMARK.sub("", word)
            if word in MISSING or ((line < TITLES or not self.words) and not layout.fits(word)):
                word = ""
            elif layout.enclosed and (word[:1] != "/" or word[-1] != "/"):
                word = " ".join(phonetics.ENCLOSED.findall(word))
        elif len(row.cells) > layout.width and self.separator != " " and word:
            remedy = "Put a cell that holds the separator in quotation marks."
            raise self.error(f"has more than {layout.width} cells. {remedy}", row)
        if word and line >= layout.start and NUMBER.fullmatch(number):
            self.words.append(word)
            self.numbers += [] if layout.count is None else [number]
        else:
            self.left_out.append(row)

    def finish(self) -> bool:
        """Turn the numbers into counts. False if they turn out to be something else."""
        if not self.words or len(self.left_out) > 3 + len(self.words) / 10:
            what = "pronunciation" if self.layout.format == "lexicon" else "word or count"
            problem = f"lacks its {what}, as {len(self.left_out):,} rows do. Mend them, or use data.format=text."
            raise self.error(problem, next(iter(self.left_out[-1:]), None))
        counts = layouts.parse_numbers(self.numbers) if self.numbers else np.ones(len(self.words))
        if np.isnan(counts).any():
            raise self.error(f"the count {self.numbers[np.isnan(counts).argmax()]!r} is no number. Write it in digits.")
        if self.layout.is_guess and len(counts) >= 100 and not self._are_counts(counts):
            return False
        for at in (-1, 0):
            if len(counts) > 3 and _TOTAL.match(self.words[at]) and 2 * counts[at] >= counts.sum():
                counts = np.delete(counts, at)
                del self.words[at]
        if (counts % 1).any():
            self.scale = min(max(1, 1 / counts[counts > 0].min()), MAX_TOTAL / 2 / counts.sum())
        if not 0 < (total := counts.sum()) * self.scale <= MAX_TOTAL:
            raise self.error(f"the counts add up to {total:.3g}. That must be above 0 and at most {MAX_TOTAL:.0e}.")
        self.counts, self.numbers = np.rint(counts * self.scale).astype(np.int64), []
        some = self.words[:: 1 + len(self.words) // SAMPLE]
        if self.layout.format == "counts" and sum(map(bool, map(_TAG.search, some))) > len(some) / 4:
            self.words = [_TAG.sub("", word) for word in self.words]
        return True

    def _are_counts(self, numbers: np.ndarray) -> bool:
        """Ranks take each value once. Ratings, lengths and logarithms are small, and none is far above their mean."""
        is_flat = 1 < numbers.max() < min(25, 6 * numbers.mean())
        is_falling = (np.diff(numbers) <= 0).all()
        if is_flat and is_falling and (numbers % 1).any():
            raise self.error(f"column {(self.layout.count or 0) + 1} {layouts.LOGARITHMS}")
        return bool(is_falling or not (is_flat or (np.diff(np.sort(numbers)) == 1).all()))

    def _plain_rows(self) -> re.Pattern[str]:
        """A run of rows that `add_row` would take as they stand. Splitting those all at once is five times faster."""
        layout, separator = self.layout, re.escape(self.separator)
        run = rf'[^\s"{separator}]++'
        cell = run if self.separator == " " else rf"{run}(?: (?![#;]|//){run})*+"
        cells = [cell if self.separator == " " else rf'[^\n"{separator}]*+'] * layout.width
        unwanted = "|".join(map(re.escape, [*MISSING, self.header.raw(layout.word)]))
        cells[layout.word] = f"(?=/){cell}(?<=/)" if layout.enclosed else rf"(?!(?:{unwanted})[\n{separator}]){cell}"
        if layout.count is not None:
            cells[layout.count] = "[0-9]++"
        return re.compile(rf"(?:(?!{_COMMENT.pattern}){separator.join(cells)}\n)++", re.MULTILINE)


def sample_of(path: Path, start: str) -> tuple[Table, str]:
    """The rows at both ends of a file's first chunk, and what sets their cells apart."""
    lines, sample = start.split("\n")[:-1], list[tuple[int, str]]()
    for ordered in (enumerate(lines, 1), zip(range(len(lines), 0, -1), reversed(lines), strict=True)):
        wanted = (each for each in ordered if each[1].strip(" \t,;") and not _COMMENT.match(each[1]))
        sample += itertools.islice(wanted, SAMPLE)
    sample = [(number, _SPACE_IN_NUMBER.sub("", line)) for number, line in sorted({*sample})]
    body = [line.strip() for _, line in layouts.below_titles(sample)]
    padded = any("\t\t" in line for line in body) and nearly_all(len(re.split("\t+", line)) == 2 for line in body)
    separators = {"\t": "\t", ";": ";", "|": r"\|", ":": r"^[^\s:,]+:\d+$", ",": r"^\S*,|\D,|,\D"}  # not "a 1,234"
    found = (each for each, sign in separators.items() if nearly_all(re.search(sign, line) for line in body))
    separator = " " if padded else next(found, " ")
    split = _splitter(separator)
    return Table(path, "word list", [_row(number, split(line)) for number, line in sample]), separator


def in_whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    rest = ""
    for chunk in chunks:
        text, line_break, rest = _SPACE_IN_NUMBER.sub("", rest + chunk).rpartition("\n")
        yield text + line_break


def _splitter(separator: str, layout: Layout | None = None) -> Callable[[str], list[str]]:
    def split(line: str) -> list[str]:
        if '"' in line and line.count('"') % 2 == 0 and len(line) < csv.field_size_limit():
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        return line.split(separator)

    if separator != " ":
        return split
    if layout and layout.word == layout.width - 1:  # the last column takes the rest of the line
        return lambda line: line.split(None, layout.word)
    if layout and layout.word == 0 and layout.count is not None:  # and here the first, as in "new york 1234"
        return lambda line: line.rsplit(None, layout.width - 1)
    return str.split


def _row(line: int, cells: list[str]) -> Row:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return Row(line, cells)
