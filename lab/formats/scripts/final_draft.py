"""Final Draft's screenplays, in which each paragraph says what it is."""

from pathlib import Path
from xml.etree import ElementTree

from lab.core.errors import LabError
from lab.formats.scripts.speeches import Speech


def looks_like(start: str) -> bool:
    return start.lstrip().startswith("<") and "<FinalDraft" in start[:500]


def read(path: Path, text: str) -> list[Speech]:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise LabError(f"{path} cannot be read as a Final Draft file ({error}). Save it again.") from error
    blocks: list[tuple[str, list[str]]] = []  # a cue, or "" for a direction, and the paragraphs under it
    for outer in root.iterfind("Content/Paragraph"):
        for paragraph in outer.findall("DualDialogue/Paragraph") or [outer]:
            kind, words = paragraph.get("Type"), "".join(run.text or "" for run in paragraph.iterfind("Text")).strip()
            if kind == "Character":
                blocks.append((words, []))
            elif words and blocks and blocks[-1][0] and kind in ("Dialogue", "Parenthetical", "Lyrics"):
                blocks[-1][1].append(words)
            elif words:
                blocks.append(("", [words]))
    return [Speech.under(cue, parts) for cue, parts in blocks if parts]
