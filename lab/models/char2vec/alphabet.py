"""What counts as a letter: text as ids, with multigraphs joined, and the choice of letters by script."""

import difflib
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from fontTools import unicodedata as scripts

from lab.core.errors import LabError

MAX_ALPHABET = 20_000
# The ids of what is no letter. END is "\0", after each entry of a list.
BOUNDARY, SKIPPED, END, LIGATURE, UNSEEN = 0, -1, -2, -3, -4
STRAY = 0.05  # a script with a smaller share of the letters is left out; French is 2 or 3% of some Russian novels
CODE_POINTS = sys.maxunicode + 1
# What text from a PDF has in place of letters: ﬁ and its like, and the shapes that Arabic letters take in a word.
_LIGATURE = re.compile("[\ufb00-\ufb06\ufb50-\ufbb1\ufbd3-\ufbff\ufe80-\ufefc]")
_ANY_SCRIPT = {"Zyyy", "Zinh"}  # digits, punctuation and accents
_JAPANESE = {"Hani", "Hira", "Kana"}
_SCRIPTS = {name.lower().replace("_", " "): {code} for code, name in scripts.Scripts.NAMES.items()} | {
    "japanese": _JAPANESE,
    "chinese": {"Hani"},
    "korean": {"Hang", "Hani"},
}


class Encoder:
    """Numbers the letters as it meets them."""

    def __init__(
        self,
        multigraphs: Sequence[str] = (),
        also: Iterable[str] = (),  # characters that are letters whatever Unicode says
        keep_case: bool = False,
        keep_digits: bool = False,
        keep_punctuation: bool = False,
        keep_ligatures: bool = False,
    ) -> None:
        self.keep_case, self.keep_ligatures, self.also = keep_case, keep_ligatures, set(also)
        self.categories = "LM" + "N" * keep_digits + "PS" * keep_punctuation
        self.ids = {" ": BOUNDARY}
        self.spellings = [
            (spelling, letter)
            for typed in sorted(multigraphs, key=len)
            for letter in ((typed, typed.capitalize(), typed.upper()) if keep_case else (typed.lower(),))
            for spelling in {letter, *(letter.replace("'", apostrophe) for apostrophe in "’‘ʼʻ")}
        ]
        # By code point. Each of `spellings` has a made-up one, past Unicode's last.
        self.table = np.full(CODE_POINTS + len(self.spellings), UNSEEN, np.int16)
        self.table[0] = END

    def id(self, letter: str) -> int:
        if letter not in self.ids and len(self.ids) > MAX_ALPHABET:
            raise LabError(f"The text has more than {MAX_ALPHABET:,} different letters, which is the limit.")
        return self.ids.setdefault(letter, len(self.ids))

    def encode(self, text: str) -> np.ndarray:
        """An id for each letter, and a BOUNDARY for each character that ends a word."""
        # The table lowers single letters much faster than Python does. Only multigraphs and Σ need their context.
        text = self._lowered(text) if self.spellings or "Σ" in text else text
        points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        if self.spellings:
            points = _join(points, [spelling for spelling, _ in self.spellings])
        ids = self.table.take(points)
        if (lowest := ids.min(initial=0)) == UNSEEN:
            unseen = np.unique(points[ids == UNSEEN]).tolist()
            for letter, point in sorted((self._letter_at(point), point) for point in unseen):
                self.table[point] = self._new_id(letter)
            ids = self.table.take(points)
        if lowest <= LIGATURE and LIGATURE in ids:
            return self.encode(_LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text))
        return ids[ids != SKIPPED] if lowest < 0 else ids

    def encode_sounds(self, symbols: list[str], plain: Callable[[str], str]) -> np.ndarray:
        known = {"\0": END}
        for symbol in sorted({*symbols} - {"\0"}):
            known[symbol] = self.id(sound) if (sound := plain(symbol)) else SKIPPED
        ids = np.fromiter(map(known.__getitem__, symbols), np.int16, len(symbols))
        return ids[ids != SKIPPED]

    def _lowered(self, text: str) -> str:
        return text if self.keep_case else text.replace("İ", "i").lower()  # Python would add a combining dot

    def _letter_at(self, point: int) -> str:
        return self._lowered(chr(point)) if point < CODE_POINTS else self.spellings[point - CODE_POINTS][1]

    def _new_id(self, character: str) -> int:
        if len(character) > 1 or character in self.also:
            return self.id(character)
        if _LIGATURE.match(character) and not self.keep_ligatures:
            return LIGATURE
        category = unicodedata.category(character)
        # Soft hyphens, joiners and variation selectors only say how to draw a word, and do not end it.
        if (category == "Cf" and character != "\u200b") or "VARIATION SELECTOR" in unicodedata.name(character, ""):
            return SKIPPED
        return self.id(character) if category[0] in self.categories else BOUNDARY


