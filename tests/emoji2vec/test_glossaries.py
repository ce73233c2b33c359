import csv
import io
import json
from pathlib import Path

import pyoxigraph
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lab.core.errors import LabError
from lab.formats.glossaries import Glossary, Pair, read_glossary
from lab.models.emoji2vec.vocabulary import description_key

CLEAN = [Pair("🍕", "cheese, tomato"), Pair("#️⃣", "hash key"), Pair("🐶", "dog")]
CODES = [Pair("A01", "typhoid fever, an infection"), Pair("B02", "shingles")]


def glossary(text, columns=None, name="table.txt", **options):
    Path(name).write_text(text, encoding="utf-8", newline="")
    return read_glossary([Path(name)], columns, **options)


def read(text, columns=None, name="table.txt"):
    """Without the names that terms have from themselves."""
    pairs = glossary(text, columns, name).pairs
    return [pair for pair in pairs if not (pair.is_name and pair.description in pair.term)]


@pytest.mark.parametrize(
    "text",
    [
        "cheese, tomato\t🍕\nhash key\t#️⃣\ndog\t🐶",
        "🍕\tcheese, tomato\r\n#️⃣\thash key\r\n\r\n🐶\tdog\r\n",
        '\ufeffemoji,description\n🍕,"cheese, tomato"\n#️⃣,hash key\n,\n🐶, dog \n',
        "sep=;\nZeichen;Beschreibung;;\n🍕;cheese, tomato;;\n#️⃣;hash key;;\n🐶;dog;;\n",
        'My emoji, 2024\n\n"text","emoji"\n"cheese,\ntomato" ,"🍕"\n"hash key","#️⃣"\n"dog","🐶"\n',
        ',emoji,about\n0,🍕,"cheese, tomato"\n1,#️⃣,hash key\n2,🐶,dog\n',
        "group;description;emoji;animated\nfood;cheese, tomato;🍕;no\nkeys;hash key;#️⃣;no\npets;dog;🐶;yes\n",
        "emoji\ttext\n🍕\tcheese, tomato\nemoji\ttext\n#️⃣\thash key\n🐶\tdog\n",
        "Ours;\n;\n🍕;cheese, tomato\n#️⃣;hash key\n🐶;dog\n",
        "# ours, by hand\n🍕;cheese, tomato\n#keys\n#⃣;hash key\n# pets; more to come\n🐶;dog\n🐶;\n",
        "Code point;Annotation 1\nU+1F355;cheese, tomato\n0023-FE0F-20E3;hash key\n1f436;dog\n",
        "id;hex;char;CLDR name\n2600;1F355;🍕;cheese, tomato\n2601;x;#️⃣;hash key\n2602;1F436;🐶;dog\n",
        "emoji;text;label\n🍕;cheese, tomato;good\n#️⃣;hash key;good\n🐶;dog;good\n",
        "emoji;name;animated\n🍕;cheese, tomato;False\n#️⃣;hash key;True\n🐶;dog;False\n",
        "user name;message;emoji\nal;cheese, tomato;🍕\nbo;hello;\nbo;hash key;#️⃣\nal;dog;🐶\n",
        '{"🍕": "cheese, tomato", "#️⃣": ["hash_key"], "🐶": ["dog", null]}',
        '{"cheese, tomato": "🍕", "hash_key": "#️⃣", "dog": "🐶"}',
        '{"v": 2, "all": [{"c": "🍕", "name": "cheese, tomato"}, {"name": "hash key", "c": "#️⃣"}, {"name": "ship"},'
        ' {"c": "🐶", "tags": ["dog"], "skin_tones": false}]}',
        '{"emoji": "🍕", "text": "cheese, tomato"}\n{"emoji": "#️⃣", "text": "hash key"}\n{"emoji": "🐶", "text": "dog"}',
        ":pizza:;cheese, tomato\n:hash:;hash key\n\u200e🐶\u200d;dog\n",
        "emoji\ttext\n&#127829;\tcheese, tomato\n#️⃣\thash key\n\\ud83d\\udc36\tdog\n",
        "| Emoji | Word |\n|---|---|\n| 🍕 | cheese, tomato |\n| #️⃣ | hash key |\n| 🐶 | dog |\n",
        '{"Food": {"🍕": "cheese, tomato"}, "Others": {"#️⃣": "hash key", "🐶": "dog"}}',
        '[["🍕", "cheese, tomato"], ["#️⃣", "hash key"], ["🐶", "dog"]]',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert read(text) == CLEAN


@pytest.mark.parametrize("true, false", [("True", "False"), ("TRUE", "false"), ("1", "0")])
@pytest.mark.parametrize("header", ["", "text\temoji\tlabel\n"])
def test_labels(header, true, false):
    assert [pair.holds for pair in read(f"{header}dog\t🐶\t{true}\ncat\t🐶\t{false}\n")] == [True, False]


@pytest.mark.parametrize(
    "text, columns",
    [
        ("emoji,text,valid\n🐶,dog,1\n🐶,cat,0\n", None),
        ("drug,use,label\naspirin,dog,True\naspirin,cat,False\n", ["drug", "use", "label"]),
        ("aspirin,dog,True\naspirin,cat,False\n", [1, 2, 3]),
    ],
)
def test_a_label_is_never_a_description(text, columns):
    assert [(pair.description, pair.holds) for pair in read(text, columns)] == [("dog", True), ("cat", False)]


@pytest.mark.parametrize(
    "text",
    ["emoji,text\n👍🏽🇫🇷👍🏽👩‍🍳,yum\n", '"👍🏽, 🇫🇷 👩‍🍳",yum\n', '{"yum": [":+1::skin-tone-4:", "🇫🇷", "👩‍🍳"]}'],
)
def test_each_emoji_of_a_cell_gets_the_description(text):
    assert read(text) == [Pair(term, "yum") for term in ("👍🏽", "🇫🇷", "👩‍🍳")]


def test_a_filler_that_one_term_has_is_its_meaning():
    assert Pair("void", "NULL") in read("term,synonym\nvoid,NULL\nvoid,NULL\nfull,filled\n")


def test_hashtags_are_a_list():
    assert read("emoji,tags\n🐶,#pet #good_boy\n") == [Pair("🐶", "pet"), Pair("🐶", "good boy")]


def test_one_word_among_codes_does_not_make_them_names():
    pairs = glossary("code,text\n" + "".join(f"A{n},x\n" for n in range(9)) + "Other,y\n").pairs
    assert [pair.term for pair in pairs if pair.is_name] == ["Other"]


def test_a_row_that_ends_like_a_header_is_data():
    assert len(read("PIN,a secret number\nZIP code,short for the postal code\n", [1, 2])) == 2


def test_numbers_still_find_a_header():
    assert read("Zeichen;Kurze Erklärung\n🐶;Hund\n", [1, 2]) == [Pair("🐶", "Hund")]
    assert read("ICD;Definition\nB02;shingles\n", [1, 2]) == CODES[1:]


def test_every_describing_column_is_read_or_named(capsys):
    pairs = read("Emoji,Short name,Tags,Aliases,Group\n🐶,dog face,pet,doggo,animals\n")
    assert [pair.description for pair in pairs] == ["dog face", "pet", "doggo"]
    assert "Not read: 'Group'" in capsys.readouterr().err


def test_an_alias_is_the_same_between_colons():
    assert description_key(":thumbs_up:") == description_key("Thumbs up") != description_key(":)")


def test_a_bare_quotation_mark_in_a_tsv_swallows_no_row():
    assert [pair.description for pair in read('"inch\t📏\nquote"\t💬\n')] == ['"inch', 'quote"']


def test_a_first_term_that_is_no_emoji_is_no_header():
    assert [pair.term for pair in read("smile\t:)\ndog\t🐶\ncat\t🐱\n")] == [":)", "🐶", "🐱"]


@pytest.mark.parametrize(
    "text, columns",
    [
        ("A01\ttyphoid fever, an infection\nB02\tshingles\n", [1, 2]),
        ("Diseases\ntyphoid fever, an infection;A01\nshingles;B02\n", ["description", "term"]),
        ('Code,Definition\nA01,"typhoid fever, an infection"\nB02,shingles\n', [1, 2]),
        ('Description,Term\n"typhoid fever, an infection",A01\nshingles,B02\n', None),
        ("label;description\nA01;typhoid fever, an infection\nB02;shingles\n", ["label", "description"]),
        ("Text;old;ICD;label\ntyphoid fever, an infection;False;A01;a\nshingles;True;B02;b\n", ["icd", "text"]),
        ("Exported by,Al\n\nWord;Meaning\nA01;typhoid fever, an infection\nword;meaning\nB02;shingles\n", None),
        ("Name;Diseases\nConcept;Explanation;No\nA01;typhoid fever, an infection;1\nB02;shingles;2\n", None),
        ("Code;Title\nA01;typhoid fever, an infection\nB02;shingles\n", None),
        ("concept;label\nA01;typhoid fever, an infection\nB02;shingles\n", None),
        ("id;name;definition\n1;A01;typhoid fever, an infection\n2;B02;shingles\n", None),
        ("term;text;owner name\nA01;typhoid fever, an infection;Al\nB02;shingles;Bo\n", None),
        ("term;text;table name\nA01;typhoid fever, an infection;cases\nB02;shingles;cases\n", None),
        ("term;text;synonyms\nA01;typhoid fever, an infection;N/A\nB02;shingles;N/A\n", None),
        ("term;text;obsolete\nA01;typhoid fever, an infection;false\nB01;pox;true\nB02;shingles;\n", None),
        ('{"diseases": {"A01": "typhoid fever, an infection", "B02": "shingles"}}', None),
    ],
)
def test_other_terms(text, columns):
    assert read(text, columns) == CODES


@pytest.mark.parametrize(
    "text, columns, complaint",
    [
        ("dog\t🐶\n\ncat\nfox\t🦊\n", None, "line 3, 'cat', lacks its term"),
        ("dog\t🐶\n🐱\tcat\nfox\t🦊\n", None, "line 2, .* has no emoji"),
        ("🐶,dog\n🐱,cat,kitten\n🦊,fox\n", None, "line 2, .* has 3 cells"),
        ('🐶,dog\n🐱,"cat\n🦊,fox\n', None, "line 2 cannot be read"),
        ("dog\t🐶\tTrue\ncat\t🐶\tmaybe\n", None, "line 2, .* has 'maybe'"),
        ("text;emoji;label\ndog;🐶;WAHR\ncat;🐶;FALSCH\nfox;🦊;WAHR\n", None, "line 2, .* has 'WAHR'"),
        ("emoji,text,label\n🐶,dog,\n🐶,pup,\n🐶,cat,False\n", None, "line 2, .* has '' in place"),
        ("pets\tdog\t🐶\nwild\tfox\t🦊\n", None, r"which of column 1, column 2 .*data.columns=\[3,1,2\]"),
        ("A01\ttyphoid\n", None, "data.columns"),
        ("code,definition\nA01,typhoid\n", ["code", "definiton"], "Did you mean 'definition'"),
        ("apple,a fruit\nword,a unit of speech\nzebra,a horse\n", None, "line 1, .* has no heading"),
        ("name,definition,status\nDNS,names,✅\nTCP,packets,✅\n", None, r"data.columns=\[1,2\] for the first"),
        ("emoji,text\n??,dog\n??,cat\n", None, "line 2, .* has lost its emoji"),
        ("emoji,text\nðŸ¶,dog\n", None, "line 2, .* has lost its emoji"),
        ('[{"term": ["a", "b"], "text": "x"}]', None, "has a list in place of its term"),
        ("", None, "holds no rows"),
        ("term,description\n", None, "only a header"),
        ("Begriff;Kurze Erklärung\nA01;Typhus\n", None, r"data.columns=\[Begriff,Kurze Erklärung\]"),
        ("term,text\nA01,typhoid\n# later, maybe\n", None, "line 3, .* may be a comment"),
        ("term,text\nA01,typhoid\n// later\n", None, "line 3, .* has no separator"),
        ("<!DOCTYPE html><table>", None, "Save its table as CSV"),
        ("🐶 dog\n🐱 cat\n", None, "a single column"),
        ("A01,typhoid\n", [1, 3], "the columns go from 1 to 2"),
        ('{"annotations": {"a": 1}}', None, "holds none"),
        ('{"annotations":\n{]}', None, "line 2 is not valid JSON"),
    ],
)
def test_what_cannot_be_read_is_named(text, columns, complaint):
    with pytest.raises(LabError, match=complaint):
        read(text, columns)


@pytest.mark.parametrize("root", ["annotations", "annotationsDerived"])
def test_cldr_annotations(root):
    text = json.dumps({root: {"annotations": {"🐶": {"default": ["Hund"], "tts": ["Hundegesicht"]}}}})
    assert read(text, name="de.json") == [Pair("🐶", "Hundegesicht", is_name=True), Pair("🐶", "Hund")]


def test_cldr_annotations_as_xml():
    lines = '<annotation cp="❤">Herz | rotes Herz</annotation><annotation cp="❤" type="tts">↑↑↑</annotation>'
    text = f'<?xml version="1.0"?>\n<!DOCTYPE ldml SYSTEM "ldml.dtd">\n<ldml><annotations>{lines}</annotations></ldml>'
    assert read(text, name="de.xml") == [Pair("❤️", "Herz"), Pair("❤️", "rotes Herz")]


def test_unicodes_list():
    text = "# group: Signs\n2764 FE0F ; fully-qualified # ❤️ E0.6 red heart\n2764 ; unqualified # ❤ E0.6 red heart\n"
    assert read(text) == [Pair("❤️", "red heart", is_name=True)]


@pytest.mark.parametrize(
    "header, cell",
    [
        ("Keywords", "wink | ;) | 1,000 hints"),
        ("tags", '"wink, ;), 1,000 hints"'),
        ("synonyms", '"wink\n;)\n1,000 hints"'),
        ("alias", "\"['wink', ';)', '1,000 hints']\""),
        ("words", '"wink | ;) | 1,000 hints"'),
    ],
)
def test_a_column_of_keywords_holds_lists(header, cell):
    other = {"Keywords": "a|b", "words": "a | b"}.get(header, '"a, b"')
    pairs = read(f"emoji\t{header}\n😉\t{cell}\n🐶\t{other}\n")
    assert [pair.description for pair in pairs] == ["wink", ";)", "1,000 hints", "a", "b"]


def test_a_column_of_definitions_does_not():
    assert read("term\tdefinition\npipe\tas in a | b; or c, d\n") == [Pair("pipe", "as in a | b; or c, d")]


def test_the_order_of_columns_does_not_matter():
    assert read("keyword 10,keyword 2,name,emoji\nc,b,a,🐶\n") == read("🐶,a\n🐶,b\n🐶,c\n")


def test_it_says_what_it_read(capsys):
    read("My list\nemoji,text,who\n🐶,dog,Al\n🐶,,Bo\n🐱,cat,Al\n")
    assert capsys.readouterr().err.splitlines() == [
        "Read table.txt (CSV): terms from 'emoji', descriptions from 'text', starting at line 3. Not read: 'who'. "
        "Skipped blank descriptions: 1.",
        "Found 2 terms and 2 descriptions. For example, 🐶 is 'dog'.",
    ]


def test_a_term_describes_itself():
    pairs = glossary("term\nDomain Name System (DNS)\n:ship_it:\n404\n").pairs
    assert [pair.description for pair in pairs] == [
        "Domain Name System (DNS)",
        "Domain Name System",
        "DNS",
        "ship it",
        "404",
    ]
    assert all(pair.is_name for pair in pairs)
    assert glossary("term,text\nA01,typhoid\nB02,\n").pairs == [
        Pair("A01", "typhoid"),
        Pair("B02", "B02", is_name=True),
    ]


def test_a_list_of_terms_may_have_a_comma():
    assert [pair.term for pair in glossary("term\na\nb\nc\nd\nSmith, Al\n").pairs] == [*"abcd", "Smith, Al"]


def test_custom_emoji_stand_among_real_ones():
    assert [pair.term for pair in glossary(":shipit:,deploy\n🐶,dog\n").pairs] == [":shipit:", "🐶", ":shipit:"]


def test_codes_keep_two_concepts_with_one_label_apart():
    read = glossary("code,label,parent\nP,Planets,\nP1,Mercury,P\nE,Elements,\nE80,Mercury,Elements\n")
    assert read.codes == {"Planets": "P", "Mercury (P1)": "P1", "Elements": "E", "Mercury (E80)": "E80"}
    assert read.broader == {"Mercury (P1)": ["Planets"], "Mercury (E80)": ["Elements"]}
    assert Pair("Mercury (P1)", "Mercury", is_name=True) in read.pairs


def test_row_numbers_are_no_codes():
    assert {pair.term for pair in read("id,term,definition\n1,bat,an animal\n2,bat,a club\n")} == {"bat"}


TURTLE = """@prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix : <http://example.org/> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
:all a s:ConceptScheme ; s:prefLabel "Everything"@en .
:1 s:prefLabel "Planets"@en, "Planeten"@de ; s:narrower :2 ; s:notation "P" .
:2 s:prefLabel "Mercury"@en, "Merkur"@de ; s:definition "The innermost planet"@en ; s:altLabel "Hermes" .
:3 s:prefLabel "Colours"@en-GB, "Colors"@en .
:4 xl:prefLabel [ xl:literalForm "Mercury"@en ] ; s:broader :3, :5 .
:5 s:prefLabel "Vulcan"@en ; <http://www.w3.org/2002/07/owl#deprecated> true .
"""


@pytest.mark.parametrize("name", ["terms.ttl", "terms.rdf", "terms.nt"])
def test_a_thesaurus(name, capsys):
    triples = pyoxigraph.parse(TURTLE, pyoxigraph.RdfFormat.TURTLE)
    text = pyoxigraph.serialize([*triples][::-1], format=pyoxigraph.RdfFormat.from_extension(name[6:])).decode()
    read = glossary(text, name=name)
    assert [(pair.term, pair.description) for pair in read.pairs] == [
        ("Colors", "Colours"),
        ("Mercury (2)", "The innermost planet"),
        ("Mercury (2)", "Hermes"),
        ("Colors", "Colors"),
        ("Mercury (2)", "Mercury"),
        ("Mercury (4)", "Mercury"),
        ("Planets", "Planets"),
    ]
    assert (read.codes["Planets"], read.codes["Mercury (4)"]) == ("P", "http://example.org/4")
    assert read.broader == {"Mercury (2)": ["Planets"], "Mercury (4)": ["Colors"]}
    assert read.groups == {"Mercury (2)": "Planets", "Planets": "Planets", "Mercury (4)": "Colors", "Colors": "Colors"}
    assert "Left out 1 deprecated" in capsys.readouterr().err


def test_the_language_of_a_thesaurus():
    assert {pair.term for pair in glossary(TURTLE, language="DE").pairs} == {"Planeten", "Merkur"}
    assert "Colours" in glossary(TURTLE, language="en-GB").codes
    assert "Planets" in glossary(TURTLE.replace("@en", "@sv")).codes
    with pytest.raises(LabError, match=r"no labels in data\.language=fr.*'de'"):
        glossary(TURTLE, language="fr")


def test_groups_survive_a_single_root_and_a_cycle():
    assert Glossary(broader={"a": ["root"], "b": ["root"], "c": ["b"]}).groups == {"a": "a", "b": "b", "c": "b"}
    assert len({*Glossary(broader={"a": ["b"], "b": ["a"]}).groups.values()}) == 1


def test_only_a_files_own_entities_are_expanded():
    def thesaurus(entities):
        spaces = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://www.w3.org/2004/02/skos/core#"'
        concept = '<Concept rdf:about="moon"><prefLabel>&label;</prefLabel></Concept>'
        return glossary(f"<!DOCTYPE rdf:RDF [{entities}]><rdf:RDF {spaces}>{concept}</rdf:RDF>", name="terms.rdf")

    assert thesaurus('<!ENTITY label "Moon">').codes == {"Moon": "moon"}
    Path("other.txt").write_text("Sun")
    with pytest.raises(LabError, match="external entities are not read"):
        thesaurus('<!ENTITY label SYSTEM "other.txt">')


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.sampled_from(["🐶", "❤️", "🇫🇷"]), st.text("aé,;\"' \n#")), min_size=1, max_size=6),
    st.sampled_from("\t,;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([1, -1]),
    st.booleans(),
)
def test_what_a_spreadsheet_writes_comes_back(rows, delimiter, quoting, order, with_header):
    rows = [(emoji, f"x{text}") for emoji, text in rows]
    file = io.StringIO()
    table = [("emoji", "description")] * with_header + rows
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(row[::order] for row in table)
    assert read(file.getvalue()) == [Pair(emoji, " ".join(text.split())) for emoji, text in rows]
