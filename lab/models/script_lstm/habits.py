"""What a corpus shows at a glance: who speaks, where punctuation stands, and how wide its lines are."""

from itertools import pairwise
from typing import Any

import numpy as np

from lab.models.script_lstm.tokens import NEWLINE, TIE, UNKNOWN, is_word

MARKS = 256  # kinds of token that `follows` tells apart
WORD, PIECE, RARE_MARK = range(3)


def observe(ids: np.ndarray, tokens: list[str], text: str) -> dict[str, Any]:
    """`text` is a sample of the corpus whose training split is `ids`."""
    counts = np.bincount(ids, minlength=len(tokens))
    kinds = _kinds(tokens, counts)
    follows = np.zeros((MARKS, MARKS), bool)  # [kind, kind of the next token]
    follows[kinds[ids[:-1]], kinds[ids[1:]]] = True
    headings = _heading_counts(ids, tokens, kinds)
    speakers = (headings >= 3) & (headings >= 0.25 * counts) & (kinds == WORD)
    openers = ids[1:][np.fromiter(map(str.isspace, tokens), bool)[ids[:-1]]]  # of lines
    turns = openers[speakers[openers]]
    return {
        "counts": counts,
        "speakers": speakers,
        "take_turns": bool(np.sum(turns[1:] == turns[:-1]) < 0.2 * len(turns)),  # few speak twice in a row
        "kinds": kinds,
        "follows": follows,
        "doubled": np.bincount(ids[1:][ids[1:] == ids[:-1]], minlength=len(tokens)) > 0,  # as in "no no"
        "wrap": wrap_width(text),
    }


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


def _heading_counts(ids: np.ndarray, tokens: list[str], kinds: np.ndarray) -> np.ndarray:
    """How often each token is one of up to three words that open a line as "JERRY:" or "Lady Bracknell." do."""
    breaks, colons, stops, capitals = np.array(
        [(t.startswith(NEWLINE), t.strip(" " + TIE) in (":", "："), t == ".", t[0].isupper()) for t in tokens]
    ).T
    starts = np.flatnonzero(breaks[ids[:-5]]) + 1
    by_colon, by_stop = np.zeros((2, len(tokens)), np.int64)
    for size in (1, 2, 3):
        words, mark, after = ids[starts[:, None] + np.arange(size)], ids[starts + size], ids[starts + size + 1]
        plain = (kinds[words] <= PIECE).all(axis=1)
        np.add.at(by_colon, words[plain & colons[mark]], 1)
        np.add.at(by_stop, words[plain & stops[mark] & capitals[words].all(axis=1) & ~breaks[after]], 1)
    counts = by_colon if by_colon.sum() >= by_stop.sum() else by_stop  # a script keeps to one style
    counts[tokens.index(UNKNOWN)] = 0
    return counts * (counts.sum() > 0.02 * len(starts))  # prose has a few such lines, and no speakers
