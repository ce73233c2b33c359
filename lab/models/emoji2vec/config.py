"""emoji2vec's settings: the keys under `model` and `data`, and the arguments of its two classes."""

import os
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from lab.core.config import Range
from lab.formats.text import encoding_rule
from lab.models import DataSettings, ModelSettings, Node, Spec


def _columns_rule(value: Any) -> str | None:
    fits = isinstance(value, list) and len(value) > 0
    return None if fits else "List the term's column and then the description's, as in data.columns=[1,2]."


@dataclass(eq=False, repr=False, kw_only=True)
class Emoji2VecSettings(ModelSettings):
    encoder: Literal["sentence", "sum", "bigru"] = "sentence"  # pretrained, or else over word vectors
    scorer: Literal["softmax", "dot", "dense"] = "softmax"
    start: Literal["descriptions", "random"] = "descriptions"  # their mean, shared through code points
    tied: bool | None = None  # terms stay at that mean and only a projection learns; None: if most are not emoji
    encoding_dim: Annotated[int, Range(1, 4096)] | None = None  # the encoder's own width; another adds a projection
    dense_layers: Annotated[int, Range(1, 8)] = 1
    dropout: Annotated[float, Range(0, 0.95)] = 0.3
    optimizer: Literal["adam"] | Node = "adam"
    lr: Annotated[float, Range(0)] = 2.5e-3
    lr_decay: bool = True  # in a straight line to zero
    train_projection: bool = False  # in the default recipe; otherwise it keeps the principal directions
    balanced: bool = True  # a softmax that allows for how many descriptions each term has
    anchor: Annotated[float, Range(0)] = 100.0  # with init_from, the pull of the softmax model to its first weights

    @property
    def is_default_recipe(self) -> bool:
        return (self.encoder, self.scorer, self.start) == ("sentence", "softmax", "descriptions")


@dataclass(eq=False, repr=False, kw_only=True)
class Emoji2VecDataSettings(DataSettings):
    dataset: Literal["usage", "unicode", "emoji2vec"] = "usage"
    extra: str | os.PathLike | None = None  # a file or folder of descriptions on top of the others
    columns: Annotated[list[str | int], _columns_rule] | None = None  # the term's, then the descriptions'
    language: str | None = None  # which labels of a thesaurus; None is English, or else its commonest
    own_names: bool = True  # a term that is not an emoji is a description of itself
    sort_rows: bool = True  # so that their order in the files changes nothing
    sentence_encoder: str = "Xenova/all-MiniLM-L6-v2"  # a name on the Hugging Face hub, or a folder
    word_vectors: str | os.PathLike | None = None  # None downloads glove.6B.zip
    word_vectors_member: str | None = None  # the file inside a zip; None is the widest
    word_vectors_encoding: Annotated[str, encoding_rule] = "utf-8"
    batch_size: Annotated[int, Range(1, 2**16)] | None = None  # true pairs; None follows their number


SPEC = Spec(
    model=Emoji2VecSettings,
    data=Emoji2VecDataSettings,
    run="lab.models.emoji2vec.run:EmojiRun",
    inherited=(
        *(f"model.{key}" for key in ("encoder", "scorer", "tied", "encoding_dim", "dense_layers")),
        *(
            f"data.{key}"
            for key in ("sentence_encoder", "word_vectors", "word_vectors_member", "word_vectors_encoding")
        ),
    ),
    paths=("data.extra", "data.sentence_encoder", "data.word_vectors"),
)
