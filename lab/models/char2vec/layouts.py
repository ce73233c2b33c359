"""Whether some rows are a frequency list or a pronouncing dictionary, and which column holds what."""

import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lab.formats.tables import Row, Table, heading
from lab.models.char2vec import phonetics

Columns = Sequence[str | int] | None

TERSE = 3.5  # words in a list's row, on average; running text has more
LOGARITHMS = "holds logarithms, not counts. Give counts, or count each word once with data.format=text."
WORD_HEADINGS = ("word", "word form", "wordform", "form", "token", "spelling", "ortho", "headword", "term", "lemma")
_COUNT_HEADING = re.compile(r"fr[eé](q|cuen|kven)|\bcount\b|\boccurrence|häufigkeit|anzahl|частот|^[nf]$")
_SOUND_HEADING = re.compile(r"^(ipa|pron|phon(eme|etic|ology|e)?|transcription|arpabet|(x )?sampa|segment)\b|pronunc")
_SOUNDS_ALONE = (["ipa"], ["pronunciation"], ["transcription"])
_OTHER_HEADING = re.compile(r"\b(rank|rang|id|index|year|length|score|rating|cumulative)\b")
_LOG_HEADING = re.compile(r"\b(zipf|lo?g(10|2)?(fr\w+|wf|cd|count)?|ln(fr\w+)?)\b")
REMARK = re.compile(r"\s(#|;;|//).*")
NUMBER = re.compile(r"\(?\d[\d.,'’_\s]*([eE][-+]?\d+)?%?\)?")


@dataclass
class Layout:
    format: str  # "counts" or "lexicon"
    word: int  # the column of the words or, in a lexicon, of their pronunciations
    count: int | None
    header: Row | None
    width: int
    start: int = 0  # the first line of entries; a title above it may hold a number too
    is_guess: bool = False  # neither a heading nor the user has said that the numbers are counts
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


class Sample:
    """The cells of a file's sample, in the columns that `data.columns` names or else in all."""

    def __init__(self, table: Table, separator: str, columns: Columns) -> None:
        self.table, self.separator, self.are_named = table, separator, columns is not None
        header, places = table.find_columns(columns) if columns is not None else (None, [])
        self.header = header = header or find_header(table, separator)
        self.rows = table.rows[table.rows.index(header) + 1 :] if header else below_titles(table.rows)
        self.width = len(header.cells) if header else statistics.mode(len(row.cells) for row in self.rows)
        self.cells = {at: [row.cell(at) for row in self.rows] for at in places or range(min(self.width, 50))}
        self.headings = defaultdict(str, enumerate(map(heading, header.cells if header else [])))
        self.numbers = [at for at, cells in self.cells.items() if nearly_all(map(NUMBER.fullmatch, cells))]
        self.texts = [at for at, cells in self.cells.items() if at not in self.numbers and any(cells)]

    def values(self, column: int) -> np.ndarray:
        return parse_numbers([*filter(NUMBER.fullmatch, self.cells[column])])

    def is_terse(self, columns: Iterable[int]) -> bool:
        return sum(len(cell.split()) for at in columns for cell in self.cells[at]) <= TERSE * len(self.rows)

    def is_running_text(self) -> bool:
        """Whether the named columns hold sentences or, where spaces set the columns apart, the lines do."""
        if self.separator != " ":
            return not self.is_terse(self.texts)
        lines = [" ".join(cell for cell in row.cells if not NUMBER.fullmatch(cell)) for row in self.rows]
        return len(" ".join(lines).split()) > 2 * TERSE * len(lines) and not phonetics.are_spaced(lines)


def find_layout(sample: Sample, format: str) -> Layout | None:
    if not sample.texts or (format == "auto" and sample.separator == " " and sample.width > 30):  # paragraphs
        return None
    lexicon = _lexicon_layout(sample, format == "lexicon") if format != "counts" else None
    layout = lexicon if lexicon or format == "lexicon" else _counts_layout(sample, format == "counts")
    if layout or sample.separator == " " or not sample.header or not sample.is_terse(sample.texts[:1]):
        return layout
    for at, name in sample.headings.items():
        if at in sample.texts and _is_count_heading(name):
            problem = "does not hold numbers. Mend it, or use data.format=text."
            raise sample.table.error(f"the column {sample.header.cell(at)!r} {problem}")
        if at in sample.numbers and _LOG_HEADING.search(name):
            raise sample.table.error(f"the column {sample.header.cell(at)!r} {LOGARITHMS}")
    return None


