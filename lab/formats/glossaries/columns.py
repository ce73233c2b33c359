"""Which column is the term, and which describe it: `data.columns` decides, else the headings, else the emoji."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from lab.formats.emoji import is_emoji, listed_in
from lab.formats.tables import TOP, Row, Table, heading

TERMS = ("emoji", "term", "word", "concept")
WEAK_TERMS = ("pref label", "preferred label", "label", "name", "key", "code")  # failing those and emoji
PROSE = ("description", "definition", "meaning", "text", "phrase", "message", "value")
LISTS = ("keyword", "tag", "alias", "synonym", "alt label", "hidden label", "acronym", "abbreviation")
DESCRIPTIONS = ("key", "name", *PROSE, "annotation", *LISTS)  # in the order in which they are read
CODES = ("code", "notation", "uri", "iri", "id", "class id", "concept id", "concept uri")
BROADER = ("broader", "broader term", "parent", "parent code", "parent id")
DEPRECATED = ("deprecated", "obsolete")
VERDICTS = ("label", "true", "truth", "match", "correct", "valid")
NOT_OF_THE_TERM = {  # before "name" or "text"
    *("user", "author", "sender", "owner", "steward", "editor", "first", "last", "channel", "file", "image", "source"),
    *("group", "subgroup", "category", "parent", "a", "an", "the"),
}
MOSTLY = 0.8
TRUTH = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
_DAMAGED = re.compile(r"\?+$|\ufffd|ð[Ÿ\x9f]|рџ|\uf8ffü")  # an emoji that has been through another encoding


class Columns:
    """The rows of data, and the place of each role in them."""

    def __init__(self, table: Table, told: Sequence[str | int] | None) -> None:
        icons = None if told else _emoji_column(table.rows)
        if icons is not None:  # among emoji, a line that starts with "# " can only be a comment
            table.rows = [row for row in table.rows if not row.commented or is_emoji(row.cell(icons))]
        header, (self.term, *chosen) = _as_told(table, told) if told else _find_term(table, icons)
        self.table, self.header = table, header or Row(0, [])
        self.rows = [*table.body(header, max([self.term, *chosen]) + 1)]
        if not self.rows:
            raise table.error("it holds no term, only a header.")
        self.sample = _sample(self.rows)
        self.of_emoji = _holds_emoji([row for row in self.sample if row.raw(self.term)], self.term)
        damaged = [row for row in self.sample if _DAMAGED.match(row.cell(self.term))]
        if 5 * len(damaged) > len(self.sample) and (self.of_emoji or self.heading(self.term) == "emoji") and not told:
            raise table.error("has lost its emoji to an encoding. Save the original again, as UTF-8.", damaged[0])
        width = max(len(row.cells) for row in (self.header, *self.sample))
        self.unread = [column for column in range(width) if column not in (self.term, *chosen)]

        self.verdict = next((column for column in chosen[1:] if self._mostly(column, _is_bool)), None)
        self.descriptions = [column for column in chosen if column != self.verdict]
        if self.verdict is None:
            self.verdict = self._take(lambda column: self._is_verdict(column, strict=bool(told)))
        self.code = self._take(lambda column: not self.of_emoji and self._is_code(column))
        self.broader = self._take(lambda column: not self.of_emoji and self.heading(column) in BROADER)
        self.deprecated = self._take(lambda column: self.heading(column) in DEPRECATED)
        if not told:
            self._find_descriptions()
            self._refuse_marks_as_terms()

    def heading(self, column: int) -> str:
        return heading(self.header.cell(column))

    def kind(self, column: int) -> str:
        """Which of DESCRIPTIONS the column is, if any. "key" and "value" are the two sides of a mapping in JSON."""
        if self.heading(column) == "label":  # a name, unless several terms share it as their class
            return "name" if self._decides(column, self.term) else ""
        kind = "name" if self.of_emoji and self.heading(column) in TERMS[1:] else _kind(self.heading(column))
        if self.heading(column).endswith(" name") and self._agreement(column, self.term) < MOSTLY:  # "table name"
            return ""
        is_side = self.table.unit == "entry" and (self.heading(column) == "value" or self.of_emoji)
        return kind if is_side or kind not in ("key", "value") else ""

    def option(self) -> str:
        return f"data.columns=[{','.join(str(column + 1) for column in (self.term, *self.descriptions))}]"

    def __str__(self) -> str:
        roles = {"terms": [self.term], "descriptions": self.descriptions}
        others = {"True or False": self.verdict, "codes": self.code, "broader terms": self.broader}
        roles |= {role: [column] for role, column in others.items() if column is not None}
        read = ", ".join(f"{role} from {self._named(columns)}" for role, columns in roles.items() if columns)
        start = "" if self.table.unit == "entry" else f", starting at {self.table.unit} {self.rows[0].line}"
        unread = [column for column in self.unread if any(row.raw(column) for row in self.sample)]
        return f"{read}{start}." + (f" Not read: {self._named(unread)}." if unread else "")

    def _find_descriptions(self) -> None:
        def order(column: int) -> tuple[int, int, str]:
            return DESCRIPTIONS.index(self.kind(column)), len(self.header.cell(column)), self.header.cell(column)

        self.descriptions = sorted(filter(self.kind, self.unread), key=order)
        if not self.descriptions:
            self.descriptions = [column for column in self.unread if self._mostly(column, _is_text)]
            if len(self.descriptions) > 1:
                raise self.table.error(
                    f"which of {self._named(self.descriptions)} describe the terms? Give the number of the term's "
                    f"column and then theirs, as in {self.option()} for all of them."
                )
        if self.of_emoji and not self.descriptions:
            raise self.table.error("its emoji have no descriptions. Add a column of them.")
        self.unread = [column for column in self.unread if column not in self.descriptions]

    def _refuse_marks_as_terms(self) -> None:
        """In a glossary with the columns name, definition and status, ✅ and ❌ are not the terms."""
        kinds = {self.kind(column): column for column in self.descriptions}
        name = next((column for column in self.descriptions if self.heading(column) in WEAK_TERMS[:4]), None)
        is_open = self.of_emoji and self.heading(self.term) not in TERMS + WEAK_TERMS and kinds.keys() & PROSE
        if is_open and name is not None and self._agreement(self.term, name) < MOSTLY:
            others = "".join(f",{column + 1}" for column in self.descriptions if column != name)
            raise self.table.error(
                f"are the terms in {self._named([name])} or in {self._named([self.term])}? "
                f"Use data.columns=[{name + 1}{others}] for the first, or {self.option()} for the second."
            )

    def _is_verdict(self, column: int, strict: bool) -> bool:
        """Whether the column says which pairs are true."""
        if not self.header.cells or self.heading(column).rpartition(" ")[2] in VERDICTS:
            # Two other values, such as WAHR and FALSCH, count too, so that their first row is reported.
            of_two = self.header.cells and len({row.cell(column) for row in self.sample}) == 2 < len(self.sample)
            return self._mostly(column, lambda cell: cell.lower() in TRUTH) or bool(of_two and not strict)
        # A column such as "animated" says the same in all rows of an emoji.
        return self.of_emoji and self._mostly(column, _is_bool) and not self._decides(self.term, column)

    def _is_code(self, column: int) -> bool:
        """A code belongs to one term. Beside the heading "term" or "word", a numeric "id" only counts the rows."""
        if self.heading(column) == "id" and self.heading(self.term) in ("term", "word"):
            return not self._mostly(column, str.isdecimal) and self._decides(column, self.term)
        return self.heading(column) in (*CODES, "key") and self._decides(column, self.term)

    def _decides(self, column: int, other: int) -> bool:
        """Whether all rows that agree in one column agree in the other."""
        return self._agreement(column, other) == 1

    def _agreement(self, column: int, other: int) -> float:
        """The distinct values of a column, as a share of the distinct pairs that they form with the other's."""
        pairs = {(row.cell(column), row.cell(other)) for row in self.rows if row.raw(column)}
        return len(dict(pairs)) / len(pairs) if pairs else 1

    def _mostly(self, column: int, test: Callable[[str], object]) -> bool:
        filled = [cell for row in self.sample if (cell := row.cell(column))]
        return 0 < len(filled) <= 2 * sum(bool(test(cell)) for cell in filled)

    def _take(self, fits: Callable[[int], bool]) -> int | None:
        if (column := next(filter(fits, self.unread), None)) is not None:
            self.unread.remove(column)
        return column

    def _named(self, columns: Sequence[int]) -> str:
        names = [repr(self.header.cell(at)[:40]) if self.header.cell(at) else f"column {at + 1}" for at in columns[:8]]
        return ", ".join(names) + ", ..." * (len(columns) > 8)


