"""From descriptions to the frozen vectors that the net starts from: one for the sentence, or one for each word."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from lab.core import cache
from lab.core.config import Config
from lab.core.errors import LabError, note
from lab.formats.word_vectors import read_vectors
from lab.models.emoji2vec import hub
from lab.models.emoji2vec.sentences import SentenceEncoder, centred
from lab.models.emoji2vec.words import Lexicon, words_of

MOST_WORDS = 1000  # a batch is padded to its longest description
Pieces = Callable[[np.ndarray], np.ndarray]  # the places of some texts in a list -> (texts, pieces, width)


class SentenceReader:
    def __init__(self, config: Config, vocabulary: dict[str, Any], texts: dict[str, list[str]]) -> None:
        self.encoder = SentenceEncoder(config["data"]["sentence_encoder"], vocabulary.get("encoder"))
        vocabulary["encoder"], self.fingerprint = self.encoder.identity, self.encoder.digest
        if "centre" not in vocabulary:
            vocabulary["centre"] = self._encode(texts["train"])[0].mean(axis=0)
        self.centre = vocabulary["centre"]
        self.width = len(self.centre)

    def __call__(self, texts: list[str]) -> Pieces:
        vectors, places = self._encode(texts)
        vectors = centred(vectors, self.centre)
        return lambda rows: vectors[places[rows], None]

    def _encode(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The vectors of the distinct texts, and each text's place among them."""
        places = {text: place for place, text in enumerate(sorted(set(texts)))}
        distinct = list(places)
        key = [self.encoder.identity, distinct]
        entry = cache.cached(key, lambda: {"vectors": self.encoder(distinct, progress=True)})
        return entry["vectors"], np.array([places[text] for text in texts])


class WordReader:
    def __init__(self, config: Config, vocabulary: dict[str, Any], texts: dict[str, list[str]]) -> None:
        options, self.in_order = config["data"], config["model"]["encoder"] == "bigru"
        every_text = sorted({text for each in texts.values() for text in each})
        file, kept = options["word_vectors"], vocabulary.get("words", [])
        # A checkpoint has the words that it needs, so a run goes on without their file. New descriptions may need more.
        if not kept or ("train" in texts and file and Path(file).exists()):
            vectors = read_vectors(Path(file or hub.glove_zip()), options["word_vectors_member"])
            chosen = Lexicon.select(vectors, every_text, kept)
            vocabulary |= {"words": chosen.tokens, "word_vectors": chosen.matrix}
        self.lexicon = Lexicon(vocabulary["words"], vocabulary["word_vectors"])
        self.fingerprint = hashlib.sha256(self.lexicon.matrix.tobytes()).hexdigest()
        self.width = self.lexicon.matrix.shape[1]
        words = {word for text in every_text for word in words_of(text)}
        missing = sorted(word for word in words if word not in self.lexicon)
        if len(missing) == len(words):
            raise LabError("No word of the descriptions has a vector. Choose data.word_vectors in their language.")
        examples = f", such as {', '.join(map(repr, missing[:: len(missing) // 3 + 1]))}" if missing else ""
        note(f"{len(missing):,} of the {len(words):,} words in the descriptions have no vector{examples}.")

    def __call__(self, texts: list[str]) -> Pieces:
        found = [self.lexicon.find(text) for text in texts]
        if not self.in_order:
            return self.lexicon.summed(found).__getitem__
        if len(longest := max(found, key=len)) > MOST_WORDS:
            raise LabError(
                f"The description {texts[found.index(longest)][:40]!r}... has {len(longest):,} words, and the BiGRU "
                f"reads at most {MOST_WORDS:,}. Split it, or use another recipe."
            )
        return lambda rows: self.lexicon.padded([found[row] for row in rows])