def _join(points: np.ndarray, spellings: list[str]) -> np.ndarray:
    """Replace spelling i by CODE_POINTS + i: from left to right, and at each place the longest, which comes last."""
    lengths = np.array([*map(len, spellings)])
    padded = np.concatenate([points, np.zeros(lengths.max(), np.uint32)])
    # The low bytes of two neighbours rule out nearly all places at once.
    likely, low = np.zeros(2**16, bool), padded.astype(np.uint8).astype(np.uint16)
    likely[[(ord(spelling[0]) & 255) << 8 | ord(spelling[1]) & 255 for spelling in spellings]] = True
    starts = np.flatnonzero(likely.take(low[:-1] << 8 | low[1:]))
    following = [padded[starts + at] for at in range(lengths.max())]
    found = np.full(len(starts), -1)
    for number, spelling in enumerate(spellings):
        found[np.logical_and.reduce([following[at] == ord(each) for at, each in enumerate(spelling)])] = number
    starts, found = starts[found >= 0], found[found >= 0]
    ends = starts + lengths[found]

    # A match that overlaps an earlier one, as zs does in "szs", is taken only if that one was not.
    taken = np.append(True, starts[1:] >= np.maximum.accumulate(ends)[:-1])[: len(starts)]
    doubtful, reach = np.flatnonzero(~taken), 0
    sure_ends = ends[doubtful - 1] * taken[doubtful - 1]
    columns = np.stack([doubtful, starts[doubtful], ends[doubtful], sure_ends]).tolist()
    for at, start, end, before in zip(*columns, strict=True):
        if start >= (reach := before or reach):
            taken[at], reach = True, end
    starts, found = starts[taken], found[taken]

    padded[starts] = CODE_POINTS + found
    kept = np.ones(len(points), bool)
    for at in range(1, lengths.max()):
        kept[starts[lengths[found] > at] + at] = False
    return padded[: len(points)].compress(kept)


def parse_alphabet(alphabet: str | Sequence[str]) -> tuple[set[str], list[str]]:
    """The codes of the scripts and the single letters that `data.alphabet` names."""
    if alphabet in ("auto", "all"):
        return set(), []
    names = alphabet.split() if isinstance(alphabet, str) and alphabet.lower() not in _SCRIPTS else alphabet
    names = [unicodedata.normalize("NFC", str(name)) for name in ([names] if isinstance(names, str) else names)]
    # Yi is a script, but yi may be a multigraph.
    named = [name for name in names if name.lower().replace("_", " ") in _SCRIPTS and name != "yi"]
    letters = [name for name in names if name not in named]
    if isinstance(alphabet, str) and letters == names and len(letters) == 1:
        word = alphabet.lower()
        if word.isascii() and word.isalpha() and len(word) < 13 and [*word] != sorted(word):
            nearest = [*difflib.get_close_matches(word, _SCRIPTS, n=1, cutoff=0.8), "latin"][0]
            raise LabError(
                f"data.alphabet={alphabet} is not the name of a script, such as {nearest}. "
                f"To keep just these letters, write data.alphabet=[{','.join(dict.fromkeys(alphabet))}]."
            )
        letters = [*letters[0]]
    return {code for name in named for code in _SCRIPTS[name.lower().replace("_", " ")]}, letters


def script_of(letter: str) -> str:
    return scripts.script(letter[0])


def main_scripts(frequencies: dict[str, int]) -> set[str]:
    """The scripts that a text is written in, as against those of its quotations and formulas."""
    totals: Counter[str] = Counter()
    for letter, frequency in frequencies.items():
        if (script := script_of(letter)) not in _ANY_SCRIPT:
            totals[script] += frequency
    least = min(STRAY * totals.total(), max(totals.values(), default=0))
    main = {script for script, total in totals.items() if total >= least}
    return main | _JAPANESE if totals["Hira"] + totals["Kana"] >= least else main


def foreign_letters(frequencies: dict[str, int], wanted: set[str]) -> dict[str, str]:
    """The letters of other scripts than the `wanted`, each with the name of its own."""
    is_ipa = "Latn" in wanted and frequencies.keys() >= {*"əʃŋ"}  # which borrows three letters from Greek
    return {
        letter: scripts.script_name(script_of(letter))
        for letter in frequencies
        if not scripts.script_extension(letter[0]) & (wanted | _ANY_SCRIPT) and not (is_ipa and letter in "βθχ")
    }
