"""Frequency lists and pronouncing dictionaries: how to tell them from text, and which column holds what."""

import csv
import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lab.core.errors import LabError
from lab.formats.tables import SUFFIXES, Row, Table, heading, read_table, suffix_of
from lab.formats.text import read_chunks
from lab.models.char2vec import phonetics

Columns = Sequence[str | int] | None

SAMPLE = 200  # lines from each end of a file's first chunk tell its layout
MAX_MEGABYTES = 250  # a list is held whole, and takes about fifteen times its size in memory
MAX_TOTAL = 10**15  # occurrences; sums of more are not exact in float64
NAMES = {"counts": "a frequency list", "lexicon": "a pronouncing dictionary"}
_EXAMPLES = {"counts": "'the 1234'", "lexicon": "'abet AH0 B EH1 T', 'abet /əˈbɛt/'"}
_WORD_HEADINGS = ("word", "word form", "wordform", "form", "token", "spelling", "ortho", "headword", "term", "lemma")
_COUNT_HEADING = re.compile(r"fr[eé](q|cuen|kven)|\bcount\b|\boccurrence|häufigkeit|anzahl|частот|^[nf]$")
_SOUND_HEADING = re.compile(r"^(ipa|pron|phon(eme|etic|ology|e)?|transcription|arpabet|(x )?sampa|segment)\b|pronunc")
_SOUNDS_ALONE = (["ipa"], ["pronunciation"], ["transcription"])
_OTHER_HEADING = re.compile(r"\b(rank|rang|id|index|year|length|score|rating|zipf|log|cumulative)\b|^lg")
_COMMENT = re.compile(r"\s*(;;;|##|(#|//|%)( |$))")
_REMARK = re.compile(r"\s(#|;;|//).*")
_NUMBER = re.compile(r"\(?\d[\d.,'’_\s]*([eE][-+]?\d+)?%?\)?")
_SPACE_IN_NUMBER = re.compile(r"[\xa0\u2009\u202f](?<=\d.)(?=\d{3}\b)")


@dataclass
class Layout:
    format: str  # "counts" or "lexicon"
    word: int  # the column of the words or, in a lexicon, of their pronunciations
    count: int | None
    header: Row | None
    width: int
    start: int = 0  # the first line of entries; a title above it may hold a number too
    fits: Callable[[str], object] = bool  # knows a pronunciation from a title or a heading
    enclosed: bool = False  # pronunciations stand in slashes or brackets
    spaced: bool = False  # and their sounds are set apart by spaces

    def __str__(self) -> str:
        roles = {"pronunciations" if self.format == "lexicon" else "words": self.word, "counts": self.count}
        return ", ".join(
            f"{role} in column {repr(self.header.cell(at)) if self.header else at + 1}"
            for role, at in roles.items()
            if at is not None
        )


@dataclass
class WordList:
    layout: Layout
    words: list[str] = field(default_factory=list)  # or their pronunciations
    counts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    left_out: list[Row] = field(default_factory=list)
    scale: float = 1.0  # what made whole numbers of relative frequencies


def read_word_list(path: Path, format: str, columns: Columns, encoding: str) -> WordList | None:
    """None if `format` is "auto" and the file is no such list."""
    table = None
    if suffix_of(path) in SUFFIXES - {".csv", ".tsv"}:
        try:
            table = read_table(path, encoding)
        except LabError as error:
            raise LabError(f"{error} If it is no list, use data.format=text.") from error
        sample, separator = Table(path, table.format, table.rows[: 2 * SAMPLE], table.unit), "\t"
    else:
        sample, separator = _sample(path, encoding)
    layout = _find_layout(_Columns(sample, separator, columns), format) if sample.rows else None
    if layout is None:
        if format == "auto" and columns is None and not (table and table.unit == "row"):  # a sheet is never text
            return None
        expected = " or ".join(f"{NAMES[each]} ({_EXAMPLES[each]})" for each in NAMES if format in (each, "auto"))
        raise LabError(f"{path} does not look like {expected}. Name its columns, as in data.columns=[1,2].")
    if table:
        rows: Iterable[tuple[int, list[str]]] = ((row.line, row.cells) for row in table.rows)
    else:
        lines = _lines(_within_limit(path, read_chunks([path], encoding)))
        rows = _split(enumerate(lines, 1), _splitter(separator, layout))
    return _read_rows(rows, layout, sample, strict_width=separator != " ")


