"""emoji2vec's settings: the keys under `model` and `data`, and the arguments of its two classes."""

import os
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from lab.core.config import Range
from lab.models import DataSettings, ModelSettings, Node, Spec


def _columns_rule(value: Any) -> str | None:
    fits = isinstance(value, list) and len(value) > 1
    return None if fits else "List the term's column and then the description's, as in data.columns=[1,2]."


@dataclass(eq=False, repr=False, kw_only=True)
class Emoji2VecSettings(ModelSettings):
    encoder: Literal["sentence", "sum", "bigru"] = "sentence"  # pretrained, or else over word vectors
    scorer: Literal["softmax", "dot", "dense"] = "softmax"
    start: Literal["descriptions", "random"] = "descriptions"  # their mean, shared through code points
    encoding_dim: Annotated[int, Range(1, 4096)] | None = None  # the encoder's own width; another adds a projection
    dense_layers: Annotated[int, Range(1, 8)] = 1
    dropout: Annotated[float, Range(0, 0.95)] = 0.3
    optimizer: Literal["adam"] | Node = "adam"
    lr: Annotated[float, Range(0)] = 2.5e-3
    lr_decay: bool = True  # in a straight line to zero


@dataclass(eq=False, repr=False, kw_only=True)
class Emoji2VecDataSettings(DataSettings):
    dataset: Literal["unicode", "emoji2vec"] = "unicode"
    columns: Annotated[list[str | int], _columns_rule] | None = None  # the term's, then the descriptions'
    sentence_encoder: str = "Xenova/all-MiniLM-L6-v2"  # a name on the Hugging Face hub, or a folder
    word_vectors: str | os.PathLike | None = None  # None downloads glove.6B.zip
    word_vectors_member: str | None = None  # the file inside a zip; None is the widest
    batch_size: Annotated[int, Range(1, 2**16)] | None = None  # true pairs; None follows their number


SPEC = Spec(
    model=Emoji2VecSettings,
    data=Emoji2VecDataSettings,
    run="lab.models.emoji2vec.run:EmojiRun",
    inherited=(
        *(f"model.{key}" for key in ("encoder", "scorer", "encoding_dim", "dense_layers")),
        *(f"data.{key}" for key in ("sentence_encoder", "word_vectors", "word_vectors_member")),
    ),
    paths=("data.sentence_encoder", "data.word_vectors"),
)
