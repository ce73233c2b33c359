"""Searching a trained run by text. Only the BiGRU and the dense scorer need torch for it."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lab.core.errors import LabError
from lab.core.vectors import Matches, Query, UnknownToken, unit
from lab.formats.emoji import bare, listed_in
from lab.models.emoji2vec import keywords, queries, word_index
from lab.models.emoji2vec.features import Lexicon
from lab.models.emoji2vec.ranking import Ranker, log_prior
from lab.models.emoji2vec.sentences import SentenceEncoder, centred
from lab.models.emoji2vec.variants import Variants, Wish, split_query, tone_of
from lab.models.emoji2vec.vocabulary import description_key, feature_width, terms_of
from lab.models.run import ModelRun

GUESSED = 0.05  # what a corrected reading of the query loses against the one that was typed
WISHED = 0.07  # what an emoji gains by having the tone or gender that is asked for
TIER = 1000.0  # more than any two scores differ by


class EmojiRun(ModelRun):
    def example(self) -> list[str]:
        name = self.snapshot.metadata["name"][self.snapshot.rows_to_draw()[0]]
        return ["search", "a night at the movies" if self.config["data"]["path"] is None else name]

    def spellings(self, token: str) -> Iterable[str]:
        forms = [self._by_bare_form.get(bare(form), form) for form in super().spellings(token)]
        return [*forms, self._by_code.get(token, token)]

    def index(self, token: str) -> int:
        if token not in self and len(spelled := listed_in(token)) == 1 and spelled[0] in self:  # :pizza:, U+1F355
            token = spelled[0]
        if token not in self and self.config["data"]["path"] is None:  # no emoji is spelled nearly like another
            raise UnknownToken(
                f"{token!r} is no emoji of this run. Put spaces between emoji; for words, use lab search."
            )
        return super().index(token)

    def left_out(self, asked: list[int]) -> Sequence[int] | np.ndarray:
        if any(tone_of(self.tokens[row]) for row in asked):
            return asked
        return np.r_[np.flatnonzero(self._variants.is_toned), asked].astype(int)

    def search(self, text: str, topn: int = 10) -> Matches:
        """The terms that best fit a text. Those that have this very text as a name or a description come first."""
        if not (typed := text.strip()):
            raise LabError("Give some text to search for.")
        # In a glossary, "<3" and "#define" mean what they say.
        text = (queries.with_emoji_named if "word_index" in self.vocabulary else queries.in_words)(typed)
        text = re.sub(r"^:(?=\w\w\S*$)", "", text).strip(" ")  # a shortcode that is being typed
        variants, wish = self._variants, Wish()
        if variants:
            meaning, wish = split_query(keywords.normalised(text))
            text = text if meaning == keywords.normalised(text) else meaning

        tiers = self._tiers(text, is_shortcode := typed.startswith(":"))
        if text != typed:  # "old woman" is a name, although "old person" is one too
            tiers = np.maximum(tiers, 1.5 * self._tiers(typed, is_shortcode))
        if typed in self:
            tiers[self.index(typed)] = 9
        scores = self._scores(text, bool(tiers.any())).astype(float) + TIER * tiers
        # A toned emoji stands for its group only where it alone has the text.
        asked = {variants.base[row]: row for row in np.flatnonzero(variants.is_toned & (tiers > tiers[variants.plain]))}
        asked = {base: row for base, row in asked.items() if tiers[row] >= tiers[variants.base == base].max()}
        merged = variants.merged(scores)
        merged[[*asked]] = scores[[*asked.values()]]
        if any(wish):
            merged += WISHED * variants.meeting(wish)

        perfect = 0.0 if self.euclidean and not self._is_dense else 1.0
        merged -= max(0, merged[merged < TIER / 2].max(initial=-np.inf) - perfect + 0.01)  # no guess is perfect
        found = []
        for token, score in self.best(merged, topn):
            base = self.rows[token]
            row = asked[base] if base in asked else variants.choose(base, wish, scores)
            found.append((self.tokens[row], min(score, perfect)))
        return found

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

    def _tiers(self, text: str, is_shortcode: bool) -> np.ndarray:
        """For each term: 3 if the text is its shortcode, 2 if its name, 1 if another description, and else 0."""
        key, names, tiers = description_key(text), self.snapshot.metadata["name"], np.zeros(len(self))
        keys = [key, *map(description_key, keywords.other_numbers(text.lower()))]
        described = np.concatenate(
            [terms_of(self.vocabulary[name], k) for name in ("learned", "held_out") for k in keys]
        )
        tiers[described] = 1
        tiers[[row for row in described if description_key(names[row]) == key]] = 2
        if is_shortcode:  # :cat: is 🐱, although "cat" is the name of 🐈
            named = self._keywords.named(keywords.normalised(text))
            tiers[named[tiers[named] < 2]] = 3
        return tiers

    def _scores(self, text: str, is_known: bool) -> np.ndarray:
        """By meaning, for the best reading of the text, plus by letters."""
        plain = keywords.normalised(text)
        readings, by_letters = [text, *self._keywords.readings(plain)], self._keywords.scores(plain)
        if "centre" in self.vocabulary:
            pieces = centred(np.stack([*map(self._sentence_encoder.query, readings)]), self.vocabulary["centre"])
        elif any(found := [*map(self._lexicon.find, readings)]) or is_known or by_letters.any():
            pieces = (self._lexicon.summed if self.config["model"]["encoder"] == "sum" else self._lexicon.padded)(found)
        else:
            raise UnknownToken(f"No word of {text[:60]!r} has a vector in this run. Try other words.")
        scores = self._by_meaning(pieces, readings)
        scores[1:] -= GUESSED
        if "word_index" not in self.vocabulary:
            return scores.max(axis=0) + by_letters
        by_words = word_index.scores(self.vocabulary["word_index"], text, len(self))
        scores = scores.max(axis=0) + word_index.LETTERS * by_letters + by_words
        return word_index.reranked(scores, text, self.snapshot.metadata["name"])

    def _by_meaning(self, pieces: np.ndarray, texts: list[str]) -> np.ndarray:
        if self.config["model"]["encoder"] == "bigru" or self._is_dense:
            import torch

            encoded = self._net.encoder(torch.from_numpy(pieces))
            if self._is_dense:
                return self._net.scorer.every(encoded, self._net.vectors).double().sigmoid().numpy()
            return self._ranker(encoded.numpy(), texts)
        points = pieces.sum(axis=1)
        return self._ranker(points if self._projection is None else points @ self._projection.T, texts)

    @property
    def _is_dense(self) -> bool:
        return self.config["model"]["scorer"] == "dense"

    @property
    def _projection(self) -> np.ndarray | None:
        return self.weights.get("encoder.projection.weight")

    @cached_property
    def _by_bare_form(self) -> dict[str, str]:
        return {bare(token): token for token in self.tokens}

    @cached_property
    def _by_code(self) -> dict[str, str]:
        return {code: token for token, code in self.codes.items()}

    @cached_property
    def _variants(self) -> Variants:
        return Variants(self.tokens)

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self.matrix, self.vocabulary, self._projection)

    @cached_property
    def _keywords(self) -> keywords.Keywords:
        is_word = self._sentence_encoder.knows if "centre" in self.vocabulary else self._lexicon.__contains__
        tables = self.vocabulary.get("keywords") or keywords.build((), [])  # format 1 has none
        return keywords.Keywords(tables, log_prior(self.vocabulary), is_word)

    @cached_property
    def _sentence_encoder(self) -> SentenceEncoder:
        encoder = SentenceEncoder(self.config["data"]["sentence_encoder"], self.vocabulary.get("encoder"))
        encoder.preload()
        return encoder

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self.vocabulary["words"], self.vocabulary["word_vectors"].astype(np.float32))

    @cached_property
    def _net(self) -> Any:
        import torch

        from lab.models.emoji2vec.net import Net

        shape = len(self), feature_width(self.vocabulary), self.matrix.shape[1]
        with torch.device("meta"):  # no random start, which would draw on the caller's generator
            net = Net(*shape, *(self.config["model"][key] for key in ("encoder", "scorer", "dense_layers")))
        net.load_state_dict({name: torch.from_numpy(array) for name, array in self.weights.items()}, assign=True)
        return net.eval().requires_grad_(False)
