"""A frozen pretrained sentence encoder: ONNX weights through onnxruntime, others through transformers."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from lab.core.errors import LabError
from lab.core.threads import cores
from lab.core.vectors import unit
from lab.models.emoji2vec import hub

WINDOW = 126  # tokens between the two marks; sentence encoders are trained on about this many
TOKENS_AT_ONCE = 512
TEXTS_AT_ONCE = 256  # a thread's share of the work
POOLINGS = {"mean": np.sum, "mean_sqrt_len": np.sum, "max": np.max, "cls": partial(np.take, indices=0)}
Network = Callable[[np.ndarray], np.ndarray]  # token ids (batch, length) -> (batch, length, width)
Identity = dict[str, Any]


class SentenceEncoder:
    """Gives the vectors of sentence-transformers, or refuses the model.

    A run stores `identity` and hands it back as `trained_with`: the same revision is then loaded, and a file that
    has changed is an error.
    """

    def __init__(self, name: str, trained_with: Identity | None = None) -> None:
        self.name, stored = name, trained_with or {}
        needed = stored.get("files", ()) if stored else None
        self.folder, files = hub.encoder_files(name, stored.get("revision"), needed)
        self.weights = self.folder / files[0]
        digests = {file: _digest(self.folder / file) for file in files}
        main = [digests[file] for file in (*files[:2], hub.POOLING) if file in digests]
        self.digest = hashlib.sha256(bytes.fromhex("".join(main))).hexdigest()  # all that format 1 recorded
        if stored and (stored["digest"] != self.digest or stored.get("files", digests) != digests):
            raise LabError(
                f"The sentence encoder {name} has changed since this run was trained, so their vectors would not fit "
                "together. Put its earlier files back, or train a new run."
            )
        revision = None if Path(name).is_dir() else self.folder.name
        self.identity = stored or {"digest": self.digest, "revision": revision, "files": digests}
        settings = {file: self._json(file) for file in hub.SETTINGS if file in files}
        if "files" not in self.identity:  # a run of format 1 was trained without any other setting
            first = settings.get(hub.POOLING, {}).get("pooling_mode_cls_token")
            settings = {hub.POOLING: {"pooling_mode": "cls" if first else "mean"}}
        self._configure(settings)
        self._loading: Future[Network] | None = None

    def preload(self) -> None:
        """Start to load an ONNX network in another thread, while the caller prepares its query."""
        if self.weights.suffix == ".onnx":
            pool = ThreadPoolExecutor(1)
            self._loading = pool.submit(self._onnx)
            pool.shutdown(wait=False)

    def __call__(self, texts: Sequence[str], progress: bool = False) -> np.ndarray:
        """Unit vectors (texts, width) of descriptions. A text's vector does not depend on the other texts."""
        order = sorted(range(len(texts)), key=lambda row: (len(texts[row]), texts[row]))
        shares = [order[start : start + TEXTS_AT_ONCE] for start in range(0, len(order), TEXTS_AT_ONCE)]
        vectors = np.empty((len(texts), self.width), np.float32)
        # A share to each core scales better than cores within a batch. Torch spreads a batch over them by itself.
        with ThreadPoolExecutor(cores() if len(shares) > 1 and self.weights.suffix == ".onnx" else 1) as pool:
            encoded = pool.map(lambda rows: self._encode([texts[row] for row in rows], self._prompt), shares)
            if progress:
                from tqdm import tqdm

                encoded = tqdm(encoded, "Encoding descriptions", len(shares), leave=False, delay=1, disable=None)
            try:
                for rows, share in zip(shares, encoded, strict=True):
                    vectors[rows] = share
            finally:
                pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for every share
        return vectors

    def query(self, text: str) -> np.ndarray:
        """The unit vector (1, width) of a text to search for. Some encoders have a prompt of their own for those."""
        return self._encode([text], self._query_prompt)

    def knows(self, word: str) -> bool:
        """Whether the word is one token."""
        ids, unknown = (encoding.ids for encoding in self._tokenizer([word, "\U0010fffd\U0001f9ff"]))
        return len(ids) == 3 and ids != unknown

    @cached_property
    def width(self) -> int:
        return self.query("a").shape[1]

    def _encode(self, texts: list[str], prompt: str) -> np.ndarray:
        """A long text is the mean of its windows, so that all of it counts."""
        texts = [(prompt + text).lower() if self._lower_case else prompt + text for text in texts]
        by_length = defaultdict(list)  # windows of one length need no padding
        for row, encoding in enumerate(self._tokenizer(texts)):
            ids = encoding.ids
            count = -(-(len(ids) - 2) // WINDOW)
            windows = [ids] if count < 2 else [np.r_[ids[0], cut, ids[-1]] for cut in np.array_split(ids[1:-1], count)]
            for window in windows:
                by_length[len(window)].append((row, window))
        rows, pooled = [], []
        for length, alike in by_length.items():
            rows += [row for row, _ in alike]
            ids = np.array([window for _, window in alike], np.int64)
            size = 1 if len(ids) == 1 or self._is_quantised else TOKENS_AT_ONCE // length
            states = np.concatenate([self._network(ids[start : start + size]) for start in range(0, len(ids), size)])
            pooled.append(self._pool(states, axis=1))
        sums = np.zeros((len(texts), pooled[0].shape[1]), np.float32)
        np.add.at(sums, rows, np.concatenate(pooled))
        return unit(sums[:, : self._kept_width])

    def _configure(self, settings: dict[str, Any]) -> None:
        pooling, model = settings.get(hub.POOLING, {}), settings.get(hub.PROMPTS, {})
        named = pooling.get("pooling_mode") or [key for key, on in pooling.items() if "_mode_" in key and on] or "mean"
        modes = [re.sub("^pooling_mode_|_tokens?$", "", mode) for mode in np.ravel(named)]
        prompts = model.get("prompts") or {}
        default = prompts.get(model.get("default_prompt_name")) or ""
        self._prompt = next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), default)
        self._query_prompt = prompts.get("query") or default
        self._kept_width = model.get("truncate_dim")
        self._lower_case = settings.get("sentence_bert_config.json", {}).get("do_lower_case")
        for module in settings.get(hub.MODULES, ()):
            kind = module["type"].rpartition(".")[2]
            if kind not in ("Transformer", "Normalize") and (kind, module["path"]) != ("Pooling", "1_Pooling"):
                raise self._refusal(f"has a {kind} module in {module['path']!r}")
        if len(modes) > 1 or modes[0] not in POOLINGS:
            raise self._refusal(f"pools by {' and '.join(modes)}")
        if (self._prompt or self._query_prompt) and not pooling.get("include_prompt", True):
            raise self._refusal("leaves its prompt out of the pooling")
        self._pool: Any = POOLINGS[modes[0]]

    def _json(self, file: str) -> Any:
        try:
            return json.loads((self.folder / file).read_bytes())
        except ValueError as error:
            raise self._refusal(f"has a damaged {file}") from error

    def _refusal(self, reason: str) -> LabError:
        return LabError(
            f"The sentence encoder {self.name} {reason}, so the lab cannot compute its vectors. "
            "Choose another with data.sentence_encoder."
        )

    @cached_property
    def _is_quantised(self) -> bool:
        """An 8-bit graph rounds by the largest value in the whole batch, so it gets one text at a time."""
        with self.weights.open("rb") as file:
            return self.weights.suffix == ".onnx" and b"Quant" in file.read(2**23)  # operators come before tensors

    @cached_property
    def _tokenizer(self) -> Callable[[list[str]], list[Any]]:
        """One that neither pads nor cuts."""
        import tokenizers

        try:
            tokenizer: Any = tokenizers.Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        except Exception as error:  # the library raises no narrower class
            raise self._refusal("has a damaged tokenizer.json") from error
        if hasattr(tokenizer, "compile"):
            return partial(tokenizer.compile().encode_batch, padding=None, truncation=None)
        tokenizer.no_padding()  # before version 1, which is what transformers installs
        tokenizer.no_truncation()
        return tokenizer.encode_batch

    @cached_property
    def _network(self) -> Network:
        if self._loading:
            return self._loading.result()
        return self._onnx() if self.weights.suffix == ".onnx" else _transformers(self.folder)

    def _onnx(self) -> Network:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or the library reports each use to its maker
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            session = onnxruntime.InferenceSession(self.weights, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # likewise
            raise self._refusal(f"has weights that do not load ({error})") from error
        makers: dict[str, Any] = {
            "input_ids": np.asarray,
            "attention_mask": np.ones_like,
            "token_type_ids": np.zeros_like,
        }
        inputs, output = [wanted.name for wanted in session.get_inputs()], session.get_outputs()[0]
        if not {*inputs} <= {*makers} or len(output.shape) == 2:
            raise self._refusal("is no network from token ids to token vectors")
        return lambda ids: session.run([output.name], {name: makers[name](ids) for name in inputs})[0]


def centred(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Without what all descriptions have in common, which would swamp their differences."""
    return unit(vectors - centre)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _transformers(folder: Path) -> Network:
    try:
        import transformers
    except ImportError as error:
        raise LabError(
            "This sentence encoder has no ONNX weights, so run in the lab's checkout: pip install '.[transformers]'"
        ) from error
    import torch

    transformers.logging.disable_progress_bar()
    model = transformers.AutoModel.from_pretrained(
        folder, use_safetensors=True, trust_remote_code=False, use_kernels=False
    )
    return torch.no_grad()(lambda ids: model(torch.from_numpy(ids)).last_hidden_state.float().numpy())
