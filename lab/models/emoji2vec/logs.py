"""A chat log as pairs: each message describes the emoji that its writer put in it."""

import re
from pathlib import Path

import emoji

from lab.core.errors import LabError, note
from lab.formats.emoji import is_emoji, qualified
from lab.formats.glossaries import Pair
from lab.formats.glossaries.unicode import TEST_LINE
from lab.formats.tables import heading, read_start, read_table, read_whole, suffix_of
from lab.models.emoji2vec.variants import without_tone

MESSAGE_HEADINGS = ("message", "content", "text", "comment", "body")
TERM_HEADINGS = {"emoji", "term", "word", "concept"}
_TIME = re.compile(r"^\W*(?:\d{1,4}[-./]\d\d?[-./]\d{1,4}[,T ]*)?\d\d?:\d\d[\d:.]*(?:\s?[AP]M)?Z?\]?[\s-]*", re.I)
_SPEAKER = re.compile(r"^(?:<[^<>]{1,40}>|[\w+~][^:\t]{0,40}:)\s+")
_NOT_SAID = re.compile(r"https?://\S+|(?<!\w)@\w+|:skin-tone-\d:")


def read_log(path: Path, encoding: str) -> list[Pair] | None:
    """None unless the file's emoji stand inside its messages, and not in a column of their own."""
    if (messages := _messages(path, encoding)) is None:
        return None
    pairs = []
    for message in messages:
        if used := _emoji_in(message := _spelled_out(message)):
            words = " ".join(emoji.replace_emoji(message, " ").split()).strip(" :|-")
            if any(map(str.isalpha, words)):
                pairs += [Pair(term, words) for term in dict.fromkeys(qualified(without_tone(each)) for each in used)]
    if not pairs:
        raise LabError(f"No message in {path} has both words and an emoji. Name a log in which some have.")
    example = f"For example, {pairs[0].term} is {pairs[0].description[:80]!r}."
    note(f"Read {path} (a chat log): {len(messages):,} messages, with {len(pairs):,} emoji among words. {example}")
    return pairs


def _messages(path: Path, encoding: str) -> list[str] | None:
    suffix = suffix_of(path)
    if suffix not in ("", ".txt", ".log", ".csv", ".tsv"):
        return None
    lines = read_start(path, encoding).splitlines()[:2000]
    rows = [[cell.strip(' "') for cell in re.split("[\t,;]", line)] for line in lines]
    headings = {heading(cell) for row in rows[:5] if len(row) > 1 for cell in row}
    in_a_cell = sum(any(map(is_emoji, row)) for row in rows)
    with_emoji = sum(bool(_emoji_in(_spelled_out(line))) for line in lines)
    if with_emoji <= 2 * in_a_cell or headings & TERM_HEADINGS or any(map(TEST_LINE.search, lines)):
        return None
    if column := next((name for name in MESSAGE_HEADINGS if name in headings), None):
        table = read_table(path, encoding)
        if header := table.find_header(lambda found: column in found):
            place = [*map(heading, header.cells)].index(column)
            messages = [row.cell(place) for row in table.body(header)]
            return messages if any(_emoji_in(_spelled_out(message)) for message in messages) else None
    if suffix in (".csv", ".tsv") or headings & {"label", "name"}:
        return None
    lines = [_TIME.sub("", line) for line in read_whole(path, encoding).splitlines() if line.strip()]
    has_speakers = sum(map(bool, map(_SPEAKER.match, lines))) > len(lines) / 2
    return [_SPEAKER.sub("", line) for line in lines] if has_speakers else lines


def _spelled_out(message: str) -> str:
    """Without links and mentions, and with 🎉 for Slack's :tada:."""
    message = _NOT_SAID.sub("", message)
    return emoji.emojize(message, language="alias") if ":" in message else message


def _emoji_in(message: str) -> list[str]:
    """Prose has its © and ™ too, which are emoji only with U+FE0F."""
    found = () if message.isascii() else (each["emoji"] for each in emoji.emoji_list(message))
    return [each for each in found if each not in "©®™" and without_tone(each)]
