"""What a corpus shows at a glance: who speaks, where punctuation stands, and how wide its lines are."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from lab.models.script_lstm.tokens import NEWLINE, TIE, UNKNOWN, is_word

MARKS = 256  # kinds of token that `follows` tells apart
WORD, PIECE, RARE_MARK = range(3)
SMALL_CORPUS = 400_000  # tokens. From a larger one the network learns which words go together, and needs no n-grams.
SAMPLE = 1_000_000  # tokens that show whether speakers name themselves


def observe(ids: np.ndarray, tokens: list[str], text: str, speakers: np.ndarray) -> dict[str, Any]:
    """`text` is a sample of the corpus whose training split is `ids`."""
    counts = np.bincount(ids, minlength=len(tokens))
    kinds = _kinds(tokens, counts)
    follows = np.zeros((MARKS, MARKS), bool)  # [kind, kind of the next token]
    follows[kinds[ids[:-1]], kinds[ids[1:]]] = True
    openers = ids[1:][np.fromiter(map(str.isspace, tokens), bool)[ids[:-1]]]  # of lines
    turns = openers[speakers[openers]]
    blocks = openers[speakers[openers] | (kinds[openers] > RARE_MARK)]  # speeches, and directions in brackets
    after_line = speakers[ids[1:][ids[:-1] == tokens.index(NEWLINE)]].sum()  # speeches with no blank line before them
    return {
        "counts": counts,
        "speakers": speakers,
        "take_turns": bool(np.sum(turns[1:] == turns[:-1]) < 0.2 * len(turns)),  # few speak twice running
        "take_turns_directly": bool(np.sum((blocks[1:] == blocks[:-1]) & speakers[blocks[1:]]) < 0.2 * len(turns)),
        "blank_before_speech": bool(after_line < 0.2 * len(turns)),
        "kinds": kinds,
        "follows": follows,
        "doubled": np.bincount(ids[1:][ids[1:] == ids[:-1]], minlength=len(tokens)) > 0,  # as in "no no"
        "wrap": wrap_width(text),
        "ngrams": _ngrams(ids[: len(ids) * (len(ids) <= SMALL_CORPUS)].astype(np.int64), len(tokens)),
        "self_named": _self_named(ids, tokens, speakers),
    }


def ngram_key(ids: Sequence[Any], size: int) -> Any:
    """One number for two or three ids, or arrays of them. Those that differ only in their last id are neighbours."""
    return functools.reduce(lambda key, id: (key + 1) * size + id, ids)


def name_words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.casefold()))


def wrap_width(text: str) -> int | None:
    """The width to which the text is hard-wrapped: lines end where the next word would not fit, and run on."""
    lines = [line.strip() for line in text.split("\n")]
    broken = [(line, after) for line, after in pairwise(lines) if line and after]
    if len(broken) < 20:
        return None
    width = int(np.percentile([len(line) for line, _ in broken], 95))
    full = np.mean([len(line) + 1 + len(after.split()[0]) > width - 3 for line, after in broken])
    fresh = np.mean([after[0].isupper() or ":" in after[:20] for _, after in broken])  # as in verse, or a new speech
    return width if width >= 40 and full > 0.7 and fresh < 0.5 else None


def _ngrams(ids: np.ndarray, size: int) -> np.ndarray:
    """The keys of all pairs and triples of tokens, in order."""
    return np.union1d(ngram_key([ids[:-1], ids[1:]], size), ngram_key([ids[:-2], ids[1:-1], ids[2:]], size))


def _self_named(ids: np.ndarray, tokens: list[str], speakers: np.ndarray) -> list[str]:
    """The words of names that their own bearers say often, as The Doctor does "the"."""
    names = {id: name_words(tokens[id]) for id in np.flatnonzero(speakers).tolist()}
    wanted = set[str]().union(*names.values())
    ids = ids[:SAMPLE]
    breaks, opens, closes, named = np.array(
        [(t.isspace(), "(" in t or "[" in t, ")" in t or "]" in t, t.casefold() in wanted) for t in tokens]
    ).T[:, ids]
    heads = speakers[ids] & np.roll(breaks, 1)
    in_heading = speakers[ids] & (np.roll(heads, 1) | np.roll(heads, 2) & np.roll(speakers[ids], 1))  # of a raw text

    def latest(events: np.ndarray) -> np.ndarray:
        return np.maximum.accumulate(np.arange(len(ids)) * events)

    spoken = named & ~heads & ~in_heading & ~opens[latest(opens | closes | breaks)]
    mentions = Counter(zip(ids[latest(heads)][spoken].tolist(), ids[spoken].tolist(), strict=True))
    speeches = np.bincount(ids[heads], minlength=len(tokens))
    often = [(who, tokens[id].casefold()) for (who, id), count in mentions.items() if count > 2 + 0.1 * speeches[who]]
    return sorted({word for who, word in often if word in names.get(who, ())})


def _kinds(tokens: list[str], counts: np.ndarray) -> np.ndarray:
    """All words are one kind and all their later pieces another. Each common mark is a kind of its own."""
    kinds, free = [], iter(range(RARE_MARK + 1, MARKS))
    for token, count in zip(tokens, counts, strict=True):
        if is_word(token) or token == UNKNOWN:
            kinds.append(WORD)
        elif token.startswith(TIE) and token != TIE:
            kinds.append(PIECE)
        else:
            kinds.append(next(free, RARE_MARK) if count else RARE_MARK)
    return np.array(kinds, np.uint8)