# Lines and cells. `read_table` does not serve here: a list may have " or # for a word, spaces for separators, and
# millions of lines.


def _within_limit(path: Path, chunks: Iterable[str]) -> Iterator[str]:
    stored, unpacked = path.stat().st_size, 0
    for chunk in chunks:
        if max(stored, unpacked := unpacked + len(chunk)) > MAX_MEGABYTES * 2**20:
            raise LabError(f"{path} holds more than {MAX_MEGABYTES} MB, the limit for a list. Drop its rarest words.")
        yield chunk


def _lines(chunks: Iterable[str]) -> Iterator[str]:
    rest = ""
    for chunk in chunks:
        *lines, rest = _SPACE_IN_NUMBER.sub("", rest + chunk).split("\n")
        yield from lines


def _split(lines: Iterable[tuple[int, str]], split: Callable[[str], list[str]]) -> Iterator[tuple[int, list[str]]]:
    return ((number, split(line)) for number, line in lines if line and not _COMMENT.match(line))


def _splitter(separator: str, layout: Layout | None = None) -> Callable[[str], list[str]]:
    def split(line: str) -> list[str]:
        if '"' in line and line.count('"') % 2 == 0 and len(line) < csv.field_size_limit():
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        return line.split(separator)

    if separator != " ":
        return split
    if layout and layout.word == layout.width - 1:  # the last column takes the rest of the line
        return lambda line: line.split(None, layout.word)
    if layout and layout.word == 0:  # and here the first, as in "new york 1234"
        return lambda line: line.rsplit(None, layout.width - 1)
    return str.split


def _sample(path: Path, encoding: str) -> tuple[Table, str]:
    lines = enumerate(_lines(itertools.islice(read_chunks([path], encoding), 1)), 1)
    numbered = [(number, line) for number, line in lines if line.strip(" \t,;") and not _COMMENT.match(line)]
    numbered = numbered[:SAMPLE] + numbered[SAMPLE:][-SAMPLE:]
    body = [line.strip() for _, line in _below_titles(numbered)]
    padded = any("\t\t" in line for line in body) and _nearly_all(len(re.split("\t+", line)) == 2 for line in body)
    separators = {"\t": "\t", ";": ";", "|": r"\|", ":": r"^[^\s:,]+:\d+$", ",": r"^\S*,|\D,|,\D"}  # not "a 1,234"
    found = (each for each, sign in separators.items() if _nearly_all(re.search(sign, line) for line in body))
    separator = " " if padded else next(found, " ")
    rows = [_row(number, cells) for number, cells in _split(numbered, _splitter(separator))]
    return Table(path, "word list", rows), separator


def _row(line: int, cells: list[str]) -> Row:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return Row(line, cells)


