"""A frozen pretrained sentence encoder: ONNX weights through onnxruntime, others through transformers."""

import itertools
import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from lab.core.errors import LabError
from lab.core.vectors import unit
from lab.models.emoji2vec import hub

WINDOW = 126  # tokens between the two marks; sentence encoders are trained on about this many
TOKENS_AT_ONCE = 512
Network = Callable[[np.ndarray], np.ndarray]  # token ids (batch, length) -> (batch, length, width)


class SentenceEncoder:
    def __init__(self, name: str) -> None:
        self.folder, self.weights = hub.encoder_files(name)
        self.files = [self.weights, self.folder / "tokenizer.json", *self.folder.glob("1_Pooling/config.json")]
        self.tokenizer = _tokenizer(self.files[1])
        self.by_first_token = any(
            json.loads(file.read_bytes()).get("pooling_mode_cls_token") for file in self.files[2:]
        )

    def __call__(self, texts: Sequence[str], progress: bool = False) -> np.ndarray:
        """Unit vectors (texts, width). A long text is the mean of its windows, so that all of it counts."""
        windows = []
        for row, encoding in enumerate(self.tokenizer(list(texts))):
            ids = encoding.ids
            pieces = np.array_split(np.array(ids[1:-1], np.int64), max(1, -(-(len(ids) - 2) // WINDOW)))
            windows += [(row, np.r_[ids[0], piece, ids[-1]]) for piece in pieces]
        # Windows of one length need no padding.
        batches = []
        for length, group in itertools.groupby(sorted(windows, key=_length), _length):
            alike, size = list(group), TOKENS_AT_ONCE // length
            batches += [alike[start : start + size] for start in range(0, len(alike), size)]

        network, sums = self.network, None
        # A batch to each core scales better than cores within a batch. Torch spreads a batch over them by itself.
        with ThreadPoolExecutor(_cores() if self.weights.suffix == ".onnx" else 1) as pool:
            encoded = pool.map(lambda batch: network(np.stack([ids for _, ids in batch])), batches)
            if progress:
                from tqdm import tqdm

                encoded = tqdm(encoded, "Encoding descriptions", len(batches), leave=False, delay=1, disable=None)
            try:
                for batch, states in zip(batches, encoded, strict=True):
                    sums = np.zeros((len(texts), states.shape[2]), np.float32) if sums is None else sums
                    pooled = states[:, 0] if self.by_first_token else states.sum(axis=1)
                    np.add.at(sums, [row for row, _ in batch], pooled)
            finally:
                pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for every batch
        assert sums is not None
        return unit(sums)

    @cached_property
    def network(self) -> Network:
        return _onnx(self.weights) if self.weights.suffix == ".onnx" else _transformers(self.folder)


def centred(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Without what all descriptions have in common, which would swamp their differences."""
    return unit(vectors - centre)


def _tokenizer(file: Path) -> Callable[[list[str]], list[Any]]:
    """One that neither pads nor cuts."""
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_file(str(file))
    if hasattr(tokenizer, "compile"):
        return partial(tokenizer.compile().encode_batch, padding=None, truncation=None)
    tokenizer.no_padding()  # before version 1, which is what transformers installs
    tokenizer.no_truncation()
    return tokenizer.encode_batch


def _onnx(weights: Path) -> Network:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def network(ids: np.ndarray) -> np.ndarray:
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, {wanted.name: inputs[wanted.name] for wanted in session.get_inputs()})[0]

    return network


def _transformers(folder: Path) -> Network:
    try:
        import transformers
    except ImportError as error:
        raise LabError(
            "This sentence encoder has no ONNX weights, so run in the lab's checkout: pip install '.[transformers]'"
        ) from error
    import torch

    transformers.logging.disable_progress_bar()
    model = transformers.AutoModel.from_pretrained(folder, use_safetensors=True, trust_remote_code=False)
    return torch.no_grad()(lambda ids: model(torch.from_numpy(ids)).last_hidden_state.float().numpy())


def _length(window: tuple[int, np.ndarray]) -> int:
    return len(window[1])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
