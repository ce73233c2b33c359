"""Sharding rows and gathering results between the processes of one run. With one process, none of it costs anything."""

from collections.abc import Sequence
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

T = TypeVar("T")


class Ranks:
    def __init__(self, rank: int = 0, count: int = 1) -> None:
        self.rank, self.count = rank, count
        # A group on the CPU, so that agreeing on a flag never waits for a GPU.
        self.group = dist.new_group(backend="gloo") if count > 1 else None

    def shard(self, rows: Tensor, at_least_one: bool = False) -> Tensor:
        if self.count == 1:
            return rows
        first = self.rank % len(rows) if at_least_one else self.rank
        return rows[first :: self.count].contiguous()

    def gather(self, value: T) -> list[T]:
        values: list[Any] = [value] * self.count
        if self.count > 1:
            dist.all_gather_object(values, value, self.group)
        return values

    def highest(self, *values: int) -> list[int]:
        if self.count == 1:
            return list(values)
        flags = torch.tensor(values, dtype=torch.int64)
        dist.all_reduce(flags, dist.ReduceOp.MAX, self.group)
        return flags.tolist()


def interleave(shards: Sequence[Tensor]) -> Tensor:
    """The rows that `Ranks.shard` dealt out, in their first order."""
    rows = shards[0].new_empty(sum(map(len, shards)), *shards[0].shape[1:])
    for rank, shard in enumerate(shards):
        rows[rank :: len(shards)] = shard
    return rows
