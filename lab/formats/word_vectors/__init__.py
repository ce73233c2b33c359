"""Word-vector files, in and out, and the tests that vectors from anywhere can be put to."""

import os
from pathlib import Path

from lab.core.errors import LabError
from lab.core.storage import os_errors_explained
from lab.core.vectors import Vectors
from lab.formats.word_vectors.writing import FORMATS, holds_vectors, write_vectors

__all__ = ["FORMATS", "WordVectors", "holds_vectors", "read_vectors", "write_vectors"]

PathLike = str | os.PathLike[str]


class WordVectors(Vectors):
    """What both a run and a word-vector file can do."""

    @os_errors_explained()
    def export(self, file: PathLike, format: str | None = None, force: bool = False) -> None:
        """Write the vectors for other programs. Without `force`, only an earlier vector file is replaced."""
        write_vectors(self, Path(file).expanduser(), format, force)

    def evaluate_word_pairs(self, file: PathLike, encoding: str = "utf-8") -> dict[str, float]:
        """`spearman` and `pearson` against people's similarity ratings, the `pairs` used, and their `coverage`."""
        from lab.formats.word_vectors.evaluation import evaluate_word_pairs

        (result,) = evaluate_word_pairs([self], Path(file).expanduser(), encoding)
        if not abs(result["spearman"]) <= 1:
            raise LabError(
                f"The {result['pairs']:,} pairs of {file} that have vectors all have one rating or one cosine, so "
                "there is no correlation. Use more pairs, or vectors of more dimensions."
            )
        return result

    def evaluate_word_analogies(self, file: PathLike, encoding: str = "utf-8") -> dict[str, float]:
        """The `accuracy` on analogy questions, the `questions` used, and their `coverage`."""
        from lab.formats.word_vectors.evaluation import evaluate_word_analogies

        return evaluate_word_analogies([self], Path(file).expanduser(), encoding)[0]


def read_vectors(path: PathLike, member: str | None = None, encoding: str = "utf-8") -> WordVectors:
    """The vectors in a file, or in one member of a zip: by default the widest."""
    from lab.formats.word_vectors.reading import read

    return WordVectors(**read(Path(path).expanduser(), member, encoding))
