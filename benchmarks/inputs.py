"""Large inputs, generated from a seed into the current folder."""

from pathlib import Path

import numpy as np

from lab.core import bundled


def repeated(source: Path, megabytes: int) -> Path:
    content, path = source.read_bytes(), Path(f"{source.stem}-{megabytes}MB.txt")
    with path.open("wb") as file:
        for _ in range(round(megabytes * 1e6 / len(content))):
            file.write(content)
    return path


def word_list(source: Path, entries: int = 1_000_000) -> Path:
    """The lines of a list over and over, each time with another letter before the word."""
    lines, path = source.read_text(encoding="utf-8").splitlines(True), Path(f"{entries}-{source.name}")
    with path.open("w", encoding="utf-8") as file:
        file.writelines(chr(ord("a") + at // len(lines) % 26) + lines[at % len(lines)] for at in range(entries))
    return path


def zipf(rng: np.random.Generator, kinds: int, size: int | tuple[int, ...]) -> np.ndarray:
    weights = 1 / np.arange(1, kinds + 1)
    return rng.choice(kinds, size, p=weights / weights.sum())


def chinese_novel(characters: int = 1_000_000, alphabet: int = 4000) -> Path:
    """Words of two characters, and a comma after every sixth."""
    rng, path = np.random.default_rng(0), Path("novel.txt")
    words = zipf(rng, alphabet, (40_000, 2))
    words[-alphabet:, 0] = np.arange(alphabet)
    text = np.concatenate([words[zipf(rng, len(words), characters // 2)], np.tile(words[-alphabet:], (6, 1))])
    clauses = rng.permutation(text)[: len(text) // 6 * 6].reshape(-1, 12) + 0x4E00
    path.write_text("，".join("".join(map(chr, clause)) for clause in clauses.tolist()), encoding="utf-8")
    return path


def vector_file(words: int, dim: int = 50) -> Path:
    rng, path = np.random.default_rng(0), Path("vectors.txt")
    row = "w%d" + " %.5f" * dim + "\n"
    with path.open("w") as file:
        file.writelines(row % (number, *rng.normal(0, 0.5, dim).tolist()) for number in range(words))
    return path


def term_table(terms: int) -> Path:
    """Two descriptions of five words for each term, three of the words in common."""
    rng, path = np.random.default_rng(0), Path(f"terms-{terms}.tsv")
    words = np.array(
        sorted({word for word in bundled.SAMPLE.read_text(encoding="utf-8").lower().split() if word.isalpha()})
    )
    with path.open("w") as file:
        for term, own in enumerate(words[rng.integers(len(words), size=(terms, 7))].tolist()):
            file.write(f"T{term}\t{' '.join(own[:5])}\nT{term}\t{' '.join(own[2:])}\n")
    return path
