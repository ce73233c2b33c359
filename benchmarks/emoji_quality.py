"""How good emoji2vec's default recipe is, over several seeds.

    python benchmarks/emoji_quality.py DATA_FOLDER [--seeds 5] [--splits val test] [OVERRIDE ...]

DATA_FOLDER holds emoji2vec/ (fetched if missing) and Unicode's unicode/emoji-test.txt. Each result is a line of JSON.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

import lab
from lab.core.vectors import Vectors
from lab.models.emoji2vec.variants import tone_of


def subgroups(emoji_test: Path) -> dict[str, str]:
    found, subgroup = {}, ""
    for line in emoji_test.read_text(encoding="utf-8").splitlines():
        if line.startswith("# subgroup:"):
            subgroup = line.partition(":")[2]
        elif "; fully-qualified" in line:
            found["".join(chr(int(point, 16)) for point in line.partition(";")[0].split())] = subgroup
    return found


def subgroup_share(run: Vectors, subgroup: dict[str, str]) -> float:
    """The share of each emoji's five nearest neighbours that are in its subgroup, skin tones left out."""
    plain = [emoji for emoji in run if emoji in subgroup and not tone_of(emoji)]
    neighbours = zip(plain, Vectors(plain, run[plain]).neighbours(plain, 5), strict=True)
    return float(np.mean([subgroup[other] == subgroup[emoji] for emoji, near in neighbours for other, _ in near]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--splits", nargs="+", default=["val", "test"], help="leave test out while tuning")
    arguments = parser.parse_intermixed_args()
    subgroup = subgroups(arguments.data / "unicode" / "emoji-test.txt")
    common = ["model=emoji2vec", f"data_dir={arguments.data}", "trainer.enable_progress_bar=false"]

    figures: dict[str, list[float]] = {}
    for seed in range(arguments.seeds):
        with tempfile.TemporaryDirectory() as folder:
            authors, default = (
                lab.train(
                    [*common, *arguments.overrides, f"{seed=}", f"dataset={name}", f"hydra.run.dir={folder}/{name}"]
                )
                for name in ("emoji2vec", "usage")
            )
            for name in (f"{split}/{metric}" for split in arguments.splits for metric in ("f1", "auc", "recall@10")):
                figures.setdefault(name, []).append(authors.metrics[name])
            figures.setdefault("subgroup share", []).append(subgroup_share(default, subgroup))
    for name, values in figures.items():
        print(json.dumps({"figure": name, "mean": np.mean(values), "least": min(values), "most": max(values)}))


if __name__ == "__main__":
    main()
