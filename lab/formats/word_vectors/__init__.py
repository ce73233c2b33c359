"""Word-vector files, in and out."""

from lab.formats.word_vectors.reading import read_vectors
from lab.formats.word_vectors.writing import FORMATS, write_vectors

__all__ = ["FORMATS", "read_vectors", "write_vectors"]