def _lexicon_layout(sample: Sample, is_certain: bool) -> Layout | None:
    first, last, separator = sample.texts[0], sample.texts[-1], sample.separator
    candidates = {at: sample.cells[at] for at in [*sample.texts[1:], first]}
    if separator == " ":  # all that follows the word, and a variant's number or probability
        start = next(at for at in itertools.count(first + 1) if at not in sample.numbers)
        if sample.are_named or sample.width == 1 or nearly_all(cell[:1] in "/[" for cell in sample.cells[first]):
            start = last if sample.are_named else first
        candidates = {start: [" ".join(row.cells[start:]) for row in sample.rows]}
    headed = [at for at in candidates if _SOUND_HEADING.search(sample.headings[at])]
    # Prose may start with any two words.
    is_certain |= bool(headed) and (separator != " " or sample.width <= 2)
    is_certain |= sample.are_named and first != last

    signs = {}
    for at in headed or ([last] if sample.are_named else candidates):
        candidates[at] = [REMARK.sub("", cell) for cell in candidates[at]]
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
        count=_fullest(counts, sample) if counts else None,
        header=sample.header,
        width=at + 1 if separator == " " else sample.width,
        fits=signs[at] or bool,
        enclosed=nearly_all(map(phonetics.ENCLOSED.search, candidates[at])),
        spaced=spaced,
    )


def _counts_layout(sample: Sample, is_certain: bool) -> Layout | None:
    if sample.are_named:
        if not sample.numbers and sample.separator != "|" and sample.is_running_text():  # bars beside commas are no CSV
            return None
        return Layout("counts", sample.texts[0], next(iter(sample.numbers), None), sample.header, sample.width)
    cells, size = {at: sample.cells[at] for at in sample.texts}, len(sample.rows)
    headed = [at for name in WORD_HEADINGS for at in cells if sample.headings[at] == name]
    varied = [at for at in cells if len({cell for cell in cells[at] if any(map(str.isalpha, cell))}) >= size / 2]
    word = (headed or varied or sample.texts)[0]
    is_regular = nearly_all(len(row.cells) == sample.width for row in sample.rows) and sample.width <= 6
    is_terse, names = sample.is_terse(cells), {sample.headings[at] for at in sample.numbers}
    # Beside sentences, "retweet_count" or "n" does not say how often they occur.
    is_certain |= any(map(_is_count_heading, names if is_terse or headed else names & {"count", "freq", "frequency"}))
    if not (is_certain or (word in varied and is_regular and is_terse and size >= 3)):
        return None
    count = _count_column(sample, is_certain)
    if count is None:
        return None
    whole = (row for row in sample.table.rows if all(NUMBER.fullmatch(row.cell(at)) for at in sample.numbers))
    start = 0 if sample.header else next((row.line for row in whole if len(row.cells) == sample.width), 0)
    return Layout("counts", word, count, sample.header, sample.width, start, is_guess=not is_certain)


def find_header(table: Table, separator: str) -> Row | None:
    """Words such as "count" and "phone" are entries too, so one usual heading does not make a header."""
    top = table.rows[:20]
    if top[0].line == 0:  # the keys of JSON
        return top[0]
    for row, below in itertools.pairwise(top):
        if any(map(NUMBER.fullmatch, row.cells)):
            continue
        headings = [*map(heading, row.cells)]
        has_words, has_counts = any(name in WORD_HEADINGS for name in headings), any(map(_is_count_heading, headings))
        is_first = row is table.first_wide_row()
        if len(headings) < 2:
            fits = row is top[0] and headings in _SOUNDS_ALONE and bool(phonetics.IPA_SIGN.search(str(top)))
        elif any(map(NUMBER.fullmatch, below.cells)):
            is_as_wide = len(row.cells) == len(below.cells) or (len(row.cells) > len(below.cells) and separator != " ")
            fits = is_as_wide and (is_first or has_words or has_counts)
        else:
            has_sounds = any(map(_SOUND_HEADING.search, headings[headings[1] not in WORD_HEADINGS :]))
            fits = (has_sounds and (is_first or has_words)) or (
                is_first and has_words and has_counts and separator != " "
            )
        if fits:
            return row
    return None


def _is_count_heading(name: str) -> bool:
    return bool(_COUNT_HEADING.search(name)) and not _is_other_heading(name)


def _is_other_heading(name: str) -> bool:
    return bool(_OTHER_HEADING.search(name) or _LOG_HEADING.search(name))


