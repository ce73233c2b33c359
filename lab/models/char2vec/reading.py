"""What a file holds for char2vec: a list, or running text, which may stand in a table or among markup."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html.parser import HTMLParser
from pathlib import Path

from lab.core.errors import LabError
from lab.formats import gutenberg, tables, text
from lab.formats.datasets import Source, name_of
from lab.models.char2vec import layouts, word_lists
from lab.models.char2vec.word_lists import WordList

MAX_MEGABYTES = 250  # a list or a table is held whole, and takes about fifteen times its size in memory
NAMES = {"counts": "a frequency list", "lexicon": "a pronouncing dictionary"}
_EXAMPLES = {"counts": "'the 1234'", "lexicon": "'abet AH0 B EH1 T', 'abet /əˈbɛt/'"}
_TEXT_HEADINGS = ("text", "sentence", "content", "body", *layouts.WORD_HEADINGS)
_JSON = re.compile(r'\s*\[?\s*\{\s*"[^"\n]*"\s*:')
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|doc id=)", re.IGNORECASE)
_MARKUP_SUFFIXES = {".html", ".htm", ".xhtml", ".xml", ".srt", ".vtt"}


class Reader:
    def __init__(self, format: str, encoding: str, columns: layouts.Columns) -> None:
        if format == "raw" and columns is not None:
            raise LabError("data.format=raw has no columns. Leave out one of the two settings.")
        self.format, self.encoding, self.columns = format, encoding, columns
        self.parts: dict[str, None] = {}  # of files that are not all text, what was read
        self.left_out: Counter[str] = Counter()
        self._table = lru_cache(1)(self._read_table)  # a table that is no list is read next as text

    def lists(self, source: Source) -> dict[str, list[WordList]]:
        """Those of each split, or nothing if the files hold running text."""
        if self.format in ("text", "raw"):
            return {}
        files = [file for files in source.values() for file in files]
        found = {file: self._list(file) for file in files[:: 1 + len(files) // 20]}  # there may be thousands of texts
        if not any(found.values()):
            return {}
        found |= {file: self._list(file) for file in files if file not in found}
        kinds = {NAMES[each.layout.format] if each else "text": file for file, each in found.items()}
        if len(kinds) > 1:
            mixture = " and ".join(f"{file.name} is {kind}" for kind, file in kinds.items())
            raise LabError(f"In {name_of(source)}, {mixture}. Keep one kind there, or use data.format=text.")
        return {name: [each for file in files if (each := found[file])] for name, files in source.items()}

    def chunks(self, files: list[Path]) -> Iterator[str]:
        """The running text of the files."""
        if self.format == "raw":
            return text.read_chunks(files, self.encoding)
        pieces = itertools.chain.from_iterable(map(self._text, files))
        return gutenberg.without_boilerplate(text.in_chunks(pieces), self.left_out)

    def _list(self, path: Path) -> WordList | None:
        suffix, table = tables.suffix_of(path), None
        start = "" if suffix in tables.SPREADSHEETS else tables.read_start(path, self.encoding)
        sample, separator = word_lists.sample_of(path, start)
        open_quotes = sum(line.count('"') % 2 for line in start[:100_000].split("\n"))  # cells with line breaks
        if suffix in tables.SUFFIXES - {".csv", ".tsv"} or _JSON.match(start) or (suffix == ".csv" and open_quotes > 9):
            table = self._table(path)
            sample, separator = tables.Table(path, table.format, table.rows[: 2 * word_lists.SAMPLE], table.unit), "\t"
        layout = sample.rows and layouts.find_layout(layouts.Sample(sample, separator, self.columns), self.format)
        if not layout:
            if self.format == "auto":
                return None
            expected = f"{NAMES[self.format]} ({_EXAMPLES[self.format]})"
            raise LabError(f"{path} does not look like {expected}. Name its columns, as in data.columns=[1,2].")
        found = WordList(layout, sample, separator)
        if table:
            for row in table.rows:
                found.add_row(row.line, row.cells)
        else:
            found.add_chunks(self._within_limit(path))
        return found if found.finish() else None

    def _text(self, path: Path) -> Iterable[str]:
        suffix, pieces = tables.suffix_of(path), text.decode(path, self.encoding)
        if self.columns or suffix in tables.SUFFIXES or _JSON.match(start := next(pieces)):
            return self._columns_of_text(path)
        pieces = itertools.chain([start], pieces)
        if suffix in _MARKUP_SUFFIXES or _MARKUP.match(start):
            self.parts["without its markup"] = None
            return _TextOfMarkup().read(pieces)
        if suffix in (".conllu", ".conll") and "# text = " in start:
            self.parts["the sentences of CoNLL-U"] = None
            return (line[8:] for line in _lines(pieces) if line.startswith("# text = "))
        if suffix == ".dic" and re.match(r"\d+\s*\n", start):
            self.parts["the words of a Hunspell dictionary"] = None
            return (re.sub(r"[/\t].*", "", line) for line in _lines(pieces))
        return pieces

    def _columns_of_text(self, path: Path) -> Iterator[str]:
        table = self._table(path)
        if self.columns:
            header, places = table.find_columns(self.columns, _TEXT_HEADINGS)
        else:
            header = table.find_header(lambda headings: bool({*headings} & {*_TEXT_HEADINGS}), first=True)
            header = header or layouts.find_header(table, "\t")
            width, rows = Counter(row.width for row in table.rows).most_common(1)[0]
            has_columns = len(header.cells) > 1 if header else width > 1 and rows >= 0.9 * len(table.rows)
            if table.unit == "line" and not has_columns and (width > 1 or rows < len(table.rows)):
                return text.decode(path, self.encoding)  # lines of text, with a comma here and there
            places = self._find_text(table, header)
        self.parts |= {f"column {repr(header.cell(at)) if header else at + 1}": None for at in places}
        cells = (f"{row.raw(at)}\n" for row in table.body(header) for at in places)
        return iter(lambda: "".join(itertools.islice(cells, 1000)).replace("\0", " "), "")  # JSON can spell a NUL

    def _find_text(self, table: tables.Table, header: tables.Row | None) -> list[int]:
        """The column with a usual heading, or else the one with by far the most different words."""
        headings = [*map(tables.heading, header.cells if header else ())]
        if usual := [headings.index(name) for name in _TEXT_HEADINGS if name in headings]:
            return usual[:1]
        rows = table.rows[:: 1 + len(table.rows) // 1000]
        width = max(row.width for row in rows)
        columns = (" ".join(row.raw(at) for row in rows if row != header) for at in range(width))
        sizes = [len({*re.findall(r"[^\W\d_]+", column)}) for column in columns]
        rivals = [at for at, size in enumerate(sizes) if 3 * size > max(sizes)]
        if len(rivals) > 1 and self.format == "auto":
            raise table.error(
                f"columns {rivals[0] + 1} and {rivals[1] + 1} both hold words. Choose, as in "
                f"data.columns=[{rivals[0] + 1}], or read them all with data.format=text."
            )
        return rivals

    def _read_table(self, path: Path) -> tables.Table:
        if tables.suffix_of(path) not in tables.SPREADSHEETS:
            for _ in self._within_limit(path):
                pass
        return tables.read_table(path, self.encoding)

    def _within_limit(self, path: Path) -> Iterator[str]:
        stored, unpacked = path.stat().st_size, 0
        for chunk in text.read_chunks([path], self.encoding):
            if max(stored, unpacked := unpacked + len(chunk)) > MAX_MEGABYTES * 2**20:
                limit = f"more than {MAX_MEGABYTES} MB, the limit for a list or a table"
                raise LabError(f"{path} holds {limit}. Keep a part of it, or save its text as a plain file.")
            yield chunk


def _lines(pieces: Iterable[str]) -> Iterator[str]:
    return (line for lines in word_lists.in_whole_lines(pieces) for line in lines.splitlines(keepends=True))


class _TextOfMarkup(HTMLParser):
    """What a browser would show of HTML, or the text between the tags of XML."""

    HIDDEN = ("script", "style", "title", "teiheader", "rt")
    INLINE = ("a", "b", "i", "u", "em", "strong", "span", "font", "small", "big", "sub", "sup", "wbr", "hi", "ruby")

    def read(self, pieces: Iterable[str]) -> Iterator[str]:
        self.shown: list[str] = []
        self.hidden_by = ""
        for piece in pieces:
            self.feed(piece)
            yield "".join(self.shown)
            self.shown.clear()
        self.close()
        yield "".join(self.shown) + "\n"

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.hidden_by = self.hidden_by or tag * (tag in self.HIDDEN)
        self.handle_data("" if tag in self.INLINE else "\n")

    def handle_endtag(self, tag: str) -> None:
        self.handle_data("" if tag in self.INLINE else "\n")
        self.hidden_by = "" if tag == self.hidden_by else self.hidden_by

    def handle_data(self, data: str) -> None:
        if not self.hidden_by:
            self.shown.append(data)

    def unknown_decl(self, data: str) -> None:
        if data.startswith("CDATA["):
            self.handle_data(data.removeprefix("CDATA["))
