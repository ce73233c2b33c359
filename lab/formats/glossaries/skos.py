"""The concepts of a SKOS thesaurus, in RDF/XML or Turtle. Nothing that the file points to is fetched."""

import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree

from lab.core.errors import LabError, suggest
from lab.formats.glossaries.entries import Entry
from lab.formats.glossaries.unicode import parse_xml

SKOS, SKOS_XL = "http://www.w3.org/2004/02/skos/core#", "http://www.w3.org/2008/05/skos-xl#"
LABELS = ("prefLabel", "altLabel", "hiddenLabel")
PROPERTIES = {
    **{SKOS + name: name for name in (*LABELS, "definition", "scopeNote", "notation", "broader", "narrower")},
    **{SKOS_XL + name: name for name in LABELS},
    SKOS_XL + "literalForm": "text",
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#value": "text",
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#type": "type",
    "http://www.w3.org/2000/01/rdf-schema#label": "label",
    "http://www.w3.org/2002/07/owl#deprecated": "deprecated",
}
NO_CONCEPTS = {SKOS + "ConceptScheme", SKOS + "Collection", SKOS + "OrderedCollection"}
BASE = "file:///"  # for relative addresses, which then do not depend on where the file lies
Value = tuple[str, str | None]  # a text and its language, which may be "", or an address and None
Graph = dict[str, dict[str, list[Value]]]  # property -> subject -> values


def read_concepts(path: Path, text: str, is_xml: bool, language: str | None) -> tuple[list[Entry], str]:
    """In an order of their own, so that every serialisation of a thesaurus gives the same run."""
    graph = _parse(path, text, is_xml)

    def values(subject: str, name: str) -> list[Value]:
        """A label or a definition may be a node of its own, which has the text."""
        direct = graph[name].get(subject, ())
        return [each for value in direct for each in ([value] if value[1] is not None else graph["text"][value[0]])]

    def texts(subject: str, *names: str) -> list[str]:
        """Those in the language come before its regional forms, and those before texts without a language."""
        found = (
            (order, (tag != language) + (not tag), text)
            for order, name in enumerate(names)
            for text, tag in values(subject, name)
            if text and (not tag or tag.partition("-")[0] == str(language).partition("-")[0])
        )
        return list(dict.fromkeys(text for *_, text in sorted(found)))

    types = {subject: {kind for kind, _ in kinds} for subject, kinds in graph["type"].items()}
    concepts = {subject for subject in graph["prefLabel"] if NO_CONCEPTS.isdisjoint(types.get(subject, ()))}
    concepts |= {subject for subject, kinds in types.items() if SKOS + "Concept" in kinds}
    deprecated = {subject for subject in concepts if {*map(str.lower, texts(subject, "deprecated"))} & {"true", "1"}}
    current = sorted(concepts - deprecated)
    tags = Counter(tag for concept in current for _, tag in values(concept, "prefLabel") or values(concept, "label"))
    if not tags:
        raise LabError(f"{path} holds no SKOS concept with a label. Export it as SKOS, or as a table.")
    language = _language(path, tags, language)

    broader = {concept: {above for above, _ in graph["broader"].get(concept, ())} for concept in current}
    for above, narrower in graph["narrower"].items():
        for concept, _ in narrower:
            broader.get(concept, set()).add(above)
    notations = {concept: min(graph["notation"].get(concept, [("", "")]))[0] for concept in current}
    uses = Counter(notations.values())
    codes = {concept: code if code and uses[code] == 1 else concept for concept, code in notations.items()}
    entries = []
    for concept in current:
        if labels := texts(concept, "prefLabel") or texts(concept, "label"):
            others = [text for text in texts(concept, "definition", "scopeNote", *LABELS) if text != labels[0]]
            parents = [codes[above] for above in broader[concept] if above in codes]
            entries.append(Entry(labels[0], others, code=codes[concept], broader=parents))
    account = f"(SKOS{f', language {language}' if language else ''}): labels, definitions and broader concepts."
    reasons = {"deprecated concepts": len(deprecated), "concepts without such a label": len(current) - len(entries)}
    if left_out := [f"{count:,} {reason}" for reason, count in reasons.items() if count]:
        account += f" Left out {' and '.join(left_out)}."
    return sorted(entries, key=lambda entry: (entry.label, entry.code)), account


def _language(path: Path, tags: Counter[str | None], asked: str | None) -> str:
    languages: Counter[str] = Counter()
    for tag, count in sorted(tags.items()):
        languages[str(tag).partition("-")[0]] += count
    if asked is None:
        return "en" if "en" in languages else max(languages, key=lambda name: (bool(name), languages[name]))
    asked = asked.lower().replace("_", "-")
    if asked.partition("-")[0] not in languages and any(languages):
        raise LabError(f"{path} has no labels in data.language={asked}. {suggest(asked, filter(None, languages), 40)}")
    return asked


def _parse(path: Path, text: str, is_xml: bool) -> Graph:
    from pyoxigraph import Literal, RdfFormat, parse

    if is_xml and "<!ENTITY" in text:  # Oxigraph would expand them without a limit
        text = ElementTree.tostring(parse_xml(path, text), "unicode")
    text = re.sub(r"\A\s*<\?xml.*?\?>", "", text)  # its encoding is no longer the text's
    graph: Graph = defaultdict(lambda: defaultdict(list))
    try:
        for triple in parse(text, RdfFormat.RDF_XML if is_xml else RdfFormat.TURTLE, base_iri=BASE, lenient=True):
            if name := PROPERTIES.get(triple.predicate.value):
                subject, target = (str(getattr(node, "value", "")) for node in (triple.subject, triple.object))
                value: Value = target.removeprefix(BASE), None
                if isinstance(triple.object, Literal):
                    value = (
                        " ".join(unicodedata.normalize("NFC", target).split()),
                        (triple.object.language or "").lower(),
                    )
                graph[name][subject.removeprefix(BASE)].append(value)
    except SyntaxError as error:
        raise LabError(
            f"{path} is not valid {'RDF/XML' if is_xml else 'Turtle'}: {error.msg}. Mend it there."
        ) from error
    return graph
