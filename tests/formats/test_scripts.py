import csv
import gzip
import io
import json
import textwrap
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.core import bundled
from lab.core.errors import LabError
from lab.formats import gutenberg, text
from lab.formats.scripts import Reading, read_script
from lab.formats.speakers import MARK, name_key

SPEECHES = [
    ("ODILE", "The kettle has gone missing."),
    ("DR. VANCE", 'It left a note, and the note says: "Back soon."'),
    ("ODILE", "(to Juno) Kettles cannot write, can they?"),
    ("JUNO", "I taught it last winter, when the snow was deep and neither of us had anything better to do."),
    ("DR. VANCE", "Tea & sympathy, then."),
]
CLEAN = "".join(f"|{name}|: {said}\n" for name, said in SPEECHES)


def read(name, content, **options):
    """The text that is learned, with "|" around each speaker."""
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return "".join(read_script([Path(name)], options.pop("reading", Reading()), **options)).replace(MARK, "|")


def table(header, row, **dialect):
    file = io.StringIO()
    rows = [row(number, *speech) for number, speech in enumerate(SPEECHES, 1)]
    csv.writer(file, **dialect).writerows([header, *rows] if header else rows)
    return file.getvalue()


def each(form):
    return "".join(form(number, *speech) for number, speech in enumerate(SPEECHES, 1))


def page(name, said, left="", gap=""):
    aside, _, said = said.rpartition(") ")
    lines = [" " * 22 + name + gap, *([" " * 16 + aside + ")"] if aside else [])]
    return "".join(f"{left}{line}\n" for line in lines + [" " * 10 + line for line in textwrap.wrap(said, 35)]) + "\n"


def cue(number, mark=","):
    return f"00:00:{2 * number:02}{mark}000 --> 00:00:{2 * number + 1:02}{mark}900"


