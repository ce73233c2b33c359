"""Pretrained files from the Hugging Face hub. What has been downloaded once is used without asking the network."""

import mmap
import re
from collections.abc import Callable, Collection
from pathlib import Path

from lab.core.errors import LabError, note

# The first that a model has is used. Eight-bit weights encode twice as fast, and search as well.
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", "model.safetensors")
POOLING, PROMPTS, MODULES = "1_Pooling/config.json", "config_sentence_transformers.json", "modules.json"
SETTINGS = (POOLING, "config.json", "sentence_bert_config.json", PROMPTS, MODULES)
PINNED = {"Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9"}
GLOVE = ("stanfordnlp/glove", "glove.6B.zip")


def encoder_files(
    name: str, revision: str | None = None, needed: Collection[str] | None = None
) -> tuple[Path, list[str]]:
    """The folder of a sentence encoder and the files in it that decide its vectors: weights, tokenizer, the rest.

    `name` is a folder, or a repository with an optional "@revision". A stored run lists the files that it `needed`;
    one of format 1 lists none, and takes what is there.
    """
    if Path(name).is_dir():
        if files := _files_in(Path(name)):
            return Path(name), files
        raise LabError(f"{name} is no sentence encoder: it needs tokenizer.json and one of {', '.join(WEIGHTS)}.")
    repository, _, typed = name.partition("@")
    revision = revision or typed or PINNED.get(repository)
    folder = _downloaded(repository, "tokenizer.json", revision)
    if folder and needed and all((folder / file).is_file() for file in needed):
        return folder, [*needed]
    files = _files_in(folder) if folder else []
    # Another program may have fetched the weights without the settings. The pinned encoder has none that matter.
    if folder and files and not needed and (needed is not None or MODULES in files or repository in PINNED):
        return folder, files
    try:
        return _download_encoder(repository, revision)
    except Exception as error:  # the hub's client passes on the errors of its HTTP library
        if folder and files:
            return folder, files
        raise LabError(
            f"Cannot download the sentence encoder {name} from the Hugging Face hub ({type(error).__name__}). "
            "Check its name, or point at a local copy with data.sentence_encoder=FOLDER."
        ) from error


def glove_zip() -> Path:
    from huggingface_hub import hf_hub_download

    repository, file = GLOVE
    if folder := _downloaded(repository, file):
        return folder / file
    note(f"Downloading {file} (822 MB) from {repository} on the Hugging Face hub.")
    try:
        return Path(hf_hub_download(repository, file))
    except Exception as error:
        raise LabError(
            f"Cannot download {file} from {repository} ({type(error).__name__}). "
            "Name a copy of it, or other word vectors, with data.word_vectors=FILE."
        ) from error


def _download_encoder(repository: str, revision: str | None) -> tuple[Path, list[str]]:
    from huggingface_hub import hf_hub_download, list_repo_files

    offered = list_repo_files(repository, revision=revision)
    if not _downloaded(repository, "tokenizer.json", revision):
        note(f"Downloading the sentence encoder {repository}.")

    def fetch(file: str) -> Path:
        return Path(hf_hub_download(repository, file, revision=revision))

    files = _files(offered.__contains__, fetch) or ["model.safetensors", "tokenizer.json"]
    for file in [files[0], *files[2:]]:
        fetch(file)
    return fetch("tokenizer.json").parent, files  # last, so that its presence shows a finished download


def _files_in(folder: Path) -> list[str]:
    return _files(lambda file: (folder / file).is_file(), folder.joinpath)


def _files(exists: Callable[[str], bool], path_of: Callable[[str], Path]) -> list[str]:
    weights = next(filter(exists, WEIGHTS), None)
    if not weights or not exists("tokenizer.json"):
        return []
    external = _external_data(path_of(weights)) if weights.endswith(".onnx") else []
    beside = [Path(weights).with_name(file).as_posix() for file in external]
    return [weights, "tokenizer.json", *filter(exists, [*beside, *SETTINGS])]


def _external_data(graph: Path) -> list[str]:
    """The files in which an ONNX graph keeps its tensors. Each is a protobuf entry with the key "location"."""
    if not graph.stat().st_size:
        return []
    with graph.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        entries = re.findall(rb"(?s)\n\x08location\x12(.)(?=(.{1,127}))", content)
    return sorted({Path(text[: ord(length)].decode(errors="replace")).name for length, text in entries})


def _downloaded(repository: str, file: str, revision: str | None = None) -> Path | None:
    from huggingface_hub.constants import HF_HUB_CACHE

    # The cache's layout is documented, and importing the hub's client would be a fifth of a query's time.
    snapshot = Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots", revision or "main")
    if (snapshot / file).is_file():
        return snapshot
    from huggingface_hub import try_to_load_from_cache

    try:
        path = try_to_load_from_cache(repository, file, revision=revision)
    except ValueError:  # not a repository's name
        return None
    return Path(path).parent if isinstance(path, str) else None
