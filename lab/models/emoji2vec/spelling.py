"""When two spellings mean the same emoji, or the same description."""

import hashlib
import re
import unicodedata
from functools import cache

SKIN_TONE = re.compile("[\U0001f3fb-\U0001f3ff]")
_BETWEEN_WORDS = re.compile(r"_|^:(?=\S+:$)|(?<=\w):$|(?<=\w)(?:-(?=\w)|[:,](?= ))")


def bare(term: str) -> str:
    """Without the selectors that choose between a picture and a letter form."""
    return term.replace("\ufe0f", "").replace("\ufe0e", "")


def qualified(term: str) -> str:
    return _qualified_forms().get(bare(term), term)


def is_emoji(term: str) -> bool:
    """Lone symbols count too, such as the letters of flags and emoji newer than our list."""
    term = bare(term)
    return term in _qualified_forms() or (len(term) == 1 and _is_symbol(term))


def description_key(text: str) -> int:
    """One number for "Thumbs up: dark skin tone" and "thumbs_up_dark_skin_tone". Checkpoints keep it, not the text."""
    words = _BETWEEN_WORDS.sub(" ", unicodedata.normalize("NFC", text).casefold().replace("’", "'")).split()
    digest = hashlib.blake2b(" ".join(words).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


@cache
def names() -> dict[str, list[str]]:
    """The English name and the aliases of every fully-qualified emoji, and of the skin tones and hair styles."""
    import emoji

    return {
        term: [name.strip(":").replace("_", " ") for name in (entry["en"], *entry.get("alias", []))]
        for term, entry in emoji.EMOJI_DATA.items()
        if entry["status"] <= emoji.STATUS["fully_qualified"]
    }


def without_tone(term: str) -> str:
    if not SKIN_TONE.search(term) or term not in names():
        return term
    # By name, because the code points differ where two people have two tones: 🫱🏻‍🫲🏿 is a 🤝.
    name = re.sub(r" person person| \S+ skin tone", "", names()[term][0])
    return _by_name().get(name, term)


def _is_symbol(character: str) -> bool:
    return unicodedata.category(character) == "So" or "\U0001f000" <= character <= "\U0001faff"


@cache
def _qualified_forms() -> dict[str, str]:
    return {bare(term): term for term in names()}


@cache
def _by_name() -> dict[str, str]:
    return {name: term for term, (name, *_) in names().items()}