def _sign_of_sounds(cells: list[str], spellings: list[str]) -> Callable[[str], object] | None:
    """If these surely are pronunciations, the test that each passes and a title does not."""
    text = " ".join(cells)
    vowels = sum(symbol.rstrip("012").upper() in phonetics.ARPABET_VOWELS for symbol in text.split())
    if nearly_all(map(phonetics.is_arpabet, cells)) and len(cells) / 2 <= vowels < len(text.split()):
        return phonetics.is_arpabet
    has_ipa = len({*phonetics.IPA_SIGN.findall(text)}) >= 2
    in_slashes = nearly_all(re.fullmatch("/[^/]+/(,? */[^/]+/)*", cell) for cell in cells)
    if in_slashes or (has_ipa and nearly_all(map(phonetics.ENCLOSED.search, cells))):
        return phonetics.ENCLOSED.search
    if not spellings or not nearly_all(cells):
        return None
    ipa, ipa_in_spellings = (sum(bool(phonetics.IPA_SIGN.search(each)) for each in side) for side in (cells, spellings))
    sizes = np.array([[len(cell), len(word)] for cell, word in zip(cells, spellings, strict=True)])
    grow_together = len({*spellings}) >= 10 and sizes.std(axis=0).all() and np.corrcoef(sizes.T)[0, 1] > 0.6
    # Where spelling follows sound, as in Spanish, few transcriptions need a letter of the IPA's own.
    if has_ipa and ipa >= len(cells) / (20 if grow_together else 4) and ipa_in_spellings <= ipa / 20:
        return lambda cell: not cell.istitle() or phonetics.IPA_SIGN.search(cell)
    if grow_together and phonetics.are_spaced(cells) and nearly_all(len(symbol) <= 4 for symbol in text.split()):
        return lambda cell: all(len(symbol) <= 5 for symbol in cell.split())  # SAMPA and the like
    return None


def _fullest(counts: list[int], sample: Sample) -> int:
    """Of several columns of counts, that of word forms and not lemmas, in whole numbers, and of the whole corpus."""

    def rank(at: int) -> tuple[bool, bool, float]:
        values = sample.values(at)
        return "lem" in sample.headings[at], bool((values % 1).any()), -values.sum()

    return min(counts, key=rank)


def _count_column(sample: Sample, is_certain: bool) -> int | None:
    """By its heading, else the numbers that fall, else the only whole numbers that are no rank."""
    values = {at: sample.values(at) for at in sample.numbers}
    whole = [at for at in values if not (values[at] % 1).any()]
    if headed := [at for at in values if _is_count_heading(sample.headings[at])]:
        return _fullest(headed, sample)
    steps = {at: np.diff(values[at]) for at in (*whole, *values) if not _is_other_heading(sample.headings[at])}
    steps = {at: each for at, each in steps.items() if not nearly_all(each[:20] == 1)}
    if falling := [at for at, each in steps.items() if (each <= 0).all() and each.any()]:
        return falling[0]
    possible = [at for at in steps if at in whole] or ([*(steps or values)] if is_certain else [])
    if len(possible) > 1:
        raise sample.table.error(
            f"columns {possible[0] + 1} and {possible[1] + 1} may both be counts. Name the words' column and the "
            "counts', as in data.columns=[1,2], or read the file with data.format=text."
        )
    return next(iter(possible), None)


def below_titles(rows: list) -> list:
    return rows[min(20, len(rows) // 3) :]


def nearly_all(results: Iterable[object]) -> bool:
    passed = [*map(bool, results)]
    return bool(passed) and sum(passed) >= 0.9 * len(passed) - (len(passed) > 5)


def parse_numbers(numbers: list[str]) -> np.ndarray:
    """A point or comma sets thousands apart if it can do so throughout the column. What is no number becomes NaN."""
    if "".join(numbers).isdecimal():
        return np.array(numbers, float)
    text = re.sub(r"[^\S\n]|['’_%()]", "", "\n".join(numbers))
    for mark in ",.":
        if mark in text and not re.search(
            rf"\{mark}(?!(\d\d\{mark})*\d{{3}}(?![\deE]))|(^0|\d{{4}})\{mark}", text, re.M
        ):
            text = text.replace(mark, "")
            break
    return np.array([*map(_float, text.replace(",", ".").split("\n"))])


def _float(number: str) -> float:
    try:
        return float(number)
    except ValueError:
        return np.nan
