"""Skip-gram for letters: a vector for each letter, from the letters beside it."""

from lab.core.config import flag, number, one_of, whole
from lab.models import Spec

SPEC = Spec(
    data="lab.models.char2vec.data:LetterData",
    module="lab.models.char2vec.module:Char2Vec",
    datasets=("sample", "shakespeare", "seinfeld"),
    rules={
        "model.encoding_dim": whole(1, 4096),
        "model.activation": one_of("tanh", "linear", "softmax"),
        "model.classes": whole(1, 100),
        "model.weight_decay": number(0),
        "model.iterations": whole(1, 10_000),
        "model.monitor": one_of("val/loss"),
        "data.window": whole(1, 16),
        "data.min_count": whole(1, 10**9),
        "data.keep_case": flag,
        "data.keep_digits": flag,
        "data.keep_punctuation": flag,
    },
    inherited=(
        "model.encoding_dim",
        "model.activation",
        "data.window",
        "data.keep_case",
        "data.keep_digits",
        "data.keep_punctuation",
    ),
    task=("data.window",),
    euclidean=True,
    layout="pca",
    colour_by="class",
)