def may_be_emoji(cell: str) -> bool:
    """Such as 🍕, U+1F355, :shipit: and ;)"""
    return _stands_for_emoji(cell) or not any(map(str.isalpha, cell))


def _as_told(table: Table, told: Sequence[str | int]) -> tuple[Row | None, list[int]]:
    """`told` has the headings or numbers of the term and its descriptions, or else each column's role in order."""
    roles = [str(role).lower().replace("emoji", "term") for role in told]
    if {*roles} <= {"term", "description", "label", "skip"} and roles.count("term") == 1 and "description" in roles:
        places = [at for role in ("term", "description", "label") for at, each in enumerate(roles) if each == role]
        is_headed = table.find_header(lambda headings: {str(role).lower() for role in told} <= {*headings})
        told = [told[at] if is_headed else at + 1 for at in places]
    usual = {*TERMS, *WEAK_TERMS, *DESCRIPTIONS, *CODES}
    header, places = table.find_columns(told, usual)
    if header is None:  # a first row of few words is a header too if it has one such heading, or alone has no emoji
        first, *rest = _sample(table.rows[table.rows.index(table.first_wide_row()) :])
        is_odd = rest and all(_stands_for_emoji(row.cell(places[0])) for row in rest)
        is_odd = is_odd and not may_be_emoji(first.cell(places[0]))
        has_heading = any(heading(first.cell(place)) in usual for place in places)
        if (is_odd or has_heading) and all(len(cell.split()) <= 3 for cell in first.cells):
            header = first
    return header, places


