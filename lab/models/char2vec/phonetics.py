"""Transcriptions in IPA, ARPAbet or other symbols: their segments, and which letters and sounds are vowels."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import regex

ARPABET_VOWELS = {*"AA AE AH AO AW AX AXR AY EA EH ER EY IA IH IX IY OH OW OY UA UH UW UX".split()}  # noqa: SIM905
ARPABET = ARPABET_VOWELS | {*"CH DH DX EL EM EN HH JH NG NX SH TH WH ZH".split(), *"BDFGKLMNPQRSTVWYZ"}  # noqa: SIM905
IPA_SIGN = re.compile("[ɐ-ʯˈˌːŋ˥-˩\u0361]")  # characters that few spellings have
ENCLOSED = re.compile(r"/[^/\n]+/|\[[^][\n]+\]")

_SILENT = "ˈˌ'’\".·‿-()⁽⁾\u200b\u2060"  # stress; syllable breaks, links and the brackets around an optional sound
_LETTER = regex.compile(r"[\p{Ll}\p{Lu}\p{Lt}\p{Lo}]")  # but no modifier, such as ʰ
_BREAK = ",;/[]|‖#_+~"  # between two words or two variants
_TONES = "˥-˩⁰¹²³⁴-⁹0-9"


def is_arpabet(transcription: str) -> bool:
    symbols = [symbol.rstrip("012").upper() for symbol in transcription.split() if symbol not in ".-"]
    return bool(symbols) and ARPABET.issuperset(symbols)


def are_spaced(transcriptions: Sequence[str]) -> bool:
    """Whether spaces stand between sounds, and not between syllables or words, few of which are a single letter."""
    symbols = " ".join(transcriptions).split()
    single = sum(len(_LETTER.findall(symbol)) <= 1 for symbol in symbols)
    return len(symbols) >= 1.5 * len(transcriptions) and single >= len(symbols) / 4


class Notation(NamedTuple):
    split: Callable[[str], list[str]]  # a text into symbols
    plain: Callable[[str], str]  # a symbol's sound, or "" for a mark that is none, or " " for the end of a word


def notation_of(transcriptions: str, spaced: bool, multigraphs: Sequence[str]) -> Notation:
    if spaced:
        return Notation(_split_at_spaces, _plain_symbol)
    if not IPA_SIGN.search(transcriptions) and re.search(r"@|[a-z][A-Z].*[a-z{}&]", transcriptions):
        return Notation(partial(_split_sampa, multigraphs=multigraphs), _plain_symbol)
    plain_g = "ɡ" if "ɡ" in transcriptions else "g"  # the IPA allows both, and some dictionaries mix them
    multigraphs = [each.replace("g", plain_g) for each in multigraphs]
    return Notation(lambda text: _split_ipa(text.replace("g", plain_g), multigraphs), _plain_segment)


def _split_sampa(text: str, multigraphs: Sequence[str]) -> list[str]:
    """Any character may be a sound, as @ and 2 are. Length, nasality and X-SAMPA's marks stay with theirs."""
    base = "|".join([*map(re.escape, sorted(multigraphs, key=len, reverse=True)), r"[^\s\0,;/\[\]]"])
    return re.findall(rf"(?:{base})(?:[:~=`\\]|_[^\s\0/\]])*|.", text.replace("%", ""), re.DOTALL)


def _split_at_spaces(text: str) -> list[str]:
    for mark in ",;/[]\0":
        text = text.replace(mark, f" {mark} ")
    return text.split()


def _plain_symbol(symbol: str) -> str:
    """Without its stress."""
    if symbol in _BREAK or symbol.isspace():
        return " "
    if symbol[-1] in "012" and symbol[:-1].upper() in ARPABET_VOWELS:  # elsewhere a digit is a tone, or SAMPA's ø
        return symbol[:-1]
    return _spoken(symbol).lstrip("%").replace("\u200d", "")


