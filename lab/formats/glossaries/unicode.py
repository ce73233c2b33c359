"""Unicode's own files: CLDR's annotations as JSON or XML, and emoji-test.txt."""

import json
import re
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

from lab.core.errors import LabError
from lab.formats.glossaries.entries import Entry

TEST_LINE = re.compile(r"^([0-9A-F][0-9A-F ]*); *fully-qualified\s*# \S+ (?:E[\d.]+ )?(.+)", re.MULTILINE)
INHERITED = "↑↑↑"  # CLDR's mark for "as in the parent locale"


def emoji_test(text: str) -> list[Entry]:
    lines = TEST_LINE.findall(text)
    return [
        Entry("".join(chr(int(point, 16)) for point in points.split()), name=name.strip()) for points, name in lines
    ]


def annotations_json(path: Path, text: str) -> list[Entry]:
    try:
        return _entries(next(iter(json.loads(text).values()))["annotations"])
    except json.JSONDecodeError as error:
        raise LabError(f"{path}: line {error.lineno} is not valid JSON ({error.msg}). Mend it there.") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise LabError(f"{path} starts like CLDR's annotations, but holds none. Save it as a table.") from error


def annotations_xml(path: Path, text: str) -> list[Entry]:
    annotations: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for element in parse_xml(path, text).iterfind(".//annotation[@cp]"):
        annotations[element.attrib["cp"]][element.get("type", "default")] = re.split(r"\s*\|\s*", element.text or "")
    return _entries(annotations)


def parse_xml(path: Path, text: str) -> ElementTree.Element:
    """Expat loads no DTD and no external entity, and limits how far the others may expand."""
    try:
        return ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise LabError(f"{path} is not valid XML ({error}). Mend it there; external entities are not read.") from error


def _entries(annotations: dict[str, dict[str, list[str]]]) -> list[Entry]:
    def texts(kinds: dict[str, list[str]], kind: str) -> list[str]:
        return [" ".join(text.split()) for text in kinds.get(kind, ()) if text.strip() not in ("", INHERITED)]

    return [
        Entry(term, texts(kinds, "default"), name=" ".join(texts(kinds, "tts"))) for term, kinds in annotations.items()
    ]
