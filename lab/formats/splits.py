"""Telling a folder of training, validation and test data from a folder of chapters, by the names in it."""

import re
from pathlib import Path
from typing import NamedTuple

from lab.core.errors import LabError

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training", "trn"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev", "devel", "development", "eval"], "val"),
    **dict.fromkeys(["test", "testing", "tst", "heldout", "holdout"], "test"),
}
_FILLERS = "dataset|data|set|split|corpus|part|shard|text|file|of"
_SPLIT_WORD = re.compile(f"({'|'.join(SPLIT_NAMES)})(?:{_FILLERS})?")
_NO_DATA = re.compile(r"(readme|licen[cs]e)\b.*|.*\.(py|sh|ipynb|ya?ml|log|bin|npy|pt|pkl|zip)", re.IGNORECASE)


class Part(NamedTuple):
    """A file or folder whose name has the word for a split."""

    path: Path
    split: str
    family: str  # the rest of the name, which the parts of one split share: "ptb" for ptb.train.txt
    numbered: bool  # as the shard train-00001.jsonl is


def find_split(root: Path, files: list[Path]) -> dict[str, list[Path]] | None:
    """The files of "train", "val" and "test", or None if the files under `root` are one corpus."""
    files = [file for file in files if not _NO_DATA.fullmatch(file.name)]
    entries: dict[Path, dict[Path, list[Path]]] = {}  # for each folder, the files under each of its entries
    for file in files:
        for entry in [file, *file.parents][: len(file.parts) - len(root.parts)]:
            entries.setdefault(entry.parent, {}).setdefault(entry, []).append(file)
    for folder in sorted(entries, key=lambda folder: len(folder.parts)):
        if not (parts := _parts_in(folder, list(entries[folder]))):
            continue
        if sum(map(len, entries[folder].values())) < len(files):
            raise LabError(
                f"{root} holds the split {folder} among other files. Use data.path={folder}, or move it out."
            )
        return {
            split: [file for part in parts if part.split == split for file in entries[folder][part.path]]
            for split in ("train", "val", "test")
        }
    return None


def _parts_in(folder: Path, entries: list[Path]) -> list[Part]:
    parts = [part for entry in entries if (part := _part(entry))]
    families: dict[str, list[Part]] = {}
    for part in parts:
        families.setdefault(part.family, []).append(part)
    whole = [family for family in families.values() if len(_splits(family)) == 3]
    if len(whole) > 1 and not any(family[0].family == "" for family in whole):
        first, second = (family[0].path.name for family in whole[:2])
        raise LabError(f"{folder} holds several splits, as {first} and {second}. Give each a folder of its own.")
    if whole:
        return _without_rivals(min(whole, key=lambda family: family[0].family))
    if len(_splits(parts)) == len(parts) == len(entries) == 3 and all(map(str.isdigit, families)):  # 1_train.txt
        return parts
    # night-train.txt and blood-test.txt among other files are chapters. Any closer match may be a split.
    closest = [family for family in families.values() if len(_splits(family)) > 1]
    if len(_splits(parts)) < 2 or not (closest or "" in families or len(parts) == len(entries)):
        return []
    parts = closest[0] if closest else parts
    examples = {part.split: part.path for part in reversed(parts)}
    names = " and ".join(sorted(path.name for path in examples.values()))
    missing = [name for name in ("train", "valid", "test") if SPLIT_NAMES[name] not in examples]
    fault = f"has no {missing[0]}{parts[0].path.suffix or '/'}. Add it" if missing else "its names differ. Match them"
    alone = f", or use data.path={examples['train']}" if "train" in examples else ""
    raise LabError(f"{folder} looks like a split ({names}), but {fault}{alone}. If it is one text, rename those.")


def _part(path: Path) -> Part | None:
    name = Path(re.sub(r"(?i)\.gz$", "", path.name) or path.name)
    stem = name.name if path.is_dir() or name.suffix[1:].lower() in SPLIT_NAMES else name.stem
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stem).lower())
    found = [(place, match[1]) for place, word in enumerate(words) if (match := _SPLIT_WORD.fullmatch(word))]
    if not found or "the" in words:  # a title
        return None
    place, word = found[-1]
    before, after = words[:place], words[place + 1 :]
    rest = [
        each for each in before + [each for each in after if not each.isdigit()] if not re.fullmatch(_FILLERS, each)
    ]
    return Part(path, SPLIT_NAMES[word], " ".join(rest), any(map(str.isdigit, after)))


def _splits(parts: list[Part]) -> set[str]:
    return {part.split for part in parts}


def _without_rivals(parts: list[Part]) -> list[Part]:
    firsts: dict[str, Part] = {}
    for part in parts:
        first = firsts.setdefault(part.split, part)
        if part != first and not (part.numbered and first.numbered and part.path.suffix == first.path.suffix):
            raise LabError(f"{first.path} and {part.path.name} both look like the {part.split} split. Keep one.")
    return parts