def _find_term(table: Table, icons: int | None) -> tuple[Row | None, list[int]]:
    header = table.find_header(partial(_is_header, TERMS))
    if not header and icons is not None:
        first = next(at for at, row in enumerate(table.rows) if _stands_for_emoji(row.cell(icons)))
        above = [row for row in table.rows[: min(first, TOP)] if len(row.cells) > 1]
        headers = (row for row in above[::-1] if not row.cell(icons) or not may_be_emoji(row.cell(icons)))
        return next(headers, None), [icons]
    header = header or table.find_header(partial(_is_header, WEAK_TERMS))
    header = header or _lone_heading(table, TERMS) or _lone_heading(table, WEAK_TERMS)
    if header:
        headings, first_row = [*map(heading, header.cells)], next(table.body(header), header)
        places = [headings.index(name) for name in TERMS + WEAK_TERMS if name in headings]
        if places := [place for place in places if headings[place] != "label" or not _is_bool(first_row.cell(place))]:
            return header, places[:1]
    row = table.first_wide_row()
    if len(row.cells) == 1:
        raise table.error(
            "it has a single column. Set each term apart from its description by a tab, a comma or a semicolon. "
            "A list of terms without descriptions needs the heading term."
        )
    named = ",".join(row.cells[:2])
    named = named if re.fullmatch(r"\w+( \w+){,2},\w+( \w+){,2}", named) else "HEADING,HEADING"
    raise table.error(
        f"has no heading such as term or word, and no column holds emoji. If it is the header, name the term's and "
        f"the description's column, as in 'data.columns=[{named}]'. If it is data, use data.columns=[1,2].",
        row,
    )


def _lone_heading(table: Table, names: Sequence[str]) -> Row | None:
    """A header with one known heading. Right below a row that is as wide, that may just be a word of the data."""
    header = table.find_header(partial(_has_any, names), first=True)
    widths = {row.line + 1: len(row.cells) for row in table.rows[:TOP] if not row.commented}
    return header if header and widths.get(header.line, 0) < len(header.cells) else None


def _is_header(terms: Sequence[str], headings: list[str]) -> bool:
    """One heading may be chance, as in the row "name, what a thing is called". Two are a header."""
    known = [name for name in headings if name in (*terms, *CODES) or _kind(name)]
    return len(known) > 1 and _has_any(terms, known) and not any(map(is_emoji, headings))


def _has_any(names: Sequence[str], headings: list[str]) -> bool:
    return any(name in headings for name in names)


def _kind(heading: str) -> str:
    """The heading "CLDR short name" is a name, but "user name" and "a unit of text" describe nothing."""
    words = heading.split() or [""]
    if heading in DESCRIPTIONS:
        return heading
    fits = len(words) <= 3 and words[-1] not in ("key", "value") and NOT_OF_THE_TERM.isdisjoint(words)
    return words[-1] if fits and words[-1] in DESCRIPTIONS else ""


def _emoji_column(rows: list[Row]) -> int | None:
    """Emoji themselves come before their code points. Rows that may be a title have no vote."""
    rows = _sample([row for row in rows if row.width > 1 and not row.commented] or rows)
    columns = [at for at in range(max(len(row.cells) for row in rows)) if _holds_emoji(rows, at)]
    return max(columns, key=lambda at: 2 * sum(is_emoji(row.cell(at)) for row in rows) >= len(rows), default=None)


def _holds_emoji(rows: list[Row], column: int) -> bool:
    found = [cell for row in rows if _stands_for_emoji(cell := row.cell(column))]
    return 2 * len(found) >= len(rows) and not all(map(str.isdecimal, found))  # 2600 is ☀, but may be a row's number


def _stands_for_emoji(cell: str) -> bool:
    return bool(listed_in(cell))


def _is_bool(cell: str) -> bool:
    return cell.lower() in ("true", "false")


def _is_text(cell: str) -> bool:
    return cell.lower() not in TRUTH and "://" not in cell[:8] and not may_be_emoji(cell)


def _sample(rows: list[Row]) -> list[Row]:
    return rows[:: len(rows) // 1000 + 1]
