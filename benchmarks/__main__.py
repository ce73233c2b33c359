"""Each figure beside its peer from the same run, with peak memory. Run it while nothing else does."""

import argparse
import contextlib
import os
import tempfile
from pathlib import Path

from benchmarks import (
    emoji_pairs,
    fine_tuning,
    formats,
    framework,
    letters,
    reports,
    scripts,
    vectors,
    verbs,
    vocabularies,
)
from benchmarks.measuring import Bench, MissingData, one_core_busy

SECTIONS = {
    "framework": framework,
    "letters": letters,
    "emoji": emoji_pairs,
    "reports": reports,
    "vocabularies": vocabularies,
    "scripts": scripts,
    "fine-tuning": fine_tuning,
    "vectors": vectors,
    "formats": formats,
    "verbs": verbs,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
parser.add_argument("--data", type=Path, default="data", help="the folder that docs/benchmarks.md describes")
parser.add_argument("--quick", action="store_true", help="smaller inputs, and peers timed on part of an epoch")
parser.add_argument("--busy", action="store_true", help="keep one core busy with another program meanwhile")
arguments = parser.parse_args()
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"no such section: {', '.join(unknown)}")

os.environ.pop("GOMP_SPINCOUNT", None)  # importing the lab has set it, but each timed process chooses its own
os.environ.pop("KMP_BLOCKTIME", None)
bench = Bench(arguments.data.absolute(), arguments.quick)
load = one_core_busy() if arguments.busy else contextlib.nullcontext()
with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), load:
    os.environ["LAB_CACHE"] = os.path.join(scratch, "cache")
    for name in arguments.sections or SECTIONS:
        print(f"\n{SECTIONS[name].__doc__}")
        try:
            SECTIONS[name].run(bench)
        except MissingData as missing:
            print(f"  Skipped: there is no {missing}. docs/benchmarks.md says where it comes from.")
