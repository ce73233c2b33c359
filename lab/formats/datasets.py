"""Which files a run learns from: the user's own, or a named dataset that is downloaded on first use."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lab.core import bundled
from lab.core.errors import LabError, note, suggest
from lab.formats.splits import SPLIT_NAMES, find_split
from lab.formats.word_vectors import holds_vectors

# The files of each split: {"all": ...} for the model to split, all of "train", "val" and "test", or "test" alone.
# It is empty for a dataset that needs no files.
Source = dict[str, list[Path]]

NOT_CORPUS = re.compile(
    r"\..*|~\$.*|thumbs\.db|desktop\.ini|__MACOSX|__pycache__"  # hidden files, and those of the system
    r"|.*~|.*\.bak|#.*#"  # editors' copies, which would put held-out text into the training split
    r"|report\.html|.*\.ckpt|lightning_logs|events\.out\.tfevents\..*",
    re.IGNORECASE | re.DOTALL,
)
BESIDE_REPORT = {"results.csv", "summary.json", "figures"}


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
        files = files_at(Path(path))
        return find_split(Path(path), files) or {"all": files}
    if dataset in ("sample", "sitcom"):
        return {"all": [*bundled.SITCOM] if dataset == "sitcom" else [bundled.SAMPLE]}
    downloads = DOWNLOADS.get(dataset or "", {})
    return {split: [_fetch(download, Path(data_dir))] for split, download in downloads.items()}


def name_of(source: Source) -> Path:
    """The file, or the folder of the files, for a message."""
    return Path(os.path.commonpath([file for files in source.values() for file in files]))


def files_at(path: Path) -> list[Path]:
    """The file itself, or the user's visible files under a folder in the order of their names."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        neighbours = sorted(file.name for file in path.parent.glob("[!.]*"))
        remedy = suggest(path.name, neighbours, 5) if neighbours else "Check the path."
        raise LabError(f"There is no file or folder {path}. {remedy}")
    if not (files := sorted(_corpus_files(path), key=_reading_order)):
        raise LabError(f"The folder {path} holds no files, apart from any runs, reports and vectors.")
    return files


def _corpus_files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if NOT_CORPUS.fullmatch(path.name) or (path.name in BESIDE_REPORT and (folder / "report.html").exists()):
            continue
        if path.is_dir():
            leads_back = any(map(path.samefile, path.absolute().parents))  # a link that would be followed for ever
            if not leads_back and not _holds_results(path):
                yield from _corpus_files(path)
        elif not path.exists():
            raise LabError(f"{path} is a link to a file that is missing. Restore the file, or delete the link.")
        elif path.is_file() and not holds_vectors(path):
            yield path


def _holds_results(folder: Path) -> bool:
    """Whether this is a run, a sweep or the lab's `outputs`. A corpus may have a folder of that name, too."""
    if folder.name == "outputs":
        return folder.parent.samefile(".") or any(map(_holds_results, folder.iterdir()))
    return (folder / "sweep.json").exists() or ((folder / "config.yaml").exists() and (folder / "checkpoints").exists())


def _reading_order(path: Path) -> str:
    """Chapter 2 comes before chapter 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path.as_posix())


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
