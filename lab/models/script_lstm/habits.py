"""What a corpus shows at a glance: who speaks, where punctuation stands, and how wide its lines are."""

from itertools import pairwise
from typing import Any

import numpy as np

from lab.models.script_lstm.tokens import TIE, UNKNOWN, is_word

MARKS = 256  # kinds of token that `follows` tells apart
WORD, PIECE, RARE_MARK = range(3)


def observe(ids: np.ndarray, tokens: list[str], text: str, speakers: np.ndarray) -> dict[str, Any]:
    """`text` is a sample of the corpus whose training split is `ids`."""
    counts = np.bincount(ids, minlength=len(tokens))
    kinds = _kinds(tokens, counts)
    follows = np.zeros((MARKS, MARKS), bool)  # [kind, kind of the next token]
    follows[kinds[ids[:-1]], kinds[ids[1:]]] = True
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
