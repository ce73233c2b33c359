"""What a model shows of itself at one moment. Every checkpoint holds one; queries, maps and the projector read it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lab.core.errors import LabError


@dataclass
class Snapshot:
    tokens: list[str]
    vectors: np.ndarray  # (tokens, encoding_dim), float32
    metadata: dict[str, list[Any]] = field(default_factory=dict)  # columns with one plain value per token
    drawn: list[int] | None = None  # the rows that belong on a map, most important first; None is all, in order
    euclidean: bool = False  # neighbours by distance at every width, not only in 1-D and 2-D
    layout: str = "tsne"  # or "pca": how more than two dimensions become a map
    colour_by: str | None = None  # the metadata column that colours the map

    @classmethod
    def of(cls, module: Any) -> "Snapshot":
        """What the module's `snapshot()` returns or, if it has none, the tokens and vectors of its `embedding()`."""
        if callable(getattr(module, "snapshot", None)):
            return module.snapshot()
        name = type(module).__name__
        method = getattr(module, "embedding", None)
        if not callable(method) or hasattr(method, "forward"):  # a layer is often called `embedding` too
            raise LabError(
                f"{name} needs a method embedding() that returns a list of tokens and a tensor with a row for each."
                + (" Give its layer `embedding` another name." if method is not None else "")
            )
        match method():
            case (tokens, table) if hasattr(tokens, "__len__") and hasattr(table, "shape"):
                vectors = np.array(table.detach().cpu().float().numpy() if hasattr(table, "detach") else table, "f4")
            case _:
                raise LabError(f"{name}.embedding() must return a list of tokens and a tensor, in that order.")
        if vectors.ndim != 2 or len(vectors) != len(tokens) or not vectors.size:
            raise LabError(
                f"{name}.embedding() returned {len(tokens):,} tokens and a tensor of shape {vectors.shape}. "
                "Return one row for each token, in the same order."
            )
        if isinstance(tokens, dict):  # a vocabulary from token to row, whose own order may be another
            raise LabError(f"{name}.embedding() returned its tokens as a dict. Return a list, in the rows' order.")
        return cls([str(token) for token in tokens], vectors)

    def rows_to_draw(self) -> list[int]:
        return list(range(len(self.tokens))) if self.drawn is None else self.drawn
