"""A vector for each emoji, or any other term, learned from its descriptions."""

from typing import Any

from lab.core.config import flag, number, one_of, optional, whole
from lab.models import Spec


def _columns_rule(value: Any) -> str | None:
    fits = isinstance(value, list) and len(value) > 1
    return None if fits else "List the term's column and then the description's, as in data.columns=[1,2]."


SPEC = Spec(
    data=f"{__name__}.data:DescriptionData",
    module=f"{__name__}.module:Emoji2Vec",
    run=f"{__name__}.run:EmojiRun",
    datasets=("unicode", "emoji2vec"),
    rules={
        "model.encoder": one_of("sentence", "sum", "bigru"),
        "model.scorer": one_of("softmax", "dot", "dense"),
        "model.start": one_of("descriptions", "random"),
        "model.encoding_dim": optional(whole(1, 4096)),
        "model.dense_layers": whole(1, 8),
        "model.dropout": number(0, 0.95),
        "model.lr": number(0),
        "model.lr_decay": flag,
        "data.batch_size": optional(whole(1, 2**16)),
        "data.columns": optional(_columns_rule),
    },
    inherited=(
        "model.encoder",
        "model.scorer",
        "model.encoding_dim",
        "model.dense_layers",
        "data.sentence_encoder",
        "data.word_vectors",
        "data.word_vectors_member",
    ),
    task=("model.scorer",),
    paths=("data.sentence_encoder", "data.word_vectors"),
)
