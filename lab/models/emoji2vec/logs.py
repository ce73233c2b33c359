"""Chat logs as pairs: each message describes the emoji that its writer put in it."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from xml.sax.saxutils import unescape

import emoji

from lab.core.errors import LabError, note
from lab.formats.emoji import is_emoji, listed_in, qualified
from lab.formats.glossaries import Pair
from lab.formats.glossaries.unicode import TEST_LINE
from lab.formats.tables import heading, read_start, read_table, read_whole, suffix_of
from lab.models.emoji2vec.variants import without_tone

MESSAGE_HEADINGS = ("message", "content", "text", "tweet", "comment", "body")
GLOSSARY_HEADINGS = {"emoji", "term", "word", "concept", "definition", "meaning"}
SLACK_LISTS = {
    f"{name}.json" for name in ("users", "channels", "groups", "dms", "mpims", "integration_logs", "canvases")
}
SAMPLE = 2000  # rows
_DATE = r"\d{1,4}[-./]\s?\d\d?[-./]\s?\d{1,4}\.?[,T\s]*(?:\w{1,3}\s)??"
_TIME = re.compile(rf"\W*(?:{_DATE})?\d\d?[:.]\d\d[\d:.]*(?:\s?[AP]\.?\s?M\b\.?)?(?:Z|\+[\d:]+)?\]?[\s-]*", re.I)
_SPEAKER = re.compile(r"<[^<>]{1,40}>\s+|(?=[^:]*\w)[^:\t]{1,40}:\s+")
# Links, mentions, the markup of Slack and Discord, and WhatsApp's own remarks.
_NOT_SAID = re.compile(r"<(?:[@#!]|a?:\w+:|https?:)[^<>]*>|https?://\S+|(?<!\w)@\w+|:skin-tone-\d:|\u200e?<[\w ]{9,}>$")


def read_logs(paths: Sequence[Path], encoding: str) -> tuple[list[Pair], list[Path]]:
    """The pairs of the files whose emoji stand inside their messages, and the other files."""
    logs = {path: messages for path in paths if (messages := _messages(path, encoding, False)) is not None}
    if not logs:
        return [], [*paths]
    # An export has a file for each day or channel, and some of those have no emoji.
    quiet = {path: _messages(path, encoding, True) for path in paths if path not in logs}
    messages = [message for path in paths for message in logs.get(path) or quiet.get(path) or ()]
    others = [path for path, found in quiet.items() if found is None]
    count = len(paths) - len(others)
    name = f"{next(iter(logs))}" + f" and {count - 1:,} more files" * (count > 1)
    pairs = []
    for message in map(_spelled_out, messages):
        if used := _emoji_in(message):
            words = " ".join(emoji.replace_emoji(message, " ").split()).strip(" :|-")
            if any(map(str.isalpha, words)):
                pairs += [Pair(term, words) for term in dict.fromkeys(qualified(without_tone(each)) for each in used)]
    if not pairs:
        raise LabError(f"No message in {name} has both words and an emoji. Name a log in which some have.")
    example = f"For example, {pairs[0].term} is {pairs[0].description[:80]!r}."
    note(f"Read {name} (a chat log): {len(messages):,} messages, with {len(pairs):,} emoji among words. {example}")
    return pairs, others


def _messages(path: Path, encoding: str, among_logs: bool) -> list[str] | None:
    """None for a file that is no log. Only `among_logs` can one without emoji be told from a glossary."""
    suffix = suffix_of(path)
    if among_logs and path.name in SLACK_LISTS:
        return []
    if suffix in (".json", ".jsonl", ".ndjson"):
        keys = {*map(heading, re.findall(r'"(\w+)"\s*:', read_start(path, encoding)[:20_000]))}
        may_be = keys.intersection(MESSAGE_HEADINGS) and not keys & (GLOSSARY_HEADINGS - {"emoji"})  # as in a reaction
        return _in_a_column(path, encoding, among_logs) if may_be else None
    if suffix not in ("", ".txt", ".log", ".csv", ".tsv"):
        return None
    lines = [line for line in read_start(path, encoding).splitlines()[:SAMPLE] if line.strip()]
    rows = [[cell.strip(' "') for cell in re.split("[\t,;|]", line)] for line in lines]
    is_table, with_emoji = suffix in (".csv", ".tsv"), sum(bool(_emoji_in(_spelled_out(line))) for line in lines)
    headings = {
        heading(cell) for at, row in enumerate(rows[:5]) if len(row) > 1 or (is_table and not at) for cell in row
    }
    if not (with_emoji or among_logs) or headings & GLOSSARY_HEADINGS or any(map(TEST_LINE.search, lines)):
        return None
    if headings.intersection(MESSAGE_HEADINGS):
        return _in_a_column(path, encoding, among_logs)
    has_tabs = _half(re.compile(".*\t").match, lines) and not _half(_TIME.match, lines)
    if is_table or (has_tabs and 2 * with_emoji < len(lines)) or headings & {"label", "name"}:
        return None
    if not _are_inside(with_emoji, [row for row in rows if len(row) > 1], among_logs):
        return None
    return _on_lines([line for line in read_whole(path, encoding).splitlines() if line.strip()])


def _in_a_column(path: Path, encoding: str, among_logs: bool) -> list[str] | None:
    table = read_table(path, encoding, is_emoji, lambda record: not {*record}.isdisjoint(MESSAGE_HEADINGS))
    header = table.find_header(lambda headings: not {*headings}.isdisjoint(MESSAGE_HEADINGS))
    headings = [*map(heading, header.cells)] if header else []
    if not header or GLOSSARY_HEADINGS.intersection(headings):
        return None
    place = next(headings.index(name) for name in MESSAGE_HEADINGS if name in headings)
    rows = table.rows[table.rows.index(header) + 1 :][:SAMPLE]
    said = (_spelled_out(row.cell(place)) for row in rows)
    with_emoji = sum(bool(_emoji_in(message) and not listed_in(message)) for message in said)
    others = [at for at, name in enumerate(headings) if at != place and "." not in name]
    is_log = _are_inside(with_emoji, [[row.cell(at) for at in others] for row in rows], among_logs)
    return [row.cell(place) for row in table.body(header)] if is_log else None


def _are_inside(with_emoji: int, rows: list[list[str]], among_logs: bool) -> bool:
    """Whether the emoji stand among words, and not in a column of their own."""
    in_a_cell = sum(any(map(listed_in, row)) for row in rows)
    return with_emoji > 2 * in_a_cell or (among_logs and not with_emoji and not in_a_cell)


def _on_lines(lines: list[str]) -> list[str]:
    """Without times and speakers. Where messages start with a time, a line without one has no speaker."""
    timed = {at: line[time.end() :] for at, line in enumerate(lines) if (time := _TIME.match(line))}
    are_timed = 4 * len(timed) >= len(lines)
    starts = timed if are_timed else dict(enumerate(lines))
    has_speakers = _half(_SPEAKER.match, [*starts.values()])
    messages = []
    for at, line in enumerate(lines):
        if at not in starts or not has_speakers:
            messages.append(starts.get(at, line))
        elif speaker := _SPEAKER.match(starts[at]):
            messages.append(starts[at][speaker.end() :])
        elif not are_timed:  # with a time, it is the program's own line: "Anna changed the group's name"
            messages.append(line)
    return messages


def _half(test: Callable[[str], object], lines: list[str]) -> bool:
    """Whether at least half of the lines pass."""
    return 2 * sum(bool(test(line)) for line in lines) >= len(lines)


def _spelled_out(message: str) -> str:
    """Only what was said, and with 🎉 for Slack's :tada:."""
    message = unescape(_NOT_SAID.sub("", message))
    return emoji.emojize(message, language="alias") if ":" in message else message


def _emoji_in(message: str) -> list[str]:
    """Prose has its ©, ™ and ↔ too, which are emoji only with U+FE0F."""
    found = () if message.isascii() else (each["emoji"] for each in emoji.emoji_list(message))
    return [each for each in found if each not in "©®™↔↕" and without_tone(each)]