ASS = "[Script Info]\nScriptType: v4.00+\n\n[V4+ Styles]\n\n[Events]\n"
ASS += "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
RECORDS = [{"id": number, "speaker": name, "text": said} for number, (name, said) in enumerate(SPEECHES)]
FILES = {
    "plain.txt": each(lambda n, name, said: f"{name}: {said}\n"),
    "bold.md": each(lambda n, name, said: f"**{name}:** {said}\n"),
    "timed.txt": each(lambda n, name, said: f"[00:0{n}] {name}: {said}\n"),
    "table.csv": table(["episode", "character", "dialogue"], lambda n, name, said: [1, name, said]),
    "table.txt": table(["Text", "Speaker"], lambda n, name, said: [said, name], delimiter=";"),
    "numbered.csv": table(["line", "name", "who", "quote"], lambda n, name, said: [n, "Pilot", name, said]),
    "cleaned.csv": table(
        ["character_id", "raw_text", "raw_character_text", "spoken_words", "normalized_text"],
        lambda n, name, said: [n, f"{name}: {said}", name + " (CONT'D)", said, said.lower()],
    ),
    "headless.csv": table(None, lambda n, name, said: ["Pilot", n, name, said]),
    "foreign.csv": table(["Figur", "Zeile"], lambda n, name, said: [name + ":", said]),
    "quoted.tsv": table(None, lambda n, name, said: [name, said], delimiter="\t"),
    "spaced.txt": '"character" "dialogue"\n' + each(lambda n, name, said: f'"{n}" "{name}" {json.dumps(said)}\n'),
    "tabs.txt": each(lambda n, name, said: name + "\t" * (1 + n % 2) + said + "\n"),
    "hanging.txt": each(lambda n, name, said: name + "\t" + "\n\t".join(textwrap.wrap(said, 30)) + "\n\n"),
    "said-first.txt": each(lambda n, name, said: f"{said}\t{name}\n"),
    "commas.txt": table(None, lambda n, name, said: [name, said]),
    "coloured.txt": each(lambda n, name, said: f"\x1b[32m{name}:\x1b[0m\xa0{said}\n"),
    "split.srt": each(
        lambda n, name, said: f"1\n{cue(n)}\n{name}: " + said.replace("Kettles", f"\n\n2\n{cue(n)}\nKettles") + "\n\n"
    ),
    "lines.json": json.dumps({"lines": RECORDS}),
    "lines.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "deaf.srt": each(lambda n, name, said: f"{n}\n{cue(n)}\n{name}: <i>{textwrap.fill(said, 40)}</i>\n\n"),
    "subtitles.txt": each(lambda n, name, said: f"{n}\r\n{cue(n)}\r\n{{\\an8}}- {name}:\r\n{said}\r\n\r\n"),
    "voices.vtt": "WEBVTT - Tea\n\nSTYLE\n::cue { color: red }\n\n"
    + each(
        lambda n, name, said: (
            f"NOTE checked\ntwice\n\ncue-{n}\n{cue(n, '.')} align:start\n"
            f"<v.loud {name}><c.red>{said.replace('&', '&amp;')}</c></v>\n\n"
        )
    ),
    "actors.ass": ASS
    + "Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,Check this\n"
    + "Dialogue: 0,0:00:00.00,0:00:01.00,Sign,,0,0,0,,{\\p1}m 0 0 l 9 9\n"
    + each(
        lambda n, name, said: (
            f"Dialogue: 0,0:00:0{n}.00,0:00:0{n}.90,Default,{name},0,0,0,,{{\\i1}}"
            + "\\N".join(textwrap.wrap(said, 30))
            + "\n"
        )
    ),
    "scene.fountain": "Title:\n    _Tea_\nAuthor: Nobody\n\n# Act one\n\n= It goes.\n\n/* CUT\nThis.\n\nToo. */\n"
    + each(lambda n, name, said: f"@{name} (V.O.) ^\n{said.replace('kettle', '*kettle*')} [[Louder?]]\n\n"),
    "flush.txt": each(lambda n, name, said: f"{name}\n{textwrap.fill(said, 40)}\n\n"),
    "indented.txt": "\n\n            TEA\n\n         Written by\n\n        ANN AUTHOR\n\n   12 High Street\n\n\n"
    + each(lambda n, name, said: page(name + " (O.S.)" * (n == 5), said) + f"{n:>60}.\n\f\n"),
    "tight.txt": each(lambda n, name, said: page(name, said)[:-1]),
    "chat.txt": each(lambda n, name, said: f"12/31/23, 9:0{n}\u202fPM - {name}: {said}\n"),
    "phone.txt": each(lambda n, name, said: f"\u200e[31.12.23, 21:0{n}:07] {name}: {said}\n"),
    "spans.txt": each(lambda n, name, said: f"[00:0{n}.000 --> 00:0{n}.900]  {name}: {said}\n"),
    "brackets.srt": each(lambda n, name, said: f"{n}\n{cue(n)}\n[{name}]: {said}\n\n"),
    "marks.vtt": "WEBVTT\n\n" + each(lambda n, name, said: f"{cue(n, '.')}\n&lrm;-{name}: {said}\n\n"),
    "frames.sub": each(lambda n, name, said: f"{{{50 * n}}}{{{50 * n + 40}}}{name}: {said}\n"),
    "bracketed.csv": table(["speaker", "text"], lambda n, name, said: [f"[{name}]", said]),
    "scenes.json": json.dumps([{"text": "Tea", "lines": RECORDS[:2]}, {"text": "More", "lines": RECORDS[2:]}]),
    "chat.jsonl": each(lambda n, name, said: json.dumps({"messages": [{"role": name, "content": said}]}) + "\n"),
    "lists.json": json.dumps([{key: [record[key] for record in RECORDS] for key in ("speaker", "text")}]),
    "episodes.jsonl": "\n".join(json.dumps({"text": part}) for part in CLEAN.replace("|", "").split("\n", 1)),
    "draft.fdx": '<?xml version="1.0" encoding="UTF-8"?>\n<FinalDraft><Content><Paragraph><DualDialogue>'
    + each(
        lambda n, name, said: (
            f'<Paragraph Type="Character"><Text>{name} (V.O.)</Text></Paragraph><Paragraph Type="Dialogue">'
            f"<Text>{said[:2]}</Text><Text>{said[2:].replace('&', '&amp;')}</Text></Paragraph>"
        )
    )
    + "</DualDialogue></Paragraph></Content><TitlePage><Content><Paragraph><Text>Tea</Text></Paragraph></Content>"
    + "</TitlePage></FinalDraft>",
    "loose.txt": each(lambda n, name, said: page(name, said, left="\t", gap="\n")),
}


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_gives_the_same_speeches(name):
    assert read(name, FILES[name]) == CLEAN
    assert read(name + ".gz", gzip.compress(FILES[name].encode("utf-16"))) == CLEAN


