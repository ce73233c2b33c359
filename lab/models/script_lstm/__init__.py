"""A recurrent language model over words: it learns a vector for each word, and writes new script."""

from lab.core.config import flag, number, one_of, optional, whole
from lab.models import Spec

MAX_VOCABULARY = 500_000

SPEC = Spec(
    data="lab.models.script_lstm.data:ScriptData",
    module="lab.models.script_lstm.module:ScriptLSTM",
    run="lab.models.script_lstm.run:ScriptRun",
    datasets=("sample", "shakespeare", "seinfeld"),
    rules={
        "model.encoding_dim": whole(1, 4096),
        "model.hidden_dim": optional(whole(1, 4096)),
        "model.layers": whole(1, 5),
        "model.cell": one_of("lstm", "gru"),
        "model.dropout": optional(number(0, 0.95)),
        "model.tied": flag,
        "model.softmax": one_of("banded", "full"),
        "model.optimizer": one_of("whitened", "adamw"),
        "model.lr": number(1e-9),
        "model.weight_decay": optional(number(0)),
        "model.cache_size": whole(1, 10_000),
        "model.temperature": number(0),
        "model.top_k": optional(whole(1, MAX_VOCABULARY)),
        "data.tokens": one_of("words", "subwords", "whitespace"),
        "data.min_count": whole(1, 10**9),
        "data.max_vocabulary": optional(whole(10, MAX_VOCABULARY)),
        "data.batch_size": optional(whole(1, 4096)),
        "data.sequence_length": whole(1, 4096),
    },
    inherited=(
        *(f"model.{key}" for key in ("encoding_dim", "hidden_dim", "layers", "cell", "tied", "softmax")),
        *(f"data.{key}" for key in ("tokens", "min_count", "max_vocabulary")),
    ),
    colour_by="speaker",
)