def _below_titles(rows: list) -> list:
    return rows[min(20, len(rows) // 3) :]


def _nearly_all(results: Iterable[object]) -> bool:
    passed = [*map(bool, results)]
    return bool(passed) and sum(passed) >= 0.9 * len(passed) - (len(passed) > 5)


# Which column holds what


class _Columns:
    """The cells of a file's sample, in the columns that `data.columns` names or else in all."""

    def __init__(self, table: Table, separator: str, columns: Columns) -> None:
        self.table, self.separator, self.are_named = table, separator, columns is not None
        header, places = table.find_columns(columns) if columns is not None else (None, [])
        self.header = header = header or _find_header(table, separator)
        self.rows = table.rows[table.rows.index(header) + 1 :] if header else _below_titles(table.rows)
        self.width = len(header.cells) if header else statistics.mode(len(row.cells) for row in self.rows)
        self.cells = {at: [row.cell(at) for row in self.rows] for at in places or range(min(self.width, 50))}
        self.headings = defaultdict(str, enumerate(map(heading, header.cells if header else [])))
        self.numbers = [at for at, cells in self.cells.items() if _nearly_all(map(_NUMBER.fullmatch, cells))]
        self.texts = [at for at, cells in self.cells.items() if at not in self.numbers and any(cells)]


def _find_layout(sample: _Columns, format: str) -> Layout | None:
    if not sample.texts or (format == "auto" and sample.separator == " " and sample.width > 30):  # paragraphs
        return None
    lexicon = _lexicon_layout(sample, format == "lexicon") if format != "counts" else None
    layout = lexicon if lexicon or format == "lexicon" else _counts_layout(sample, format == "counts")
    unfit = [at for at, name in sample.headings.items() if _is_count_heading(name) and at not in sample.numbers]
    if not layout and unfit and sample.separator != " " and sample.header:
        raise sample.table.error(
            f"the column {sample.header.cell(unfit[0])!r} does not hold numbers. Mend it, or use data.format=text."
        )
    return layout


def _lexicon_layout(sample: _Columns, is_certain: bool) -> Layout | None:
    first, last, separator = sample.texts[0], sample.texts[-1], sample.separator
    candidates = {at: sample.cells[at] for at in [*sample.texts[1:], first]}
    if separator == " ":  # all that follows the word, and a variant's number or probability
        start = next(at for at in itertools.count(first + 1) if at not in sample.numbers)
        if sample.are_named or sample.width == 1 or _nearly_all(cell[:1] in "/[" for cell in sample.cells[first]):
            start = last if sample.are_named else first
        candidates = {start: [" ".join(row.cells[start:]) for row in sample.rows]}
    headed = [at for at in candidates if _SOUND_HEADING.search(sample.headings[at])]
    # Prose may start with any two words.
    is_certain |= bool(headed) and (separator != " " or sample.width <= 2)
    is_certain |= sample.are_named and first != last

    signs = {}
    for at in headed or ([last] if sample.are_named else candidates):
        candidates[at] = [_REMARK.sub("", cell) for cell in candidates[at]]
        spellings = [] if at == first == last else sample.cells[last if at == first else first]
        signs[at] = _sign_of_sounds(candidates[at], spellings)
    at = next((at for at in signs if signs[at]), next(iter(signs)))
    spaced = signs[at] is phonetics.is_arpabet or phonetics.are_spaced(candidates[at])
    is_prose = not spaced and len(" ".join(candidates[at]).split()) > 4 * len(sample.rows)
    if not signs[at] and (is_prose or not is_certain):
        return None
    counts = [each for each in sample.numbers if sample.are_named or _is_count_heading(sample.headings[each])]
    return Layout(
        "lexicon",
        word=at,
        count=counts[0] if counts else None,
        header=sample.header,
        width=at + 1 if separator == " " else sample.width,
        fits=signs[at] or bool,
        enclosed=_nearly_all(map(phonetics.ENCLOSED.search, candidates[at])),
        spaced=spaced,
    )


def _counts_layout(sample: _Columns, is_certain: bool) -> Layout | None:
    if sample.are_named:
        return Layout("counts", sample.texts[0], next(iter(sample.numbers), None), sample.header, sample.width)
    cells, size = {at: sample.cells[at] for at in sample.texts}, len(sample.rows)
    headed = [at for name in _WORD_HEADINGS for at in cells if sample.headings[at] == name]
    varied = [at for at in cells if len({cell for cell in cells[at] if any(map(str.isalpha, cell))}) >= size / 2]
    word = (headed or varied or sample.texts)[0]
    is_regular = _nearly_all(len(row.cells) == sample.width for row in sample.rows) and sample.width <= 6
    is_terse = sum(len(cell.split()) for column in cells.values() for cell in column) <= 3.5 * size
    is_certain |= any(_is_count_heading(sample.headings[at]) for at in sample.numbers)
    if not (is_certain or (word in varied and is_regular and is_terse and size >= 3)):
        return None
    count = _count_column(sample, is_certain)
    if count is None:
        return None
    whole = (row for row in sample.table.rows if all(_NUMBER.fullmatch(row.cell(at)) for at in sample.numbers))
    start = 0 if sample.header else next((row.line for row in whole if len(row.cells) == sample.width), 0)
    return Layout("counts", word, count, sample.header, sample.width, start)


def _find_header(table: Table, separator: str) -> Row | None:
    """Words such as "count" and "phone" are entries too, so one usual heading does not make a header."""
    top = table.rows[:20]
    for row, below in itertools.pairwise(top):
        if any(map(_NUMBER.fullmatch, row.cells)):
            continue
        headings = [*map(heading, row.cells)]
        has_words, has_counts = any(name in _WORD_HEADINGS for name in headings), any(map(_is_count_heading, headings))
        is_first = row is table.first_wide_row()
        if len(headings) < 2:
            fits = row is top[0] and headings in _SOUNDS_ALONE and bool(phonetics.IPA_SIGN.search(str(top)))
        elif row.line == 0:  # the keys of JSON
            fits = True
        elif any(map(_NUMBER.fullmatch, below.cells)):
            is_as_wide = len(row.cells) == len(below.cells) or (len(row.cells) > len(below.cells) and separator != " ")
            fits = is_as_wide and (is_first or has_words or has_counts)
        else:
            has_sounds = any(map(_SOUND_HEADING.search, headings[headings[1] not in _WORD_HEADINGS :]))
            fits = (has_sounds and (is_first or has_words)) or (
                is_first and has_words and has_counts and separator != " "
            )
        if fits:
            return row
    return None


def _is_count_heading(name: str) -> bool:
    return bool(_COUNT_HEADING.search(name)) and not _OTHER_HEADING.search(name)


def _sign_of_sounds(cells: list[str], spellings: list[str]) -> Callable[[str], object] | None:
    """If these surely are pronunciations, the test that each passes and a title does not."""
    text = " ".join(cells)
    vowels = sum(symbol.rstrip("012").upper() in phonetics.ARPABET_VOWELS for symbol in text.split())
    if _nearly_all(map(phonetics.is_arpabet, cells)) and len(cells) / 2 <= vowels < len(text.split()):
        return phonetics.is_arpabet
    has_ipa = len({*phonetics.IPA_SIGN.findall(text)}) >= 2
    in_slashes = _nearly_all(re.fullmatch("/[^/]+/(,? */[^/]+/)*", cell) for cell in cells)
    if in_slashes or (has_ipa and _nearly_all(map(phonetics.ENCLOSED.search, cells))):
        return phonetics.ENCLOSED.search
    if not spellings or not _nearly_all(cells):
        return None
    ipa, ipa_in_spellings = (sum(bool(phonetics.IPA_SIGN.search(each)) for each in side) for side in (cells, spellings))
    sizes = np.array([[len(cell), len(word)] for cell, word in zip(cells, spellings, strict=True)])
    grow_together = len({*spellings}) >= 10 and sizes.std(axis=0).all() and np.corrcoef(sizes.T)[0, 1] > 0.6
    # Where spelling follows sound, as in Spanish, few transcriptions need a letter of the IPA's own.
    if has_ipa and ipa >= len(cells) / (20 if grow_together else 4) and ipa_in_spellings <= ipa / 20:
        return lambda cell: not cell.istitle() or phonetics.IPA_SIGN.search(cell)
    if grow_together and phonetics.are_spaced(cells) and _nearly_all(len(symbol) <= 4 for symbol in text.split()):
        return lambda cell: all(len(symbol) <= 5 for symbol in cell.split())  # SAMPA and the like
    return None


def _count_column(sample: _Columns, is_certain: bool) -> int | None:
    """By its heading, else the numbers that fall, else the only whole numbers that are no rank."""
    values = {at: _parse([*filter(_NUMBER.fullmatch, sample.cells[at])]) for at in sample.numbers}
    whole = [at for at in values if not (values[at] % 1).any()]
    if headed := [at for at in (*whole, *values) if _is_count_heading(sample.headings[at])]:
        return headed[0]
    steps = {at: np.diff(values[at]) for at in (*whole, *values) if not _OTHER_HEADING.search(sample.headings[at])}
    steps = {at: each for at, each in steps.items() if not _nearly_all(each[:20] == 1)}
    if falling := [at for at, each in steps.items() if (each <= 0).all() and each.any()]:
        return falling[0]
    possible = [at for at in steps if at in whole] or ([*(steps or values)] if is_certain else [])
    if len(possible) > 1:
        raise sample.table.error(
            f"columns {possible[0] + 1} and {possible[1] + 1} may both be counts. Name the words' column and the "
            "counts', as in data.columns=[1,2], or read the file with data.format=text."
        )
    return next(iter(possible), None)


# The whole file


def _read_rows(rows: Iterable[tuple[int, list[str]]], layout: Layout, sample: Table, strict_width: bool) -> WordList:
    found, numbers = WordList(layout), []
    is_lexicon, header = layout.format == "lexicon", layout.header or Row(0, [])
    title = header.cell(layout.word)
    for line, cells in itertools.dropwhile(lambda row: layout.header and row[0] <= header.line, rows):
        word = cells[layout.word].strip() if layout.word < len(cells) else ""
        number = "1" if layout.count is None else cells[layout.count].strip() if layout.count < len(cells) else ""
        if is_lexicon:
            word = _REMARK.sub("", word) if "#" in word or ";" in word or "//" in word else word
            if word == title or ((line < 30 or not found.words) and not layout.fits(word)):
                word = ""
            elif layout.enclosed and (word[:1] != "/" or word[-1] != "/"):
                word = " ".join(phonetics.ENCLOSED.findall(word))
        elif len(cells) > layout.width and strict_width and word and len(_row(line, cells).cells) > layout.width:
            remedy = "Put a cell that holds the separator in quotation marks."
            raise sample.error(f"has more than {layout.width} cells. {remedy}", _row(line, cells))
        if word and line >= layout.start and (number.isdecimal() or _NUMBER.fullmatch(number)):
            found.words.append(word)
            numbers.append(number)
        elif (row := _row(line, cells)).cells and row.cells != header.cells:  # a header recurs in joined files
            found.left_out.append(row)
    if not found.words or len(found.left_out) > 3 + len(found.words) / 10:
        what = "pronunciation" if is_lexicon else "word or count"
        problem = f"lacks its {what}, as {len(found.left_out):,} rows do. Mend them, or use data.format=text."
        raise sample.error(problem, next(iter(found.left_out[-1:]), None))

    counts = _parse(numbers)
    if np.isnan(counts).any():
        raise sample.error(f"the count {numbers[np.isnan(counts).argmax()]!r} is no number. Write it in plain digits.")
    if len(counts) > 3 and found.words[-1].lower().startswith(("total", "sum")) and 2 * counts[-1] == counts.sum():
        counts[-1] = 0  # a spreadsheet's last line
    if (counts % 1).any():
        found.scale = min(max(1, 1 / counts[counts > 0].min()), MAX_TOTAL / 2 / counts.sum())
    if not 0 < counts.sum() * found.scale <= MAX_TOTAL:
        raise sample.error(
            f"the counts add up to {counts.sum():.3g}. That must be above 0 and at most {MAX_TOTAL:.0e}."
        )
    found.counts = np.rint(counts * found.scale).astype(np.int64)
    return found


def _parse(numbers: list[str]) -> np.ndarray:
    """A point or comma sets thousands apart if it can do so throughout the column. What is no number becomes NaN."""
    text = "\n".join(numbers)
    text = re.sub(r"[^\S\n]|['’_%()]", "", text) if not text.replace("\n", "").isdecimal() else text
    for mark in ",.":
        if mark in text and not re.search(rf"\{mark}(?!\d{{3}}(?![\deE]))|(^0|\d{{4}})\{mark}", text, re.MULTILINE):
            text = text.replace(mark, "")
            break
    return np.array([*map(_float, text.replace(",", ".").split("\n"))])


def _float(number: str) -> float:
    try:
        return float(number)
    except ValueError:
        return np.nan