def test_a_screenplay_has_directions_and_loses_its_page_furniture():
    screenplay = """\
                     THE KETTLE

    FADE IN:

12  INT. KITCHEN - DAY                               12

    The stove is cold. ODILE looks
    behind it.                                  *

    ON THE SHELF
    A ring of dust.

                       ODILE
              NO
                  (beat)
              Not again. I bought it
                       (MORE)

                                        (CONTINUED)
                                                 2.
12  CONTINUED:                                       12

                       ODILE (CONT'D)
              only last week.
    Juno comes in.

                       McJUNO (whispering)
              I know.

    "The Kettle", blue revision                  3.

                       ODILE
              28.

                                        CUT TO:

    EXT. YARD - DAY

    INT. SHED - DAY
"""
    assert read("film.txt", screenplay).splitlines() == [
        "[FADE IN:]",
        "[INT. KITCHEN - DAY]",
        "[The stove is cold. ODILE looks behind it.]",
        "[ON THE SHELF A ring of dust.]",
        "|ODILE|: NO (beat) Not again. I bought it only last week.",
        "[Juno comes in.]",
        "|McJUNO|: (whispering) I know.",
        "|ODILE|: 28.",
        "[CUT TO:]",
        "[EXT. YARD - DAY]",
        "[INT. SHED - DAY]",
    ]


def test_a_screenplay_may_put_name_and_speech_on_one_line():
    scene = "INTERIOR: SHED\n\n      It is dark\n   in here.\n\nJUNO: (softly) Is anybody\nthere?\n\n"
    assert (
        read("film.txt", scene * 3)
        == "[INTERIOR: SHED]\n[It is dark in here.]\n|JUNO|: (softly) Is anybody there?\n" * 3
    )


def test_cues_are_joined_into_sentences_and_parted_at_dashes():
    cues = ["Subtitles by Ann", "When I was young,", "we had\nno kettle.", "- None?\n- None.", "[door slams]", "Go."]
    reading = Reading()
    learned = read("film.srt", "".join(f"{n}\n{cue(n)}\n{said}\n\n" for n, said in enumerate(cues)), reading=reading)
    assert learned == "When I was young, we had no kettle.\nNone?\nNone.\n[door slams]\nGo.\n"
    assert +reading.left_out == {"cues' numbers and timestamps": 6, "credits, comments and drawings": 1}


