"""SRT, WebVTT, ASS and their kin. A cue may hold several speeches, and a speech may run over several cues."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lab.core.errors import LabError
from lab.formats.scripts.labels import Labels
from lab.formats.scripts.speeches import Reading, Speech, is_bracketed

SUFFIXES = {".srt", ".vtt", ".ass", ".ssa", ".sbv", ".sub", ".smi", ".sami", ".ttml", ".dfxp"}
FRAME_RATE = 25  # for formats that count frames; it only scales the pauses
PAUSE = 2_000  # milliseconds, after which a sentence does not go on

_SIGN = re.compile(r"\s*(?:WEBVTT|\[Script Info\]|(?:\d+\s+)?[\d:,.]{7,} *--> *[\d:,.]{7,})")
_NOT_CUES = re.compile(r"(?<=\n\n)(?:(?!.*-->).+\n)+")  # WebVTT's notes, styles and names of cues
_VOICE = re.compile(r"<v(?:\.[^\s>]*)? ([^<>]+)>")
_DASH = re.compile(r"^(?:[-‐–—](?!-)|>>+)\s*")
_SECOND_DASH = re.compile(r"(?<=[.!?…\])]) +(?=[-–—] ?\w)")
_CREDIT = re.compile(
    r"www\.|https?://|\w\.(?:com|org|net)\b|\b(?:sub(?:s|bed|titl\w*)?|sync\w*|caption\w*|translat\w*)\b.{0,80} by\b",
    re.IGNORECASE,
)
_ENDED = re.compile(r"[.!?…。！？؟।♪\])][\"'”’» ]*$")


class _Line(NamedTuple):
    voice: str
    text: str
    dash: bool  # which opened it
    pause: int | None  # since the cue before; None inside a cue


def looks_like(start: str) -> bool:
    return bool(_SIGN.match(start))


def read(path: Path, text: str, reading: Reading) -> list[Speech]:
    lines = list(_lines(path, text, reading))
    openings = [(line.text, line.dash or line.pause is not None) for line in lines]
    labels = Labels(openings, voices=sum(bool(line.voice) for line in lines))
    punctuated = sum(bool(_ENDED.search(line.text)) for line in lines) > 0.2 * len(lines)

    speeches: list[tuple[str, list[str]]] = []
    for voice, said, dash, pause in lines:
        if not voice:
            voice, said = labels.split(said, dash or pause is not None)
        speaker, said = Speech.of(voice, said)
        last_speaker, parts = speeches[-1] if speeches else ("", [])
        if not parts or speaker or dash:
            goes_on = bool(speaker) and speaker == last_speaker
        elif pause is None:
            goes_on = bool(last_speaker) or not is_bracketed(parts[-1])
        else:
            unfinished = not _ENDED.search(parts[-1]) or (parts[-1].endswith(("...", "…")) and said[:1].islower())
            goes_on = punctuated and unfinished and (pause < PAUSE or said[:1].islower())
            goes_on = (goes_on or (labels.are_usual and bool(last_speaker))) and not is_bracketed(said)
        if goes_on:
            parts.append(said)
        else:
            speeches.append((speaker, [said]))
    return [Speech(speaker, " ".join(parts)) for speaker, parts in speeches if any(parts)]


def _lines(path: Path, text: str, reading: Reading) -> Iterator[_Line]:
    import pysubs2

    text = _NOT_CUES.sub("", text) if text.lstrip().startswith("WEBVTT") else text
    try:
        cues = pysubs2.SSAFile.from_string(text, fps=FRAME_RATE, keep_html_tags=True)
    except (pysubs2.Pysubs2Error, ValueError, LookupError, SyntaxError, NotImplementedError) as error:
        raise LabError(
            f"{path} cannot be read as subtitles ({error}). To read it as it is, use data.format=text."
        ) from error
    if cues.format in ("ass", "ssa"):  # which may be ordered by style
        cues.sort()
    reading.left_out["cues' numbers and timestamps"] += len(cues)
    end, before = 0, []
    for number, cue in enumerate(cues):
        at_an_end = min(number, len(cues) - 1 - number) < 3
        if cue.is_comment or ("\\p" in cue.text and cue.is_drawing) or (at_an_end and _CREDIT.search(cue.plaintext)):
            reading.left_out["credits, comments and drawings"] += 1
            continue
        reading.left_out["markup tags"] += cue.text.count("{\\")
        first, *voiced = _VOICE.split(cue.plaintext)
        shown = [
            (voice, line)
            for voice, said in zip([cue.name, *voiced[::2]], [first, *voiced[1::2]], strict=True)
            for line in _split_lines(reading.without_markup(said))
        ]
        # Rolling captions show a line again, and a layered one is drawn twice.
        new = [line for line in shown if cue.start > end or line not in before]
        reading.left_out["lines that a cue shows again"] += len(shown) - len(new)
        for place, (voice, line) in enumerate(new):
            bare, dashes = _DASH.subn("", line)
            yield _Line(voice, bare, dashes > 0, None if place else cue.start - end)
        end, before = cue.end, shown


def _split_lines(text: str) -> Iterator[str]:
    """Two speeches that open with dashes may share a line."""
    return filter(None, map(str.strip, (_SECOND_DASH.sub("\n", text) if _DASH.match(text) else text).split("\n")))
