"""Which files a run learns from: the user's own, or a named dataset that is downloaded on first use."""

import re
from dataclasses import dataclass
from pathlib import Path

from lab.core import bundled
from lab.core.errors import LabError, note, suggest

# The files of each split: {"all": ...} for the model to split, all of "train", "val" and "test", or "test" alone.
# It is empty for a dataset that needs no files.
Source = dict[str, list[Path]]

SPLIT_NAMES = {"train": "train", "valid": "val", "dev": "val", "val": "val", "test": "test"}
SYSTEM_FILES = {"thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Download:
    path: str  # under data_dir
    url: str
    sha256: str


# In code and not in conf/, so that the config of someone else's run cannot choose what is downloaded to where.
_GITHUB = "https://raw.githubusercontent.com"
_UDACITY = f"{_GITHUB}/udacity/deep-learning-v2-pytorch/c9404fc86181fc3f0906b368697268257f348535"
_CHAR_RNN = f"{_GITHUB}/karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e"
_EMOJI2VEC = f"{_GITHUB}/uclnlp/emoji2vec/3f91c339df13b2a511d9e3a9f73efa7b61c54707/data/training"
DOWNLOADS: dict[str, dict[str, Download]] = {
    "seinfeld": {
        "all": Download(
            "seinfeld.txt",
            f"{_UDACITY}/project-tv-script-generation/data/Seinfeld_Scripts.txt",
            "456ab68e2694b90ce5cccc384d5e7d8c79e33334856a60333fb5348d3696d3f6",
        )
    },
    "shakespeare": {
        "all": Download(
            "shakespeare.txt",
            f"{_CHAR_RNN}/data/tinyshakespeare/input.txt",
            "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
        )
    },
    "emoji2vec": {
        SPLIT_NAMES[name]: Download(f"emoji2vec/{name}.txt", f"{_EMOJI2VEC}/{name}.txt", sha256)
        for name, sha256 in [
            ("train", "97fbcccd0962b1204eaf7aecefce8ec9b2de004ef07cb8e3ed5f8c251608415f"),
            ("dev", "d8e89e6986ce34cd672eeab7034baa79a5bb027af7c6d2aade4b8e252198bb7f"),
            ("test", "456e10698d7e5265e47b2b5e314cfa76fe5b4357cab4c8bbf107c78cf6fcbac9"),
        ]
    },
}


def locate(path: str | Path | None, dataset: str | None, data_dir: str | Path) -> Source:
    """The files at `path` or, if that is None, those of the named dataset."""
    if path is not None:
        return _split(Path(path))
    if dataset == "sample":
        return {"all": [bundled.SAMPLE]}
    downloads = DOWNLOADS.get(dataset or "", {})
    return {split: [_fetch(download, Path(data_dir))] for split, download in downloads.items()}


def name_of(source: Source) -> Path:
    """The file, or the folder of the files, for a message."""
    files = [file for files in source.values() for file in files]
    return files[0] if len(files) == 1 else files[0].parent


def files_at(path: Path) -> list[Path]:
    """The file itself, or the visible files under a folder in the order of their names."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        neighbours = sorted(file.name for file in path.parent.glob("[!.]*"))
        remedy = suggest(path.name, neighbours, 5) if neighbours else "Check the path."
        raise LabError(f"There is no file or folder {path}. {remedy}")
    files = [
        file
        for file in sorted(path.rglob("*"), key=_reading_order)
        if file.is_file()
        and file.name.lower() not in SYSTEM_FILES
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise LabError(f"The folder {path} holds no files.")
    return files


def _reading_order(path: Path) -> str:
    """Chapter 2 comes before chapter 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path.as_posix())


def _split(path: Path) -> Source:
    files = files_at(path)
    source: Source = {}
    for file in files:
        name = re.fullmatch(r"(\w+)\.(txt|tsv|csv|json)(\.gz)?", file.name.lower())
        if name and file.parent == path and (split := SPLIT_NAMES.get(name[1])):
            if split in source:
                raise LabError(f"{source[split][0]} and {file.name} both look like the {split} split. Keep one.")
            source[split] = [file]
    if "train" not in source or len(source) == 1:
        return {"all": files}
    if len(source) == 2:  # Mixing them would train on held-out text without a word.
        missing = "test.txt" if "val" in source else "valid.txt"
        train = source["train"][0]
        raise LabError(f"{path} looks like a split, but has no {missing}. Add it, or use data.path={train}.")
    return {split: source[split] for split in ("train", "val", "test")}


def _fetch(download: Download, data_dir: Path) -> Path:
    path = data_dir / download.path
    if not path.exists():
        import pooch

        note(f"Downloading {download.url}")
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=30)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            pooch.core.stream_download(download.url, path, f"sha256:{download.sha256}", downloader)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
            raise LabError(f"The download failed ({cause}). Save {download.url} as {path}, and try again.") from error
    return path
