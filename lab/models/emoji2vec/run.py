"""Searching a trained run by text. Only the BiGRU and the dense scorer need torch for it."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lab.core.errors import LabError
from lab.core.vectors import Matches, Query, UnknownToken, unit
from lab.models.emoji2vec import spelling
from lab.models.emoji2vec.sentences import SentenceEncoder, centred
from lab.models.emoji2vec.vocabulary import terms_of
from lab.models.emoji2vec.words import Lexicon
from lab.models.run import ModelRun

_ASKS_FOR_TONE = re.compile(r"skin[ _-]?(tone|colou?r)|(light|medium|dark|brown|black|white|pale)[ _-]skin", re.I)


class EmojiRun(ModelRun):
    def example(self) -> list[str]:
        name = self.snapshot.metadata["name"][self.snapshot.rows_to_draw()[0]]
        return ["search", "a night at the movies" if self.config["data"]["path"] is None else name]

    def spellings(self, token: str) -> Iterable[str]:
        return [self._by_bare_form.get(spelling.bare(form), form) for form in super().spellings(token)]

    def index(self, token: str) -> int:
        if token not in self and self.config["data"]["path"] is None:  # no emoji is spelled nearly like another
            raise UnknownToken(
                f"{token!r} is no emoji of this run. Put spaces between emoji; for words, use lab search."
            )
        return super().index(token)

    def left_out(self, asked: list[int]) -> Sequence[int] | np.ndarray:
        if any(spelling.SKIN_TONE.search(self.tokens[row]) for row in asked):
            return asked
        return np.r_[self._tone_variants, asked].astype(int)

    def search(self, text: str, topn: int = 10) -> Matches:
        """The terms that best fit a text. Those that have this very text as a description come first."""
        if not text.strip():
            raise LabError("Give some text to search for.")
        key = spelling.description_key(text)
        learned = terms_of(self.vocabulary["learned"], key)
        known = {*learned.tolist(), *terms_of(self.vocabulary["held_out"], key).tolist()}
        if text.strip() in self:
            known.add(self.index(text.strip()))
        text = _with_emoji_named(text)
        scores = self._scores(self._pieces(text, bool(known)), learned)

        plain = known.difference(self._tone_variants.tolist()) if known else known
        if not (_ASKS_FOR_TONE.search(text) or (known and not plain)):
            scores[self._tone_variants], known = -np.inf, plain
        names = self.snapshot.metadata["name"]
        first = sorted(known, key=lambda row: (spelling.description_key(names[row]) != key, -scores[row]))
        scores[first] = -np.inf
        perfect = 0.0 if self.euclidean and not self._is_dense else 1.0
        return ([(self.tokens[row], perfect) for row in first] + self.best(scores, topn))[:topn]

    def similar_words(
        self, positive: Query | Sequence[Query] = (), negative: Query | Sequence[Query] = (), topn: int = 10
    ) -> Matches:
        """The nearest words, for a run whose terms lie among its word vectors."""
        model = self.config["model"]
        if model["encoder"] != "sum" or self._is_dense or "encoder.projection.weight" in self.weights:
            raise LabError("Only a run of experiment=emoji_sum at the word vectors' own width has nearest words.")
        plus, minus = ([side] if isinstance(side, str | np.ndarray) else side for side in (positive, negative))
        plus, minus = ([unit(self[q]) if isinstance(q, str) else q for q in side] for side in (plus, minus))
        return self._lexicon.most_similar(plus, minus, topn)

    def _pieces(self, text: str, known: bool) -> np.ndarray:
        if "centre" in self.vocabulary:
            return centred(self._sentence_encoder.query(text), self.vocabulary["centre"])[:, None]
        if not (found := self._lexicon.find(text)) and not known:
            raise UnknownToken(f"No word of {text[:60]!r} has a vector in this run. Try other words.")
        return (self._lexicon.summed if self.config["model"]["encoder"] == "sum" else self._lexicon.padded)([found])

    def _scores(self, pieces: np.ndarray, learned: np.ndarray) -> np.ndarray:
        if self.config["model"]["encoder"] == "bigru" or self._is_dense:
            import torch

            query = self._net.encoder(torch.from_numpy(pieces))
            if self._is_dense:
                return self._net.scorer.every(query, self._net.vectors)[0].double().sigmoid().numpy()
            point = query[0].numpy()
        else:
            point = pieces[0].sum(axis=0)
            if (projection := self.weights.get("encoder.projection.weight")) is not None:
                point = projection @ point
        place = np.asarray if self.euclidean else unit
        if len(learned):  # as in `Softmax.lean`
            point = (place(point) + place(self._points[learned].mean(axis=0))) / 2
        return -np.linalg.norm(self.matrix - point, axis=1) if self.euclidean else self._points @ unit(point)

    @property
    def _is_dense(self) -> bool:
        return self.config["model"]["scorer"] == "dense"

    @cached_property
    def _by_bare_form(self) -> dict[str, str]:
        return {spelling.bare(token): token for token in self.tokens}

    @cached_property
    def _tone_variants(self) -> np.ndarray:
        """The map shows one row for each emoji with all its skin tones. These are the rest."""
        return np.delete(np.arange(len(self)), self.snapshot.rows_to_draw())

    @cached_property
    def _sentence_encoder(self) -> SentenceEncoder:
        return SentenceEncoder(self.config["data"]["sentence_encoder"], self.vocabulary.get("encoder"))

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self.vocabulary["words"], self.vocabulary["word_vectors"].astype(np.float32))

    @cached_property
    def _net(self) -> Any:
        import torch

        from lab.models.emoji2vec.net import Net

        width = self.vocabulary["centre" if "centre" in self.vocabulary else "word_vectors"].shape[-1]
        with torch.device("meta"):  # no random start, which would draw on the caller's generator
            net = Net(len(self), width, self.config["model"])
        net.load_state_dict({name: torch.from_numpy(array) for name, array in self.weights.items()}, assign=True)
        return net.eval().requires_grad_(False)


def _with_emoji_named(text: str) -> str:
    """Encoders know the names of emoji, but not the emoji."""
    if text.isascii():
        return text
    import emoji

    return emoji.replace_emoji(text, lambda _, entry: f" {entry['en'].strip(':').replace('_', ' ')} ")
