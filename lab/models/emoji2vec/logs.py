"""A plain chat log as pairs: each message describes the emoji that its writer put in it."""

import re
from pathlib import Path

from lab.core.errors import note
from lab.formats.emoji import is_emoji, qualified
from lab.formats.glossaries import Pair
from lab.formats.glossaries.unicode import TEST_LINE
from lab.formats.text import read_text
from lab.models.emoji2vec.variants import without_tone

_TIME = re.compile(r"^\W*(?:\d{1,4}[-./]\d\d?[-./]\d{1,4}[,T ]*)?\d\d?:\d\d[\d:.]*(?:\s?[AP]M)?Z?\]?[\s-]*", re.I)
_SPEAKER = re.compile(r"^(?:<[^<>]{1,40}>|[^:\t]{1,40}:)\s+")
_ADDRESS = re.compile(r"https?://\S+|(?<!\w)@\w+")
_HEADING = re.compile(r"^\W*(emoji|term|word|concept|label|name)\W*$", re.I)
_CELL_BREAK = re.compile(r"[\t,;]")
SAMPLE = 2000  # lines that decide whether a file is a log


def is_log(path: Path, encoding: str) -> bool:
    """Whether a text file's emoji stand inside its lines, and not in a column of their own."""
    import emoji

    if Path(path.name.lower().removesuffix(".gz")).suffix not in (".txt", ".log", ""):
        return False
    lines = read_text([path], encoding).splitlines()[:SAMPLE]
    rows = [[cell.strip(' "') for cell in _CELL_BREAK.split(line)] for line in lines]
    has_header = any(len(row) > 1 and any(map(_HEADING.match, row)) for row in rows[:5])
    if has_header or any(map(TEST_LINE.search, lines)):
        return False
    in_a_cell = sum(any(map(is_emoji, row)) for row in rows)
    with_emoji = sum(emoji.emoji_count(emoji.emojize(line, language="alias")) > 0 for line in lines)
    return with_emoji > max(2 * in_a_cell, len(lines) // 100)


def read_log(path: Path, encoding: str) -> list[Pair]:
    import emoji

    lines = [_TIME.sub("", line) for line in read_text([path], encoding).splitlines() if line.strip()]
    if sum(map(bool, map(_SPEAKER.match, lines))) > len(lines) / 2:
        lines = [_SPEAKER.sub("", line) for line in lines]
    pairs = []
    for line in lines:
        line = emoji.emojize(_ADDRESS.sub("", line), language="alias")  # Slack writes :tada:
        if not line.isascii() and (used := [found["emoji"] for found in emoji.emoji_list(line)]):
            message = " ".join(emoji.replace_emoji(line, " ").split())
            if any(map(str.isalpha, message)):
                pairs += [Pair(term, message) for term in dict.fromkeys(qualified(without_tone(each)) for each in used)]
    example = f", such as {pairs[0].term} for {pairs[0].description[:60]!r}" if pairs else ""
    note(f"Read {path} (a chat log): {len(lines):,} lines, with {len(pairs):,} emoji inside messages{example}.")
    return pairs