def _split_ipa(text: str, multigraphs: Sequence[str]) -> list[str]:
    """Segments and the characters between them."""
    text = _spoken(text).replace(":", "ː").replace("/\0/", "\0")
    # Classes of just the characters at hand let `re` do the work, which is several times faster than `regex`.
    present = "".join(set(text)) + "aː"
    letter = "".join(_LETTER.findall(present))
    mark = re.escape("".join(regex.findall(rf"(?![{_TONES}])[\p{{M}}\p{{Lm}}\p{{Sk}}]", present)))
    base = "|".join([*map(re.escape, sorted(multigraphs, key=len, reverse=True)), f"[{letter}]"])
    # A mark belongs to the letter before it or, at the start of a word as in ⁿd, to the one after it.
    tied = f"(?:(?:\u200d|(?<=[\u0361\u035c]))[{letter}][{mark}]*)*"
    alone = "" if multigraphs else f"[{letter}/\0](?![{mark}\u200d])|"  # the usual case, tried first for speed
    return re.findall(f"{alone}[{mark}]*(?:{base})[{mark}]*{tied}|[{_TONES}]+|[^\u200d]", text)


def _spoken(text: str) -> str:
    for mark in _SILENT:
        text = text.replace(mark, "")
    return text


def _plain_segment(segment: str) -> str:
    """eSpeak's tie is an invisible joiner, which nobody could type in a query."""
    return segment.replace("\u200d", "") if regex.search(rf"[\p{{L}}{_TONES}]", segment) else " "


_IPA_VOWELS = "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɩɪɯɵɶɷɿʅʉʊʌʏᵻᵿ"
_IPA_CONSONANT = regex.compile(rf"(?![A-Z{_IPA_VOWELS}])[\p{{Latin}}βθχ]")
_VOWEL = regex.compile(
    r"[aeiouæøœıəɛɔɨʉαεηιουωаеиоуыэюяєіәөүұաեէըիոօაეიოუ\p{InSC=Vowel_Independent}\p{InSC=Vowel_Dependent}\p{InSC=Vowel}]"
)
_CONSONANT = regex.compile(
    r"[b-df-hj-np-tv-xzßðþđħłŋɓɗƙʃʒβ-δζθκ-ξπ-τφ-ψб-джзй-нп-тф-щђјљњћџўґғқңһҗբ-դզթժլ-նշչ-րփքֆბ-დვ-თკ-ნპ-ტფ-ჰ\p{InSC=Consonant}]"
)


def vowels_and_consonants(letters: Sequence[str], are_sounds: bool) -> list[str]:
    """For each letter or sound, "vowel", "consonant" or "unknown"."""
    if not are_sounds:
        return [*map(_kind_of_letter, letters)]
    if sum(letter.upper() in ARPABET for letter in letters) >= 0.9 * len(letters):
        kinds = dict.fromkeys(ARPABET, "consonant") | dict.fromkeys(ARPABET_VOWELS, "vowel")
        return [kinds.get(letter.upper(), "unknown") for letter in letters]
    if all(letter.isascii() for letter in letters) and not all(letter.islower() for letter in letters):
        return ["unknown"] * len(letters)  # SAMPA and its like, where V is a vowel
    return [*map(_kind_of_segment, letters)]


def _kind_of_segment(segment: str) -> str:
    base = regex.sub(r"[\p{Lm}\p{M}]", "", unicodedata.normalize("NFD", segment))[:1]
    return "consonant" if _IPA_CONSONANT.match(base) else "vowel" if base and base in _IPA_VOWELS else "unknown"


def _kind_of_letter(letter: str) -> str:
    """The letter y is either, but the multigraph gy is a consonant."""
    kinds = set()
    for character in letter.lower():
        for form in (character, unicodedata.normalize("NFD", character)[0]):  # й is no и, but é is an e
            if kind := "vowel" if _VOWEL.match(form) else "consonant" if _CONSONANT.match(form) else None:
                kinds.add(kind)
                break
    return kinds.pop() if len(kinds) == 1 else "unknown"
