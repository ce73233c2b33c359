"""script_lstm's settings: the keys under `model` and `data`, and the arguments of its two classes.

Most of what is None here follows the size of the corpus. The run's config.yaml shows the value.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from lab.core.config import Range
from lab.models import DataSettings, ModelSettings, Node, Spec

MAX_VOCABULARY = 500_000
Size = Annotated[int, Range(1, 4096)]

# A small corpus needs many small, well-regularised steps.
TOKENS = (25_000, 250_000, 800_000, 5_000_000, 25_000_000)  # in the training split; sizes between are interpolated
BY_SIZE: dict[str, tuple[float, ...]] = {
    "max_epochs": (10, 5, 2, 2, 1),
    "batch_size": (16, 48, 64, 128, 128),
    "hidden_dim": (192, 256, 256, 384, 512),
    "dropout": (0.45, 0.2, 0.0, 0.0, 0.0),
    "weight_decay": (1.4, 0.5, 0.3, 0.1, 0.03),
}
CONTEXT_SPAN, CONTEXT_FROM = 60, 150_000  # on fewer training tokens, context features only overfit
LEARNING_RATE = 0.025
GRAIN = {"max_epochs": 1, "batch_size": 16, "hidden_dim": 64}


def by_size(key: str, tokens: int) -> float:
    if key == "context_span":
        return CONTEXT_SPAN if tokens >= CONTEXT_FROM else 0
    value = float(np.interp(np.log(tokens), np.log(TOKENS), BY_SIZE[key]))
    return GRAIN[key] * round(value / GRAIN[key]) if key in GRAIN else round(value, 2)


def learning_rate(tokens: int, inherited: int) -> float:
    """A fine-tuned model learns at the new text's share of all that it has read, or it would forget the rest."""
    return float(f"{LEARNING_RATE * max(tokens / (tokens + inherited), 0.02):.2g}")


def _columns_rule(value: object) -> str | None:
    fits = isinstance(value, list) and len(value) in (1, 2)
    return None if fits else "List the speaker's column and then the text's, as in data.columns=[character,line]."


@dataclass(eq=False, repr=False, kw_only=True)
class ScriptLSTMSettings(ModelSettings):
    encoding_dim: Size = 128
    hidden_dim: Size | None = None
    layers: Annotated[int, Range(1, 5)] = 1
    cell: Literal["lstm", "gru"] = "lstm"
    context_span: Annotated[int, Range(0, 10_000)] | None = None  # the tokens in a fading sum of vectors; 0 for none
    dropout: Annotated[float, Range(0, 0.95)] | None = None
    tied: bool = True  # the softmax scores words with their input vectors
    softmax: Literal["banded", "full"] = "banded"  # adaptive or plain; both are exact
    optimizer: Literal["whitened", "adamw"] | Node = "whitened"
    lr: Annotated[float, Range(1e-9)] | None = None  # 0.025, and less with init_from
    weight_decay: Annotated[float, Range(0)] | None = None
    cache_size: Annotated[int, Range(1, 10_000)] = 1000  # recent tokens
    temperature: Annotated[float, Range(0)] = 0.8  # this and top_k are the defaults of `lab generate`
    top_k: Annotated[int, Range(1, MAX_VOCABULARY)] | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class ScriptLSTMDataSettings(DataSettings):
    dataset: Literal["sitcom", "sample", "shakespeare", "seinfeld"] = "sitcom"
    format: Literal["auto", "text", "raw", "table", "subtitles", "screenplay"] = "auto"
    columns: Annotated[list[str | int], _columns_rule] | None = None  # of a table: the speaker's, then the text's
    tokens: Literal["words", "subwords", "whitespace"] = "words"
    min_count: Annotated[int, Range(1)] = 2  # rarer words are unknown; whitespace keeps every word
    max_vocabulary: Annotated[int, Range(10, MAX_VOCABULARY)] | None = None  # 50,000 words, or up to 8,000 subwords
    batch_size: Size | None = None
    sequence_length: Size = 32


SPEC = Spec(
    model=ScriptLSTMSettings,
    data=ScriptLSTMDataSettings,
    run="lab.models.script_lstm.run:ScriptRun",
    inherited=(
        *(
            f"model.{key}"
            for key in ("encoding_dim", "hidden_dim", "layers", "cell", "context_span", "tied", "softmax")
        ),
        *(f"data.{key}" for key in ("tokens", "min_count", "max_vocabulary")),
    ),
)
