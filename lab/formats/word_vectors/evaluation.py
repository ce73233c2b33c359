"""Judging vectors by people's similarity ratings and by analogies, with the same figures as gensim's."""

import itertools
from collections.abc import Container, Sequence
from pathlib import Path

import numpy as np

from lab.core.errors import LabError
from lab.core.vectors import SCORES_AT_ONCE, Vectors, unit
from lab.formats.word_vectors.judgements import read_analogies, read_pairs

VOCABULARY = 300_000  # only the first tokens take part, which in a vector file are the commonest


def evaluate_word_pairs(models: Sequence[Vectors], path: Path, encoding: str = "utf-8") -> list[dict[str, float]]:
    """For each model, how its cosines correlate with the ratings of the pairs that all the models cover.

    A correlation is NaN if all the cosines are equal, as they may be in one dimension.
    """
    pairs, ratings = read_pairs(path, encoding)
    covered, rows = _cover(models, pairs, path, "pairs", at_least=3)
    results = []
    for model, ends in zip(models, rows, strict=True):
        points = unit(model.matrix[ends].astype(np.float32))  # (pairs, 2, dim)
        cosines = (points[:, 0] * points[:, 1]).sum(axis=1)
        with np.errstate(invalid="ignore"):
            spearman = np.corrcoef(_ranks(cosines), _ranks(ratings[covered]))[0, 1].item()
            pearson = np.corrcoef(cosines, ratings[covered])[0, 1].item()
        results.append(
            {"spearman": spearman, "pearson": pearson, "pairs": len(ends), "coverage": len(ends) / len(pairs)}
        )
    return results


def evaluate_word_analogies(models: Sequence[Vectors], path: Path, encoding: str = "utf-8") -> list[dict[str, float]]:
    """For each model, how often d is nearest to b - a + c, over the questions that all the models cover."""
    questions = read_analogies(path, encoding)
    _, rows = _cover(models, questions, path, "questions", at_least=1)
    return [
        {"accuracy": _accuracy(model, asked), "questions": len(asked), "coverage": len(asked) / len(questions)}
        for model, asked in zip(models, rows, strict=True)
    ]


def _cover(
    models: Sequence[Vectors], items: list[list[str]], path: Path, what: str, at_least: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Which items all the models have vectors for, and each model's rows for those, as (covered items, words)."""
    words = {word: number for number, word in enumerate(dict.fromkeys(word for item in items for word in item))}
    numbers = np.array([[words[word] for word in item] for item in items])
    rows = []
    for model in models:
        spelt = [dict.fromkeys(map(str.upper, model.spellings(word))) for word in words]
        first = _first_rows(model, set().union(*spelt))
        rows.append(np.array([next((first[form] for form in forms if form in first), -1) for forms in spelt]))
    covered = (np.min(rows, axis=0) >= 0)[numbers].all(axis=1)
    if covered.sum() < at_least:
        raise LabError(
            f"Only {covered.sum()} of the {len(items):,} {what} in {path} have a vector for each word"
            f"{' in every run' if len(models) > 1 else ''}. Use a file whose words are among the tokens."
        )
    return covered, [each[numbers[covered]] for each in rows]


def _first_rows(model: Vectors, words: Container[str]) -> dict[str, int]:
    """Case is ignored: each of these words, in capitals, stands for the first token that has its letters."""
    wanted = map(words.__contains__, map(str.upper, model.tokens))
    return {model.tokens[row].upper(): row for row in reversed([*itertools.compress(range(VOCABULARY), wanted)])}


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks. SciPy's would take longer to import than all of this to run."""
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[groups]


def _accuracy(model: Vectors, questions: np.ndarray) -> float:
    points, first = unit(model.matrix[:VOCABULARY].astype(np.float32, copy=False)), dict[str, int]()
    word_of = np.array([first.setdefault(token.upper(), row) for row, token in enumerate(model.tokens[:VOCABULARY])])
    other_cases = np.flatnonzero(word_of != np.arange(len(points)))
    size, right = max(128, SCORES_AT_ONCE // len(points)), 0
    table = np.empty((min(size, len(questions)), len(points)), np.float32)  # one for all blocks, since it is large
    for block in np.split(questions, range(size, len(questions), size)):
        a, b, c, expected = block.T
        scores = np.matmul(points[b] - points[a] + points[c], points.T, out=table[: len(block)])  # (questions, tokens)
        # A question's own words, in any case, are no answer to it.
        np.put_along_axis(scores, block[:, :3], -np.inf, axis=1)
        for row in other_cases[np.isin(word_of[other_cases], block[:, :3])]:
            scores[(block[:, :3] == word_of[row]).any(axis=1), row] = -np.inf
        right += int((word_of[scores.argmax(axis=1)] == expected).sum())
    return right / len(questions)
