"""Pretrained files from the Hugging Face hub. What has been downloaded once is used without asking the network."""

from pathlib import Path

from lab.core.errors import LabError, note

# The first that a model has is used. Eight-bit weights encode three times as fast, and search as well.
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", "model.safetensors")
GLOVE = ("stanfordnlp/glove", "glove.6B.zip")


def encoder_files(name: str) -> tuple[Path, Path]:
    """The folder of a sentence encoder, and its weights."""
    local = Path(name).is_dir()
    folder = Path(name) if local else _downloaded(name, "tokenizer.json")
    if folder and (folder / "tokenizer.json").is_file():
        for weights in WEIGHTS:
            if (folder / weights).is_file():
                return folder, folder / weights
    if local:
        raise LabError(f"{name} is no sentence encoder: it needs tokenizer.json and one of {', '.join(WEIGHTS)}.")
    return _download_encoder(name)


def glove_zip() -> Path:
    from huggingface_hub import hf_hub_download

    repository, file = GLOVE
    if folder := _downloaded(repository, file):
        return folder / file
    note(f"Downloading {file} (822 MB) from {repository} on the Hugging Face hub.")
    try:
        return Path(hf_hub_download(repository, file))
    except Exception as error:  # the hub's client passes on the errors of its HTTP library
        raise LabError(
            f"Cannot download {file} from {repository} ({type(error).__name__}). "
            "Name a copy of it, or other word vectors, with data.word_vectors=FILE."
        ) from error


def _download_encoder(name: str) -> tuple[Path, Path]:
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        offered = list_repo_files(name)
        weights = next((file for file in WEIGHTS if file in offered), "model.safetensors")
        note(f"Downloading the sentence encoder {name}.")
        # The tokenizer comes last, so that its presence shows a finished download.
        files = [weights, *({"config.json", "1_Pooling/config.json"} & set(offered)), "tokenizer.json"]
        folder = Path([hf_hub_download(name, file) for file in files][-1]).parent
    except Exception as error:
        raise LabError(
            f"Cannot download the sentence encoder {name} from the Hugging Face hub ({type(error).__name__}). "
            "Check its name, or point at a local copy with data.sentence_encoder=FOLDER."
        ) from error
    return folder, folder / weights


def _downloaded(repository: str, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        path = try_to_load_from_cache(repository, file)
    except ValueError:  # not a repository's name
        return None
    return Path(path).parent if isinstance(path, str) else None