@pytest.mark.parametrize(
    "cues",
    [
        {  # Netflix's style
            "[door opens]": "[door opens]",
            "[Ann] Who is it?": "|Ann|: Who is it?",
            "[sighs] Guess.": "[sighs] Guess.",
            "-[Dr. Lee, softly] Me.\n-[man 2] And me.": "|Dr. Lee|: (softly) Me.\n|man 2|: And me.",
            "[Ann on phone]\nGo away.": "|Ann|: (on phone) Go away.",
            "[French accent] Never.": "[French accent] Never.",
            "[Ann sighs]": "[Ann sighs]",
            "[in Spanish] No.": "[in Spanish] No.",
        },
        {  # sounds have capitals too
            "[ Music ]": "[ Music ]",
            "[ Laughs ] Not now, James.": "[ Laughs ] Not now, James.",
            "[ James ] Why not?": "|James|: Why not?",
            "(SIGHS) ANN: Because.": "|ANN|: (SIGHS) Because.",
            "Well, listen: it is late.": "Well, listen: it is late.",
            "(WOMAN) It is.": "|WOMAN|: It is.",
            "Good night.": "Good night.",
            "Sleep well.": "Sleep well.",
            "And you.": "And you.",
        },
        {"（田中）はい。": "|田中|: はい。", "（足音）": "（足音）", "山田：いいえ。": "|山田|: いいえ。"},
        {"Lee, Ann: Yes.": "|Lee, Ann|: Yes.", "Bo: No.": "|Bo|: No.", "Lee, Ann: So.": "|Lee, Ann|: So."},
        {"ONE THING: GO.": "ONE THING: GO.", "NO.": "NO.", "WHY NOT?": "WHY NOT?"},
    ],
)
def test_a_label_is_told_from_a_sound(cues):
    subtitles = "".join(f"{n}\n{cue(n)}\n{said}\n\n" for n, said in enumerate(cues))
    assert read("film.srt", subtitles) == "".join(f"{learned}\n" for learned in cues.values())


@pytest.mark.parametrize(
    "heading", ["[{}] ", "[21:07] <{}> ", "{} (01:30): ", "{}: (01:30) ", "- **{}**: ", "12. {}: ", "{} - "]
)
def test_a_transcript_has_its_headings_rewritten(heading):
    assert read("talk.txt", each(lambda n, name, said: heading.format(name) + said + "\n") * 2) == CLEAN * 2


@pytest.mark.parametrize("start", ["<!DOCTYPE html>", '<?xml version="1.0"?>'])
def test_markup_is_not_learned_unasked(start):
    with pytest.raises(LabError, match="Save it as plain text"):
        read("page.txt", f"{start}\n<p>Tea.</p>\n")
    assert read("page.txt", f"{start}\n", format="text") == f"{start}\n"


def test_only_a_missing_speaker_makes_a_direction():
    rows = "speaker,text\nNan,One.\nS,Two.\n???,Three.\nNaN,Four.\nNA,Five.\n"
    assert read("rows.csv", rows) == "|Nan|: One.\n|S|: Two.\nThree.\n[Four.]\n[Five.]\n"


def test_rolling_captions_are_read_once():
    cues = [" \nso<00:00:00.500><c> we</c> went", "so we went\n ", "so we went\nhome again"]
    timed = "".join(f"00:0{n}.000 --> 00:0{n + 1}.000\n{said}\n\n" for n, said in enumerate(cues))
    assert read("talk.vtt", "WEBVTT\nKind: captions\n\n" + timed) == "so we went\nhome again\n"


def test_rows_without_a_speaker_are_directions_and_rows_without_text_are_counted():
    reading = Reading()
    rows = "speaker,text\n,The kitchen.\nANN (to Bo),Hello.\nBO,\nScene Directions,(Bo goes.)\n"
    assert read("rows.csv", rows, reading=reading) == "[The kitchen.]\n|ANN|: (to Bo) Hello.\n(Bo goes.)\n"
    assert +reading.left_out == {"rows without text": 1}


@pytest.mark.parametrize("header", [["Von", "An", "Zeile"], ["Von", "An", "Text"]])
def test_an_unclear_table_is_refused_with_a_remedy_that_works(header):
    rows = table(header, lambda n, name, said: [name, SPEECHES[n - 2][0], said])
    with pytest.raises(LabError, match=r"data.columns=\[1,3\]"):
        read("rows.csv", rows)
    assert read("rows.csv", rows, columns=[1, 3]) == read("rows.csv", rows, columns=["von", header[2]]) == CLEAN
    assert read("rows.csv", rows, columns=[3]) == "".join(f"{said}\n" for _, said in SPEECHES)
    assert read("rows.csv", rows, format="text") == rows.replace("\r", "")


