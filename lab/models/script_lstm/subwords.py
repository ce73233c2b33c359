"""Word pieces: byte-pair encoding over the tokens of `split_words`. A piece that continues a word starts with TIE."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from itertools import pairwise

from lab.models.script_lstm.tokens import BYTES, TIE, starts_with_letter

LONGEST_PIECE = 24
ROUNDS = 12
SAMPLE = 30_000  # the commonest words decide the pieces


def cut(token: str, pieces: Container[str]) -> Iterator[str]:
    """The longest known piece first. A character in no piece is spelt in bytes."""
    while token:
        size = next((size for size in range(min(len(token), LONGEST_PIECE), 0, -1) if token[:size] in pieces), 0)
        piece, token = token[: size or 1], token[size or 1 :]
        yield from [piece] if size else (f"<0x{byte:02X}>" for byte in piece.encode())
        if piece != TIE and starts_with_letter(token):
            token = TIE + token


def learn(counts: Mapping[str, int], size: int, min_count: int) -> list[str]:
    """Start from characters and, round by round, join the commonest neighbours until there are `size` pieces."""
    characters = dict.fromkeys(TIE + " " + "".join(counts))
    alphabet = [*BYTES, *characters, *(TIE + letter for letter in characters if starts_with_letter(letter))]
    joined: list[str] = []
    sample = Counter(counts).most_common(SAMPLE)
    for left in reversed(range(ROUNDS)):
        pieces = {*alphabet, *joined}
        used, pairs = set(), Counter[str]()
        for token, count in sample:
            used.update(parts := list(cut(token, pieces)))
            for first, second in pairwise(parts):
                pairs[first + (second.removeprefix(TIE) or TIE)] += count
        joined = [piece for piece in joined if piece in used]  # the others were steps on the way to longer ones
        room = max(0, size - len(alphabet) - len(joined)) // (left // 2 + 1)
        joined += [pair for pair, count in pairs.most_common(room) if count >= min_count and len(pair) <= LONGEST_PIECE]
    return list(dict.fromkeys(alphabet + joined))
