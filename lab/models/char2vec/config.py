"""char2vec's settings: the keys under `model` and `data`, and the arguments of its two classes."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from lab.core.config import Range
from lab.models import DataSettings, ModelSettings, Spec


def _unset(value: Any) -> str | None:
    return None if value is None else "char2vec is fitted by L-BFGS, whose line search finds the length of each step."


def _columns_rule(value: Any) -> str | None:
    fits = isinstance(value, list | tuple) and 1 <= len({*map(str, value)}) == len(value) <= 3
    return None if fits else "Name the column of the words, then that of their counts or pronunciations, as in [1,2]."


def _multigraphs_rule(value: Any) -> str | None:
    fits = isinstance(value, list | tuple) and all(
        isinstance(each, str) and re.fullmatch(r"\S{2,8}", each) for each in value
    )
    return None if fits else "List letters of two to eight characters each, as in [cs,sz]."


@dataclass(eq=False, repr=False, kw_only=True)
class Char2VecSettings(ModelSettings):
    encoding_dim: Annotated[int, Range(1, 4096)] = 2
    activation: Literal["tanh", "linear", "softmax"] = "tanh"
    classes: Annotated[int, Range(1, 100)] = 4  # found by k-means; with softmax, each unit is a class
    weight_decay: Annotated[float, Range(0)] = 1e-6  # singles out one of many equally good fits, so that seeds agree
    iterations: Annotated[int, Range(1, 10_000)] = 60  # of L-BFGS in the last epoch; earlier ones have fewer
    optimizer: Annotated[None, _unset] = None
    scheduler: Annotated[None, _unset] = None


@dataclass(eq=False, repr=False, kw_only=True)
class Char2VecDataSettings(DataSettings):
    dataset: Literal["sample", "sitcom", "shakespeare", "seinfeld"] = "sample"
    format: Literal["auto", "text", "raw", "counts", "lexicon"] = "auto"
    columns: Annotated[list[str | int], _columns_rule] | None = None  # of a list, by heading or by number from 1
    multigraphs: Annotated[list[str], _multigraphs_rule] | None = None  # letters such as sz
    alphabet: str | list[str] = "auto"  # or "all", scripts by name, or the letters to keep
    window: Annotated[int, Range(1, 16)] = 1  # neighbours on each side
    min_count: Annotated[int, Range(1)] = 5
    keep_case: bool = False
    keep_digits: bool = False
    keep_punctuation: bool = False


SPEC = Spec(
    model=Char2VecSettings,
    data=Char2VecDataSettings,
    run="lab.models.char2vec.run:LetterRun",
    inherited=(
        *(f"model.{key}" for key in ("encoding_dim", "activation")),
        *(
            f"data.{key}"
            for key in ("multigraphs", "alphabet", "window", "keep_case", "keep_digits", "keep_punctuation")
        ),
    ),
)