@pytest.mark.parametrize(
    "heading", ["{}: ", "{}:\n", "{}.  ", "{} : ", "{} (aside): ", "{} [rising]. ", "{}.\n", "{}.—"]
)
@pytest.mark.parametrize("names", [("Ann", "Lady Bee"), ("MR. PLUMB", "C-3PO"), ("Moe_Szyslak", "Élise d'Or")])
def test_a_plain_text_keeps_its_look_and_has_its_speakers_marked(heading, names):
    def play(mark):
        return "\n".join(heading.format(mark + name + mark) + f"Yes.\nNote {n}: it is so.\n" for n, name in cast)

    cast = list(enumerate(names * 20))
    assert read("play.txt", play("")) == play("|")


@pytest.mark.parametrize(
    "content",
    [
        "".join(
            f"CHAPTER {n}\n\nMr. Plumb came.\n\nYes. He did, at 9:30.\n\n\tThen,\the left.\n\n"
            + "So on it went.\n\n" * 4
            for n in range(9)
        ),
        "".join(f"{n}\tIn the beginning, there was verse {n}.\n" for n in range(50)),
        "Name, rank and number were all that he gave.\nText me, she said.\n" * 9,
        "NO\nhe said\n\n" + "and the night went on\nand on\n\n" * 30,
    ],
)
def test_prose_is_left_as_it_is(content):
    assert read("book.txt", content) == content


def test_the_bundled_sample_and_any_raw_file_keep_their_contents():
    sample = bundled.SAMPLE.read_text(encoding="utf-8")
    assert read("sample.txt", sample).replace("|", "") == sample
    assert read("deaf.srt", FILES["deaf.srt"], format="raw") == FILES["deaf.srt"]


def test_a_name_has_one_key():
    assert {*map(name_key, ["MR. PLUMB", "Mr_Plumb:", "mr plumb (V.O.) (CONT’D)", "Mr. Plumb."])} == {"mr plumb"}


HEADER = (
    "The Project Gutenberg eBook of Tea\n\nYou may copy it.\n\n*** START OF THE PROJECT GUTENBERG EBOOK TEA, OR THE\n"
    "KETTLE ***\n\n\nProduced by Ann and\nher friends\n\n"
)
FOOTER = (
    "End of Project Gutenberg's Tea\n\n*** END OF THE PROJECT GUTENBERG EBOOK TEA ***\n\n"
    + "Terms apply.\n\n" * 999
    + "Write to Project Gutenberg\nfor more.\n"
)


@pytest.mark.parametrize("chunk", [40_000, 55_555, 2**20])
def test_gutenberg_books_lose_their_boilerplate_wherever_chunks_end(chunk, monkeypatch):
    monkeypatch.setattr(text, "CHUNK", chunk)
    book = "It was time for tea.\n" * 5000 + "Gutenberg poured.\n" + "It was hot.\n" * 5000
    Path("books.txt").write_text((HEADER + book + FOOTER) * 2 + "\n" + book + FOOTER)
    left_out = Counter()
    assert "".join(gutenberg.without_boilerplate(text.read_chunks([Path("books.txt")]), left_out)) == book * 3
    assert left_out.total() == (2 * HEADER + 3 * FOOTER).count("\n") + 1


PARTS = [*'\n\n\t :,.()[]"*_-@1', "ANN", "Bo", "INT. A", "(MORE)", cue(1), "WEBVTT", "<v A>", "speaker", "text", "    "]
formats = st.sampled_from(["auto", "text", "raw", "table", "subtitles", "screenplay"])


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PARTS), max_size=40).map("".join), formats)
def test_any_text_is_read_or_refused(content, format):
    try:
        lines = read("any.txt", content, format=format).split("\n")
    except LabError:
        return
    assert all(line.count("|") == 2 * line.startswith("|") and not line.startswith("||") for line in lines)
